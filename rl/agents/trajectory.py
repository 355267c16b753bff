"""What `svg_inf` and `dvg` share: a model in place of a critic, and the recursion back along trajectories."""

from typing import Any

from torch import Tensor

from rl.agents.base import Outputs
from rl.agents.continuous import ContinuousLearner
from rl.catalog.plan import Plan
from rl.parts.dynamics import Dynamics, Outcome
from rl.parts.native import Noise, Step
from rl.parts.recursion import Recursion
from rl.runtime.spaces import Spaces


class TrajectoryLearner(ContinuousLearner):
    def __init__(self, params: Any, spaces: Spaces, plan: Plan, *, stochastic: bool, trajectories: int) -> None:
        super().__init__(params, spaces, plan, stochastic=stochastic)
        self.model = Dynamics(spaces, params.model_hidden)
        self.recursion = Recursion(self.actor, trajectories, spaces.features)
        self.fit_model = Step(self._fit_model, Noise("uniform", params.batch_size))
        self.step_back = Step(self._step_back)

    def value_gradient(self, length: int) -> Tensor:
        """v_theta at the start of the latest trajectories, the longest of which has `length` steps."""
        self.recursion.start_at(0)
        for _ in range(length):
            self.step_back()
        return self.recursion.v_theta

    def ascend(self, length: int) -> Outputs:
        params = self.params
        self.actor_optimiser.descend(-self.value_gradient(length), params.learning_rate, params.max_gradient_norm)
        return {"actor_loss": -self.recursion.v.mean(), "gradient_norm": self.recursion.v_theta.norm()}

    def _transition(self, time: Tensor) -> tuple[Tensor, Tensor, Outcome, Tensor]:
        """The first arguments of `Recursion.step_back`. The trajectories' last step is at `time` -1."""
        raise NotImplementedError

    def _fit_model(self, picks: Tensor) -> Outputs:
        return self.model.fit(self.batch(self.experience.pick(picks)), self.params.model_learning_rate)

    def _step_back(self) -> Outputs:
        params = self.params
        self.recursion.step_back(
            *self._transition(self.recursion.time - 1),
            gamma=params.gamma,
            discounts_later_steps=params.discount_later_steps,
            max_norm=params.max_state_gradient,
        )
        return {}
