"""From raw observations and rewards to numbers of a size that networks learn well from."""

import numpy as np
import torch
from torch import Tensor, nn

from rl.runtime.spaces import Box, Discrete, Leaf, MultiDiscrete, Spaces

# In standard deviations. This also keeps a request's 3e38 from turning the network's outputs into NaN.
CLIP = 10.0


class Moments(nn.Module):
    """The running mean and variance of each column, merged batch by batch (Chan et al. 1979)."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, *size: int) -> None:
        super().__init__()
        self.count = nn.Buffer(torch.zeros((), dtype=torch.float64))
        self.mean = nn.Buffer(torch.zeros(size, dtype=torch.float64))
        self.variance = nn.Buffer(torch.zeros(size, dtype=torch.float64))

    def observe(self, batch: Tensor) -> None:
        batch = batch.double()
        self.count += len(batch)
        share, mean = len(batch) / self.count, batch.mean(0)
        self.variance.lerp_((batch - mean).square().mean(0), share)
        self.variance += share * (1 - share) * (mean - self.mean).square()
        self.mean.lerp_(mean, share)


class Standardised(nn.Module):
    """Numbers, less their running mean and over their running standard deviation.

    That makes spikes of numbers that are mostly zero, and dozens of those, such as contact forces, would drown out
    all the others. So each is scaled down by how rarely it occurs, until together they have about the variance of one.
    """

    zeros: Tensor
    """The share of the time that each number has been zero."""
    shift: Tensor
    scale: Tensor

    def __init__(self, leaf: Leaf) -> None:
        super().__init__()
        self.moments = Moments(leaf.size)
        self.zeros = nn.Buffer(torch.zeros(leaf.size, dtype=torch.float64))
        # Wide types are centred before they are narrowed, or a large offset would swallow the signal.
        dtype = torch.float32 if np.can_cast(leaf.dtype, np.float32) else torch.float64
        self.shift = nn.Buffer(torch.zeros(leaf.size, dtype=dtype))
        self.scale = nn.Buffer(torch.ones(leaf.size, dtype=dtype))

    def forward(self, values: Tensor) -> Tensor:
        centred = values.reshape(-1, len(self.shift)).to(self.shift.dtype) - self.shift
        return (centred * self.scale).clamp(-CLIP, CLIP).float()

    def observe(self, values: Tensor) -> None:
        values = values.reshape(len(values), -1)
        self.moments.observe(values)
        self.zeros.lerp_((values == 0).double().mean(0), len(values) / self.moments.count)
        mean, deviation = self.moments.mean, self._variance().sqrt()
        is_constant = deviation <= 1e-12 * mean.abs() + 1e-30
        self.shift.copy_(mean)
        self.scale.copy_(torch.where(is_constant, 1.0, 1 / deviation))

    def settle(self, count: int) -> None:
        """Take the present shift and scale as the moments of `count` observations."""
        self.moments.count.fill_(count)
        self.moments.mean.copy_(self.shift)
        self.moments.variance.copy_(self.scale.double() ** -2)

    def _variance(self) -> Tensor:
        sparse_numbers = (self.zeros * (self.zeros < 1)).sum().clamp(min=1)
        return self.moments.variance * torch.minimum((1 - self.zeros) ** -2, sparse_numbers)


class StandardisedImage(Standardised):
    """Each pixel less its mean, which removes the background. All share one scale, as convolutions expect."""

    def __init__(self, image: Box) -> None:
        super().__init__(image)
        self._channels_last = image.shape[2] if len(image.shape) == 3 and image.channel_axis == 2 else 1

    def forward(self, values: Tensor) -> Tensor:
        """With the channels first."""
        features = super().forward(values)
        return features.unflatten(1, (-1, self._channels_last)).mT.flatten(1) if self._channels_last > 1 else features

    def observe(self, values: Tensor) -> None:
        super().observe(values[:: max(len(values) // 16, 1)])  # Neighbouring frames add little, and cost much.

    def _variance(self) -> Tensor:
        return self.moments.variance.mean()


class OneHot(nn.Module):
    """A feature for each value of each element. Comparing, unlike indexing, gives no meaning to -1."""

    element: Tensor
    value: Tensor

    def __init__(self, leaf: Discrete | MultiDiscrete) -> None:
        super().__init__()
        self._size = leaf.size
        values = [np.arange(first, first + count) for first, count in zip(leaf.firsts, leaf.counts, strict=True)]
        self.element = nn.Buffer(torch.tensor(np.arange(leaf.size).repeat(leaf.counts)), persistent=False)
        self.value = nn.Buffer(torch.tensor(np.concatenate(values)), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        return (values.reshape(-1, self._size).long().index_select(1, self.element) == self.value).float()


def _encoder_for(leaf: Leaf) -> nn.Module:
    if isinstance(leaf, Discrete | MultiDiscrete):
        return OneHot(leaf)
    return StandardisedImage(leaf) if isinstance(leaf, Box) and leaf.image_shape else Standardised(leaf)


class Encoder(nn.Module):
    """An observation's leaves -> [batch, features]. Only `observe` changes it, and only training calls that."""

    def __init__(self, spaces: Spaces) -> None:
        super().__init__()
        self.leaves = nn.ModuleList(map(_encoder_for, spaces.leaves.values()))

    def forward(self, inputs: list[Tensor]) -> Tensor:
        return torch.cat([encode(values) for encode, values in zip(self.leaves, inputs, strict=False)], dim=1)

    def observe(self, inputs: list[Tensor]) -> None:
        for leaf, values in zip(self.leaves, inputs, strict=False):
            if isinstance(leaf, Standardised):
                leaf.observe(values)


class RewardUnit(nn.Module):
    """The unit that critics count in, so that rewards in cents and in thousands are learned alike.

    It is the spread that a discounted sum of such rewards would have if they were independent.
    Rewards are never shifted: that would change which policy is best wherever episodes can end.
    """

    size: Tensor

    def __init__(self, gamma: float) -> None:
        super().__init__()
        self._spread = max(1 - gamma**2, 1e-3) ** -0.5
        self.moments = Moments()
        self.size = nn.Buffer(torch.ones(()))

    @property
    def is_unknown(self) -> bool:
        """Whether every reward so far was zero."""
        return not (self.moments.mean or self.moments.variance)

    def observe(self, rewards: Tensor) -> None:
        self.moments.observe(rewards)
        size = self._spread * (self.moments.variance + self.moments.mean.square()).sqrt()
        self.size.copy_(torch.where(size > 1e-30, size, 1.0))

    def settle(self, count: int) -> None:
        """Take the present size as that of `count` rewards, unless it was never set."""
        self.moments.count.fill_(count * (self.size != 1))
        self.moments.variance.copy_((self.size.double() / self._spread).square())
