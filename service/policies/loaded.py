"""A policy that is ready to answer requests."""

import numpy as np
import orjson
from fastapi import Response
from fastapi.concurrency import run_in_threadpool

from rl import Files
from rl.runtime.adapter import adapter_for
from rl.runtime.policy import load_policy
from service.policies.schemas import ActRequest

# Observations times bytes of weights, below which answering takes less than about a millisecond.
_SMALL_WORK = 4_000_000
_unseeded = np.random.default_rng()


class LoadedPolicy:
    def __init__(self, policy_id: str, files: Files) -> None:
        self.id = policy_id
        self._policy = load_policy(files)
        self._adapter = adapter_for(self._policy)
        self.size = sum(map(len, files.values()))

    async def respond(self, request: ActRequest) -> Response:
        """Small work is done on the event loop, since a hop to a thread would cost more than it does."""
        is_small = len(request.observations or [None]) * self.size < _SMALL_WORK
        body = self._answer(request) if is_small else await run_in_threadpool(self._answer, request)
        return Response(body, media_type="application/json")

    def _answer(self, request: ActRequest) -> bytes:
        policy, batched = self._policy, request.observations is not None
        masks = request.action_masks if request.action_mask is None else [request.action_mask]
        inputs = self._adapter.read(request.observations or [request.observation], masks, batched=batched)
        deterministic = policy.manifest.deterministic if request.deterministic is None else request.deterministic
        random = None if deterministic else _unseeded if request.seed is None else np.random.default_rng(request.seed)
        outputs = policy.act(inputs, random, details=request.details)
        actions = self._adapter.actions(outputs["action"])
        answer: dict[str, object] = (
            {"actions": actions, "policy_id": self.id} if batched else {"action": actions[0], "policy_id": self.id}
        )
        if request.details:
            details = self._adapter.details(inputs, outputs)
            answer["details"] = details if batched else details[0]
        return orjson.dumps(answer)
