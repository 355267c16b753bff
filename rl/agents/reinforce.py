"""REINFORCE (Williams 1992).

    repeat:
        play some whole episodes with pi
        ascend the mean over episodes of  sum_t (R_t - b_t) grad log pi(a_t | s_t)

Each rung of the ladder cuts the variance, and each is a parameter:

    total return      R_t = sum over all k of r_k
    reward-to-go      R_t = sum over k >= t of r_k
    discounting       R_t = sum over k >= t of gamma^(k-t) r_k      (the only rung that adds bias)
    baseline          b_t = a moving average of R_t over earlier episodes

With no critic to bootstrap from, a truncated episode's return simply stops.
"""

import torch
from torch import Tensor, nn

from rl.agents.base import Outputs
from rl.agents.on_policy import PolicyLearner
from rl.catalog.params import ReinforceParams
from rl.catalog.plan import Plan
from rl.runtime.spaces import Spaces


class Reinforce(PolicyLearner):
    params: ReinforceParams
    baseline: Tensor
    """For each time step, in the environment's own unit."""

    def __init__(self, params: ReinforceParams, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan)
        self.baseline = nn.Buffer(torch.zeros(plan.max_episode_steps, 1))

    def iterate(self) -> Outputs:
        loss, entropy = self.estimate()
        self.actor_optimiser.minimise(loss, self.params.learning_rate)
        return {"actor_loss": loss, "entropy": entropy}

    def estimate(self) -> tuple[Tensor, Tensor]:
        """Play, and return the loss whose gradient estimates the policy gradient, and the entropy."""
        rows = self.play_episodes(self.act)
        slots, unit = self.experience.completed(rows), self.reward_unit.size
        returns = self.advantages(slots, torch.zeros(rows + 1, self.experience.copies), gae_lambda=1)
        if not self.params.reward_to_go:
            returns = returns[:1].expand_as(returns)
        weights = returns - self.baseline[:rows].to(self.device) / unit
        if self.params.baseline:
            # Moved only after use: a baseline that had seen these episodes would bias their gradient.
            acted = self.experience.take("acted", slots)
            mean_return = (returns * acted).sum(1, keepdim=True) / acted.sum(1, keepdim=True)
            self.baseline[:rows].lerp_((mean_return * unit).cpu(), float(self.params.baseline_rate))
        return self.episodes_gradient_loss(slots, weights)
