from typing import Annotated

from fastapi import Query, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select
from sqlalchemy.orm import Session

from rl.errors import InvalidInputError
from service.acting.loaded import LoadedPolicy
from service.acting.routes import EXAMPLE_NAME, AppServing, Name
from service.deployments import logic
from service.deployments.models import Deployment
from service.deployments.schemas import (
    DeploymentName,
    DeploymentRequest,
    DeploymentSummary,
    DeploymentView,
    RevisionView,
    settings_of,
)
from service.errors import NotFoundError
from service.paging import Page, Paging, fetch_page
from service.routing import AppBackends, make_router

router = make_router("Deployments", "/v1/deployments")


@router.get("")
def list_deployments(backends: AppBackends, paging: Annotated[Paging, Query()]) -> Page[DeploymentSummary]:
    """Newest first."""
    with backends.database.read() as session:
        return fetch_page(session, select(Deployment), Deployment.number, paging, lambda row: _summary(session, row))


@router.get("/{name}")
def get_deployment(backends: AppBackends, name: Name) -> DeploymentView:
    """With its history."""
    with backends.database.read() as session:
        return _view(session, logic.find(session, name))


@router.put("/{name}", responses={201: {"model": DeploymentView}})
async def put_deployment(
    backends: AppBackends,
    serving: AppServing,
    name: Annotated[DeploymentName, EXAMPLE_NAME],
    request: DeploymentRequest,
    response: Response,
) -> DeploymentView:
    """Create a deployment, or add a revision to it. Its policies are loaded and tried first."""
    loaded: list[LoadedPolicy] = []  # Held until the cache has them.

    def put() -> DeploymentView:
        for field, source in [("policy_id", request), ("canary.policy_id", request.canary)]:
            try:
                loaded.extend([serving.load(source.policy_id)] if source else [])
            except NotFoundError as error:
                raise InvalidInputError(f"{field}: {error}") from None
        with backends.database.write() as session:
            is_new = session.scalar(select(Deployment.name).where(Deployment.name == name)) is None
            response.status_code = 201 if is_new else 200
            return _view(session, logic.deploy(session, name, request))

    view = await run_in_threadpool(put)
    await serving.refresh_quietly()
    return view


@router.post("/{name}/rollback")
async def roll_back_deployment(backends: AppBackends, serving: AppServing, name: Name) -> DeploymentView:
    """Return to the revision before, with its canary and defaults. Each call goes one further back."""
    loaded: list[LoadedPolicy] = []  # Held until the cache has them.

    def roll_back() -> DeploymentView:
        with backends.database.read() as session:
            policy_ids = logic.previous(session, logic.find(session, name)).policy_ids
        loaded.extend(map(serving.load, policy_ids))
        with backends.database.write() as session:
            logic.roll_back(session, deployment := logic.find(session, name, lock=True))
            return _view(session, deployment)

    view = await run_in_threadpool(roll_back)
    await serving.refresh_quietly()
    return view


@router.delete("/{name}", status_code=204)
async def delete_deployment(backends: AppBackends, serving: AppServing, name: Name) -> None:
    """Remove the name and its history. Its policies stay."""

    def remove() -> None:
        with backends.database.write() as session:
            session.delete(logic.find(session, name, lock=True))

    await run_in_threadpool(remove)
    await serving.refresh_quietly()


def _summary(session: Session, deployment: Deployment) -> DeploymentSummary:
    settings = settings_of(logic.current(session, deployment))
    return DeploymentSummary(
        name=deployment.name, created_at=deployment.created_at, updated_at=deployment.updated_at, **settings
    )


def _view(session: Session, deployment: Deployment) -> DeploymentView:
    history = list(map(RevisionView.of, logic.history(session, deployment.name)))
    return DeploymentView(history=history, **dict(_summary(session, deployment)))
