from typing import Annotated

from fastapi import Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from sqlalchemy import select
from sqlalchemy.orm import selectinload
from starlette.background import BackgroundTask

from rl.catalog.spec import Seed
from rl.runtime.manifest import GRAPH_FILE
from service.errors import ConflictError
from service.jobs.models import Job
from service.paging import Page, fetch_page
from service.policies import logic
from service.policies.models import PolicyRecord
from service.policies.schemas import PolicyFilter, PolicyView
from service.policies.videos import Videos
from service.queries import QueryModel
from service.routing import AppBackends, held, make_router

router = make_router("Policies", "/v1/policies")


class OnnxResponse(Response):
    media_type = "application/octet-stream"


class VideoResponse(Response):
    media_type = "video/webm"


class VideoQuery(QueryModel):
    seed: Seed = 0
    """Decides the episode."""


@router.get("")
def list_policies(backends: AppBackends, wanted: Annotated[PolicyFilter, Query()]) -> Page[PolicyView]:
    """Newest first. A job leaves a policy each time it improves on its best."""
    query = select(PolicyRecord).filter_by(**wanted.model_dump(include={"job_id"}, exclude_none=True))
    query = query.options(selectinload(PolicyRecord.job).undefer(Job.description))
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
        raise ConflictError("This policy is a table or a search, not a network, so it has no ONNX file.")
    return OnnxResponse(graph, headers={"Content-Disposition": f'attachment; filename="{policy_id}.onnx"'})


@router.get("/{policy_id}/video", response_class=VideoResponse)
async def get_video(
    backends: AppBackends,
    videos: Annotated[Videos, held("videos")],
    policy_id: str,
    query: Annotated[VideoQuery, Query()],
) -> Response:
    """One episode, which takes some seconds to film. 409 if the environment cannot render."""

    def check_exists() -> None:
        with backends.database.read() as session:
            logic.find(session, policy_id)

    await run_in_threadpool(check_exists)
    video = await videos.of(policy_id, query.seed)
    headers = {"X-Episode-Return": str(video.episode_return), "X-Episode-Complete": str(video.is_complete).lower()}
    keep_until_sent = BackgroundTask(video.file.fileno)
    return FileResponse(
        video.file.name, headers=headers, media_type=VideoResponse.media_type, background=keep_until_sent
    )
