"""What an attempt at a job reads and writes."""

import contextlib
import threading
import zlib

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from rl import Files
from rl.catalog.plan import Plan
from rl.envs.description import Description
from rl.errors import RLError
from rl.events import Checkpoint, Finished, NewBest, Progress, Resume
from rl.runtime.score import Score
from rl.runtime.spaces import Spaces
from service import retention
from service.backends import Backends
from service.database import Json, new_id, now
from service.deployments import logic as deployments
from service.errors import ConflictError
from service.jobs import planning
from service.jobs.models import Job, Metric
from service.policies import logic as policies
from service.policies.models import PolicyRecord
from service.storage import MissingFileError, folder_of
from service.work import lifecycle
from service.work.attempt import Attempt, fenced

_CHECKPOINTS_KEPT = 2


class JobAttempt(Attempt[Job]):
    def __init__(self, backends: Backends, job: Job, shutdown: threading.Event) -> None:
        super().__init__(backends, job, shutdown)
        self._as_claimed = job

    @fenced
    def planned(self, session: Session, job: Job) -> tuple[Plan, Spaces] | None:
        """None if the environment has not been tried yet."""
        if not job.description:
            return None
        plan = Plan.model_validate({name: job.spec[name] for name in Plan.model_fields})
        return plan, Description.model_validate(job.description).spaces

    def expert(self) -> Files | None:
        return self._read(self._as_claimed.expert_keys) or None

    def initial(self) -> Files | None:
        return self._read(self._as_claimed.initial_keys) or None

    def rewind(self) -> Resume:
        """Go back to the last checkpoint that is whole, and forget the metrics that came after it."""
        job, best, checkpoint = self._as_claimed, None, None
        # First, so that a worker with the wrong storage fails before it gives up any checkpoint.
        if policy := self._best_policy():
            best = NewBest(policy.steps, self._read(policy.keys), Score.model_validate(policy.selection))
        whole = list(job.checkpoints)
        while whole and not (checkpoint := self._read_checkpoint(whole[0])):
            self.log(f"The checkpoint at step {whole.pop(0)['steps']} is damaged or missing.\n")
        retention.remove(self.backends, *self._go_back_to(whole))
        if job.checkpoints and not whole:
            raise RLError(
                "The checkpoint is damaged or missing. The best policy is kept, and a resume trains again from step 0."
            )
        return Resume(job.seconds, checkpoint, best)

    def record(self, event: Description | Progress | NewBest | Checkpoint) -> None:
        match event:
            case Description():
                given = {"params.expert": self.expert(), "init_policy": self.initial()}
                self._settle(event, {field: files for field, files in given.items() if files})
            case Progress():
                self._record_progress(event)
            case NewBest():
                self._record_policy(new_id("policy"), self._store("policies", event.files), event)
            case Checkpoint():
                keys = self._store("checkpoints", event.files)
                saved = {"steps": event.steps, "keys": keys, "checksum": _checksum(event.files)}
                retention.remove(self.backends, *self._record_checkpoint(saved))

    def succeed(self, result: Finished) -> None:
        retention.remove(self.backends, *self._drop_spare())
        self._record_success(result)

    @fenced
    def _settle(self, session: Session, job: Job, description: Description, given: dict[str, Files]) -> None:
        planning.settle(job, description, given)
        try:
            planning.check_deployment(session, job)
        except ConflictError as conflict:
            raise RLError(str(conflict)) from None

    @fenced
    def _best_policy(self, session: Session, job: Job) -> PolicyRecord | None:
        return policies.find(session, job.policy_id) if job.policy_id else None

    @fenced
    def _go_back_to(self, session: Session, job: Job, checkpoints: list[Json]) -> list[str]:
        dropped = _keep_only(session, job, checkpoints)
        job.forget_unsaved_progress()
        session.execute(delete(Metric).where(Metric.job_id == job.id, Metric.steps > job.steps))
        return dropped

    @fenced
    def _record_progress(self, session: Session, job: Job, progress: Progress) -> None:
        steps, seconds, values = progress.steps, progress.seconds, progress.values
        if values and steps > job.steps:
            is_check = "eval_return" in values
            session.add(Metric(job_id=job.id, steps=steps, seconds=seconds, values=values, is_check=is_check))
        job.steps, job.seconds, job.engine_used = steps, seconds, progress.engine

    @fenced
    def _record_policy(self, session: Session, job: Job, policy_id: str, keys: list[str], best: NewBest) -> None:
        if job.policy_id == policy_id:
            return
        retention.keep(session, keys)
        job.policy_id, job.best_return = policy_id, best.score.mean_return
        record = PolicyRecord(
            id=policy_id,
            job_id=job.id,
            steps=best.steps,
            keys=keys,
            manifest=policies.manifest_in(best.files).model_dump(mode="json"),
            selection=best.score.model_dump(),
            created_at=now(session),
        )
        session.add(record)

    @fenced
    def _record_checkpoint(self, session: Session, job: Job, saved: Json) -> list[str]:
        if saved in job.checkpoints:
            return []
        retention.keep(session, saved["keys"])
        if saved["steps"] > job.checkpoint_steps:
            job.deaths = 0
        return _keep_only(session, job, [saved, *job.checkpoints][:_CHECKPOINTS_KEPT])

    @fenced
    def _drop_spare(self, session: Session, job: Job) -> list[str]:
        return _keep_only(session, job, job.checkpoints[:1])

    @fenced
    def _record_success(self, session: Session, job: Job, result: Finished) -> None:
        """The policy is deployed in the same transaction, so whoever sees `succeeded` can use it."""
        assert job.policy_id is not None
        policy = policies.find(session, job.policy_id)
        policy.held_out = policy.held_out or result.score.model_dump()
        if job.cancel_requested:
            lifecycle.release(session, job)
            return
        job.reached_target = None if job.spec["target_return"] is None else result.reached_target
        lifecycle.succeed(session, job)
        if job.spec["deploy"] and job.reached_target is not False:
            try:
                deployments.deploy_result(session, job.spec["deploy"], policy.id)
            except ConflictError as conflict:
                job.error = f"The policy was not deployed. {conflict}"

    def _read(self, keys: list[str]) -> Files:
        return self.patiently(lambda: self.backends.storage.get(keys))

    def _read_checkpoint(self, saved: Json) -> Checkpoint | None:
        with contextlib.suppress(MissingFileError):
            if _checksum(files := self._read(saved["keys"])) == saved["checksum"]:
                return Checkpoint(saved["steps"], files)
        return None

    def _store(self, kind: str, files: Files) -> list[str]:
        def store() -> list[str]:
            with self.backends.database.read() as session:
                self.own(session, select(Job.id))  # Saves a stale attempt the trouble.
            return retention.store(self.backends, f"{self._as_claimed.folder}/{kind}", files)

        return self.patiently(store)


def _keep_only(session: Session, job: Job, checkpoints: list[Json]) -> list[str]:
    """Returns the folders of the others."""
    dropped = [folder_of(saved["keys"]) for saved in job.checkpoints if saved not in checkpoints]
    for folder in dropped:
        retention.let_go(session, folder)
    job.checkpoints, job.checkpoint_steps = checkpoints, checkpoints[0]["steps"] if checkpoints else 0
    return dropped


def _checksum(files: Files) -> dict[str, int]:
    return {name: zlib.crc32(content) for name, content in files.items()}
