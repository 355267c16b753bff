"""How provers are scored: an episode poses one problem that training never sees, and pays 1 if it is decided."""

from typing import Any

import gymnasium
from pydantic import ValidationError

from rl import extras
from rl.envs.documents import DocumentSpace
from rl.errors import InvalidInputError, explain
from rl.logic.problem_set import Generated, ProblemSet
from rl.runtime.spaces import Document, Spaces

ENV_ID = "rlyard/Resolution-v0"
_SUBJECT = "resolution"
_EXAMPLE = """\
fof(mother, axiom, mother(lulu, fifi)).
fof(alive, axiom, alive(lulu)).
fof(mothers_are_parents, axiom, ![X, Y]: (mother(X, Y) => parent(X, Y))).
fof(parents_are_older, axiom, ![X, Y]: ((parent(X, Y) & alive(X)) => older(X, Y))).
fof(goal, conjecture, older(lulu, fifi)).
"""


class ResolutionEnv(gymnasium.Env[Any, Any]):
    is_costly = False
    example = {"problem": _EXAMPLE}
    """Shown, and tried whenever a policy is loaded. A user's own problem might be megabytes long."""

    def __init__(self, problems: Generated | ProblemSet) -> None:
        self.problems = problems
        self.observation_space = DocumentSpace(Document(subject=_SUBJECT, format='{"problem": "TPTP text"}'))
        self.action_space = DocumentSpace(Document(subject=_SUBJECT, format='{"status", "proof", "steps"}'))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._observation = {"problem": self.problems.draw(self.np_random, held_out=True)}
        return self._observation, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        return self._observation, float(action["status"] != "ResourceOut"), True, False, {}


def is_proving(spaces: Spaces) -> bool:
    return isinstance(spaces.observation, Document) and spaces.observation.subject == _SUBJECT


def register() -> None:
    gymnasium.register(ENV_ID, _make, max_episode_steps=1)


def _make(**params: Any) -> ResolutionEnv:
    extras.require("prover", ENV_ID)
    try:
        return ResolutionEnv(Generated.model_validate(params))
    except ValidationError as error:
        raise InvalidInputError(explain(error.errors(), "env_params")) from None
