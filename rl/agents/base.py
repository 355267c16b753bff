"""What every agent is: parameters, networks, `iterate` and `serve`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rl.catalog.params import Params, ReplayParams
from rl.parts.collector import Collector
from rl.parts.encoder import Encoder, RewardUnit
from rl.parts.experience import Experience
from rl.parts.native import Step
from rl.runtime.spaces import Spaces

Outputs = dict[str, Tensor]

_ROWS_PER_ITERATION = 64


class TraceableParams(nn.Module):
    """The parameters, with all but the structural ones as tensors.

    A Python number would be baked into a compiled step. As tensors they are its inputs, so jobs that
    differ only in them share one compiled step, and no step can hold a stale value.
    """

    def __init__(self, params: Params) -> None:
        super().__init__()
        structure = params.structure()
        for name, value in params:
            setattr(self, name, value if name in structure else nn.Buffer(torch.tensor(value), persistent=False))


class Agent(nn.Module):
    """All of an agent's state is in its tensors and in `random`, so saving and restoring it is generic."""

    params: Any
    steps: Tensor
    architecture: str
    """Names the agent's compiled steps and exported graph in the cache."""

    def __init__(self, params: Any, spaces: Spaces, seed: int) -> None:
        super().__init__()
        self.params = TraceableParams(params)
        self.spaces = spaces
        self.random = np.random.default_rng(seed)
        self.device = torch.device("cpu")
        self.pulse: Callable[[], None] = lambda: None
        self.steps = nn.Buffer(torch.zeros((), dtype=torch.int64))
        self.encoder = Encoder(spaces)
        self.reward_unit = RewardUnit(params.gamma)
        self.experience = Experience(spaces, params.env_copies, params.stored_steps)

    def iterate(self, collector: Collector) -> Outputs:
        """One short pass of the algorithm's outer loop. Returns the scalars worth logging."""
        raise NotImplementedError

    def serve(self, inputs: list[Tensor]) -> Outputs:
        """What the policy's graph computes: the deterministic flat `action` first, then its distribution."""
        raise NotImplementedError

    def move_to(self, device: torch.device) -> None:
        self.device = self.experience.device = device
        for part in self.children():
            if part is not self.experience:
                part.to(device)

    def absorb(self, rows: int) -> None:
        """Count the steps in the latest rows, and fit the normalisers to them."""
        slots = self.experience.latest(rows)[: rows * self.experience.copies]
        slots = slots[self.experience.take("acted", slots).cpu()]
        if len(slots):
            self.steps += len(slots)
            self.encoder.observe(self.experience.inputs(slots))
            self.reward_unit.observe(self.experience.take("reward", slots))


def act_and_replay(agent: Agent, collector: Collector, act: Step, update: Step) -> Outputs:
    """The iteration of every agent with a replay buffer: act, and then learn from replayed steps, in turns."""
    params: ReplayParams = agent.params
    updates_per_row = float(params.updates_per_step) * params.env_copies
    first = int(agent.experience.head)
    is_warm = int(agent.steps) >= max(int(params.warmup_steps), 1)
    logged: Outputs = {}
    for row in range(first, first + _ROWS_PER_ITERATION):
        collector.collect(act)
        for _ in range(int((row + 1) * updates_per_row) - int(row * updates_per_row) if is_warm else 0):
            logged = update()
    agent.absorb(_ROWS_PER_ITERATION)
    return logged
