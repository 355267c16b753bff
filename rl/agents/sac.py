"""Soft actor-critic (Haarnoja et al. 2018, "Soft Actor-Critic Algorithms and Applications").

    repeat:
        take a ~ pi(s), and store (s, a, r, s') in the replay buffer
        sample a batch, and set y = r + gamma (min_i Q'_i(s', a') - alpha log pi(a' | s')), with a' ~ pi(s')
        descend (Q_i(s, a) - y)^2 for both critics
        ascend min_i Q_i(s, a~) - alpha log pi(a~ | s), with a~ ~ pi(s) reparameterised
        move alpha towards the value at which the policy has the target entropy
        move each target Q'_i towards Q_i

The critics have layer normalisation, and n-step returns are a parameter.
"""

import math

import torch
from torch import Tensor, nn

from rl.agents.base import Outputs
from rl.agents.learner import Learner
from rl.catalog.params import SACParams
from rl.catalog.plan import Plan
from rl.parts.actor import Actor
from rl.parts.distributions import GaussianHead
from rl.parts.experience import mean_over
from rl.parts.native import Noise, Step
from rl.parts.networks import follow, network_for, target_of
from rl.parts.optimiser import Adam
from rl.runtime.spaces import Box, Spaces


class TwinCritics(nn.Module):
    """Features and an action before squashing -> [batch, 2]."""

    def __init__(self, spaces: Spaces, hidden: list[int]) -> None:
        super().__init__()
        self.twins = nn.ModuleList(
            network_for(spaces, hidden, 1, extra_inputs=spaces.action.size, layer_norm=True) for _ in range(2)
        )

    def forward(self, features: Tensor, action: Tensor) -> Tensor:
        both = torch.cat([features, action.tanh()], dim=1)
        return torch.cat([critic(both) for critic in self.twins], dim=1)


class SAC(Learner):
    params: SACParams

    def __init__(self, params: SACParams, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan)
        assert isinstance(spaces.action, Box)
        head = GaussianHead(spaces.action, spread_varies=True)
        self.actor = Actor(spaces, params.policy_hidden, head)
        self.critics = TwinCritics(spaces, params.critic_hidden)
        self.target_critics = target_of(self.critics)
        self.log_alpha = nn.ParameterList([torch.tensor(math.log(params.initial_temperature))])
        self.actor_optimiser, self.critic_optimiser = Adam(self.actor), Adam(self.critics)
        self.alpha_optimiser = Adam(self.log_alpha)
        batch = params.batch_size
        self.act = Step(self._act, head.noise(params.env_copies))
        self.update = Step(self._update, Noise("uniform", batch), head.noise(batch), head.noise(batch))

    def iterate(self) -> Outputs:
        return self.act_and_replay(self.act, self.update)

    def serve(self, inputs: list[Tensor]) -> Outputs:
        features = self.encoder(inputs)
        pi = self.actor(features, inputs)
        value = self.critics(features, pi.mode()).mean(1) * self.reward_unit.size
        return {"action": pi.mode(), **self.actor.head.describe(pi), "value": value}

    @torch.no_grad()
    def _act(self, noise: Tensor) -> Outputs:
        inputs = self.awaiting_actions()
        return {"action": self.actor(self.encoder(inputs), inputs).sample(noise)}

    def _update(self, picks: Tensor, next_noise: Tensor, noise: Tensor) -> Outputs:
        params = self.params
        batch = self.experience.transitions(self.experience.pick(picks), params.gamma, params.n_steps)
        features, alpha = self.encoder(batch.inputs), self.log_alpha[0].detach().exp()

        with torch.no_grad():
            next_q, next_log_pi = self._try_policy(self.target_critics, batch.next_inputs, next_noise)
            y = batch.reward / self.reward_unit.size + batch.discount * (next_q - alpha * next_log_pi)
        critic_loss = mean_over(batch.acted, (self.critics(features, batch.action) - y[:, None]).square().mean(1))
        self.critic_optimiser.minimise(critic_loss, params.learning_rate)

        q, log_pi = self._try_policy(self.critics, batch.inputs, noise)
        actor_loss = mean_over(batch.acted, alpha * log_pi - q)
        self.actor_optimiser.minimise(actor_loss, params.learning_rate)

        entropy = -mean_over(batch.acted, log_pi.detach())
        alpha_loss = self.log_alpha[0] * (entropy - params.target_entropy * self.spaces.action.size)
        self.alpha_optimiser.minimise(alpha_loss, params.learning_rate)

        follow(self.target_critics, self.critics, params.tau)
        return {"actor_loss": actor_loss, "critic_loss": critic_loss, "entropy": entropy, "temperature": alpha}

    def _try_policy(self, critics: TwinCritics, inputs: list[Tensor], noise: Tensor) -> tuple[Tensor, Tensor]:
        """min_i Q_i(s, a) and log pi(a | s), for a ~ pi(s)."""
        features = self.encoder(inputs)
        pi = self.actor(features, inputs)
        action = pi.sample(noise)
        return torch.minimum(*critics(features, action).unbind(1)), pi.squashed_log_probability(action)
