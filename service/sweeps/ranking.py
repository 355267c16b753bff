"""A sweep's status and ranking, worked out from its jobs."""

from collections import Counter
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from rl.intervals import ci95
from rl.runtime.score import Score
from service.fleet.logic import Fleet
from service.jobs.models import Job
from service.policies.models import PolicyRecord
from service.sweeps.models import Sweep
from service.sweeps.schemas import Member, Settings, SweepProgress, SweepResult, SweepSpec, SweepView
from service.work.models import ACTIVE, Lane, Status

_JOBS = select(
    *(Job.id, Job.rank, Job.status, Job.queue, Job.device, Job.policy_id, Job.error, Job.started_at, Job.finished_at),
    Job.seed,
    PolicyRecord.held_out,
).outerjoin(PolicyRecord, PolicyRecord.id == Job.policy_id)

JobRow = Row[*tuple[Any, ...]]


def view_of(session: Session, sweep: Sweep, fleet: Fleet) -> SweepView:
    spec = SweepSpec.model_validate(sweep.spec)
    jobs = list(session.execute(_JOBS.where(Job.sweep_id == sweep.id).order_by(Job.number)))
    all_settings = spec.settings()
    groups: list[list[JobRow]] = [[] for _ in all_settings]
    for job in jobs:
        groups[(job.rank - 1) % len(groups)].append(job)
    results = list(map(_result, all_settings, groups))
    counts, status = Counter(job.status for job in jobs), _status(sweep, jobs)
    lanes = sorted({Lane(job.queue, job.device) for job in jobs if job.status == Status.QUEUED})
    first_error = next((job.error for job in jobs if job.error), "")
    ends = [job.finished_at for job in jobs]
    return SweepView(
        id=sweep.id,
        status=status,
        spec=spec,
        progress=SweepProgress(total=len(jobs), **{each: counts[each] for each in Status}),
        results=sorted(results, key=lambda result: (result.mean_return is None, -(result.mean_return or 0))),
        error=f"None of its jobs succeeded. {first_error}".strip() if status == Status.FAILED else None,
        waiting_reason=next(filter(None, map(fleet.why_not, lanes)), None),
        created_at=sweep.created_at,
        finished_at=None if status in ACTIVE else max(ends, default=sweep.created_at),
    )


def _status(sweep: Sweep, jobs: list[JobRow]) -> Status:
    statuses = {job.status for job in jobs}
    if statuses & set(ACTIVE):
        return Status.RUNNING if any(job.started_at for job in jobs) else Status.QUEUED
    if statuses <= {Status.CANCELLED} or (sweep.cancel_requested and Status.CANCELLED in statuses):
        return Status.CANCELLED
    return Status.SUCCEEDED if Status.SUCCEEDED in statuses else Status.FAILED


def _result(settings: Settings, jobs: list[JobRow]) -> SweepResult:
    """By held-out scores, since the score that selected a policy flatters those that were checked most often."""
    scores = {job.id: Score.model_validate(job.held_out) for job in jobs if job.status == Status.SUCCEEDED}
    over_seeds = len(scores) > 1
    score = (
        Score.of([each.mean_return for each in scores.values()]) if over_seeds else next(iter(scores.values()), None)
    )
    interval = ci95(score) if score and score.episodes > 1 else None
    return SweepResult(
        settings=settings,
        mean_return=score.mean_return if score else None,
        ci95=interval,
        interval_over=("seeds" if over_seeds else "episodes") if interval else None,
        job_ids=[job.id for job in jobs],
        jobs=[
            Member(
                id=job.id,
                seed=job.seed,
                status=job.status,
                mean_return=scores[job.id].mean_return if job.id in scores else None,
                policy_id=job.policy_id,
                error=job.error,
            )
            for job in jobs
        ],
    )
