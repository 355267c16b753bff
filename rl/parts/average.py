"""Weights averaged over recent training (Polyak and Juditsky 1992).

A high learning rate learns fast, but leaves the weights jittering around a good point. Their average is that point.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from rl.parts.optimiser import flat, unflat

# In iterations. Weights from longer ago belong to other features.
_LONGEST_WINDOW = 50


class Average(nn.Module):
    count: Tensor
    weights: Tensor

    def __init__(self, network: nn.Module, share: float) -> None:
        """The average spans that `share` of the training so far."""
        super().__init__()
        self._live, self._share = list(network.parameters()), share
        self.count = nn.Buffer(torch.zeros((), dtype=torch.int64))
        self.weights = nn.Buffer(flat(self._live).detach())

    @torch.no_grad()
    def observe(self) -> None:
        self.count += 1
        self.weights.lerp_(flat(self._live), 1 / min(max(self._share * int(self.count), 1), _LONGEST_WINDOW))

    @contextmanager
    def applied(self) -> Iterator[None]:
        """The network has the average in place of its own weights."""
        own = flat(self._live).detach()
        self._assign(self.weights if self.count else own)
        try:
            yield
        finally:
            self._assign(own)

    @torch.no_grad()
    def _assign(self, values: Tensor) -> None:
        for weight, part in zip(self._live, unflat(values, self._live), strict=True):
            weight.copy_(part)
