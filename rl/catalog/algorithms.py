"""The algorithms on offer. Each has its agent in the file of the same name in `rl/agents/`."""

from collections.abc import Callable
from dataclasses import dataclass

from rl.catalog.params import DQNParams, Params, PPOParams, SACParams
from rl.runtime.spaces import Box, Discrete, Spaces


@dataclass(frozen=True, kw_only=True)
class Algorithm:
    name: str
    summary: str
    needs: str
    fits: Callable[[Spaces], bool]
    params: type[Params]
    steps: int
    """The default budget without a target. With one, which usually ends the job, it is ten times this."""
    episodes_between_checks: int
    """The default `eval_every`, in episodes of full length: cheap steps need more of them to pay for a check."""


# In order of preference: the default for an environment is the first that fits.
ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in [
        Algorithm(
            name="dqn",
            summary="Deep Q-learning: learns each action's value from replayed experience.",
            needs="Discrete actions",
            fits=lambda spaces: isinstance(spaces.action, Discrete),
            params=DQNParams,
            steps=200_000,
            episodes_between_checks=4,
        ),
        Algorithm(
            name="sac",
            summary="Soft actor-critic: learns a stochastic policy and two critics from replayed experience.",
            needs="Box actions with finite bounds",
            fits=lambda spaces: isinstance(spaces.action, Box) and spaces.action.is_bounded,
            params=SACParams,
            steps=100_000,
            episodes_between_checks=4,
        ),
        Algorithm(
            name="ppo",
            summary="Proximal policy optimisation: improves a stochastic policy in small steps on fresh experience.",
            needs="Discrete, MultiDiscrete, MultiBinary or Box actions",
            fits=lambda spaces: True,
            params=PPOParams,
            steps=500_000,
            episodes_between_checks=10,
        ),
    ]
}


def fitting(spaces: Spaces) -> list[str]:
    """The algorithms that can train on these spaces, best first."""
    return [name for name, algorithm in ALGORITHMS.items() if algorithm.fits(spaces)]
