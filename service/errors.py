"""Errors that carry their HTTP status. `service.problems` turns them into answers."""

from rl.errors import brief


class ServiceError(Exception):
    status = 500


class UnauthorisedError(ServiceError):
    status = 401


class ForbiddenError(ServiceError):
    status = 403


class NotFoundError(ServiceError):
    status = 404

    def __init__(self, kind: str, name: str, hint: str = "") -> None:
        super().__init__(f"There is no {kind} {brief(name)}.{hint}")


class ConflictError(ServiceError):
    status = 409


class BusyError(ServiceError):
    status = 429


class UnavailableError(ServiceError):
    status = 503
