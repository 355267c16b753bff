"""Users' stored environments."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from rl import Files
from rl.envs.description import Description
from rl.errors import InvalidInputError
from service import retention
from service.backends import Backends
from service.database import now
from service.environments.models import StoredEnvironment
from service.environments.uploads import CODE, CODE_IS_OFF
from service.errors import ConflictError, NotFoundError
from service.jobs.models import Job
from service.storage import folder_of


def lookup(session: Session, env_id: str, *, lock: bool = False) -> StoredEnvironment | None:
    query = select(StoredEnvironment).where(StoredEnvironment.id == env_id)
    return session.scalar(query.with_for_update() if lock else query)


def permitted(backends: Backends, env_id: str) -> StoredEnvironment | None:
    """Refuses code that may not run."""
    with backends.database.read() as session:
        environment = lookup(session, env_id)
    if environment and environment.kind == CODE and not backends.settings.allow_env_uploads:
        raise InvalidInputError(f"env: {env_id} is Python source, and {CODE_IS_OFF}")
    return environment


def description(backends: Backends, env_id: str) -> Description | None:
    """Only of data. What code does depends on its `env_params`."""
    with backends.database.read() as session:
        environment = lookup(session, env_id)
    return Description.model_validate(environment.description) if environment and environment.kind != CODE else None


def ids(backends: Backends, **having: str) -> Sequence[str]:
    with backends.database.read() as session:
        return session.scalars(select(StoredEnvironment.id).filter_by(**having)).all()


def id_taken(env_id: str) -> ConflictError:
    return ConflictError(f"id: there is an environment {env_id} already. Choose another id.")


def add(backends: Backends, kind: str, env_id: str, files: Files, described: Description) -> None:
    keys = retention.store(backends, "environments", files)
    try:
        with backends.database.write() as session:
            retention.keep(session, keys)
            fields = {"description": described.model_dump(mode="json"), "created_at": now(session)}
            session.add(StoredEnvironment(id=env_id, kind=kind, keys=keys, **fields))
    except IntegrityError:
        retention.remove(backends, folder_of(keys))
        raise id_taken(env_id) from None


def delete(backends: Backends, env_id: str) -> None:
    with backends.database.write() as session:
        if not (environment := lookup(session, env_id, lock=True)):
            raise NotFoundError("stored environment", env_id)
        if job_id := session.scalar(select(Job.id).where(Job.env == env_id).limit(1)):
            raise ConflictError(f"Job {job_id} uses this environment. Delete its jobs first.")
        session.delete(environment)
        retention.let_go(session, folder_of(environment.keys))
    retention.remove(backends, folder_of(environment.keys))
