"""How provers are scored: an episode poses one problem that training never sees, and pays 1 if it is decided."""

from typing import Any

import gymnasium
from pydantic import ValidationError

from rl import extras
from rl.envs.documents import DocumentSpace
from rl.errors import InvalidInputError, explain
from rl.logic.problem_set import Generated, ProblemSet
from rl.runtime.spaces import Document

ENV_ID = "rlyard/Resolution-v0"
SUBJECT = "resolution"


class ResolutionEnv(gymnasium.Env[Any, Any]):
    is_costly = False

    def __init__(self, problems: Generated | ProblemSet) -> None:
        self.problems = problems
        self.observation_space = DocumentSpace(Document(subject=SUBJECT, format='{"problem": "TPTP text"}'))
        self.action_space = DocumentSpace(Document(subject=SUBJECT, format='{"status", "proof", "steps"}'))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._observation = {"problem": self.problems.draw(self.np_random, held_out=True)}
        return self._observation, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self._observation, float(action["status"] != "ResourceOut"), True, False, {}


def register() -> None:
    gymnasium.register(ENV_ID, _make, max_episode_steps=1)


def _make(**params: Any) -> ResolutionEnv:
    extras.require("prover", ENV_ID)
    try:
        return ResolutionEnv(Generated.model_validate(params))
    except ValidationError as error:
        raise InvalidInputError(explain(error.errors(), "env_params")) from None
