"""Every error as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException

from rl.errors import RLError, explain
from service.errors import ServiceError

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"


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


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    # A user's text may hold lone surrogates, which UTF-8 cannot.
    printable = detail.encode(errors="backslashreplace").decode()
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=printable).model_dump_json()
    retry = {"Retry-After": "1"} if status in {429, 503} else {}
    return Response(body, status, {**retry, **(headers or {})}, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    for kind in (ServiceError, RLError, RequestValidationError, HTTPException, OperationalError, PoolTimeoutError):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case ServiceError():
            return problem(error.status, str(error))
        case RLError():
            return problem(422, str(error))
        case RequestValidationError():
            # A location starts with "body", "query" or the like, which the field's name makes plain.
            return problem(422, explain(each | {"loc": each["loc"][1:]} for each in error.errors()))
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
    logger.error("The database did not answer: %s", error)
    return problem(503, "The database is not available.")
