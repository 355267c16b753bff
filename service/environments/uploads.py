"""The kinds of environment that can be stored, and how each is read. Reading is slow, so child processes do it."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from rl import Files, extras
from rl.catalog.limits import MAX_SET_PROBLEMS, MAX_SOURCE_LENGTH, MAX_TPTP_NAME_LENGTH
from rl.catalog.strict import Strict
from rl.envs.uploaded import SOURCE_FILE
from rl.errors import InvalidInputError, brief, explain
from rl.json_text import parse_json
from rl.logic.problem_set import ProblemSet
from rl.mdp.from_csv import read_csv
from rl.mdp.from_json import EnvId, read_json
from rl.mdp.table import build

CODE = "python"
CODE_IS_OFF = "this service runs no uploaded code. Its operator can allow that with --allow-env-uploads."

_FileName = Annotated[str, Field(min_length=1, max_length=MAX_TPTP_NAME_LENGTH)]


class ProblemsDocument(Strict):
    """Problems for a prover to learn from. A fifth of them are kept out of training, to score it on."""

    id: EnvId
    """Works as a job's `env`."""
    kind: Literal["tptp"]
    problems: Annotated[dict[_FileName, str], Field(min_length=1, max_length=MAX_SET_PROBLEMS)]
    """TPTP text, `cnf` or `fof`, by name. One may `include` another by that name."""


class SourceDocument(Strict):
    """An environment's code. The operator must have passed `--allow-env-uploads`."""

    id: EnvId
    """Works as a job's `env`."""
    kind: Literal["python"]
    source: Annotated[str, Field(max_length=MAX_SOURCE_LENGTH)]
    """A module that defines one subclass of `gymnasium.Env`."""


def _read_mdp(parsed: Any) -> tuple[str, Files]:
    env_id, table = read_json(parsed)
    return env_id, build(table).to_files()


def _read_problems(parsed: Any) -> tuple[str, Files]:
    extras.require("prover", "kind tptp")
    document = ProblemsDocument.model_validate(parsed)
    return document.id, ProblemSet.of(document.problems).to_files()


def _read_source(parsed: Any) -> tuple[str, Files]:
    document = SourceDocument.model_validate(parsed)
    return document.id, {SOURCE_FILE: document.source.encode()}


_READERS: dict[str, Callable[[Any], tuple[str, Files]]] = {"mdp": _read_mdp, "tptp": _read_problems, CODE: _read_source}


def read(content: bytes, csv_id: str | None, encoding: str) -> tuple[str, str, Files]:
    """The upload's kind, its id, and the files to store. No code is run."""
    if csv_id:
        return "mdp", csv_id, build(read_csv(content, encoding)).to_files()
    kind = _kind_of(parsed := parse_json(content))
    try:
        return kind, *_READERS[kind](parsed)
    except ValidationError as error:
        raise InvalidInputError(explain(error.errors())) from None


def _kind_of(parsed: Any) -> str:
    match parsed:
        case {"kind": str(kind)} if kind in _READERS:
            return kind
        case {"kind": kind} if kind is not None:
            raise InvalidInputError(f"kind: expected {' or '.join(map(repr, _READERS))}; got {brief(kind)}.")
    return "mdp"
