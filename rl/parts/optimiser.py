"""Adam (Kingma and Ba 2015), with all its state in tensors so that a whole update can be traced."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

BETAS = (0.9, 0.999)
EPSILON = 1e-8


def flat(parts: Iterable[Tensor]) -> Tensor:
    return torch.cat([part.flatten() for part in parts])


def unflat(vector: Tensor, like: Sequence[Tensor]) -> list[Tensor]:
    """Undoes `flat`, with views."""
    parts = vector.split([tensor.numel() for tensor in like])
    return [part.view_as(tensor) for part, tensor in zip(parts, like, strict=True)]


def clipped(gradient: Tensor, max_norm: Tensor | float) -> Tensor:
    """Each vector along the last axis, scaled down if it is longer than `max_norm`."""
    return gradient * (max_norm / (gradient.square().sum(-1, keepdim=True).sqrt() + EPSILON)).clamp(max=1)


class Adam(nn.Module):
    steps: Tensor
    mean: Tensor
    mean_square: Tensor

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        # Looked up at each step, because tracing swaps the network's tensors.
        self._weights = network.parameters
        # Flat moments make this a dozen operations however many layers there are.
        size = sum(weight.numel() for weight in network.parameters())
        self.steps = nn.Buffer(torch.zeros(()))
        self.mean = nn.Buffer(torch.zeros(size))
        self.mean_square = nn.Buffer(torch.zeros(size))

    def minimise(self, loss: Tensor, rate: Tensor | float, max_norm: Tensor | float | None = None) -> None:
        """One step down the gradient of `loss`. No other network's gradient is computed."""
        self.descend(flat(torch.autograd.grad(loss, list(self._weights()))), rate, max_norm)

    @torch.no_grad()
    def descend(self, gradient: Tensor, rate: Tensor | float, max_norm: Tensor | float | None = None) -> None:
        """One step down a `flat` gradient."""
        weights = list(self._weights())
        if max_norm is not None:
            gradient = clipped(gradient, max_norm)
        self.steps += 1
        self.mean.lerp_(gradient, 1 - BETAS[0])
        self.mean_square.lerp_(gradient.square(), 1 - BETAS[1])
        # Stacked, or a compiled step would work out these powers again for every weight.
        for_mean, for_square = torch.stack([1 / (1 - beta**self.steps) for beta in BETAS])
        step_size, spread = rate * for_mean, (self.mean_square * for_square).sqrt() + EPSILON
        for weight, change in zip(weights, unflat(step_size * self.mean / spread, weights), strict=True):
            weight.sub_(change)
