"""Where problems come from: a user's stored set, or the generated families. Each keeps some out of training."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from rl import Files
from rl.catalog import limits
from rl.catalog.strict import Strict
from rl.errors import InvalidInputError, brief
from rl.logic.budget import OutOfResourcesError, deadline
from rl.logic.clausify import clausify
from rl.logic.families import FAMILIES, LEVELS, generate
from rl.logic.syntax import write_clause
from rl.logic.tptp import Reader

SET_FILE = "problems.json"
_HELD_OUT_SHARE = 0.2


class Generated(Strict):
    families: Annotated[list[Literal[*FAMILIES]], Field(min_length=1)] = list(FAMILIES)  # type: ignore[valid-type]
    levels: Annotated[list[Annotated[int, Field(ge=LEVELS[0], le=LEVELS[-1])]], Field(min_length=1)] = list(LEVELS)

    @property
    def includes(self) -> dict[str, str]:
        return {}

    def draw(self, random: np.random.Generator, *, held_out: bool) -> str:
        """What a problem says decides its side, since two seeds may give the same one."""
        family, level = (options[random.integers(len(options))] for options in (self.families, self.levels))
        while True:
            text = generate(str(family), int(level), int(random.integers(2**63)))
            if _digest([line.partition(",")[2] for line in text.splitlines()])[0] % 2 == held_out:
                return text


@dataclass(frozen=True)
class ProblemSet:
    """Texts by name."""

    training: dict[str, str]
    held_out: dict[str, str]
    includes: dict[str, str]

    @classmethod
    def of(cls, files: Mapping[str, str]) -> Self:
        """Reads them all, so that a mistake shows at the upload. Problems with the same clauses count as one."""
        if (size := sum(map(len, files.values()))) > limits.MAX_SET_CHARACTERS:
            most = limits.MAX_SET_CHARACTERS
            raise InvalidInputError(f"problems: they have {size:,} characters, and the limit is {most:,}.")
        reader, tick = Reader(files), deadline(limits.MAX_SET_READING_SECONDS)
        digests, has_goal = {}, {}
        for name, text in files.items():
            try:
                statements = reader.read(text, tick)
                clauses = [write_clause(given.clause) for given in clausify(statements, tick).inputs]
            except InvalidInputError as error:
                raise InvalidInputError(f"problems[{brief(name)}]: {error}") from None
            except OutOfResourcesError:
                most = limits.MAX_SET_READING_SECONDS
                raise InvalidInputError(f"problems: reading them took over {most} s, which is the limit.") from None
            digests[name], has_goal[name] = _digest(clauses), any(each.role != "axiom" for each in statements)
        includes = {name: text for name, text in files.items() if name in reader.included or name.endswith(".ax")}
        problems = {digests[name]: name for name in sorted(files) if has_goal[name] or name not in includes}
        if not problems:
            raise InvalidInputError("problems: expected a problem; got only files of axioms.")
        names = [problems[digest] for digest in sorted(problems)]
        cut = math.ceil(_HELD_OUT_SHARE * len(names))
        return cls({name: files[name] for name in names[cut:]}, {name: files[name] for name in names[:cut]}, includes)

    def to_files(self) -> Files:
        return {SET_FILE: json.dumps(asdict(self)).encode()}

    @classmethod
    def from_files(cls, files: Files) -> Self:
        return cls(**json.loads(files[SET_FILE]))

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.includes)

    def draw(self, random: np.random.Generator, *, held_out: bool) -> str:
        """With what it includes written out, so that any prover can take it."""
        if not (texts := list((self.held_out if held_out else self.training).values())):
            return Generated().draw(random, held_out=False)  # The set's only problem is held out.
        text = texts[random.integers(len(texts))]
        return "\n".join(each.text.strip() for each in self._reader.read(text)) if self.includes else text


def _digest(lines: list[str]) -> bytes:
    return hashlib.sha256("\n".join(sorted(lines)).encode()).digest()
