"""SVG(0) (Heess et al. 2015, "Learning Continuous Control Policies by Stochastic Value Gradients").

    repeat:
        take a = pi(s, eta), with eta ~ N(0, 1), and store (s, a, r, s')
        on a replayed batch, descend (Q(s, a) - y)^2, with y = r + gamma Q'(s', pi(s', eta'))
        on replayed states, or without `replay` on the latest, ascend Q_a pi_theta at a = pi(s, eta)

Later aids, each a parameter: an entropy bonus, twin critics, n-step returns, fewer steps of the policy than of Q,
and exploration noise that lingers.
"""

from torch import Tensor

from rl.agents.action_value import ActionValueLearner
from rl.agents.base import Outputs
from rl.catalog.continuous_params import SVG0Params
from rl.catalog.plan import Plan
from rl.parts.critic import EntropyBonus
from rl.parts.experience import mean_over
from rl.parts.lingering import Lingering
from rl.runtime.spaces import Spaces


class SVG0(ActionValueLearner):
    params: SVG0Params

    def __init__(self, params: SVG0Params, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan, stochastic=True)
        self._replay = params.replay
        entropy = params.target_entropy * spaces.action.size
        self.bonus = EntropyBonus(params.initial_temperature, entropy, enabled=params.entropy_bonus)
        self.eta = Lingering(params.env_copies, spaces.action.size)

    def _sample(self, noise: Tensor) -> Outputs:
        params = self.params
        correlation = params.noise_correlation * (self.steps >= params.fresh_noise_steps)
        kept = self.eta.spread((self.steps < params.warmup_steps) * params.roaming).clamp(min=correlation)
        return super()._sample(self.eta.blend(noise, kept))

    def _next_value(self, state: Tensor, noise: Tensor) -> Tensor:
        pi = self.pi(state)
        action = pi.sample(noise)
        value: Tensor = self.q.target(state, action) + self.bonus(pi.squashed_log_probability(action))
        return value

    def _improve_policy(self, picks: Tensor, *noise: Tensor) -> Outputs:
        params = self.params
        batch = self.batch(self.policy_slots(picks, replay=self._replay))
        pi = self.pi(batch.state)
        action = pi.sample(*noise)
        log_pi = pi.squashed_log_probability(action)
        loss = -mean_over(batch.acted, self.q(batch.state, action) + self.bonus(log_pi))
        self.actor_optimiser.minimise(loss, params.learning_rate)
        return {"actor_loss": loss} | self.bonus.steer(log_pi, batch.acted, params.learning_rate)
