"""Expert iteration (Anthony, Tian and Barber 2017): a loop of search, data and learning.

    repeat:
        search, guided by the network
        add what the search found to the data
        fit the network to the data

The search is stronger than the network that guides it, so each round gives the network something to learn.
What is searched, and what an example is, belong to a subclass.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rl import Files
from rl.agents.base import Agent, Outputs
from rl.catalog.plan import Plan
from rl.catalog.search_params import ExpertIterationParams
from rl.envs.copies import Copies
from rl.errors import DivergedError
from rl.export import Graph, check
from rl.parts.examples import Examples
from rl.parts.networks import follow, target_of
from rl.parts.optimiser import Adam
from rl.runtime.manifest import EVALUATOR_FILE
from rl.runtime.policy import open_graph
from rl.runtime.spaces import Array, Spaces
from rl.task import Task

_AVERAGING = 0.05


class ExpertIteration(Agent):
    owed: Tensor
    """Updates that the examples so far call for, and that are not made yet."""
    # A few games cannot tell two good players apart, and the later one has learned from the earlier.
    only_improves = True

    def __init__(
        self, params: ExpertIterationParams, spaces: Spaces, plan: Plan, network: nn.Module, blank: dict[str, Array]
    ) -> None:
        """`blank` is one example, whose first part is the network's input. The network returns a dict."""
        super().__init__(params, spaces, plan)
        self.settings = params
        self.network, self.optimiser = network, Adam(network)
        # A running average of the weights guides the search and is served: it has less of each batch's noise.
        self.guide = target_of(network)
        self.examples = Examples(blank, params.buffer_size)
        self.owed = nn.Buffer(torch.zeros(()))
        self._input_name = next(iter(blank))
        self._graph = Graph(self.architecture, [self._input_name])

    def search(self) -> dict[str, Array] | None:
        """Search for a moment, count its steps, and return any new examples."""
        raise NotImplementedError

    def losses(self, batch: dict[str, Tensor]) -> Outputs:
        raise NotImplementedError

    def connect(self, task: Task, copies: Callable[[int], Copies], device: torch.device) -> None:
        self.device = device
        for part in (self.network, self.guide, self.optimiser):
            part.to(device)

    def iterate(self) -> Outputs:
        settings, logged = self.settings, {}
        if found := self.search():
            self.owed += self.examples.add(found) * settings.reuse / settings.batch_size
        while self.owed >= 1:
            self.pulse()
            logged = self.losses(self.examples.sample(settings.batch_size, self.random, self.device))
            self.optimiser.minimise(torch.stack(list(logged.values())).sum(), settings.learning_rate)
            follow(self.guide, self.network, _AVERAGING)
            self.owed -= 1
        return logged

    @torch.no_grad()
    def consult(self, inputs: Array) -> Any:
        """The guide's outputs, as arrays."""
        self.pulse()
        outputs = [values.cpu().numpy() for values in self.guide([torch.from_numpy(inputs).to(self.device)]).values()]
        if not all(np.isfinite(values).all() for values in outputs):
            raise DivergedError
        return outputs

    def evaluator(self) -> Files:
        """The guide, as a policy's file."""
        inputs = [self.examples.first(self._input_name, 8).to(self.device, torch.float32)]
        graph = self._graph.of(self.guide, inputs)
        check(open_graph(graph), self.guide, inputs)
        return {EVALUATOR_FILE: graph}
