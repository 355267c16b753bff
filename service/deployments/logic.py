"""A deployment's revisions are a stack: deploying pushes one, and rolling back pops one."""

import contextlib
from collections.abc import Sequence

from sqlalchemy import bindparam, delete, func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from rl.runtime.manifest import Manifest
from service import limits
from service.acting.schemas import ActOptions
from service.database import new_id, now
from service.deployments.models import Deployment, Revision
from service.deployments.schemas import DeploymentRequest
from service.errors import ConflictError, NotFoundError
from service.policies import logic as policies
from service.policies.models import PolicyRecord

# Built once, since deleting a sweep asks this for each of its jobs.
_OF_JOB = select(PolicyRecord.id).where(PolicyRecord.job_id == bindparam("job_id"))
_NAMES_USING = (
    select(Revision.name)
    .where(Revision.policy_id.in_(_OF_JOB) | Revision.canary_policy_id.in_(_OF_JOB), Revision.rolled_back_at.is_(None))
    .distinct()
    .order_by(Revision.name)
)


def find(session: Session, name: str, *, lock: bool = False) -> Deployment:
    if deployment := _lookup(session, name, lock=lock):
        return deployment
    raise NotFoundError("deployment", name)


def current(session: Session, deployment: Deployment) -> Revision:
    if revision := session.get(Revision, deployment.revision_id):
        return revision
    raise NotFoundError("deployment", deployment.name)  # Deleted since it was read.


def history(session: Session, name: str) -> Sequence[Revision]:
    return session.scalars(select(Revision).where(Revision.name == name).order_by(Revision.revision.desc())).all()


def previous(session: Session, deployment: Deployment) -> Revision:
    """The revision that a rollback would return to."""
    live = select(Revision).where(Revision.name == deployment.name, Revision.rolled_back_at.is_(None))
    if revision := session.scalar(live.order_by(Revision.revision.desc()).offset(1).limit(1)):
        return revision
    raise ConflictError(f"Deployment {deployment.name} has no earlier revision to roll back to.")


def deploy(session: Session, name: str, request: DeploymentRequest) -> Deployment:
    """Add a revision, and create the name if it is new. Repeating the current one changes nothing."""
    manifest = _hold(session, request.policy_id)
    canary = request.canary
    if canary and (differences := manifest.breaks(_hold(session, canary.policy_id))):
        raise ConflictError(f"canary: its spaces differ from the policy's ({', '.join(differences)}).")
    deployment, time = _lookup(session, name, lock=True), now(session)
    if deployment and not request.force:
        check_callers(session, name, manifest)
    settings = {
        "policy_id": request.policy_id,
        "canary_policy_id": canary and canary.policy_id,
        "canary_share": canary.share if canary else 0.0,
        "defaults": request.defaults.model_dump(exclude_none=True),
    }
    if deployment is None:
        with contextlib.suppress(IntegrityError), session.begin_nested():  # Another may create it first.
            session.add(Deployment(name=name, revision_id="", created_at=time, updated_at=time))
        deployment = find(session, name, lock=True)
    elif all(getattr(current(session, deployment), field) == value for field, value in settings.items()):
        return deployment
    latest = session.scalar(select(func.max(Revision.revision)).where(Revision.name == name)) or 0
    deployment.revision_id, deployment.updated_at = new_id("revision"), time
    session.add(Revision(id=deployment.revision_id, name=name, revision=latest + 1, created_at=time, **settings))
    oldest_kept = latest + 2 - limits.MAX_REVISIONS_PER_DEPLOYMENT
    session.execute(delete(Revision).where(Revision.name == name, Revision.revision < oldest_kept))
    return deployment


def deploy_result(session: Session, name: str, policy_id: str) -> None:
    """A job's policy takes all the traffic. The defaults stay, since callers rely on them."""
    deployment = _lookup(session, name, lock=True)
    defaults = ActOptions.model_validate(current(session, deployment).defaults if deployment else {})
    deploy(session, name, DeploymentRequest(policy_id=policy_id, defaults=defaults))


def roll_back(session: Session, deployment: Deployment) -> None:
    earlier, time = previous(session, deployment), now(session)
    current(session, deployment).rolled_back_at = time
    deployment.revision_id, deployment.updated_at = earlier.id, time


def check_callers(session: Session, name: str, new: Manifest) -> None:
    """Refuse a policy that would break the deployment's callers."""
    if deployment := _lookup(session, name):
        serving = policies.find(session, current(session, deployment).policy_id)
        if differences := Manifest.model_validate(serving.manifest).breaks(new):
            raise ConflictError(
                f"Deployment {name} serves {serving.job.env}, whose spaces differ ({', '.join(differences)}), so its "
                f'callers would break. Use another name, or PUT /v1/deployments/{name} with "force": true.'
            )


def names_using(session: Session, job_id: str) -> Sequence[str]:
    """The deployments that use one of the job's policies, or could roll back to one."""
    return session.scalars(_NAMES_USING, {"job_id": job_id}).all()


def _hold(session: Session, policy_id: str) -> Manifest:
    """Locks the policy's job, which deleting it also does, so that the two cannot cross."""
    session.refresh(policies.find(session, policy_id).job, with_for_update={"read": True, "key_share": True})
    return Manifest.model_validate(policies.find(session, policy_id).manifest)


def _lookup(session: Session, name: str, *, lock: bool = False) -> Deployment | None:
    query = select(Deployment).where(Deployment.name == name)
    return session.scalar(query.with_for_update() if lock else query)
