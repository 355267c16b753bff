"""What users do with jobs."""

import hashlib
import json

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from rl import Files
from rl.catalog.algorithms import ALGORITHMS
from rl.catalog.plan import make_plan
from rl.catalog.spec import Budget
from rl.envs.description import Description
from rl.errors import InvalidInputError
from rl.runtime.manifest import Manifest
from service import retention
from service.backends import Backends
from service.database import new_id
from service.deployments import logic as deployments
from service.errors import ConflictError, NotFoundError
from service.jobs.models import Job
from service.jobs.schemas import JobSpec
from service.policies import logic as policies
from service.work import lifecycle
from service.work.logic import find
from service.work.models import ACTIVE, Status


def find_repeat(backends: Backends, spec: JobSpec, idempotency_key: str | None) -> str | None:
    """The id of the job that an earlier request with this key made."""
    if idempotency_key is None:
        return None
    with backends.database.read() as session:
        job = session.scalar(select(Job).where(Job.idempotency_key == idempotency_key))
    if job and job.request_digest != _digest(spec):
        raise ConflictError(f"Idempotency-Key: it was used for job {job.id}, with a different body.")
    return job.id if job else None


def submit(backends: Backends, spec: JobSpec, description: Description, idempotency_key: str | None) -> str:
    job = new_job(backends, spec, description)
    job.idempotency_key = idempotency_key
    try:
        with backends.database.write() as session:
            if spec.deploy:
                kind = ALGORITHMS[job.algorithm].policy_kind
                deployments.check_callers(session, spec.deploy, Manifest(kind=kind, spaces=description.spaces))
            add(session, job)
    except (IntegrityError, ConflictError):
        if twin := find_repeat(backends, spec, idempotency_key):
            return twin
        raise
    backends.broker.wake_a_worker(job.lane)
    return job.id


def new_job(backends: Backends, spec: JobSpec, description: Description) -> Job:
    """Checked, and with its files stored, for `add`."""
    plan = make_plan(spec, description)
    job = Job(
        id=new_id("job"),
        request_digest=_digest(spec),
        spec=spec.model_dump() | plan.model_dump(),
        description=description.model_dump(mode="json"),
        **plan.model_dump(include={"env", "algorithm", "seed", "queue", "device"}),
    )
    if plan.expert_id:
        expert = _expert(backends, plan.expert_id, description)
        job.expert_keys = retention.store(backends, f"{job.folder}/expert", expert)
    return job


def add(session: Session, job: Job) -> None:
    if job.expert_keys:
        retention.keep(session, job.expert_keys)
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


def _expert(backends: Backends, policy_id: str, env: Description) -> Files:
    try:
        files = policies.read_files(backends, policy_id)
    except NotFoundError as error:
        raise InvalidInputError(f"params.expert: {error}") from None
    if differences := policies.manifest_in(files).spaces.differences(env.spaces):
        raise InvalidInputError(f"params.expert: its spaces differ from the environment's ({', '.join(differences)}).")
    return files


def _digest(spec: JobSpec) -> str:
    return hashlib.sha256(json.dumps(spec.model_dump(), sort_keys=True).encode()).hexdigest()
