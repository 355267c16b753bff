"""What users point at: an id, which begins with its kind, or a deployment's name."""

import re
from urllib.parse import quote

from service.client.errors import ClientError

_ID = re.compile(r"(job|policy|sweep|evaluation)_[0-9a-f]{20}")


def kind_of(reference: str) -> str:
    return match[1] if (match := _ID.fullmatch(reference)) else "deployment"


def path_of_environment(env: str) -> str:
    """Its id may have slashes and dots. Escaped, they lead to no other route."""
    if not env.strip("."):
        raise ClientError(f"expected an environment's id; got {env!r}.")
    return f"/v1/environments/{quote(env, safe='', errors='surrogateescape')}"


def path_of(reference: str, *expected: str) -> str:
    """What is of no `expected` kind is looked up as the first, so that the service says what it could not find."""
    if not reference.strip(".") or "/" in reference:  # In a path, these would lead to another route.
        raise ClientError(f"expected an id or a deployment's name; got {reference!r}.")
    kind = kind_of(reference)
    if expected and kind not in expected:
        kind = expected[0]
    return f"/v1/{'policies' if kind == 'policy' else kind + 's'}/{quote(reference, errors='surrogateescape')}"
