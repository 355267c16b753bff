"""The base of every model that users fill in."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from rl.errors import refuse_unknown


class Strict(BaseModel):
    """Converts nothing silently, takes `null` as absent, and suggests a name for an unknown field."""

    model_config = ConfigDict(
        strict=True, frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        refuse_unknown(given, cls.model_fields)
        return {name: whole(value) for name, value in given.items() if value is not None}


def whole(value: Any) -> Any:
    """JSON has one type of number, so 1e5 is an integer too."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value
