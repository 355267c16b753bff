"""SVG(inf) (Heess et al. 2015, "Learning Continuous Control Policies by Stochastic Value Gradients").

    repeat:
        play an episode with a = pi(s, eta), and store it
        on replayed batches, fit the model f
        from the episode's last step back to its first:
            infer eta and xi, so that pi(s, eta) = a and f(s, a, xi) = (s', r)
            v_theta = (r_a + gamma v'_s f_a) pi_theta + gamma v'_theta
            v_s     = r_s + r_a pi_s + gamma v'_s (f_s + f_a pi_s)
        ascend v_theta, with its norm clipped

Later aids, each a parameter: several episodes at once, a clip on v_s too, and no discount on v'_theta.
"""

import dataclasses
import math

from torch import Tensor

from rl.agents.base import Outputs
from rl.agents.trajectory import TrajectoryLearner
from rl.catalog.continuous_params import SVGInfParams
from rl.catalog.plan import Plan
from rl.parts.dynamics import Outcome, inferred_action, inferred_outcome
from rl.runtime.spaces import Spaces


class SVGInf(TrajectoryLearner):
    params: SVGInfParams

    def __init__(self, params: SVGInfParams, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan, stochastic=True, trajectories=params.env_copies)

    def iterate(self) -> Outputs:
        before = int(self.steps)
        length = self.play_episodes(self.act)
        if self.steps < self.params.warmup_steps:
            return {}
        for _ in range(math.ceil((self.steps - before) * self.params.updates_per_step)):
            logged = self.fit_model()
        return logged | self.ascend(length)

    def _transition(self, time: Tensor) -> tuple[Tensor, Tensor, Outcome, Tensor]:
        real = self.batch(self.experience.later(self.experience.latest(), time))
        state = real.state.requires_grad_()
        action = inferred_action(self.pi(state), real.action)
        return state, action, inferred_outcome(self.model, dataclasses.replace(real, action=action)), real.acted.float()
