"""Exploration noise that lasts. Noise that is new at every step largely cancels out, and so never gets far."""

import torch
from torch import Tensor, nn


class Lingering(nn.Module):
    """Each copy's latest noise. No one timescale suits every task, so the copies can each have their own."""

    noise: Tensor
    rank: Tensor

    def __init__(self, copies: int, size: int) -> None:
        super().__init__()
        self.noise = nn.Buffer(torch.zeros(copies, size))
        self.rank = nn.Buffer(torch.linspace(1, 0, copies).flip(0)[:, None], persistent=False)

    def spread(self, longest: Tensor | float) -> Tensor:
        """[copies, 1] How much of its noise each copy keeps from one step to the next: from none to `longest`."""
        kept: Tensor = 1 - (1 - longest) ** self.rank
        return kept

    def blend(self, normal: Tensor, kept: Tensor) -> Tensor:
        """Still standard normal."""
        return self.noise.copy_(kept * self.noise + (1 - kept**2).sqrt() * normal)

    def hold(self, noise: Tensor, uniform: Tensor, kept: Tensor) -> Tensor:
        """Each copy either keeps all its old noise or takes the new."""
        return self.noise.copy_(torch.where(uniform < kept, self.noise, noise))
