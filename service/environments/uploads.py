"""The kinds of environment that can be stored, and how each is read. Reading is slow, so child processes do it."""

from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from rl import Files, extras
from rl.catalog.limits import MAX_SET_PROBLEMS, MAX_TPTP_NAME_LENGTH
from rl.catalog.strict import Strict
from rl.errors import InvalidInputError, brief, explain
from rl.json_text import parse_json
from rl.logic.problem_set import ProblemSet
from rl.mdp.from_csv import read_csv
from rl.mdp.from_json import EnvId, read_json
from rl.mdp.table import build

_FileName = Annotated[str, Field(min_length=1, max_length=MAX_TPTP_NAME_LENGTH)]


class ProblemsDocument(Strict):
    """Problems for a prover to learn from. A fifth of them are kept out of training, to score it on."""

    id: EnvId
    """Works as a job's `env`."""
    kind: Literal["tptp"]
    problems: Annotated[dict[_FileName, str], Field(min_length=1, max_length=MAX_SET_PROBLEMS)]
    """TPTP text, `cnf` or `fof`, by name. One may `include` another by that name."""


def _read_mdp(content: bytes) -> tuple[str, Files]:
    env_id, table = read_json(content)
    return env_id, build(table).to_files()


def _read_problems(content: bytes) -> tuple[str, Files]:
    extras.require("prover", "kind tptp")
    try:
        document = ProblemsDocument.model_validate(parse_json(content))
    except ValidationError as error:
        raise InvalidInputError(explain(error.errors())) from None
    return document.id, ProblemSet.of(document.problems).to_files()


_READERS: dict[str, Callable[[bytes], tuple[str, Files]]] = {"mdp": _read_mdp, "tptp": _read_problems}


def read(content: bytes, csv_id: str | None, encoding: str) -> tuple[str, str, Files]:
    """The upload's kind, its id, and the files to store."""
    if csv_id:
        return "mdp", csv_id, build(read_csv(content, encoding)).to_files()
    kind = _kind_of(content)
    return kind, *_READERS[kind](content)


def _kind_of(content: bytes) -> str:
    match parse_json(content):
        case {"kind": str(kind)} if kind in _READERS:
            return kind
        case {"kind": kind} if kind is not None:
            raise InvalidInputError(f"kind: expected {' or '.join(map(repr, _READERS))}; got {brief(kind)}.")
    return "mdp"
