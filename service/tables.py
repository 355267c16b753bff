"""Every table, for Alembic to compare the migrations with."""

import service.deployments.models
import service.environments.models
import service.evaluations.models
import service.fleet.models
import service.jobs.models
import service.policies.models
import service.retention
import service.sweeps.models  # noqa: F401
from service.database import Base

metadata = Base.metadata
