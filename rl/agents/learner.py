"""An agent that learns networks from experience, and the ways in which such agents gather it."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from fractions import Fraction
from typing import Any

import torch
from torch import Tensor

from rl.agents.base import Agent, Outputs
from rl.catalog.params import ROWS_PER_ITERATION
from rl.catalog.plan import Plan
from rl.envs.copies import Copies
from rl.export import Exporter
from rl.parts.average import Average
from rl.parts.collector import Collector
from rl.parts.encoder import Encoder, RewardUnit
from rl.parts.experience import Experience
from rl.runtime.policy import Policy
from rl.runtime.spaces import Spaces
from rl.task import Task


class Learner(Agent):
    collector: Collector

    def __init__(self, params: Any, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan)
        self.encoder = Encoder(spaces)
        self.reward_unit = RewardUnit(params.typical_gamma())
        self.experience = Experience(spaces, params.env_copies, params.stored_rows(plan.max_episode_steps))
        self.average: Average | None = None  # Of the network that is served.
        self._exporter = Exporter(self)

    def serve(self, inputs: list[Tensor]) -> Outputs:
        """What the policy's graph computes: the deterministic flat `action` first, then its distribution."""
        raise NotImplementedError

    def connect(self, task: Task, copies: Callable[[int], Copies], device: torch.device) -> None:
        self.collector = Collector(
            copies(self.experience.copies), self.spaces, self.experience, self.steps, self.random
        )
        self.device = self.experience.device = device
        for part in self.children():
            if part is not self.experience:
                part.to(device)

    def snapshot(self) -> Policy:
        with self.average.applied() if self.average else nullcontext():
            return self._exporter.snapshot()

    @property
    def recent_episodes(self) -> Sequence[tuple[float, int]]:
        return self.collector.recent_episodes

    def awaiting_actions(self) -> list[Tensor]:
        """The inputs that each copy has just emitted."""
        return self.experience.inputs(self.experience.latest())

    def roll_out(self, act: Callable[[], Outputs], rows: int) -> None:
        for _ in range(rows):
            self.collector.collect(act)
        self._absorb(rows)

    def play_episodes(self, act: Callable[[], Outputs]) -> int:
        """One whole episode in each copy. Returns how many rows they fill."""
        self.collector.collect(act)  # The resets.
        rows = 0
        while self.collector.is_playing:
            self.collector.collect(act, restart=False)
            rows += 1
        self._absorb(rows)
        return rows

    def act_and_update(
        self,
        act: Callable[[], Outputs],
        update: Callable[[], Outputs],
        updates_per_row: Fraction,
        warmup_steps: int = 0,
    ) -> Outputs:
        """Act and learn in turns. Nothing is learned until the normalisers have seen some data."""
        first, logged = int(self.experience.head), {}
        is_warm = self.reward_unit.moments.count > 0 and self.steps >= warmup_steps
        updates, rows = updates_per_row.as_integer_ratio() if is_warm else (0, 1)
        for row in range(first, first + ROWS_PER_ITERATION):
            self.collector.collect(act)
            for _ in range((row + 1) * updates // rows - row * updates // rows):
                logged = update()
        self._absorb(ROWS_PER_ITERATION)
        if self.average:
            self.average.observe()
        return logged

    def act_and_replay(self, act: Callable[[], Outputs], update: Callable[[], Outputs], worth: int = 1) -> Outputs:
        """The iteration of an agent that has `ReplayParams`. One `update` is `worth` that many gradient steps."""
        updates_per_row = Fraction(float(self.params.updates_per_step)) * self.experience.copies / worth
        return self.act_and_update(act, update, updates_per_row, int(self.params.warmup_steps))

    def _absorb(self, rows: int) -> None:
        """Fit the normalisers to the latest rows."""
        slots = self.experience.completed(rows).flatten()
        slots = slots[self.experience.take("acted", slots).cpu()]
        if len(slots):
            self.encoder.observe(self.experience.inputs(slots))
            self.reward_unit.observe(self.experience.take("reward", slots))
