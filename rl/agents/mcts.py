"""Search alone: UCT with a uniform prior and random rollouts. See `rl/search/`.

Nothing is learned, so the job takes one step, which packs the rules or the model with the search's settings.
"""

from collections.abc import Callable

import torch

from rl import Files
from rl.agents.base import Agent, Outputs
from rl.catalog.plan import Plan
from rl.catalog.search_params import MCTSParams
from rl.envs.copies import Copies
from rl.runtime.manifest import Manifest
from rl.runtime.policy import Policy, policy_for
from rl.runtime.spaces import Spaces
from rl.task import Task


class MCTS(Agent):
    only_improves = True

    def __init__(self, params: MCTSParams, spaces: Spaces, plan: Plan) -> None:
        super().__init__(params, spaces, plan)
        self._manifest = Manifest(
            kind="game" if spaces.are_documents else "planner", spaces=spaces, search=dict(params)
        )

    def connect(self, task: Task, copies: Callable[[int], Copies], device: torch.device) -> None:
        self._files: Files = {} if self.spaces.are_documents else task.model().to_files()

    def iterate(self) -> Outputs:
        self.steps += 1
        return {}

    @property
    def is_finished(self) -> bool:
        return bool(self.steps)

    def snapshot(self) -> Policy:
        return policy_for(self._manifest, self._files)
