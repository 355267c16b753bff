"""A request's body, from a file and from options. Checking it is left to the service, which knows every field."""

import json
import re
import sys
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from service.client.errors import ClientError

Fields = dict[str, Any]
_WORD = re.compile(r"[-+]?\.?\w[\w.+-]*")


def parse(content: bytes | str, source: str) -> Any:
    """As YAML 1.2, which takes in JSON, and in which 1e-3 is a number and `no` a word."""
    with suppress(ValueError, RecursionError):  # The YAML parser would take seconds over a large batch.
        return json.loads(content, object_pairs_hook=_without_repeats)

    from ruamel.yaml import YAML  # noqa: PLC0415 (or `--help` would wait for it)
    from ruamel.yaml.error import MarkedYAMLError, YAMLError  # noqa: PLC0415

    try:
        return YAML(typ="safe", pure=True).load(content)
    except MarkedYAMLError as error:
        mark = error.problem_mark
        lines = mark.buffer.split("\n")
        # Text from a web page may have one where YAML needs a space, and the parser then stumbles only later.
        hints = [f" Line {number} has a no-break space." for number, line in enumerate(lines, 1) if "\xa0" in line]
        place = f"{source}, line {mark.line + 1}, column {mark.column + 1}"
        raise ClientError(f"{place}: expected YAML or JSON; {error.problem}.{''.join(hints[:1])}") from None
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        raise ClientError(f"{source}: expected YAML or JSON, in UTF-8; {str(error).splitlines()[0]}.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Fields:
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError("The YAML parser says which key is repeated, and where.")
    return fields


def value_of(text: str, source: str) -> Any:
    """A number, a truth value, a list, a mapping or a quoted string. All else is text, just as it was typed."""
    return parse(text, source) if text.startswith(("[", "{", '"')) or _WORD.fullmatch(text) else text


def list_of(text: str, source: str) -> Any:
    """Values with commas between them."""
    return parse(f"[{text}]", source)


def axis_of(text: str) -> tuple[str, Any]:
    name, equals, choices = text.partition("=")
    if not equals:
        raise ClientError(f"--grid: expected a field and its values, as in params.gamma=0.9,0.99; got {text!r}.")
    return name.replace("-", "_"), list_of(choices, f"--grid {name}")


def content_of(file: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if file == Path("-") else file.read_bytes()
    except OSError as error:
        raise ClientError(f"{file}: {error.strerror}.") from None


def source_of(file: Path) -> str:
    """A Python file's text, as Python itself would read it."""
    try:
        return decode_source(content_of(file))
    except (SyntaxError, UnicodeError) as error:
        raise ClientError(f"{file}: expected Python in UTF-8; {error}.") from None


def read(file: Path | None) -> Fields:
    if file is None:
        return {}
    fields = parse(content_of(file), str(file))
    if not isinstance(fields, dict):
        got = "nothing" if fields is None else repr(fields)[:80]
        raise ClientError(f"{file}: expected fields, such as `env: CartPole-v1`; got {got}.")
    return fields


def split(words: list[str] | None, **declared: str | None) -> tuple[list[str], Fields]:
    """The arguments among the words, and the fields that `--FIELD VALUE`, `--FIELD=VALUE` and `declared` set."""
    arguments, texts, remaining = [], dict(declared), iter(words or [])
    for word in remaining:
        if not word.startswith("--"):
            arguments.append(word)
            continue
        name, equals, text = word[2:].partition("=")
        if not equals and (text := next(remaining, "--")).startswith("--"):
            raise ClientError(f"{word}: expected a value after it.")
        texts[name.replace("-", "_")] = text
    return arguments, {name: value_of(text, name) for name, text in texts.items() if text is not None}


def one_and_fields(words: list[str] | None, **declared: str | None) -> tuple[str | None, Fields]:
    """The same, where there may be only one argument."""
    arguments, fields = split(words, **declared)
    if len(arguments) > 1:
        raise ClientError(f"unexpected {arguments[1]!r} after {arguments[0]!r}. Quote a value that has spaces.")
    return next(iter(arguments), None), fields


def assign(body: Fields, fields: Fields, /, **options: Any) -> Fields:
    """Sets the fields, and the options that were given. `params.gamma` leaves the other `params` as they are."""
    for name, value in (fields | {name: value for name, value in options.items() if value is not None}).items():
        *parents, last = name.split(".")
        place = body
        for parent in parents:
            if place.get(parent) is None:
                place[parent] = {}
            if not isinstance(place := place[parent], dict):
                raise ClientError(f"{name}: {parent} has no fields; it is {place!r}.")
        place[last] = value
    return body
