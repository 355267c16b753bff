"""Advantage actor-critic, in the synchronous form of Mnih et al. 2016.

    repeat:
        take n steps with pi in each copy
        at each step, back up  y_t = r_t + gamma r_(t+1) + ... + gamma^k V(s_(t+k)),  as far as the steps go
        ascend  (y_t - V(s_t)) grad log pi(a_t | s_t) + c * entropy
        descend  (V(s_t) - y_t)^2

Advantages are divided by their root mean square, so that the entropy bonus has one meaning for all tasks.
"""

from fractions import Fraction

import torch

from rl.agents.base import Outputs
from rl.agents.on_policy import PolicyAndValueLearner
from rl.catalog.params import ActorCriticParams
from rl.catalog.plan import Plan
from rl.parts.experience import mean_over
from rl.parts.native import Step
from rl.runtime.spaces import Spaces


class ActorCritic(PolicyAndValueLearner):
    params: ActorCriticParams

    def __init__(self, params: ActorCriticParams, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan)
        self.update = Step(self._update)

    def iterate(self) -> Outputs:
        return self.act_and_update(self.act, self.update, Fraction(1, self.params.n_steps))

    def _update(self) -> Outputs:
        params = self.params
        slots = self.experience.completed(params.n_steps).flatten()
        batch = self.experience.transitions(slots, params.gamma, params.n_steps)
        with torch.no_grad():
            y = batch.reward / self.reward_unit.size + batch.discount * self.v(batch.next_inputs)
        errors = y - self.v(batch.inputs)
        critic_loss = mean_over(batch.acted, errors.square())
        advantages = (errors / (critic_loss.sqrt() + 1e-8)).detach()

        pi = self.pi(batch.inputs)
        actor_loss = -mean_over(batch.acted, advantages * pi.log_probability(batch.action))
        entropy = mean_over(batch.acted, pi.entropy())
        self.actor_optimiser.minimise(actor_loss - params.entropy_weight * entropy, params.learning_rate)
        self.critic_optimiser.minimise(critic_loss, params.learning_rate)
        return {"actor_loss": actor_loss, "critic_loss": critic_loss, "entropy": entropy}
