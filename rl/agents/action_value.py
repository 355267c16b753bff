"""What the model-free value gradients share: the policy climbs a Q that is learned from replay."""

from typing import Any

import torch
from torch import Tensor

from rl.agents.base import Outputs
from rl.agents.continuous import ContinuousLearner
from rl.catalog.plan import Plan
from rl.parts.average import Average
from rl.parts.critic import Critic
from rl.parts.experience import mean_over
from rl.parts.native import Noise, Step
from rl.runtime.spaces import Spaces


class ActionValueLearner(ContinuousLearner):
    def __init__(self, params: Any, spaces: Spaces, plan: Plan, *, stochastic: bool) -> None:
        super().__init__(params, spaces, plan, stochastic=stochastic)
        self.q = Critic(
            spaces, params.critic_hidden, of_actions=True, twins=params.twin_critics, pessimism=params.pessimism
        )
        self.average = Average(self.actor, params.averaging)
        picks, noise = Noise("uniform", params.batch_size), self.action_noise(params.batch_size)
        self.fit_critic = Step(self._fit_critic, picks, noise)
        self.improve_policy = Step(self._improve_policy, picks, *[noise] * stochastic)

    def iterate(self) -> Outputs:
        return self.act_and_replay(self.act, self.update, int(self.params.policy_delay))

    def update(self) -> Outputs:
        for _ in range(int(self.params.policy_delay)):
            logged = self.fit_critic()
        return logged | self.improve_policy()

    def value(self, state: Tensor, action: Tensor) -> Tensor:
        value: Tensor = self.q(state, action)
        return value

    def _fit_critic(self, picks: Tensor, noise: Tensor) -> Outputs:
        params = self.params
        batch = self.batch(self.experience.pick(picks), self.rising_gamma(), params.n_steps)
        with torch.no_grad():
            y = batch.reward + batch.discount * self._next_value(batch.next_state, noise)
        loss = mean_over(batch.acted, self.q.errors(y, batch.state, batch.action))
        self.q.minimise(loss, params.learning_rate, params.tau)
        return {"critic_loss": loss}

    def _next_value(self, state: Tensor, noise: Tensor) -> Tensor:
        """What Q's targets bootstrap from."""
        raise NotImplementedError

    def _improve_policy(self, picks: Tensor, *noise: Tensor) -> Outputs:
        raise NotImplementedError
