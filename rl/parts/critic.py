"""A learned V or Q, and the entropy bonus that a soft one counts."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rl.parts.experience import mean_over
from rl.parts.networks import follow, network_for, target_of
from rl.parts.optimiser import Adam
from rl.runtime.spaces import Spaces


class Critic(nn.Module):
    """V(state), or Q(state, action) of an action before squashing, with a target copy to bootstrap from.

    A policy seeks out whatever is overrated, so twins answer with the lower of their estimates (Fujimoto et al. 2018).
    That also makes it shun what it has not tried, so with less `pessimism` than 1 they answer nearer to their mean.
    """

    pessimism: Tensor

    def __init__(
        self, spaces: Spaces, hidden: Sequence[int], *, of_actions: bool, twins: bool, pessimism: float
    ) -> None:
        super().__init__()
        self.pessimism = nn.Buffer(torch.tensor(float(pessimism)), persistent=False)
        actions = spaces.action.size * of_actions
        self.networks = nn.ModuleList(
            network_for(spaces, hidden, 1, extra_inputs=actions, layer_norm=True) for _ in range(1 + twins)
        )
        self.targets = target_of(self.networks)
        self.optimiser = Adam(self.networks)

    def forward(self, state: Tensor, action: Tensor | None = None) -> Tensor:
        return self._merge(_estimates(self.networks, state, action))

    def target(self, state: Tensor, action: Tensor | None = None) -> Tensor:
        return self._merge(_estimates(self.targets, state, action))

    def errors(self, y: Tensor, state: Tensor, action: Tensor | None = None) -> Tensor:
        """[batch] The squared error of each estimate, averaged over twins."""
        return (torch.stack(_estimates(self.networks, state, action)) - y).square().mean(0)

    def minimise(self, loss: Tensor, rate: Tensor | float, tau: Tensor | float) -> None:
        self.optimiser.minimise(loss, rate)
        follow(self.targets, self.networks, tau)

    def _merge(self, estimates: list[Tensor]) -> Tensor:
        first, last = estimates[0], estimates[-1]
        return (first + last - self.pessimism * (first - last).abs()) / 2


def _estimates(networks: nn.ModuleList, state: Tensor, action: Tensor | None) -> list[Tensor]:
    inputs = state if action is None else torch.cat([state, action.tanh()], dim=1)
    return [network(inputs)[:, 0] for network in networks]


class EntropyBonus(nn.Module):
    """-alpha log pi(a | s), where alpha is learned so as to hold the entropy at a target (Haarnoja et al. 2018).

    The bonus is counted from that target. Otherwise it would shift all rewards, and could pay for ending an episode.
    """

    target: Tensor

    def __init__(self, alpha: float, target: float, *, enabled: bool) -> None:
        super().__init__()
        self._enabled = enabled
        self.target = nn.Buffer(torch.tensor(target), persistent=False)
        self.log_alpha = nn.Parameter(torch.tensor(math.log(alpha)))
        self.optimiser = Adam(self)

    def forward(self, log_pi: Tensor) -> Tensor:
        return -self.log_alpha.detach().exp() * (log_pi + self.target) if self._enabled else torch.zeros_like(log_pi)

    def steer(self, log_pi: Tensor, acted: Tensor, rate: Tensor | float) -> dict[str, Tensor]:
        """`log_pi` is of actions that the policy has just sampled. Returns what is worth logging."""
        entropy = -mean_over(acted, log_pi.detach())
        if not self._enabled:
            return {"entropy": entropy}
        self.optimiser.minimise(self.log_alpha * (entropy - self.target), rate)
        return {"entropy": entropy, "temperature": self.log_alpha.detach().exp()}
