"""SVG(1) (Heess et al. 2015, "Learning Continuous Control Policies by Stochastic Value Gradients").

    repeat:
        take a = pi(s, eta), with eta ~ N(0, 1), and store (s, a, r, s')
        on a replayed batch, fit the model f
        infer eta and xi, so that pi(s, eta) = a and f(s, a, xi) = (s', r), and set w = min(5, pi_now / pi_then)
        descend w (V(s) - y)^2, with y = r + gamma V'(s')
        on that batch, or without `replay` on the latest steps, ascend w (r_a + gamma V_s' f_a) pi_theta

Later aids, each a parameter: an entropy bonus, twin critics, and `fresh_actions`, which draws eta anew and infers
only xi. The model then says what the new action would have changed, and old steps need no weights.
"""

import dataclasses
from collections.abc import Callable

import torch
from torch import Tensor

from rl.agents.base import Outputs
from rl.agents.continuous import ContinuousLearner
from rl.catalog.continuous_params import SVG1Params
from rl.catalog.plan import Plan
from rl.parts.critic import Critic, EntropyBonus
from rl.parts.dynamics import Dynamics, Outcome, inferred_action, inferred_outcome
from rl.parts.experience import mean_over
from rl.parts.native import Noise, Step
from rl.runtime.spaces import Spaces


@dataclasses.dataclass
class Backup:
    """One step from each state, differentiable in the policy's weights."""

    state: Tensor
    outcome: Outcome
    bonus: Tensor
    weight: Tensor
    acted: Tensor

    def value(self, v: Callable[[Tensor], Tensor], gamma: Tensor | float) -> Tensor:
        next_state, reward, survival = self.outcome
        return reward + self.bonus + gamma * survival * v(next_state)

    def mean(self, values: Tensor) -> Tensor:
        return mean_over(self.acted, self.weight * values)


class SVG1(ContinuousLearner):
    params: SVG1Params

    def __init__(self, params: SVG1Params, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan, stochastic=True)
        self.model = Dynamics(spaces, params.model_hidden)
        self.v = Critic(
            spaces, params.critic_hidden, of_actions=False, twins=params.twin_critics, pessimism=params.pessimism
        )
        entropy = params.target_entropy * spaces.action.size
        self.bonus = EntropyBonus(params.initial_temperature, entropy, enabled=params.entropy_bonus)
        self.update = Step(self._update, Noise("uniform", params.batch_size), self.action_noise(params.batch_size))

    def iterate(self) -> Outputs:
        return self.act_and_replay(self.act, self.update)

    def value(self, state: Tensor, action: Tensor) -> Tensor:
        value: Tensor = self.v(state)
        return value

    def backup(self, slots: Tensor, noise: Tensor) -> Backup:
        params, real = self.params, self.batch(slots)
        pi = self.pi(real.state)
        if params.fresh_actions:
            action, weight = pi.sample(noise), torch.ones_like(real.reward)
            outcome = inferred_outcome(self.model, real, action)
            outcome = outcome._replace(survival=outcome.survival.clamp(0, 1))
        else:
            action = inferred_action(pi, real.action)
            outcome = inferred_outcome(self.model, dataclasses.replace(real, action=action))
            log_ratio = pi.log_probability(real.action).detach() - self.experience.take("log_probability", slots)
            weight = log_ratio.exp().clamp(max=params.max_weight)
        return Backup(real.state, outcome, self.bonus(pi.squashed_log_probability(action)), weight, real.acted)

    def _update(self, picks: Tensor, noise: Tensor) -> Outputs:
        params, gamma, slots = self.params, self.rising_gamma(), self.experience.pick(picks)
        logged = self.model.fit(self.batch(slots), params.model_learning_rate)

        step = self.backup(slots, noise)
        with torch.no_grad():
            y = step.value(self.v.target, gamma)
        critic_loss = step.mean(self.v.errors(y, step.state))
        self.v.minimise(critic_loss, params.learning_rate, params.tau)

        if not params.replay:
            step = self.backup(self.policy_slots(picks, replay=False), noise)
        with torch.no_grad():
            pi = self.pi(step.state)
            log_pi = pi.squashed_log_probability(pi.sample(noise))
        actor_loss = -step.mean(step.value(self.v, gamma))
        self.actor_optimiser.minimise(actor_loss, params.policy_learning_rate)
        logged |= self.bonus.steer(log_pi, step.acted, params.learning_rate)
        return logged | {"actor_loss": actor_loss, "critic_loss": critic_loss}
