"""What the value-gradient agents share: a policy over bounded actions, and replay read as encoded states."""

from typing import Any

import torch
from torch import Tensor

from rl.agents.base import Outputs
from rl.agents.learner import Learner
from rl.catalog.continuous_params import risen_gamma
from rl.catalog.plan import Plan
from rl.parts.actor import Actor
from rl.parts.distributions import GaussianHead, PointHead
from rl.parts.experience import Batch
from rl.parts.native import Noise, Step
from rl.parts.optimiser import Adam
from rl.runtime.spaces import Box, Spaces


class ContinuousLearner(Learner):
    def __init__(self, params: Any, spaces: Spaces, plan: Plan, *, stochastic: bool) -> None:
        super().__init__(params, spaces, plan)
        assert isinstance(spaces.action, Box)
        head = GaussianHead(spaces.action, spread_varies=True) if stochastic else PointHead(spaces.action)
        self.actor = Actor(spaces, params.policy_hidden, head)
        self.actor_optimiser = Adam(self.actor)
        self.act = Step(self._sample if stochastic else self._explore, self.action_noise(params.env_copies))

    def serve(self, inputs: list[Tensor]) -> Outputs:
        state = self.encoder(inputs)
        pi = self.pi(state)
        outputs = {"action": pi.mode(), **self.actor.head.describe(pi)}
        value = self.value(state, pi.mode())
        return outputs if value is None else outputs | {"value": value * self.reward_unit.size}

    def value(self, state: Tensor, action: Tensor) -> Tensor | None:
        """What the critic, if there is one, makes of the policy's action."""
        return None

    def pi(self, state: Tensor) -> Any:
        return self.actor(state, [])

    def rising_gamma(self) -> Tensor:
        """The present discount of an agent that has `CriticParams` (after Schwarzer et al. 2023)."""
        params = self.params
        doublings = (self.steps + 1) / params.gamma_steps  # Infinite if that is 0.
        return torch.minimum(risen_gamma(params.initial_gamma, doublings), params.gamma)

    def action_noise(self, batch: int) -> Noise:
        return Noise("normal", batch, self.spaces.action.size)

    def batch(self, slots: Tensor, gamma: Tensor | float = 1.0, n_steps: int = 1) -> Batch:
        steps = self.experience.transitions(slots, gamma, n_steps)
        state, next_state = self.encoder(steps.inputs), self.encoder(steps.next_inputs)
        return Batch(state, steps.action, steps.reward / self.reward_unit.size, steps.discount, next_state, steps.acted)

    def policy_slots(self, picks: Tensor, *, replay: bool) -> Tensor:
        """Without replay, a policy learns only from the latest batch's worth of steps."""
        return self.experience.pick(picks, None if replay else max(len(picks) // self.experience.copies, 1))

    @torch.no_grad()
    def _sample(self, noise: Tensor) -> Outputs:
        pi = self.pi(self.encoder(self.awaiting_actions()))
        action = pi.sample(noise)
        return {"action": action, "log_probability": pi.log_probability(action)}

    @torch.no_grad()
    def _explore(self, noise: Tensor) -> Outputs:
        """A deterministic policy needs noise from outside, and plenty of it until it has learned anything."""
        spread = torch.where(self.steps < self.params.warmup_steps, 1.0, self.params.exploration_noise)
        return {"action": self.pi(self.encoder(self.awaiting_actions())).perturbed(spread * noise)}
