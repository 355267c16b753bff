"""A stochastic policy network."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from rl.parts.distributions import CategoricalHead, GaussianHead
from rl.parts.networks import mlp


class Actor(nn.Module):
    """Features, and the inputs that may hold a mask -> the head's distribution."""

    def __init__(self, features: int, hidden: Sequence[int], head: CategoricalHead | GaussianHead) -> None:
        super().__init__()
        self.network = mlp(features, hidden, head.width, output_scale=0.01)
        self.head = head

    def forward(self, features: Tensor, inputs: list[Tensor]) -> Any:
        return self.head(self.network(features), inputs)
