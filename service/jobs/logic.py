"""What users do with jobs."""

import hashlib
import json

from sqlalchemy import Select, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from rl.catalog.algorithms import ALGORITHMS
from rl.catalog.plan import read_params
from rl.catalog.spec import Budget
from rl.envs.description import Description
from rl.errors import InvalidInputError
from service import retention
from service.backends import Backends
from service.database import new_id
from service.deployments import logic as deployments
from service.errors import ConflictError
from service.jobs import planning
from service.jobs.models import Job
from service.jobs.schemas import JobSpec
from service.work import lifecycle
from service.work.logic import find
from service.work.models import ACTIVE, Status


def having(session: Session, **fields: str) -> Select[Job]:
    """For a list in the order of their numbers."""
    query = select(Job)
    if session.get_bind().dialect.name == "postgresql" and (status := fields.pop("status", None)):
        # Given `=`, it expects a status to be spread evenly, and walks past all newer jobs instead of using the index.
        query = query.where(Job.status.in_([status, status])).order_by(Job.status.desc())
    return query.filter_by(**fields)


def find_repeat(backends: Backends, spec: JobSpec, idempotency_key: str | None) -> str | None:
    """The id of the job that an earlier request with this key made."""
    if idempotency_key is None:
        return None
    with backends.database.read() as session:
        job = session.scalar(select(Job).where(Job.idempotency_key == idempotency_key))
    if job and job.request_digest != _digest(spec):
        raise ConflictError(f"Idempotency-Key: it was used for job {job.id}, with a different body.")
    return job.id if job else None


def submit(backends: Backends, spec: JobSpec, description: Description | None, idempotency_key: str | None) -> str:
    job = new_job(backends, spec, description)
    job.idempotency_key = idempotency_key
    try:
        with backends.database.write() as session:
            planning.check_deployment(session, job)
            add(session, job)
    except (IntegrityError, ConflictError):
        if twin := find_repeat(backends, spec, idempotency_key):
            return twin
        raise
    backends.broker.wake_a_worker(job.lane)
    return job.id


def new_job(backends: Backends, spec: JobSpec, description: Description | None) -> Job:
    """Checked, and with its files stored, for `add`. Without a description, its first attempt does the checking."""
    given = planning.given_policies(backends, spec)
    job = Job(
        id=new_id("job"),
        request_digest=_digest(spec),
        spec=planning.continuing(backends, spec).model_dump(),
        description={},
        algorithm=spec.algorithm or "",
        device="cpu" if spec.device == "auto" else spec.device,
        **spec.model_dump(include={"env", "seed", "queue"}),
    )
    if description:
        planning.settle(job, description, given)
    elif spec.algorithm:
        read_params(spec, ALGORITHMS[spec.algorithm], {})
    stored = {field: retention.store(backends, f"{job.folder}/given", files) for field, files in given.items()}
    job.expert_keys, job.initial_keys = stored.get("params.expert", []), stored.get("init_policy", [])
    return job


def add(session: Session, job: Job) -> None:
    for keys in filter(None, [job.expert_keys, job.initial_keys]):
        retention.keep(session, keys)
    lifecycle.enqueue(session, job)


def resume(backends: Backends, job_id: str, budget: Budget) -> None:
    with backends.database.write() as session:
        job = find(session, Job, job_id, lock=True)
        if job.status in ACTIVE:
            raise ConflictError(f"The job is {job.status}. Only one that has ended can be resumed.")
        cleared = {"target_return": None} if job.reached_target else {}
        job.spec = job.spec | cleared | budget.model_dump(exclude_none=True)
        for field, used in [("steps", job.checkpoint_steps), ("max_seconds", job.seconds)]:
            # A job that was stopped with its budget spent still has its policy to score.
            is_spent = job.spec[field] is not None and job.spec[field] <= used
            if is_spent and (job.status == Status.SUCCEEDED or field in budget.model_fields_set):
                raise InvalidInputError(
                    f"{field}: this is a total, so expected more than the {used:.10g} used; got {job.spec[field]:.10g}."
                )
        job.reached_target = None
        lifecycle.enqueue(session, job)
    backends.broker.wake_a_worker(job.lane)


def delete(backends: Backends, job_id: str) -> None:
    with backends.database.write() as session:
        remove(session, job := find(session, Job, job_id, lock=True))
    retention.remove(backends, job.folder)


def remove(session: Session, job: Job) -> None:
    if job.status != Status.RUNNING and (names := deployments.names_using(session, job.id)):
        raise ConflictError(
            f"These deployments use a policy of this job, or could roll back to one: {', '.join(names)}."
        )
    lifecycle.remove(session, job)
    retention.let_go(session, job.folder)


def _digest(spec: JobSpec) -> str:
    return hashlib.sha256(json.dumps(spec.model_dump(), sort_keys=True).encode()).hexdigest()
