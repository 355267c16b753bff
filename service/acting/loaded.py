"""Policies and deployments that are ready to answer."""

import dataclasses
import hashlib
import math
import random
import timeit
from typing import Any

import numpy as np

from rl import Files
from rl.errors import InvalidInputError
from rl.runtime.adapter import adapter_for
from rl.runtime.effort import AS_SCORED, Effort
from rl.runtime.policy import Outputs, load_policy
from rl.runtime.spaces import Array
from service import limits, metrics
from service.acting.schemas import ActOptions, ActRequest

_SESSION_BYTES = 2**19  # Roughly what ONNX Runtime takes beyond the weights.
_TRIAL_BATCH = 8
_SERVED_EFFORT = Effort(max_seconds=10)
_LEAST_EFFORT = Effort(simulations=1, max_steps=1)
_EFFORT_OPTIONS = vars(AS_SCORED).keys() & ActOptions.model_fields
_unseeded = np.random.default_rng()


class LoadedPolicy:
    """Making one tries it on its example request, so one that exists is known to answer."""

    def __init__(self, policy_id: str, files: Files, example: dict[str, Any]) -> None:
        self.id, self.policy = policy_id, load_policy(files)
        self.adapter = adapter_for(self.policy)
        # The files, and about as much again for each copy that is made of the weights or the names.
        self.size = 3 * sum(map(len, files.values())) + _SESSION_BYTES
        self.example, self.searches = example, bool(self.policy.options)
        masks = [example["action_mask"]] if "action_mask" in example else None
        inputs = self.adapter.read([example["observation"]], masks, batched=False)
        self.example_outputs = self.policy.act(inputs, details=True, effort=_LEAST_EFFORT)
        # Each observation has a value for each action, in its mask and in its details.
        room = limits.MAX_ACTION_VALUES_PER_REQUEST // self.policy.manifest.spaces.action.outputs
        most = limits.MAX_SEARCHES_PER_REQUEST if self.searches else limits.MAX_OBSERVATIONS_PER_REQUEST
        self.most_observations = min(room, most)
        self.seconds_each = math.inf if self.searches else self._time(example["observation"], masks)

    def act(self, inputs: list[Array], options: ActOptions, defaults: ActOptions, *, details: bool) -> Outputs:
        """Each option is the request's, or else the deployment's, or else the policy's."""
        effort = self._effort(options, defaults)
        deterministic = options.is_deterministic(defaults, self.policy.manifest.deterministic)
        seed = defaults.seed if options.seed is None else options.seed
        generator = None if deterministic else _unseeded if seed is None else np.random.default_rng(seed)
        return self.policy.act(inputs, generator, details=details, effort=effort)

    def answer(self, request: ActRequest, defaults: ActOptions) -> dict[str, Any]:
        adapter, batched = self.adapter, request.observations is not None
        masks = request.action_masks if request.action_mask is None else [request.action_mask]
        inputs = adapter.read(request.observations or [request.observation], masks, batched=batched)
        with_details = bool(defaults.details if request.details is None else request.details)
        outputs = self.act(inputs, request, defaults, details=with_details)
        actions = adapter.actions(outputs["action"])
        answer: dict[str, Any] = {"actions": actions} if batched else {"action": actions[0]}
        answer["policy_id"] = self.id
        if with_details:
            details = adapter.details(inputs, outputs)
            answer["details"] = details if batched else details[0]
        return answer

    def _effort(self, options: ActOptions, defaults: ActOptions) -> Effort:
        if unheeded := (options.model_fields_set & _EFFORT_OPTIONS) - self.policy.options:
            raise InvalidInputError(
                f"{min(unheeded)}: a {self.policy.manifest.kind} policy has no use for this option."
            )
        if not self.searches:
            return AS_SCORED
        preset, given = (
            each.model_dump(include=set(self.policy.options), exclude_none=True) for each in (defaults, options)
        )
        return dataclasses.replace(_SERVED_EFFORT, **preset | given)

    def _time(self, observation: Any, masks: list[Any] | None) -> float:
        trial = ActRequest(
            observations=[observation] * _TRIAL_BATCH, action_masks=masks and masks * _TRIAL_BATCH, details=True
        )
        return min(timeit.repeat(lambda: self.answer(trial, trial), number=1, repeat=3)) / _TRIAL_BATCH


@dataclasses.dataclass(frozen=True)
class Side:
    loaded: LoadedPolicy
    meter: metrics.SideMeter | None = None


@dataclasses.dataclass(frozen=True)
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
