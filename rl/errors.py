"""Errors whose message is a sentence that a user can act on."""

import difflib
import reprlib
import traceback
from collections.abc import Collection, Iterable, Mapping
from typing import Any

UPLOADED_FILE = "<upload>"
_MOST_PROBLEMS = 5
_LONGEST_CAUSE = 500


class RLError(Exception):
    """The base: shown to users as it is."""


class InvalidInputError(RLError):
    """A spec or an observation that cannot be used. The message names the field."""


class EnvironmentFaultError(RLError):
    """The environment raised an exception, or emitted what it must not."""


class DivergedError(RLError):
    """Learning produced NaN or infinity."""

    def __str__(self) -> str:
        return "Training diverged: the networks produced NaN or infinity. Try a lower learning_rate."


def brief(value: object) -> str:
    """A short, printable rendering of a value that a user supplied."""
    shortener = reprlib.Repr()
    shortener.maxlevel, shortener.maxstring = 2, 80
    return shortener.repr(value)


def cause(error: BaseException) -> str:
    """An exception's type and message, on one line. Whoever uploaded the code at fault also learns where it is."""
    message = " ".join(str(error).split())[:_LONGEST_CAUSE].rstrip(".")
    lines = [
        line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == UPLOADED_FILE
    ]
    return type(error).__name__ + (f": {message}" if message else "") + (f", in line {lines[-1]}" if lines else "")


def suggestion(name: str, known: Iterable[str]) -> str:
    """A question that offers the known name nearest to a misspelt one, or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name[:100].casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    """For use in a pydantic validator."""
    for name in given:
        if name not in known:
            hint = suggestion(name, known) or f" Expected one of: {', '.join(known)}."
            raise ValueError(f"unknown field {brief(name)}.{hint}")


def explain(problems: Iterable[Mapping[str, Any]], under: str = "", known: Collection[str] = ()) -> str:
    """Pydantic's errors as sentences: the field, what was expected, and what came. `known` are names to suggest."""
    sentences = []
    for problem in list(problems)[:_MOST_PROBLEMS]:
        # Within free-form JSON, pydantic adds each value's type to its place.
        place = [
            part for index, part in enumerate(problem["loc"]) if not index or part not in ("float", "list", "dict")
        ]
        path = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:80]}" for part in place)
        field = f"{under}{path}".lstrip(".") or "body"
        if problem["type"] == "value_error":
            sentences.append(f"{field}: {problem['ctx']['error']}")
        elif problem["type"] == "extra_forbidden":
            sentences.append(f"{field}: unknown field.{suggestion(place[-1], known)}")
        elif problem["type"] == "missing":
            sentences.append(f"{field}: required, but missing.")
        else:
            expected = problem["msg"].replace(" after validation", "")
            sentences.append(f"{field}: {expected[0].lower()}{expected[1:]}; got {brief(problem['input'])}.")
    return " ".join(sentences)
