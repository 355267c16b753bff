"""Expert iteration on theorems, as in ENIGMA (Jakubuv and Urban 2017).

    search for a proof of a training problem, with the network choosing most of the clauses
    if one is found, each chosen clause becomes an example: did the proof use it?
    loss: cross-entropy

A clause that the network overrates is chosen, goes unused, and so corrects it.
"""

import json
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rl.agents.base import Outputs
from rl.agents.expert_iteration import ExpertIteration
from rl.catalog.plan import Plan
from rl.catalog.search_params import ExpertIterationParams
from rl.envs.copies import Copies, opened
from rl.logic.budget import deadline, memory_for
from rl.logic.env import ResolutionEnv
from rl.logic.features import FEATURES
from rl.logic.policy import INCLUDES_FILE, ProverPolicy
from rl.logic.prover import solve
from rl.parts.networks import mlp
from rl.runtime.manifest import Manifest
from rl.runtime.policy import Policy
from rl.runtime.spaces import Array, Spaces
from rl.task import Task


class ClauseScorer(nn.Module):
    """The log-odds that a proof uses a clause. Untrained, it prefers small clauses, as provers do without guidance."""

    highest: Tensor
    """Of each feature in training. Beyond that the network would only be guessing."""

    def __init__(self, hidden: Sequence[int]) -> None:
        super().__init__()
        self.layers = mlp(len(FEATURES), hidden, 1, output_scale=0)
        self.highest = nn.Buffer(torch.zeros(len(FEATURES)))

    def forward(self, inputs: list[Tensor]) -> Outputs:
        (features,) = inputs
        centred = torch.minimum(features, self.highest) - self.highest / 2
        return {"score": self.layers(centred)[:, 0] - features[:, FEATURES.index("size")]}


class Proving(ExpertIteration):
    network: ClauseScorer
    guide: ClauseScorer

    def __init__(self, params: ExpertIterationParams, spaces: Spaces, plan: Plan) -> None:
        blank = {"features": np.zeros(len(FEATURES), "f4"), "is_used": np.zeros((), "f4")}
        super().__init__(params, spaces, plan, ClauseScorer(params.policy_hidden), blank)
        self._learns = params.selection == "learned"
        self._attempts: deque[tuple[float, int]] = deque(maxlen=100)

    def connect(self, task: Task, copies: Callable[[int], Copies], device: torch.device) -> None:
        super().connect(task, copies, device)
        with opened(task.make_env) as env:
            assert isinstance(env.unwrapped, ResolutionEnv)
            self._problems = env.unwrapped.problems

    def search(self) -> dict[str, Array] | None:
        self.steps += 1  # Even a problem that needs no search must use up the budget.
        if not self._learns:
            return None
        steps = self.settings.proof_steps
        result = solve(
            self._problems.draw(self.random, held_out=False),
            lambda features: self.consult(features)[0],
            max_steps=steps,
            max_bytes=memory_for(steps),
            tick=deadline(pulse=self.pulse),
        )
        self.steps += result.steps
        self._attempts.append((float(result.is_decided), result.steps))
        features, is_used = result.examples()
        if not len(features):
            return None
        for scorer in (self.network, self.guide):
            scorer.highest.clamp_(min=torch.from_numpy(features.max(0)).to(self.device))
        return {"features": features, "is_used": is_used}

    def losses(self, batch: dict[str, Tensor]) -> Outputs:
        scores = self.network([batch["features"]])["score"]
        return {"actor_loss": nn.functional.binary_cross_entropy_with_logits(scores, batch["is_used"])}

    def snapshot(self) -> Policy:
        search = self.settings.model_dump(include={"proof_steps", "selection"})
        files = {INCLUDES_FILE: json.dumps(self._problems.includes).encode()}
        manifest = Manifest(kind="prover", spaces=self.spaces, search=search)
        return ProverPolicy(manifest, files | (self.evaluator() if self._learns else {}))

    @property
    def is_finished(self) -> bool:
        return not self._learns and bool(self.steps)

    @property
    def recent_episodes(self) -> Sequence[tuple[float, int]]:
        return self._attempts
