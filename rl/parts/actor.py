"""A policy network."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from rl.parts.networks import network_for
from rl.runtime.spaces import Spaces


class Actor(nn.Module):
    """Features, and the inputs that may hold a mask -> the distribution of a head from `distributions`."""

    def __init__(self, spaces: Spaces, hidden: Sequence[int], head: Any) -> None:
        super().__init__()
        self.network = network_for(spaces, hidden, head.width, output_scale=0.01)
        self.head = head

    def forward(self, features: Tensor, inputs: list[Tensor]) -> Any:
        return self.head(self.network(features), inputs)
