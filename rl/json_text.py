"""Reads JSON that a user wrote."""

import codecs
from typing import Any

import pydantic_core

from rl.errors import InvalidInputError


def parse_json(content: bytes) -> Any:
    """Refuses deep nesting and lone surrogates. NaN gets through, so that validation can name its field."""
    try:
        return pydantic_core.from_json(content.removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        raise InvalidInputError(f"body: expected JSON; {error}.") from None
