"""Policies that think before they answer. They take milliseconds to seconds, so they are served from a pool."""

import dataclasses
import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from rl import Files
from rl.errors import InvalidInputError
from rl.runtime.effort import AS_SCORED, Effort
from rl.runtime.manifest import EVALUATOR_FILE, Manifest
from rl.runtime.observations import field_name
from rl.runtime.policy import Outputs, Policy
from rl.runtime.spaces import Array
from rl.search.tree import Evaluator, Tree, grow


class SearchPolicy(Policy):
    """One that grows a tree."""

    options = frozenset({"simulations", "temperature", "max_seconds"})

    def __init__(self, manifest: Manifest, files: Files) -> None:
        super().__init__(manifest, files)
        self.tuning: dict[str, Any] = {name: manifest.search[name] for name in ("exploration", "gamma")}

    def act(
        self,
        inputs: list[Array],
        random: np.random.Generator | None = None,
        *,
        details: bool = False,
        effort: Effort = AS_SCORED,
    ) -> Outputs:
        simulations = int(self.manifest.search["simulations"]) if effort.simulations is None else effort.simulations
        if not (simulations or EVALUATOR_FILE in self.files):
            raise InvalidInputError("simulations: 0 asks the network alone, and this policy has none.")
        seconds = effort.max_seconds and effort.max_seconds / len(inputs[0])
        return self.search(
            inputs, random, dataclasses.replace(effort, simulations=simulations, max_seconds=seconds), details
        )

    def search(self, inputs: list[Array], random: np.random.Generator | None, effort: Effort, details: bool) -> Outputs:
        """`effort` has its simulations filled in, and the seconds of one observation."""
        raise NotImplementedError

    def grow(self, trees: Sequence[Tree], evaluate: Evaluator, effort: Effort) -> None:
        deadline = time.monotonic() + len(trees) * (effort.max_seconds or math.inf)

        def is_late() -> bool:
            effort.pulse()
            return time.monotonic() > deadline

        grow(trees, evaluate, effort.simulations or 0, is_late)


def choose(tree: Tree, random: np.random.Generator | None, effort: Effort) -> int:
    """The best move's index or, with `random`, one drawn from the search's policy at the temperature."""
    if random is None or effort.temperature == 0:
        return tree.best()
    with np.errstate(divide="ignore"):
        logits = np.log(tree.policy())
    return int((logits + (effort.temperature or 1) * random.gumbel(size=len(logits))).argmax())


def fields_of(observations: Array) -> list[str]:
    """What errors call each."""
    return [field_name("observation", index, len(observations) > 1) for index in range(len(observations))]
