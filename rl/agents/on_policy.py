"""What the policy-gradient agents share: a stochastic actor that learns from its own latest actions."""

from typing import Any

import torch
from torch import Tensor, nn

from rl.agents.base import Outputs
from rl.agents.learner import Learner
from rl.catalog.plan import Plan
from rl.parts.actor import Actor
from rl.parts.distributions import head_for
from rl.parts.native import Step
from rl.parts.networks import network_for
from rl.parts.optimiser import Adam
from rl.parts.returns import generalised_advantages
from rl.runtime.spaces import Spaces


class PolicyLearner(Learner):
    def __init__(self, params: Any, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan)
        self.actor = Actor(spaces, params.policy_hidden, head_for(spaces))
        self.actor_optimiser = Adam(self.actor)
        self.act = Step(self._act, self.actor.head.noise(params.env_copies))

    def serve(self, inputs: list[Tensor]) -> Outputs:
        pi = self.pi(inputs)
        return {"action": pi.mode(), **self.actor.head.describe(pi)}

    def pi(self, inputs: list[Tensor]) -> Any:
        return self.actor(self.encoder(inputs), inputs)

    def episodes_gradient_loss(self, slots: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
        """A loss, and the entropy. The loss's gradient is minus the mean of sum_t weight_t grad log pi(a_t | s_t).

        The mean is over episodes, not steps: dividing by a random length would bias the gradient.
        """
        acted = self.experience.take("acted", slots)
        steps = slots[acted.cpu()]
        pi = self.pi(self.experience.inputs(steps))
        total = (weights[acted] * pi.log_probability(self.experience.take("action", steps))).sum()
        return -total / self.experience.copies, pi.entropy().mean()

    def advantages(self, slots: Tensor, values: Tensor, gae_lambda: float) -> Tensor:
        """[rows, copies], in the reward unit. `values` has one row more."""
        estimates = generalised_advantages(
            rewards=(self.experience.take("reward", slots) / self.reward_unit.size).numpy(force=True),
            values=values.numpy(force=True),
            terminated=self.experience.take("terminated", slots).numpy(force=True),
            acted=self.experience.take("acted", slots).numpy(force=True),
            gamma=float(self.params.gamma),
            gae_lambda=gae_lambda,
        )
        return torch.from_numpy(estimates).to(self.device)

    @torch.no_grad()
    def _act(self, noise: Tensor) -> Outputs:
        pi = self.pi(self.awaiting_actions())
        action = pi.sample(noise)
        return {"action": action, "log_probability": pi.log_probability(action)}


class PolicyAndValueLearner(PolicyLearner):
    """Actor and critic share no weights and are optimised apart, so the value loss needs no coefficient."""

    def __init__(self, params: Any, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan)
        self.critic: nn.Module = network_for(spaces, params.critic_hidden, 1)
        self.critic_optimiser = Adam(self.critic)

    def serve(self, inputs: list[Tensor]) -> Outputs:
        return super().serve(inputs) | {"value": self.v(inputs) * self.reward_unit.size}

    def v(self, inputs: list[Tensor]) -> Tensor:
        values: Tensor = self.critic(self.encoder(inputs))[:, 0]
        return values

    @torch.no_grad()
    def advantages_and_returns(self, rows: int, gae_lambda: float) -> tuple[Tensor, Tensor]:
        """For the latest rows, each [rows, copies]."""
        values = self.v(self.experience.inputs(self.experience.latest(rows))).view(rows + 1, -1)
        advantages = self.advantages(self.experience.completed(rows), values, gae_lambda)
        return advantages, advantages + values[:-1]
