"""Convolutions over the images in an observation."""

import torch
from torch import Tensor, nn

from rl.runtime.spaces import Box, Spaces

# The convolutions stop once neither side is longer than this.
_SMALL_SIDE = 12


class Vision(nn.Module):
    """Encoded features -> the same, with each image replaced by what convolutions make of it.

    On an 84 x 84 image they are those of Mnih et al. 2013, a quarter of the cost of the 2015 ones.
    Any columns beyond the observation's, such as an action, pass through.
    """

    def __init__(self, spaces: Spaces) -> None:
        super().__init__()
        self._sizes = [leaf.features for leaf in spaces.leaves.values()]
        self.parts = nn.ModuleList()
        self.width = 0
        for leaf in spaces.leaves.values():
            part = _convolutions(*leaf.image_shape) if isinstance(leaf, Box) and leaf.image_shape else nn.Identity()
            self.parts.append(part)
            self.width += part(torch.zeros(1, leaf.features)).shape[1]

    def forward(self, features: Tensor) -> Tensor:
        *leaves, rest = features.split([*self._sizes, features.shape[1] - sum(self._sizes)], dim=1)
        seen = [part(leaf) for part, leaf in zip(self.parts, leaves, strict=True)]
        return torch.cat([*seen, rest] if rest.shape[1] else seen, dim=1)


def _convolutions(channels: int, height: int, width: int) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Unflatten(1, (channels, height, width))]
    for filters in (16, 32, 32, 32):
        is_first, shortest = len(layers) == 1, min(height, width)
        if not is_first and (max(height, width) <= _SMALL_SIDE or shortest < 4):
            break
        stride = 4 if is_first and shortest >= 48 else 2 if max(height, width) > _SMALL_SIDE else 1
        kernel = max(2 * stride, 3)
        layers += [nn.Conv2d(channels, filters, kernel, stride), nn.ReLU()]
        channels, height, width = filters, (height - kernel) // stride + 1, (width - kernel) // stride + 1
    return nn.Sequential(*layers, nn.Flatten())
