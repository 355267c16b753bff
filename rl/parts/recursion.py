"""The value gradient of a whole trajectory, by the Bellman equation's derivatives (Heess et al. 2015).

With a = pi(s; theta) and s' = f(s, a), subscripts for partial derivatives, and a prime for the next step:

    v_s     = r_s + r_a pi_s + gamma v'_s (f_s + f_a pi_s)
    v_theta = (r_a + gamma v'_s f_a) pi_theta + gamma v'_theta

Here gamma also carries the chance of survival, whose derivatives are weighed by v'. Only one time step is ever
differentiated, so one compiled step serves trajectories of any length, in constant memory.
"""

import torch
from torch import Tensor, nn

from rl.parts.dynamics import Outcome
from rl.parts.optimiser import clipped, flat


class Recursion(nn.Module):
    v: Tensor
    """[trajectories]"""
    v_s: Tensor
    """[trajectories, features]"""
    v_theta: Tensor
    """[weights] Averaged over the trajectories."""
    time: Tensor
    """The step that these belong to."""

    def __init__(self, policy: nn.Module, trajectories: int, features: int) -> None:
        super().__init__()
        self._theta = policy.parameters
        self.v = nn.Buffer(torch.zeros(trajectories))
        self.v_s = nn.Buffer(torch.zeros(trajectories, features))
        self.v_theta = nn.Buffer(torch.zeros_like(flat(policy.parameters())))
        self.time = nn.Buffer(torch.zeros((), dtype=torch.int64))

    def start_at(self, end: int) -> None:
        for tensor in (self.v, self.v_s, self.v_theta):
            tensor.zero_()
        self.time.fill_(end)

    def step_back(
        self,
        state: Tensor,
        action: Tensor,
        outcome: Outcome,
        reached: Tensor,
        *,
        gamma: Tensor | float,
        discounts_later_steps: bool,
        max_norm: Tensor | float,
    ) -> None:
        """`action` and `outcome` are differentiable in `state`. `reached` is the chance that a trajectory gets here."""
        next_v = self.v + (self.v_s * (outcome.next_state - outcome.next_state.detach())).sum(1)
        v = torch.where(reached > 0, outcome.reward + gamma * outcome.survival * next_v, 0.0)
        v_s, q_a = torch.autograd.grad(v.sum(), [state, action], retain_graph=True)
        q_a_pi_theta = flat(torch.autograd.grad(action, list(self._theta()), q_a * reached[:, None] / len(v)))
        with torch.no_grad():
            self.v.copy_(v)
            self.v_s.copy_(clipped(v_s, max_norm))
            self.v_theta.copy_(q_a_pi_theta + (gamma if discounts_later_steps else 1) * self.v_theta)
            self.time -= 1
