from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field

from rl.catalog.strict import Strict
from service.acting.schemas import ActOptions
from service.deployments.models import Revision

DeploymentName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=100)]


class Canary(Strict):
    """A second policy, which answers a share of the requests."""

    policy_id: str
    share: Annotated[float, Field(ge=0, le=1)]


class DeploymentRequest(Strict):
    """A whole revision: what is left out is removed."""

    policy_id: str
    """From a job, or from `GET /v1/policies`."""
    canary: Canary | None = None
    defaults: ActOptions = ActOptions()
    """Options of `act`, for requests that do not set them."""
    force: bool = False
    """Deploy even if the policy's spaces differ from those that callers use now."""


class RevisionSettings(BaseModel):
    revision: int
    policy_id: str
    canary: Canary | None
    defaults: dict[str, Any]


def settings_of(revision: Revision) -> dict[str, Any]:
    canary_id = revision.canary_policy_id
    return {
        "revision": revision.revision,
        "policy_id": revision.policy_id,
        "canary": Canary(policy_id=canary_id, share=revision.canary_share) if canary_id else None,
        "defaults": revision.defaults,
    }


class RevisionView(RevisionSettings):
    created_at: datetime
    rolled_back_at: datetime | None

    @classmethod
    def of(cls, revision: Revision) -> Self:
        return cls(created_at=revision.created_at, rolled_back_at=revision.rolled_back_at, **settings_of(revision))


class DeploymentSummary(RevisionSettings):
    name: str
    created_at: datetime
    updated_at: datetime


class DeploymentView(DeploymentSummary, use_attribute_docstrings=True):
    history: list[RevisionView]
    """Newest first, and with the current revision."""
