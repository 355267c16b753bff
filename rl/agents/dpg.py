"""The deterministic policy gradient (Silver et al. 2014), with replay and targets as in Lillicrap et al. 2016.

    repeat:
        take a = pi(s) + noise, and store (s, a, r, s')
        on a replayed batch, descend (Q(s, a) - y)^2, with y = r + gamma Q'(s', pi'(s'))
        on replayed states, ascend Q_a pi_theta at a = pi(s)
        move the targets Q' and pi' towards Q and pi

Later aids, each a parameter: n-step returns, a penalty that keeps tanh from saturating, and the three of `td3`.
"""

from torch import Tensor

from rl.agents.action_value import ActionValueLearner
from rl.agents.base import Outputs
from rl.catalog.continuous_params import DPGParams
from rl.catalog.plan import Plan
from rl.parts.experience import mean_over
from rl.parts.networks import follow, target_of
from rl.runtime.spaces import Spaces

# In standard deviations, as in TD3.
SMOOTHING_CLIP = 2.5


class DPG(ActionValueLearner):
    params: DPGParams

    def __init__(self, params: DPGParams, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan, stochastic=False)
        self.target_actor = target_of(self.actor)

    def _next_value(self, state: Tensor, noise: Tensor) -> Tensor:
        smoothing = self.params.target_noise * noise.clamp(-SMOOTHING_CLIP, SMOOTHING_CLIP)
        return self.q.target(state, self.target_actor(state, []).perturbed(smoothing))

    def _improve_policy(self, picks: Tensor, *noise: Tensor) -> Outputs:
        params = self.params
        batch = self.batch(self.experience.pick(picks))
        pi = self.pi(batch.state)
        loss = mean_over(batch.acted, params.saturation_penalty * pi.saturation() - self.q(batch.state, pi.action))
        self.actor_optimiser.minimise(loss, params.learning_rate)
        follow(self.target_actor, self.actor, params.tau)
        return {"actor_loss": loss}
