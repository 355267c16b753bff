"""Every error as an RFC 9457 problem document."""

import logging
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from sqlalchemy.exc import DatabaseError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection

from rl.errors import RLError, cause, explain
from service.database import is_full
from service.errors import ServiceError

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
EXPECTED = (
    ServiceError,
    RLError,
    RequestValidationError,
    HTTPException,
    ClientDisconnect,
    DatabaseError,
    PoolTimeoutError,
)
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


class Problem(BaseModel, use_attribute_docstrings=True):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """Names the field, what was expected and what came."""


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"description": meaning, "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for status, meaning in [("4XX", "The request was refused."), ("503", "Not ready. Ask again after `Retry-After`.")]
}


def problem_for(error: Exception) -> Problem:
    """For one of the `EXPECTED` errors."""
    match error:
        case ServiceError():
            status, detail = error.status, str(error)
        case RLError():
            status, detail = 422, str(error)
        case RequestValidationError():
            # A location starts with "body", "query" or the like, which the field's name makes plain.
            status, detail = 422, explain(each | {"loc": each["loc"][1:]} for each in error.errors())
        case HTTPException():
            status, detail = error.status_code, error.detail
        case ClientDisconnect():
            status, detail = 400, "body: the connection closed before its end."
        case _:
            logger.error("The database failed: %s", cause(error))
            status, detail = 503, "The database's disk is full." if is_full(error) else "The database is not available."
    # A user's text may hold lone surrogates, which UTF-8 cannot.
    printable = detail.encode(errors="backslashreplace").decode()
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=printable)


def response_to(error: Exception, path: str = "") -> Response:
    problem = problem_for(error)
    # Clients of the Open Inference Protocol look for the message in `error`.
    body = problem.model_dump() | ({"error": problem.detail} if path.startswith("/v2") else {})
    headers = _HEADERS.get(problem.status) or getattr(error, "headers", None)
    return Response(orjson.dumps(body), problem.status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    async def answer(connection: HTTPConnection, error: Exception) -> Response:
        return response_to(error, connection.scope["path"])

    for kind in EXPECTED:
        app.add_exception_handler(kind, answer)
