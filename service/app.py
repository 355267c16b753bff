"""The ASGI application."""

import asyncio
import functools
import gc
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from service import children, health, problems
from service.access import Access, is_open
from service.acting.endpoint import ActEndpoint
from service.acting.inference import router as inference
from service.acting.routes import router as acting
from service.acting.serving import Serving
from service.acting.workload import Workload
from service.backends import Backends
from service.dashboard.routes import router as dashboard
from service.deployments.routes import router as deployments
from service.environments.catalog import PROBE_MODULE, Catalog
from service.environments.routes import router as environments
from service.evaluations.routes import router as evaluations
from service.fleet.routes import router as fleet
from service.guard import Guard
from service.jobs.routes import router as jobs
from service.metrics import Measured
from service.policies.routes import router as policies
from service.policies.videos import Videos
from service.sweeps.routes import router as sweeps
from service.waiting import Waiter
from service.work.reconciler import Reconciler

ROUTERS = (
    jobs,
    acting,
    deployments,
    policies,
    evaluations,
    sweeps,
    environments,
    inference,
    fleet,
    health.router,
    dashboard,
)
DESCRIPTION = """
Trains reinforcement-learning policies and serves them.

1. **POST /v1/jobs**, with the example as it stands, trains a CartPole policy and deploys it. Set `wait` to 60
   to get the answer when it has finished.
2. **POST /v1/deployments/cartpole/act** then returns an action.

Each algorithm's parameters are under *Schemas*, below. If the service has keys, give one under *Authorize*.
"""


def create_app(backends: Backends, worker_is_ready: Callable[[], bool], is_stopping: Callable[[], bool]) -> ASGIApp:
    settings, catalog, serving = backends.settings, Catalog(backends), Serving(backends)
    workload = Workload(settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        children.preload(["service.cli", PROBE_MODULE])
        gc.freeze()  # Or each full collection walks every imported module, and stalls all requests meanwhile.
        warming, following = asyncio.create_task(catalog.warm_up()), asyncio.create_task(serving.follow())
        with Reconciler(backends).running():
            yield
        following.cancel()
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
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.backends, app.state.worker_is_ready = backends, worker_is_ready
    app.state.catalog, app.state.serving, app.state.workload = catalog, serving, workload
    app.state.waiter, app.state.videos = Waiter(is_stopping), Videos(backends)
    problems.install(app)
    for router in ROUTERS:
        app.include_router(router)
    app.openapi = functools.cache(functools.partial(_with_keys, app.openapi))  # type: ignore[method-assign]
    return Measured(Guard(ActEndpoint(app, serving, workload), Access(settings)))


def _with_keys(describe: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The guard checks keys before FastAPI is reached, so FastAPI does not know to document them."""
    document = describe()
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["security"] = [] if is_open(method.upper(), path) else [{"key": []}]
    return document
