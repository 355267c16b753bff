from typing import Annotated

from fastapi import Query, Response
from sqlalchemy import select

from rl.runtime.manifest import GRAPH_FILE
from service.errors import ConflictError
from service.paging import Page, fetch_page
from service.policies import logic
from service.policies.models import PolicyRecord
from service.policies.schemas import PolicyFilter, PolicyView
from service.routing import AppBackends, make_router

router = make_router("Policies", "/v1/policies")


class OnnxResponse(Response):
    media_type = "application/octet-stream"


@router.get("")
def list_policies(backends: AppBackends, wanted: Annotated[PolicyFilter, Query()]) -> Page[PolicyView]:
    """Newest first. A job leaves a policy each time it improves on its best."""
    query = select(PolicyRecord).filter_by(**wanted.model_dump(include={"job_id"}, exclude_none=True))
    with backends.database.read() as session:
        return fetch_page(session, query, PolicyRecord.number, wanted, PolicyView.of)


@router.get("/{policy_id}")
def get_policy(backends: AppBackends, policy_id: str) -> PolicyView:
    with backends.database.read() as session:
        return PolicyView.of(logic.find(session, policy_id))


@router.get("/{policy_id}/onnx", response_class=OnnxResponse)
def download_onnx(backends: AppBackends, policy_id: str) -> Response:
    """The very graph that `act` runs: a batch of raw observations in, and `action`, ready for `env.step`, out."""
    graph = logic.read_files(backends, policy_id).get(GRAPH_FILE)
    if graph is None:
        raise ConflictError("This policy is a table, not a network, so it has no ONNX file.")
    return OnnxResponse(graph, headers={"Content-Disposition": f'attachment; filename="{policy_id}.onnx"'})
