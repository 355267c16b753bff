"""Videos of policies, filmed by child processes and kept for a while."""

import asyncio
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import anyio
import cachetools
from sqlalchemy import select
from sqlalchemy.orm import Session

from service import limits
from service.backends import Backends
from service.children import Child
from service.errors import BusyError, ConflictError
from service.policies import logic
from service.sources import env_source
from service.work.line import KINDS
from service.work.models import ACTIVE

_MOST_AT_ONCE = 2


@dataclass(frozen=True)
class Video:
    file: IO[bytes]
    """Deleted once nothing refers to it."""
    episode_return: float
    is_complete: bool


class Videos:
    def __init__(self, backends: Backends) -> None:
        self._backends = backends
        self._filming = anyio.CapacityLimiter(_MOST_AT_ONCE)
        self._waiting = 0
        # Not for long, since a user's environment may change. A browser asks for one video several times.
        self._recent: cachetools.TTLCache[tuple[str, int], asyncio.Task[Video]] = cachetools.TTLCache(32, ttl=600)

    async def of(self, policy_id: str, seed: int) -> Video:
        if not (filming := self._recent.get((policy_id, seed))):
            if self._waiting >= limits.MAX_WAITING_VIDEOS:
                raise BusyError("Too many videos are being filmed. Ask again shortly.")
            self._waiting += 1
            filming = self._recent[policy_id, seed] = asyncio.create_task(self._film_in_turn(policy_id, seed))
        return await asyncio.shield(filming)

    async def _film_in_turn(self, policy_id: str, seed: int) -> Video:
        try:
            return await anyio.to_thread.run_sync(self._film, policy_id, seed, limiter=self._filming)
        except Exception:
            self._recent.pop((policy_id, seed), None)
            raise
        finally:
            self._waiting -= 1

    def _film(self, policy_id: str, seed: int) -> Video:
        backends = self._backends
        with backends.database.read() as session:
            spec = logic.find(session, policy_id).job.spec
            if work_id := _rationing(session, spec["env"]):
                raise ConflictError(
                    f"A video needs a copy of {spec['env']}, and {work_id} has set max_env_copies. Wait for it to end."
                )
        source, files = env_source(backends, spec["env"], spec["env_params"]), logic.read_files(backends, policy_id)
        file = tempfile.NamedTemporaryFile(prefix="rlyard-", suffix=".webm")  # noqa: SIM115 (it outlives this call)
        seconds = limits.MAX_FILMING_SECONDS + backends.settings.hang_seconds
        order = source, spec["max_episode_steps"], files, seed, Path(file.name)
        with Child("service.policies.filming:answer", *order) as child:
            try:
                answer = child.receive(seconds) or f"The process that rendered the environment {child.fate()}."
            except TimeoutError:
                answer = f"The environment hung: no video was made in {seconds:g} s."
        if isinstance(answer, str):
            raise ConflictError(answer)
        return Video(file, *answer)


def _rationing(session: Session, env_id: str) -> str | None:
    """The id of any active work that limits the copies of this environment."""
    for kind in KINDS:
        for work_id, spec in session.execute(select(kind.id, kind.spec).where(kind.status.in_(ACTIVE))).all():
            if spec["env"] == env_id and spec.get("max_env_copies"):
                return work_id
    return None
