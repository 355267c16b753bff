"""Deep Q-learning (Mnih et al. 2013, "Playing Atari with Deep Reinforcement Learning").

    repeat:
        with probability epsilon take a random action, otherwise argmax_a Q(s, a)
        store (s, a, r, s') in the replay buffer
        sample a batch, and set y = r + gamma max_a' Q(s', a'), or y = r where s' is terminal
        take a gradient step on (y - Q(s, a))^2

Later aids, each a parameter: a target network (Mnih et al. 2015; ours follows by Polyak averaging),
double Q-learning (van Hasselt et al. 2016), a dueling head (Wang et al. 2016), n-step returns,
averaged weights for serving, and random actions that are held (after Dabney et al. 2021) while
all episodes score alike. The network has layer normalisation, and the optimiser is Adam.
"""

import torch
from torch import Tensor, nn

from rl.agents.base import Outputs
from rl.agents.learner import Learner
from rl.catalog.params import DQNParams
from rl.catalog.plan import Plan
from rl.parts.average import Average
from rl.parts.distributions import IMPOSSIBLE, chosen
from rl.parts.experience import mean_over
from rl.parts.lingering import Lingering
from rl.parts.native import Noise, Step
from rl.parts.networks import follow, network_for, target_of
from rl.parts.optimiser import Adam
from rl.runtime.spaces import Spaces


class QNetwork(nn.Module):
    def __init__(self, spaces: Spaces, params: DQNParams) -> None:
        super().__init__()
        self._dueling = params.dueling
        self.network = network_for(
            spaces, params.critic_hidden, spaces.action.outputs + params.dueling, layer_norm=True
        )

    def forward(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.network(features)
        if not self._dueling:
            return outputs
        value, advantages = outputs[:, :1], outputs[:, 1:]
        return value + advantages - advantages.mean(1, keepdim=True)


class DQN(Learner):
    params: DQNParams
    is_lost: Tensor

    def __init__(self, params: DQNParams, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan)
        actions, copies = spaces.action.outputs, params.env_copies
        self.q = QNetwork(spaces, params)
        self.target_q = target_of(self.q) if params.target_network else None
        self.optimiser = Adam(self.q)
        self.average = Average(self.q, params.averaging)
        self.is_lost = nn.Buffer(torch.tensor(True), persistent=False)
        self.dice = Lingering(copies, 1 + actions)
        self.act = Step(self._act, Noise("uniform", copies, 1 + actions), Noise("uniform", copies, 1))
        self.update = Step(self._update, Noise("uniform", params.batch_size))

    def iterate(self) -> Outputs:
        self.is_lost.fill_(len({episode_return for episode_return, _ in self.recent_episodes}) < 2)
        return self.act_and_replay(self.act, self.update) | {"epsilon": self._epsilon()}

    def serve(self, inputs: list[Tensor]) -> Outputs:
        q = self.q(self.encoder(inputs))
        action, q_values = self._best(q, inputs), q * self.reward_unit.size
        return {"action": action[:, None], "q_values": q_values, "value": chosen(q_values, action)}

    @torch.no_grad()
    def _act(self, dice: Tensor, uniform: Tensor) -> Outputs:
        inputs = self.awaiting_actions()
        dice = self.dice.hold(dice, uniform, self.dice.spread(self.is_lost * self.params.roaming))
        coin, random_scores = dice[:, :1], dice[:, 1:]
        scores = torch.where(coin < self._epsilon(), random_scores, self.q(self.encoder(inputs)))
        return {"action": self._best(scores, inputs)[:, None]}

    def _update(self, picks: Tensor) -> Outputs:
        params = self.params
        batch = self.experience.transitions(self.experience.pick(picks), params.gamma, params.n_steps)
        with torch.no_grad():
            next_features = self.encoder(batch.next_inputs)
            next_q = (self.target_q or self.q)(next_features)
            next_action = self._best(self.q(next_features) if params.double_q else next_q, batch.next_inputs)
            y = batch.reward / self.reward_unit.size + batch.discount * chosen(next_q, next_action)
        q = chosen(self.q(self.encoder(batch.inputs)), batch.action[:, 0])
        loss = mean_over(batch.acted, (y - q).square())
        self.optimiser.minimise(loss, params.learning_rate)
        if self.target_q:
            follow(self.target_q, self.q, params.tau)
        return {"critic_loss": loss, "mean_q": mean_over(batch.acted, q) * self.reward_unit.size}

    def _best(self, scores: Tensor, inputs: list[Tensor]) -> Tensor:
        """The legal action with the highest score."""
        return (torch.where(inputs[-1], scores, IMPOSSIBLE) if self.spaces.masked else scores).argmax(1)

    def _epsilon(self) -> Tensor:
        remaining = (1 - (self.steps + 1) / (self.params.exploration_steps + 1)).clamp(min=0)
        return self.params.final_epsilon + (1 - self.params.final_epsilon) * remaining
