"""How every command begins. Only then is the HTTP client imported, so that `--help` is instant."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import typer

from service.client import text
from service.client.errors import ClientError

if TYPE_CHECKING:
    from service.client.session import Session


@contextmanager
def connected(url: str | None, key: str | None, as_json: bool) -> Iterator["Session"]:
    """Whatever a user can get wrong ends the command with one line."""
    from service.client.session import Session  # noqa: PLC0415

    try:
        with closing(Session(url, key, as_json)) as session:
            yield session
    except ClientError as error:
        text.say([f"rlyard: {error}"], err=True)
        raise typer.Exit(1) from None
