"""Proximal policy optimisation (Schulman et al. 2017), with the clipped objective.

    repeat:
        run the policy pi_old for T steps in each of N copies
        estimate the advantages A by GAE, and the returns R = A + V(s)
        for a few epochs, on minibatches, with r = pi(a | s) / pi_old(a | s):
            ascend min(r A, clip(r, 1 - e, 1 + e) A) + c * entropy
            descend (V(s) - R)^2

Actor and critic share no weights and are optimised apart, so the value loss needs no coefficient.
Advantages are standardised over the rollout. A bounded action is a Gaussian sample squashed by tanh.
"""

import torch
from torch import Tensor, nn

from rl.agents.base import Agent, Outputs
from rl.catalog.params import PPOParams
from rl.parts.actor import Actor
from rl.parts.collector import Collector
from rl.parts.distributions import head_for
from rl.parts.experience import mean_over
from rl.parts.native import Step
from rl.parts.networks import mlp
from rl.parts.optimiser import Adam
from rl.parts.returns import generalised_advantages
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


class PPO(Agent):
    params: PPOParams

    def __init__(self, params: PPOParams, spaces: Spaces, seed: int) -> None:
        super().__init__(params, spaces, seed)
        self.actor = Actor(spaces.features, params.policy_hidden, head_for(spaces))
        self.critic = mlp(spaces.features, params.critic_hidden, 1)
        self.actor_optimiser, self.critic_optimiser = Adam(self.actor), Adam(self.critic)
        self.rollout = Rollout(params.stored_steps, params.batch_size)
        self.act = Step(self._act, self.actor.head.noise(params.env_copies))
        self.update = Step(self._update)

    def iterate(self, collector: Collector) -> Outputs:
        for _ in range(self.params.rollout_steps):
            collector.collect(self.act)
        self.absorb(self.params.rollout_steps)
        self._estimate_advantages()
        size, batch_size = len(self.rollout.slots), len(self.rollout.minibatch)
        for _ in range(self.params.epochs):
            order = torch.from_numpy(self.random.permutation(size))
            for start in range(0, size - batch_size + 1, batch_size):
                self.rollout.minibatch.copy_(order[start : start + batch_size])
                logged = self.update()
        return logged

    def serve(self, inputs: list[Tensor]) -> Outputs:
        features = self.encoder(inputs)
        pi, value = self.actor(features, inputs), self.critic(features)[:, 0] * self.reward_unit.size
        return {"action": pi.mode(), **self.actor.head.describe(pi), "value": value}

    @torch.no_grad()
    def _act(self, noise: Tensor) -> Outputs:
        inputs = self.experience.inputs(self.experience.latest())
        pi = self.actor(self.encoder(inputs), inputs)
        action = pi.sample(noise)
        return {"action": action, "log_probability": pi.log_probability(action)}

    @torch.no_grad()
    def _estimate_advantages(self) -> None:
        experience, rollout = self.experience, self.rollout
        slots = experience.latest(self.params.rollout_steps)
        values = self.critic(self.encoder(experience.inputs(slots))).view(-1, experience.copies)
        slots = slots.view_as(values)[:-1]
        acted = experience.take("acted", slots)
        estimates = generalised_advantages(
            rewards=(experience.take("reward", slots) / self.reward_unit.size).numpy(force=True),
            values=values.numpy(force=True),
            terminated=experience.take("terminated", slots).numpy(force=True),
            acted=acted.numpy(force=True),
            gamma=float(self.params.gamma),
            gae_lambda=float(self.params.gae_lambda),
        )
        advantages = torch.from_numpy(estimates).to(self.device)
        centred = advantages - mean_over(acted, advantages)
        rollout.slots.copy_(slots.flatten())
        rollout.returns.copy_((advantages + values[:-1]).flatten())
        rollout.advantages.copy_((centred / (mean_over(acted, centred.square()).sqrt() + 1e-8)).flatten())

    def _update(self) -> Outputs:
        params, rollout = self.params, self.rollout
        slots, advantages = rollout.slots[rollout.minibatch], rollout.advantages[rollout.minibatch]
        inputs, acted = self.experience.inputs(slots), self.experience.take("acted", slots)
        features = self.encoder(inputs)

        pi = self.actor(features, inputs)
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

        critic_loss = mean_over(acted, (self.critic(features)[:, 0] - rollout.returns[rollout.minibatch]).square())
        self.critic_optimiser.minimise(critic_loss, params.learning_rate, params.max_gradient_norm)
        kl = mean_over(acted, ratio - 1 - log_ratio)
        return {"actor_loss": actor_loss, "critic_loss": critic_loss, "entropy": entropy, "kl": kl}
