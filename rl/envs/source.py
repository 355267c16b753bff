"""Where a job's environment comes from: the registry, or a user's upload."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import gymnasium

from rl import Files
from rl.envs import registry, uploaded
from rl.envs.stored_mdp import MDPEnv, StoredMDP
from rl.logic.env import ResolutionEnv
from rl.logic.problem_set import SET_FILE, ProblemSet


@dataclass(frozen=True)
class EnvSource:
    id: str
    params: dict[str, Any] = field(default_factory=dict)
    modules: Sequence[str] = ()
    stored: Files | None = None

    def maker(self, max_episode_steps: int | None = None) -> Callable[[], registry.Env]:
        return functools.partial(self.load(), max_episode_steps)

    def load(self) -> Callable[[int | None], registry.Env]:
        """Gives what makes a copy with a time limit. It may run the environment's code, so only children call it."""
        if self.stored is None or uploaded.SOURCE_FILE in self.stored:
            spec = uploaded.spec_of(self.id, self.stored) if self.stored else registry.find(self.id, self.modules)
            return functools.partial(registry.make, spec, self.params)
        make: Callable[[], registry.Env]
        if SET_FILE in self.stored:
            make = functools.partial(ResolutionEnv, ProblemSet.from_files(self.stored))
        else:
            make = functools.partial(MDPEnv, StoredMDP.from_files(self.stored))
        return lambda limit: gymnasium.wrappers.TimeLimit(make(), limit) if limit else make()
