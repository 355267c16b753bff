from typing import Annotated

from fastapi import Path, Query, Response
from sqlalchemy import select

from rl.errors import InvalidInputError
from service.deployments import logic
from service.deployments.models import Deployment
from service.deployments.schemas import DeploymentName, DeploymentRequest, DeploymentView
from service.errors import NotFoundError
from service.paging import Page, Paging, fetch_page
from service.policies import logic as policies
from service.policies.routes import ActBody, AppServing
from service.policies.schemas import Action, Actions
from service.routing import AppBackends, make_router

router = make_router("Deployments", "/v1/deployments")

_with_example = Path(openapi_examples={"cartpole": {"value": "cartpole"}})
Name = Annotated[str, _with_example]


@router.post("/{name}/act", response_model=Action | Actions)
async def act(serving: AppServing, name: Name, request: ActBody) -> Response:
    """The action for an observation, or for each of a batch, from the policy that is deployed under this name."""
    return await (await serving.deployment(name)).respond(request)


@router.get("")
def list_deployments(backends: AppBackends, paging: Annotated[Paging, Query()]) -> Page[DeploymentView]:
    """Newest first."""
    with backends.database.read() as session:
        return fetch_page(session, select(Deployment), Deployment.number, paging, DeploymentView.model_validate)


@router.get("/{name}")
def get_deployment(backends: AppBackends, name: Name) -> DeploymentView:
    with backends.database.read() as session:
        return DeploymentView.model_validate(logic.find(session, name))


@router.put("/{name}", responses={201: {"model": DeploymentView}})
def put_deployment(
    backends: AppBackends,
    serving: AppServing,
    name: Annotated[DeploymentName, _with_example],
    request: DeploymentRequest,
    response: Response,
) -> DeploymentView:
    """Create a deployment, or point it at another policy."""
    try:
        serving.load(request.policy_id)  # A policy that cannot be loaded must not take traffic.
        with backends.database.write() as session:
            deployment = logic.deploy(session, name, policies.find(session, request.policy_id), force=request.force)
    except NotFoundError as error:
        raise InvalidInputError(f"policy_id: {error}") from None
    serving.refresh()
    if deployment.created_at == deployment.updated_at:
        response.status_code = 201
    return DeploymentView.model_validate(deployment)


@router.delete("/{name}", status_code=204)
def delete_deployment(backends: AppBackends, serving: AppServing, name: Name) -> None:
    """Remove the name. Its policies stay."""
    with backends.database.write() as session:
        session.delete(logic.find(session, name))
    serving.refresh()
