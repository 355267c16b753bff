"""Distributions over an agent's flat actions. Noise is an argument, so that sampling can be traced."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from rl.parts.native import Noise
from rl.runtime.spaces import Box, Choices, Discrete, Spaces

# Finite, unlike -inf, so that 0 * log 0 and its gradient are 0.
IMPOSSIBLE = -1e30
LOG_STD_RANGE = (-5.0, 2.0)


@dataclass
class Categorical:
    """An independent choice for each element of the action."""

    log_probabilities: Tensor
    """[batch, elements, values]"""

    def sample(self, gumbel: Tensor) -> Tensor:
        return (self.log_probabilities + gumbel).argmax(-1)

    def mode(self) -> Tensor:
        return self.log_probabilities.argmax(-1)

    def log_probability(self, action: Tensor) -> Tensor:
        return chosen(self.log_probabilities, action).sum(-1)

    def entropy(self) -> Tensor:
        return -(self.log_probabilities.exp() * self.log_probabilities).sum((-2, -1))


@dataclass
class Gaussian:
    """Independent normal distributions, over the action before it is squashed into its bounds."""

    mean: Tensor
    """[batch, elements]"""
    log_std: Tensor

    def sample(self, normal: Tensor) -> Tensor:
        return self.mean + self.log_std.exp() * normal

    def mode(self) -> Tensor:
        return self.mean

    def log_probability(self, action: Tensor) -> Tensor:
        normal = (action - self.mean) * (-self.log_std).exp()
        return (-normal.square() / 2 - self.log_std - math.log(2 * math.pi) / 2).sum(-1)

    def squashed_log_probability(self, action: Tensor) -> Tensor:
        """The density of tanh(action), with log(1 - tanh^2) in a form that does not overflow."""
        log_slope = 2 * (math.log(2) - action - nn.functional.softplus(-2 * action))
        return self.log_probability(action) - log_slope.sum(-1)

    def entropy(self) -> Tensor:
        return (self.log_std + math.log(2 * math.pi * math.e) / 2).sum(-1)


@dataclass
class Point:
    """One action for certain, before it is squashed into its bounds."""

    action: Tensor
    is_squashed: Tensor

    def mode(self) -> Tensor:
        return self.action

    def perturbed(self, noise: Tensor) -> Tensor:
        """With noise added after squashing, where it moves even an action at a bound. All elements must be squashed."""
        return (self.action.tanh() + noise).clamp(-0.999, 0.999).atanh()

    def saturation(self) -> Tensor:
        return self.action.square().sum(-1)

    def squared_error(self, other: Tensor) -> Tensor:
        """After squashing, where an action at a bound would otherwise outweigh all the rest."""
        return torch.where(self.is_squashed, self.action.tanh() - other.tanh(), self.action - other).square().sum(-1)


def chosen(scores: Tensor, action: Tensor) -> Tensor:
    """The score of each chosen value: [..., values], [...] -> [...]. Fuses better than `gather`."""
    is_chosen = torch.arange(scores.shape[-1], device=scores.device) == action.unsqueeze(-1)
    return torch.where(is_chosen, scores, 0.0).sum(-1)


class CategoricalHead(nn.Module):
    """A network's outputs -> a Categorical that gives masked values no chance."""

    exists: Tensor
    flag: Tensor

    def __init__(self, action: Choices, masked: bool) -> None:
        super().__init__()
        self.width, self._masked, self._is_single = action.outputs, masked, isinstance(action, Discrete)
        counts, values = action.counts[:, None], np.arange(action.counts.max())
        # Elements are padded to one length. `flag` is each value's place in the flat mask.
        self.exists = nn.Buffer(torch.tensor(values < counts), persistent=False)
        places = counts.cumsum(0) - counts + np.minimum(values, counts - 1)
        self.flag = nn.Buffer(torch.tensor(places.ravel()), persistent=False)

    def forward(self, outputs: Tensor, inputs: list[Tensor]) -> Categorical:
        legal = self.exists
        if self._masked:
            legal = legal & inputs[-1].index_select(1, self.flag).reshape(-1, *legal.shape)
        return Categorical(torch.where(legal, outputs.reshape(-1, *self.exists.shape), IMPOSSIBLE).log_softmax(-1))

    def noise(self, batch: int) -> Noise:
        return Noise("gumbel", batch, *self.exists.shape)

    def describe(self, distribution: Categorical) -> dict[str, Tensor]:
        probabilities = distribution.log_probabilities.exp()
        return {"probabilities": probabilities[:, 0] if self._is_single else probabilities}


class GaussianHead(nn.Module):
    """A network's outputs -> a Gaussian, whose spread is either an output too or the same in every state."""

    def __init__(self, action: Box, *, spread_varies: bool) -> None:
        super().__init__()
        self._size = action.size
        self.width = action.size * (2 if spread_varies else 1)
        self.log_std = None if spread_varies else nn.Parameter(torch.zeros(action.size))

    def forward(self, outputs: Tensor, inputs: list[Tensor]) -> Gaussian:
        mean = outputs[:, : self._size]
        log_std = outputs[:, self._size :] if self.log_std is None else self.log_std.expand_as(mean)
        return Gaussian(mean, log_std.clamp(*LOG_STD_RANGE))

    def noise(self, batch: int) -> Noise:
        return Noise("normal", batch, self._size)

    def describe(self, distribution: Gaussian) -> dict[str, Tensor]:
        return {"mean": distribution.mean, "std": distribution.log_std.exp()}


class PointHead(nn.Module):
    """A network's outputs -> a Point."""

    is_squashed: Tensor

    def __init__(self, action: Box) -> None:
        super().__init__()
        self.width = action.size
        self.is_squashed = nn.Buffer(torch.tensor(np.isfinite(action.bounds).all(0)), persistent=False)

    def forward(self, outputs: Tensor, inputs: list[Tensor]) -> Point:
        return Point(outputs, self.is_squashed)

    def describe(self, distribution: Point) -> dict[str, Tensor]:
        return {}


def head_for(spaces: Spaces) -> CategoricalHead | GaussianHead:
    if isinstance(spaces.action, Box):
        return GaussianHead(spaces.action, spread_varies=False)
    return CategoricalHead(spaces.action, spaces.masked)
