"""The base of every route's query parameters."""

from typing import Any

from pydantic import BaseModel, model_validator

from rl.errors import refuse_unknown


class QueryModel(BaseModel, use_attribute_docstrings=True, allow_inf_nan=False):
    """A misspelt filter is an error, since ignoring it would answer another question. An empty one is absent."""

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: dict[str, Any]) -> dict[str, Any]:
        refuse_unknown(given, cls.model_fields)
        return {name: value for name, value in given.items() if value != ""}
