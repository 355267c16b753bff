from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from rl.runtime.manifest import Manifest
from service.database import now
from service.deployments.models import Deployment
from service.errors import ConflictError, NotFoundError
from service.policies import logic as policies
from service.policies.models import PolicyRecord


def find(session: Session, name: str) -> Deployment:
    if deployment := _lookup(session, name):
        return deployment
    raise NotFoundError("deployment", name)


def deploy(session: Session, name: str, policy: PolicyRecord, *, force: bool = False) -> Deployment:
    """Point a name at a policy, and create the name if it is new."""
    if not force:
        check_callers(session, name, Manifest.model_validate(policy.manifest))
    time = now(session)
    deployment = _lookup(session, name) or Deployment(name=name, created_at=time)
    deployment.policy_id, deployment.updated_at = policy.id, time
    session.add(deployment)
    return deployment


def check_callers(session: Session, name: str, new: Manifest) -> None:
    """Refuse a policy that would break the deployment's callers."""
    if deployment := _lookup(session, name):
        current = policies.find(session, deployment.policy_id)
        old = Manifest.model_validate(current.manifest)
        if differences := old.spaces.differences(new.spaces) or ["masked"] * (new.needs_masks > old.needs_masks):
            raise ConflictError(
                f"Deployment {name} serves {current.job.env}, whose spaces differ ({', '.join(differences)}), so its "
                f'callers would break. Use another name, or PUT /v1/deployments/{name} with "force": true.'
            )


def names_using(session: Session, job_id: str) -> Sequence[str]:
    names = select(Deployment.name).join(PolicyRecord).where(PolicyRecord.job_id == job_id)
    return session.scalars(names.order_by(Deployment.name)).all()


def _lookup(session: Session, name: str) -> Deployment | None:
    return session.scalar(select(Deployment).where(Deployment.name == name))
