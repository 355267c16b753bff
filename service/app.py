"""The FastAPI application."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from service import children, health, problems
from service.backends import Backends
from service.deployments.routes import router as deployments
from service.environments.catalog import PROBE_MODULE, Catalog
from service.environments.routes import router as environments
from service.guard import Guard
from service.jobs.reconciler import reconciling
from service.jobs.routes import router as jobs
from service.periodic import Periodic
from service.policies.routes import router as policies
from service.policies.serving import REFRESH_SECONDS, Serving

DESCRIPTION = """
Trains reinforcement-learning policies and serves them.

1. **POST /v1/jobs**, with the example as it stands, trains a CartPole policy and deploys it. Set `wait` to 60
   to get the answer when it has finished.
2. **POST /v1/deployments/cartpole/act** then returns an action.

Each algorithm's parameters are under *Schemas*, below.
"""


def create_app(backends: Backends, worker_is_ready: Callable[[], bool] = lambda: True) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        children.preload(["service.cli", PROBE_MODULE])
        warming = asyncio.create_task(app.state.catalog.warm_up())
        with reconciling(backends), Periodic(app.state.serving.refresh, seconds=REFRESH_SECONDS):
            yield
        await warming

    app: FastAPI = FastAPIOffline(
        title="rlyard",
        version=version("rlyard"),
        description=DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None, "displayRequestDuration": True},
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.backends, app.state.worker_is_ready = backends, worker_is_ready
    app.state.catalog, app.state.serving = Catalog(backends), Serving(backends)
    app.add_middleware(Guard)
    problems.install(app)
    for router in (jobs, deployments, policies, environments, health.router):
        app.include_router(router)
    return app
