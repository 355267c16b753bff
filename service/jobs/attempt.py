"""Everything that one attempt at a job reads and writes.

An attempt that has lost its lease may still be running somewhere. So each write checks, in its own
transaction, that the job is still this attempt's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from rl import Files
from rl.catalog.plan import Plan
from rl.envs.description import Description
from rl.events import Checkpoint, Finished, NewBest, Progress, Resume
from rl.runtime.score import Score
from service.backends import Backends
from service.database import new_id, now
from service.deployments import logic as deployments
from service.environments import stored
from service.errors import ConflictError
from service.jobs import lifecycle
from service.jobs.models import Job, LogChunk, Metric, Status
from service.policies import logic as policies
from service.policies.models import PolicyRecord


class StaleAttemptError(Exception):
    """The job has moved on without this attempt."""


class Attempt:
    def __init__(self, backends: Backends, job: Job) -> None:
        self._backends = backends
        self.job_id, self.number, self._folder = job.id, job.attempt, job.folder
        self.plan = Plan.model_validate({name: job.spec[name] for name in Plan.model_fields})
        self.spaces = Description.model_validate(job.description).spaces

    @classmethod
    def claim(cls, backends: Backends) -> Self | None:
        with backends.database.write() as session:
            job = lifecycle.claim(session, backends.settings.lease_seconds)
        return cls(backends, job) if job else None

    def rewind(self) -> Resume:
        """Go back to the last checkpoint, and forget the metrics that came after it."""
        with self._fenced() as (session, job):
            job.steps = job.checkpoint_steps
            session.execute(delete(Metric).where(Metric.job_id == job.id, Metric.steps > job.checkpoint_steps))
            policy = policies.find(session, job.policy_id) if job.policy_id else None
        storage, checkpoint, best = self._backends.storage, None, None
        if job.checkpoint_keys:
            checkpoint = Checkpoint(job.checkpoint_steps, storage.get(job.checkpoint_keys))
        if policy:
            best = NewBest(policy.steps, storage.get(policy.keys), Score.model_validate(policy.selection))
        return Resume(job.seconds, checkpoint, best)

    def inputs(self) -> tuple[Files | None, Files | None]:
        """The files of its stored environment and of its expert, if it has them."""
        with self._backends.database.read() as session:
            environment = stored.lookup(session, self.plan.env)
            keys = environment.keys if environment else [], self._own_job(session, select(Job)).expert_keys
        return self._backends.storage.get(keys[0]) or None, self._backends.storage.get(keys[1]) or None

    def is_cancelled(self) -> bool:
        with self._backends.database.read() as session:
            return self._own_job(session, select(Job)).cancel_requested

    def renew_lease(self) -> None:
        with self._fenced() as (session, job):
            lifecycle.postpone(session, job, self._backends.settings.lease_seconds)

    def log(self, text: str) -> None:
        with self._fenced() as (session, job):
            session.add(LogChunk(job_id=job.id, text=text))

    def record_progress(self, progress: Progress) -> None:
        with self._fenced() as (session, job):
            if progress.values and progress.steps > job.steps:
                session.add(
                    Metric(job_id=job.id, steps=progress.steps, seconds=progress.seconds, values=progress.values)
                )
            job.steps, job.seconds, job.engine_used = progress.steps, progress.seconds, progress.engine

    def record_policy(self, best: NewBest) -> None:
        with self._storing("policies", best.files) as keys, self._fenced() as (session, job):
            job.policy_id, job.best_return = new_id("policy"), best.score.mean_return
            record = PolicyRecord(
                id=job.policy_id,
                job_id=job.id,
                steps=best.steps,
                keys=keys,
                manifest=policies.manifest_in(best.files).model_dump(mode="json"),
                selection=best.score.model_dump(),
                created_at=now(session),
            )
            session.add(record)

    def record_checkpoint(self, checkpoint: Checkpoint) -> None:
        with self._storing("checkpoints", checkpoint.files) as keys, self._fenced() as (_, job):
            if checkpoint.steps > job.checkpoint_steps:
                job.deaths = 0
            replaced, job.checkpoint_keys, job.checkpoint_steps = job.checkpoint_keys, keys, checkpoint.steps
        self._backends.storage.discard(replaced)

    def succeed(self, result: Finished) -> None:
        """The policy is deployed in the same transaction, so whoever sees `succeeded` can use it."""
        with self._fenced() as (session, job):
            assert job.policy_id is not None
            policy = policies.find(session, job.policy_id)
            policy.held_out = policy.held_out or result.score.model_dump()
            if job.cancel_requested:
                lifecycle.release(session, job)
                return
            reached = None if self.plan.target_return is None else result.reached_target
            lifecycle.succeed(session, job, reached_target=reached)
            if job.spec["deploy"] and reached is not False:
                try:
                    deployments.deploy_result(session, job.spec["deploy"], policy.id)
                except ConflictError as conflict:
                    job.error = f"The policy was not deployed. {conflict}"

    def fail(self, error: str) -> None:
        with self._fenced() as (session, job):
            lifecycle.fail(session, job, error)

    def release(self) -> None:
        with self._fenced() as (session, job):
            lifecycle.release(session, job)

    def record_death(self, cause: str) -> None:
        with self._fenced() as (session, job):
            lifecycle.record_death(session, job, cause)

    @contextmanager
    def _fenced(self) -> Iterator[tuple[Session, Job]]:
        with self._backends.database.write() as session:
            yield session, self._own_job(session, select(Job).with_for_update())

    def _own_job(self, session: Session, jobs: Select[Job]) -> Job:
        job = session.scalar(
            jobs.where(Job.id == self.job_id, Job.attempt == self.number, Job.status == Status.RUNNING)
        )
        if job is None:
            raise StaleAttemptError
        return job

    @contextmanager
    def _storing(self, kind: str, files: Files) -> Iterator[list[str]]:
        keys = self._backends.storage.put(f"{self._folder}/{kind}", files)
        try:
            yield keys
        except StaleAttemptError:
            # Only then is it certain that no row names them: a commit that raised may still have landed.
            self._backends.storage.discard(keys)
            raise
