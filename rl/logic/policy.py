"""A prover as a policy: TPTP text in, and a status with a checked proof out."""

import json
import math
import time
from typing import Any

import numpy as np
from pydantic import ValidationError

from rl import Files
from rl.catalog.limits import MAX_PROVER_BYTES
from rl.catalog.strict import Strict
from rl.errors import InvalidInputError, explain
from rl.logic.budget import deadline, memory_for
from rl.logic.features import Floats
from rl.logic.prover import TURNS, solve
from rl.logic.tptp import Reader
from rl.runtime.arrays import objects
from rl.runtime.effort import AS_SCORED, Effort
from rl.runtime.manifest import EVALUATOR_FILE, Manifest
from rl.runtime.policy import Outputs, Policy, open_graph
from rl.runtime.searching import fields_of
from rl.runtime.spaces import Array

INCLUDES_FILE = "includes.json"


class _Observation(Strict):
    problem: str


class ProverPolicy(Policy):
    options = frozenset({"max_steps", "max_seconds"})

    def __init__(self, manifest: Manifest, files: Files) -> None:
        super().__init__(manifest, files)
        self._session: Any = open_graph(files[EVALUATOR_FILE]) if EVALUATOR_FILE in files else None
        self._includes = json.loads(files[INCLUDES_FILE])
        self.clock = time.monotonic

    def act(
        self,
        inputs: list[Array],
        random: np.random.Generator | None = None,
        *,
        details: bool = False,
        effort: Effort = AS_SCORED,
    ) -> Outputs:
        """A score must not depend on the clock, so it has a limit of steps. A caller's seconds replace that limit."""
        scored = int(self.manifest.search["proof_steps"])
        steps = effort.max_steps or (math.inf if effort.max_seconds else scored)
        memory = MAX_PROVER_BYTES if effort.max_seconds else memory_for(steps)
        end = self.clock() + (effort.max_seconds or math.inf)
        fields, reader = fields_of(inputs[0]), Reader(self._includes)
        turns = TURNS[str(self.manifest.search["selection"])]
        answers: list[dict[str, Any]] = []
        for text, field in zip(list(map(_text_of, inputs[0], fields)), fields, strict=True):
            # Time that one problem leaves goes to those after it.
            tick = deadline((end - self.clock()) / (len(fields) - len(answers)), self.clock, effort.pulse)
            try:
                result = solve(
                    text, self._guide, reader=reader, turns=turns, max_steps=steps, max_bytes=memory, tick=tick
                )
            except InvalidInputError as error:
                raise InvalidInputError(f"{field}.problem: {error}") from None
            answers.append(result.to_json())
        return {"action": objects(answers)}

    def _guide(self, features: Floats) -> Floats:
        scores: Floats = self._session.run(None, {"features": features})[0]
        return scores


def _text_of(observation: Any, field: str) -> str:
    try:
        return _Observation.model_validate(observation).problem
    except ValidationError as error:
        if not isinstance(observation, dict):
            raise InvalidInputError(f'{field}: expected an object, as in {{"problem": "TPTP text"}}.') from None
        raise InvalidInputError(explain(error.errors(), field)) from None
