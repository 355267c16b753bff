"""What an agent learns from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from rl import Files
from rl.catalog.plan import Plan
from rl.envs.copies import opened
from rl.envs.description import spaces_of, vocabulary_of
from rl.envs.known_models import model_of
from rl.envs.model import Model
from rl.envs.registry import Env
from rl.envs.source import EnvSource
from rl.errors import EnvironmentFaultError
from rl.runtime.policy import Policy, load_policy
from rl.runtime.spaces import Spaces


@dataclass(frozen=True)
class Task:
    spaces: Spaces
    make_env: Callable[[], Env]
    expert: Policy | None = None
    initial: Files | None = None
    """The policy to start from."""
    vocabulary: Files = field(default_factory=dict)
    """A stored MDP's names, which its policies carry."""

    def model(self) -> Model:
        with opened(self.make_env) as env:
            if model := model_of(env):
                return model
        raise EnvironmentFaultError("The environment no longer exposes its model.")

    @classmethod
    def open(cls, source: EnvSource, plan: Plan, expert: Files | None = None, initial: Files | None = None) -> Self:
        make_env = source.maker(plan.max_episode_steps)
        with opened(make_env) as env:
            spaces, vocabulary = spaces_of(env).with_history(plan.history), vocabulary_of(env)
        return cls(
            spaces,
            make_env,
            load_policy(expert) if expert else None,
            initial,
            vocabulary.to_files() if vocabulary else {},
        )
