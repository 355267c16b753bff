"""What leaves training. Scoring, serving and imitating all call these classes, so they cannot disagree."""

import pkgutil
from typing import Any

import numpy as np
import onnxruntime

from rl import Files
from rl.runtime.actions import ActionMapping
from rl.runtime.arrays import unpack
from rl.runtime.choices import LegalActions
from rl.runtime.effort import AS_SCORED, Effort
from rl.runtime.manifest import GRAPH_FILE, MANIFEST_FILE, TABLE_FILE, Manifest
from rl.runtime.spaces import Array, MultiBinary, MultiDiscrete

Outputs = dict[str, Array]

# By name, since some need an extra.
_CLASSES = {
    "network": f"{__name__}:NetworkPolicy",
    "table": f"{__name__}:TablePolicy",
    "planner": "rl.runtime.planner:PlannerPolicy",
    "game": "rl.games.policy:GamePolicy",
    "prover": "rl.logic.policy:ProverPolicy",
}


class Policy:
    can_sample = False
    options: frozenset[str] = frozenset()
    """The fields of `Effort` that it heeds. Only a policy that searches has any."""

    def __init__(self, manifest: Manifest, files: Files) -> None:
        self.manifest = manifest
        self.files = files | {MANIFEST_FILE: manifest.model_dump_json().encode()}

    def act(
        self,
        inputs: list[Array],
        random: np.random.Generator | None = None,
        *,
        details: bool = False,
        effort: Effort = AS_SCORED,
    ) -> Outputs:
        """The `action` for each of a batch. With `random` it is sampled, if the policy has a distribution."""
        raise NotImplementedError

    def explain(self, inputs: list[Array], outputs: Outputs) -> list[dict[str, Any]]:
        """The details of each observation, as JSON."""
        spaces = self.manifest.spaces
        columns = {name: values.tolist() for name, values in outputs.items() if name != "action"}
        if "q_values" in columns:
            is_legal = np.isfinite(outputs["q_values"]) & (inputs[-1] if spaces.masked else True)
            columns["q_values"] = np.where(is_legal, outputs["q_values"], np.array(None)).tolist()
        if isinstance(spaces.action, MultiDiscrete | MultiBinary):
            counts = spaces.action.counts
            columns["probabilities"] = [
                [padded[:count] for padded, count in zip(row, counts, strict=True)] for row in columns["probabilities"]
            ]
        return [{name: column[row] for name, column in columns.items()} for row in range(len(inputs[0]))]


class NetworkPolicy(Policy):
    """One ONNX graph that holds encoding, normalisation, network and action scaling.

    Its first output is the deterministic `action`. The others describe the distribution:
    `probabilities`, or `mean` and `std` before squashing, and `value` and `q_values`.
    """

    def __init__(self, manifest: Manifest, files: Files) -> None:
        super().__init__(manifest, files)
        self.session = open_graph(files[GRAPH_FILE])
        self._input_names = manifest.spaces.input_names
        self._output_names = [output.name for output in self.session.get_outputs()]
        self._to_env = ActionMapping(manifest.spaces.action)
        self.can_sample = "probabilities" in self._output_names or "std" in self._output_names

    def act(
        self,
        inputs: list[Array],
        random: np.random.Generator | None = None,
        *,
        details: bool = False,
        effort: Effort = AS_SCORED,
    ) -> Outputs:
        names = self._output_names if details or random else self._output_names[:1]
        values = self.session.run(names, dict(zip(self._input_names, inputs, strict=True)))
        outputs = dict(zip(names, values, strict=True))
        # Sampling stays outside the graph, whose random operators could not honour a request's seed.
        if random and self.can_sample:
            outputs["action"] = self._to_env(_sample(outputs, random))
        return outputs


class TablePolicy(Policy):
    """The value of each legal action in each state."""

    def __init__(self, manifest: Manifest, files: Files) -> None:
        super().__init__(manifest, files)
        self._table = unpack(files[TABLE_FILE])
        self._legal = LegalActions.from_arrays(self._table)

    def act(
        self,
        inputs: list[Array],
        random: np.random.Generator | None = None,
        *,
        details: bool = False,
        effort: Effort = AS_SCORED,
    ) -> Outputs:
        states, masks = inputs[0], inputs[1] if self.manifest.spaces.masked else None
        outputs = {"action": self._table["action"][states], "value": self._table["value"][states]}
        if details or (masks is not None and not _are_allowed(outputs["action"], masks).all()):
            q = outputs["q_values"] = self._legal.dense(states, self._table["q_values"], -np.inf)
            if masks is not None:
                outputs["action"] = within_masks(outputs["action"], q, masks)
        return outputs


def within_masks(actions: Array, q: Array, masks: Array) -> Array:
    """Each action that is masked gives way to the best that is not."""
    return np.where(_are_allowed(actions, masks), actions, np.where(masks, np.nan_to_num(q), -np.inf).argmax(1))


def _are_allowed(actions: Array, masks: Array) -> Array:
    return np.asarray(masks[np.arange(len(actions)), actions])


def load_policy(files: Files) -> Policy:
    return policy_for(Manifest.model_validate_json(files[MANIFEST_FILE]), files)


def policy_for(manifest: Manifest, files: Files) -> Policy:
    policy: Policy = pkgutil.resolve_name(_CLASSES[manifest.kind])(manifest, files)
    return policy


def open_graph(graph: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False  # An arena would keep the memory of the largest batch for ever.
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _sample(outputs: Outputs, random: np.random.Generator) -> Array:
    if "std" in outputs:
        return random.normal(outputs["mean"], outputs["std"])
    probabilities = outputs["probabilities"]
    # An exponential race: each value wins in proportion to its probability, so a masked one never does.
    winners: Array = (probabilities / random.standard_exponential(probabilities.shape)).argmax(axis=-1)
    return winners.reshape(len(probabilities), -1)
