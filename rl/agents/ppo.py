"""Proximal policy optimisation (Schulman et al. 2017), with the clipped objective.

    repeat:
        run the policy pi_old for T steps in each of N copies
        estimate the advantages A by GAE, and the returns R = A + V(s)
        for a few epochs, on minibatches, with r = pi(a | s) / pi_old(a | s):
            ascend min(r A, clip(r, 1 - e, 1 + e) A) + c * entropy
            descend (V(s) - R)^2

Advantages are standardised over the rollout. A bounded action is a Gaussian sample squashed by tanh.
"""

import torch
from torch import Tensor, nn

from rl.agents.base import Outputs
from rl.agents.on_policy import PolicyAndValueLearner
from rl.catalog.params import PPOParams
from rl.catalog.plan import Plan
from rl.parts.average import Average
from rl.parts.experience import mean_over
from rl.parts.native import Step
from rl.runtime.spaces import Spaces


class Rollout(nn.Module):
    """What the updates need of the latest rollout, by position in it."""

    slots: Tensor
    advantages: Tensor
    returns: Tensor
    minibatch: Tensor

    def __init__(self, size: int, batch_size: int) -> None:
        super().__init__()
        self.slots = nn.Buffer(torch.zeros(size, dtype=torch.int64), persistent=False)
        self.advantages = nn.Buffer(torch.zeros(size), persistent=False)
        self.returns = nn.Buffer(torch.zeros(size), persistent=False)
        self.minibatch = nn.Buffer(torch.zeros(min(batch_size, size), dtype=torch.int64), persistent=False)


class PPO(PolicyAndValueLearner):
    params: PPOParams

    def __init__(self, params: PPOParams, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan)
        self.rollout = Rollout(params.rollout_steps * params.env_copies, params.batch_size)
        self.average: Average = Average(self.actor, params.averaging)
        self.update = Step(self._update)

    def iterate(self) -> Outputs:
        params, rollout = self.params, self.rollout
        self.roll_out(self.act, params.rollout_steps)
        if self.reward_unit.is_unknown:
            return {}  # Standardising would blow the critic's noise up into advantages, and end exploration.
        advantages, returns = self.advantages_and_returns(params.rollout_steps, float(params.gae_lambda))
        rollout.slots.copy_(self.experience.completed(params.rollout_steps).flatten())
        rollout.advantages.copy_(_standardised(advantages.flatten(), self.experience.take("acted", rollout.slots)))
        rollout.returns.copy_(returns.flatten())
        size, batch_size = len(rollout.slots), len(rollout.minibatch)
        for _ in range(params.epochs):
            order = torch.from_numpy(self.random.permutation(size))
            for start in range(0, size - batch_size + 1, batch_size):
                rollout.minibatch.copy_(order[start : start + batch_size])
                logged = self.update()
        self.average.observe()
        return logged

    def _update(self) -> Outputs:
        params, rollout = self.params, self.rollout
        slots, advantages = rollout.slots[rollout.minibatch], rollout.advantages[rollout.minibatch]
        inputs, acted = self.experience.inputs(slots), self.experience.take("acted", slots)

        pi = self.pi(inputs)
        action, old_log_probability = (self.experience.take(name, slots) for name in ("action", "log_probability"))
        # The ceiling is far outside the clipped range, and only keeps exp finite.
        log_ratio = (pi.log_probability(action) - old_log_probability).clamp(max=20)
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - params.clip_range, 1 + params.clip_range)
        entropy = mean_over(acted, pi.entropy())
        actor_loss = -mean_over(acted, torch.minimum(ratio * advantages, clipped * advantages))
        self.actor_optimiser.minimise(
            actor_loss - params.entropy_weight * entropy, params.learning_rate, params.max_gradient_norm
        )

        critic_loss = mean_over(acted, (self.v(inputs) - rollout.returns[rollout.minibatch]).square())
        self.critic_optimiser.minimise(critic_loss, params.learning_rate, params.max_gradient_norm)
        kl = mean_over(acted, ratio - 1 - log_ratio)
        return {"actor_loss": actor_loss, "critic_loss": critic_loss, "entropy": entropy, "kl": kl}


def _standardised(values: Tensor, acted: Tensor) -> Tensor:
    centred = values - mean_over(acted, values)
    return centred / (mean_over(acted, centred.square()).sqrt() + 1e-8)
