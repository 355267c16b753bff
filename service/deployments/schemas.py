from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from rl.catalog.strict import Strict

DeploymentName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$", max_length=100)]


class DeploymentRequest(Strict):
    policy_id: str
    """From a job, or from `GET /v1/policies`."""
    force: bool = False
    """Deploy even if the policy's spaces differ from those that callers use now."""


class DeploymentView(BaseModel, from_attributes=True):
    name: str
    policy_id: str
    created_at: datetime
    updated_at: datetime
