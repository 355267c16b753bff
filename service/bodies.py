"""For routes that read a body themselves. `service.routing` gives the others the same rules."""

from typing import Any

from pydantic import BaseModel

from rl.errors import InvalidInputError, brief


def check_is_json(content_type: str) -> None:
    if not content_type.lower().startswith("application/json"):
        raise InvalidInputError(f"Content-Type: expected application/json; got {brief(content_type)}.")


def documented_body(model: type[BaseModel], example: Any) -> dict[str, Any]:
    """An OpenAPI request body. FastAPI does not know the model, so its parts are written out in place."""
    schema = model.model_json_schema()
    parts = schema.pop("$defs", {})

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inlined, node))
        if not isinstance(node, dict):
            return node
        return (
            inlined(parts[node["$ref"].rpartition("/")[2]])
            if "$ref" in node
            else {k: inlined(v) for k, v in node.items()}
        )

    return {"required": True, "content": {"application/json": {"schema": inlined(schema), "example": example}}}
