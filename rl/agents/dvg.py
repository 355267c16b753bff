"""Deterministic value gradients: the planner that Heess et al. 2015 compare SVG with.

    repeat:
        take a = pi(s) + noise, and store (s, a, r, s')
        on replayed batches, fit the model f
        from real states, imagine trajectories with a = pi(s) and (s', r) = f(s, a)
        from their last step back to their first:
            v_theta = (r_a + gamma v'_s f_a) pi_theta + gamma v'_theta
            v_s     = r_s + r_a pi_s + gamma v'_s (f_s + f_a pi_s)
        ascend v_theta, with its norm clipped

Later aids, each a parameter: short trajectories that start anywhere, a clip on v_s, and no discount on v'_theta.
"""

import torch
from torch import Tensor, nn

from rl.agents.base import Outputs
from rl.agents.trajectory import TrajectoryLearner
from rl.catalog.continuous_params import DVGParams
from rl.catalog.plan import Plan
from rl.parts.dynamics import Outcome
from rl.parts.native import Step
from rl.runtime.spaces import Spaces


class Imagined(nn.Module):
    """[time, trajectories] The states that the model leads to, and the chance of getting that far."""

    states: Tensor
    reached: Tensor

    def __init__(self, horizon: int, trajectories: int, features: int) -> None:
        super().__init__()
        self.states = nn.Buffer(torch.zeros(horizon + 1, trajectories, features))
        self.reached = nn.Buffer(torch.ones(horizon + 1, trajectories))


class DVG(TrajectoryLearner):
    params: DVGParams

    def __init__(self, params: DVGParams, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan, stochastic=False, trajectories=params.trajectories)
        self.imagined = Imagined(params.horizon, params.trajectories, spaces.features)
        self.step_forward = Step(self._step_forward)

    def iterate(self) -> Outputs:
        logged = self.act_and_replay(self.act, self.fit_model)
        for _ in range(int(self.params.policy_updates) if self.model.optimiser.steps else 0):
            self.imagine(self._starts())
            logged |= self.ascend(self.params.horizon)
        return logged

    def imagine(self, starts: Tensor) -> None:
        self.imagined.states[0] = starts
        self.recursion.start_at(0)
        for _ in range(self.params.horizon):
            self.step_forward()

    def _starts(self) -> Tensor:
        slots = self.experience.acted_slots(only_first=not self.params.start_anywhere)
        picked = torch.from_numpy(self.random.choice(slots, self.params.trajectories))
        states: Tensor = self.encoder(self.experience.inputs(picked))
        return states

    @torch.no_grad()
    def _step_forward(self) -> Outputs:
        now, imagined = self.recursion.time[None], self.imagined
        _, _, outcome, reached = self._at(now)
        imagined.states[now + 1] = outcome.next_state
        imagined.reached[now + 1] = reached * outcome.survival
        self.recursion.time += 1
        return {}

    def _transition(self, time: Tensor) -> tuple[Tensor, Tensor, Outcome, Tensor]:
        return self._at(self.params.horizon + time[None])

    def _at(self, time: Tensor) -> tuple[Tensor, Tensor, Outcome, Tensor]:
        state = self.imagined.states[time][0].requires_grad_()
        pi = self.pi(state)
        outcome = self.model(state, pi.action)
        reward = outcome.reward - self.params.saturation_penalty * pi.saturation()
        return state, pi.action, outcome._replace(reward=reward), self.imagined.reached[time][0]
