"""Compares policies, and the environment's own rule, on the same episodes. No torch.

Much of a return is the episode's luck. That cancels in the difference between two candidates on one seed, so
the interval of the paired differences is far narrower than those of the two means would suggest.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from pydantic import BaseModel

from rl import Files
from rl.catalog.sizes import scoring_width
from rl.envs.concurrent import copies_of
from rl.envs.copies import Copies, Pulse, opened, seed_globals
from rl.envs.description import episode_limit, spaces_of
from rl.envs.source import EnvSource
from rl.errors import EnvironmentFaultError
from rl.evaluation import play
from rl.intervals import Interval, ci95
from rl.runtime.effort import AS_SCORED, Effort
from rl.runtime.manifest import Manifest
from rl.runtime.policy import Outputs, Policy, load_policy
from rl.runtime.score import Score
from rl.runtime.spaces import Array

_EPISODES_PER_COPY_AND_REPORT = 5


@dataclass(frozen=True)
class Player:
    files: Files
    deterministic: bool
    presets: dict[str, Any] = field(default_factory=dict)
    """Of a search's effort."""


@dataclass(frozen=True)
class Comparison:
    source: EnvSource
    players: Sequence[Player | None]
    """None is the environment's expert."""
    episodes: int
    seed: int
    max_episode_steps: int | None
    max_env_copies: int | None = None
    concurrent_copies: bool | None = None


@dataclass(frozen=True)
class Played:
    episodes: int


class Difference(BaseModel):
    mean: float
    ci95: Interval


class Standing(BaseModel, use_attribute_docstrings=True):
    mean_return: float
    standard_error: float
    ci95: Interval
    difference_from_first: Difference
    """Episode by episode. If its interval excludes zero, the two differ by more than luck."""


def compare(
    comparison: Comparison, pulse: Pulse = lambda: None, report: Callable[[Played], object] = lambda _: None
) -> list[Standing]:
    returns: list[list[float]] = []
    for index in range(len(comparison.players)):
        returns.append([])
        for batch in _play_all(comparison, index, pulse):
            returns[-1] += batch
            report(Played(sum(map(len, returns))))
    return [standing(own, returns[0]) for own in returns]


def standing(returns: Sequence[float], first: Sequence[float]) -> Standing:
    score, difference = Score.of(returns), Score.of(np.subtract(returns, first).tolist())
    assert score.standard_error is not None
    return Standing(
        mean_return=score.mean_return,
        standard_error=score.standard_error,
        ci95=ci95(score),
        difference_from_first=Difference(mean=difference.mean_return, ci95=ci95(difference)),
    )


def _play_all(comparison: Comparison, index: int, pulse: Pulse) -> Iterator[list[float]]:
    """On fresh copies, so that nothing that a simulator remembers passes from one candidate to the next."""
    player, noise = comparison.players[index], np.random.default_rng([comparison.seed, index, 3])
    entered = _Entered(player, noise) if player else None
    # A stream that training never draws from, so no policy was selected on these episodes.
    seeds = np.random.default_rng([comparison.seed, 0, 2]).choice(2**31, comparison.episodes, replace=False).tolist()
    seed_globals(comparison.seed)
    pulse()
    make_limited = comparison.source.load()
    with opened(partial(make_limited, None)) as env:
        spaces = spaces_of(env).with_history(entered.manifest.spaces.history if entered else 1)
        make = partial(make_limited, comparison.max_episode_steps or episode_limit(env))
    if entered and (differences := entered.manifest.spaces.differences(spaces)):
        raise EnvironmentFaultError(
            f"candidates[{index}]: its spaces differ from the environment's ({', '.join(differences)})."
        )
    width = scoring_width(comparison.episodes, comparison.max_env_copies)
    with closing(copies_of(make, spaces, width, pulse, concurrent=bool(comparison.concurrent_copies))) as copies:
        policy = entered or _Expert(Manifest(spaces=spaces), copies)
        batch = width * _EPISODES_PER_COPY_AND_REPORT
        for start in range(0, len(seeds), batch):
            seed_globals(seeds[start])
            yield play(policy, copies, seeds[start : start + batch])


class _Entered(Policy):
    """Samples with noise of its own. Shared noise would make two candidates look more alike than they are."""

    def __init__(self, player: Player, noise: np.random.Generator) -> None:
        self._policy, self._noise = load_policy(player.files), None if player.deterministic else noise
        super().__init__(self._policy.manifest, player.files)
        self._presets = {name: value for name, value in player.presets.items() if name in self._policy.options}

    def act(
        self,
        inputs: list[Array],
        random: np.random.Generator | None = None,
        *,
        details: bool = False,
        effort: Effort = AS_SCORED,
    ) -> Outputs:
        return self._policy.act(inputs, self._noise, effort=replace(effort, **self._presets))


class _Expert(Policy):
    def __init__(self, manifest: Manifest, copies: Copies) -> None:
        super().__init__(manifest, {})
        self._copies = copies

    def act(
        self,
        inputs: list[Array],
        random: np.random.Generator | None = None,
        *,
        details: bool = False,
        effort: Effort = AS_SCORED,
    ) -> Outputs:
        playing = list(filter(self._copies.is_running, range(len(self._copies))))
        return {"action": self._copies.expert_actions()[playing]}
