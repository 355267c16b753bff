"""Multilayer perceptrons, and target copies of them."""

import copy
import itertools
from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from rl.parts.vision import Vision
from rl.runtime.spaces import Spaces

Network = TypeVar("Network", bound=nn.Module)


def mlp(
    inputs: int,
    hidden: Sequence[int],
    outputs: int,
    *,
    layer_norm: bool = False,
    activation: type[nn.Module] = nn.ReLU,
    output_scale: float = 1.0,
) -> nn.Sequential:
    """Layer normalisation keeps bootstrapped values from running away. A small `output_scale` starts a policy flat."""
    widths = [inputs, *hidden]
    layers: list[nn.Module] = []
    for before, after in itertools.pairwise(widths):
        layers += [nn.Linear(before, after), *([nn.LayerNorm(after)] if layer_norm else []), activation()]
    last = nn.Linear(widths[-1], outputs)
    with torch.no_grad():
        last.weight *= output_scale
        last.bias.zero_()
    return nn.Sequential(*layers, last)


def network_for(
    spaces: Spaces, hidden: Sequence[int], outputs: int, *, extra_inputs: int = 0, **options: Any
) -> nn.Module:
    """An `mlp` on the encoded observation, behind convolutions of its own if that has images."""
    if not spaces.has_images:
        return mlp(spaces.features + extra_inputs, hidden, outputs, **options)
    vision = Vision(spaces)
    return nn.Sequential(vision, mlp(vision.width + extra_inputs, hidden, outputs, **options))


def target_of(network: Network) -> Network:
    target = copy.deepcopy(network).requires_grad_(False)
    vars(target)["followed"] = network  # Not through setattr, which would make it a part of the target.
    return target


def followers(module: nn.Module) -> list[tuple[nn.Module, nn.Module]]:
    """Each target within a module, with the network that it follows."""
    return [(part, part.__dict__["followed"]) for part in module.modules() if "followed" in vars(part)]


@torch.no_grad()
def follow(target: nn.Module, network: nn.Module, tau: Tensor | float) -> None:
    """Polyak averaging: move the target a share `tau` of the way to the network."""
    for behind, ahead in zip(target.parameters(), network.parameters(), strict=True):
        behind.lerp_(ahead, tau)
