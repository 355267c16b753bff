"""Policies and deployments that are ready to answer."""

import hashlib
import random
import timeit
from dataclasses import dataclass
from typing import Any

import numpy as np

from rl import Files
from rl.runtime.adapter import adapter_for
from rl.runtime.policy import load_policy
from service import limits, metrics
from service.acting.schemas import ActOptions, ActRequest

_SESSION_BYTES = 2**19  # Roughly what ONNX Runtime takes beyond the weights.
_TRIAL_BATCH = 8
_unseeded = np.random.default_rng()


class LoadedPolicy:
    """Making one tries it on its example request, so one that exists is known to answer."""

    def __init__(self, policy_id: str, files: Files, example: dict[str, Any]) -> None:
        self.id, self.policy = policy_id, load_policy(files)
        self.adapter = adapter_for(self.policy)
        # The files, and about as much again for each copy that is made of the weights or the names.
        self.size = 3 * sum(map(len, files.values())) + _SESSION_BYTES
        masks = [example["action_mask"]] if "action_mask" in example else None
        self.example_outputs = self.policy.act(
            self.adapter.read([example["observation"]], masks, batched=False), details=True
        )
        # Each observation has a value for each action, in its mask and in its details.
        room = limits.MAX_ACTION_VALUES_PER_REQUEST // self.policy.manifest.spaces.action.outputs
        self.most_observations = min(room, limits.MAX_OBSERVATIONS_PER_REQUEST)
        trial = ActRequest(
            observations=[example["observation"]] * _TRIAL_BATCH,
            action_masks=masks and masks * _TRIAL_BATCH,
            details=True,
        )
        self.seconds_each = min(timeit.repeat(lambda: self.answer(trial, trial), number=1, repeat=3)) / _TRIAL_BATCH

    def generator(self, options: ActOptions, defaults: ActOptions) -> np.random.Generator | None:
        """What to sample with, if the request, or else the deployment, or else the policy, says to."""
        deterministic = defaults.deterministic if options.deterministic is None else options.deterministic
        if self.policy.manifest.deterministic if deterministic is None else deterministic:
            return None
        seed = defaults.seed if options.seed is None else options.seed
        return _unseeded if seed is None else np.random.default_rng(seed)

    def answer(self, request: ActRequest, defaults: ActOptions) -> dict[str, Any]:
        adapter, batched = self.adapter, request.observations is not None
        masks = request.action_masks if request.action_mask is None else [request.action_mask]
        inputs = adapter.read(request.observations or [request.observation], masks, batched=batched)
        with_details = bool(defaults.details if request.details is None else request.details)
        outputs = self.policy.act(inputs, self.generator(request, defaults), details=with_details)
        actions = adapter.actions(outputs["action"])
        answer: dict[str, Any] = {"actions": actions} if batched else {"action": actions[0]}
        answer["policy_id"] = self.id
        if with_details:
            details = adapter.details(inputs, outputs)
            answer["details"] = details if batched else details[0]
        return answer


@dataclass(frozen=True)
class Side:
    loaded: LoadedPolicy
    meter: metrics.SideMeter | None = None


@dataclass(frozen=True)
class Target:
    """What a request is addressed to: one policy, or one revision of a deployment."""

    primary: Side
    canary: Side | None = None
    share: float = 0.0
    defaults: ActOptions = ActOptions()  # noqa: RUF009 (frozen)
    name: str = ""
    revision: int = 0
    revision_id: str = ""

    @property
    def sides(self) -> list[Side]:
        return [self.primary, self.canary] if self.canary else [self.primary]

    def choose(self, routing_key: str | None) -> Side:
        """A key's place in [0, 1) depends only on it and the name, so a growing share only ever adds callers."""
        if self.canary is None:
            return self.primary
        if routing_key is None:
            place = random.random()  # noqa: S311 (no secret)
        else:
            place = int.from_bytes(hashlib.sha256(f"{self.name}/{routing_key}".encode()).digest()[:6]) / 2**48
        return self.canary if place < self.share else self.primary
