"""What users do with sweeps."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pydantic import ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from rl.envs.description import Description
from rl.errors import InvalidInputError, RLError, brief, explain
from service import retention
from service.backends import Backends
from service.database import Json, new_id, now
from service.errors import ConflictError, NotFoundError
from service.jobs import logic as jobs
from service.jobs.models import Job
from service.jobs.schemas import JobSpec
from service.sweeps.models import Sweep
from service.sweeps.schemas import MERGED, Settings, SweepSpec
from service.work import lifecycle
from service.work.models import ACTIVE

_MOST_DOTS = 16
# Each goes on to claim more, and idle workers look for themselves.
_MOST_WORKERS_WOKEN = 32


def find(session: Session, sweep_id: str, *, lock: bool = False) -> Sweep:
    query = select(Sweep).where(Sweep.id == sweep_id)
    if sweep := session.scalar(query.with_for_update() if lock else query):
        return sweep
    raise NotFoundError("sweep", sweep_id)


def specs_of(sweep: SweepSpec) -> list[JobSpec]:
    """One for each of its settings, before any seed."""
    specs = []
    for settings in sweep.settings():
        with blaming(settings):
            spec = JobSpec.model_validate(_changed(_changed({}, sweep.base), settings))
            if spec.deploy:
                raise InvalidInputError("deploy: each job would deploy in turn. Deploy the best once it is known.")
            if sweep.seeds and settings.get("seed") is not None:
                raise InvalidInputError("seed: the sweep's seeds would replace it. Give it in one place.")
        specs.append(spec)
    return specs


@contextmanager
def blaming(settings: Settings) -> Iterator[None]:
    """Says which of many jobs an error is about."""
    try:
        yield
    except (ValidationError, RLError) as error:
        reason = explain(error.errors()) if isinstance(error, ValidationError) else error
        place = f"The base with {brief(settings)}" if settings else "base"
        raise InvalidInputError(f"{place}: {reason}") from None


def env_key(spec: JobSpec) -> str:
    return spec.model_dump_json(include={"env", "env_params", "max_env_copies"})


def submit(backends: Backends, sweep: SweepSpec, specs: list[JobSpec], envs: dict[str, Description | None]) -> str:
    """All its jobs or none. They are ranked seed by seed, so that every setting gets a first score early."""
    sweep_id, members, all_settings = new_id("sweep"), list[Job](), sweep.settings()
    for change in [{"seed": seed} for seed in sweep.seeds] or [{}]:
        for settings, spec in zip(all_settings, specs, strict=True):
            with blaming(settings):
                job = jobs.new_job(backends, spec.model_copy(update=change), envs[env_key(spec)])
            job.sweep_id, job.rank = sweep_id, len(members) + 1
            members.append(job)
    with backends.database.write() as session:
        session.add(Sweep(id=sweep_id, spec=sweep.model_dump(), created_at=now(session)))
        for job in members:
            jobs.add(session, job)
    backends.broker.wake_a_worker(*(job.lane for job in members[:_MOST_WORKERS_WOKEN]))
    return sweep_id


def has_ended(backends: Backends, sweep_id: str) -> bool:
    with backends.database.read() as session:
        return not session.scalar(select(Job.id).where(Job.sweep_id == sweep_id, Job.status.in_(ACTIVE)).limit(1))


def cancel(backends: Backends, sweep_id: str) -> None:
    with backends.database.write() as session:
        sweep = find(session, sweep_id, lock=True)
        active = [job for job in _locked_jobs(session, sweep) if job.status in ACTIVE]
        if not (active or sweep.cancel_requested):
            raise ConflictError("The sweep has ended already, so it cannot be cancelled.")
        sweep.cancel_requested = True
        for job in active:
            lifecycle.request_cancel(session, job)


def delete(backends: Backends, sweep_id: str) -> None:
    with backends.database.write() as session, session.no_autoflush:  # So its rows go in one batch.
        sweep = find(session, sweep_id, lock=True)
        members = _locked_jobs(session, sweep)
        for job in members:
            try:
                jobs.remove(session, job)
            except ConflictError as conflict:
                raise ConflictError(f"Its job {job.id} cannot be deleted. {conflict}") from None
        session.delete(sweep)
    retention.remove(backends, *(job.folder for job in members))


def _locked_jobs(session: Session, sweep: Sweep) -> Sequence[Job]:
    return session.scalars(select(Job).where(Job.sweep_id == sweep.id).order_by(Job.number).with_for_update()).all()


def _changed(base: Json, changes: Settings) -> Json:
    spec = copy.deepcopy(base)
    for path, value in copy.deepcopy(changes).items():
        *parents, name = path.split(".", _MOST_DOTS)
        place = spec
        for parent in parents:
            if place.get(parent) is None:
                place[parent] = {}
            if not isinstance(place := place[parent], dict):
                raise InvalidInputError(f"{brief(path)}: {parent} has no fields.")
        old = place.get(name)
        place[name] = old | value if path in MERGED and isinstance(old, dict) and isinstance(value, dict) else value
    return spec
