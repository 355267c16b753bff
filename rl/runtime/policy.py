"""What leaves training. Scoring and serving both call this class, so they cannot disagree."""

from typing import Any, Self

import numpy as np
import onnxruntime

from rl import Files
from rl.runtime.actions import ActionMapping
from rl.runtime.manifest import GRAPH_FILE, MANIFEST_FILE, Manifest
from rl.runtime.spaces import Array, Box, Discrete


class Policy:
    """One ONNX graph that holds encoding, normalisation, network and action scaling.

    Its first output is the deterministic `action`. The others describe the distribution:
    `probabilities`, or `mean` and `std` before squashing, and `value` and `q_values`.
    """

    def __init__(self, manifest: Manifest, graph: bytes) -> None:
        self.manifest, self.graph = manifest, graph
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # An arena would keep the memory of the largest batch for ever.
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._input_names = manifest.spaces.input_names
        self._output_names = [output.name for output in self._session.get_outputs()]
        self._to_env = ActionMapping(manifest.spaces.action)

    @classmethod
    def from_files(cls, files: Files) -> Self:
        return cls(Manifest.model_validate_json(files[MANIFEST_FILE]), files[GRAPH_FILE])

    def to_files(self) -> Files:
        return {MANIFEST_FILE: self.manifest.model_dump_json().encode(), GRAPH_FILE: self.graph}

    @property
    def can_sample(self) -> bool:
        return "probabilities" in self._output_names or "std" in self._output_names

    def act(self, inputs: list[Array], random: np.random.Generator | None = None) -> dict[str, Array]:
        """The graph's outputs for a batch. With `random`, `action` is sampled, if the policy has a distribution."""
        values = self._session.run(self._output_names, dict(zip(self._input_names, inputs, strict=True)))
        outputs = dict(zip(self._output_names, values, strict=True))
        # Sampling stays outside the graph, whose random operators could not honour a request's seed.
        if random is not None and self.can_sample:
            outputs["action"] = self._to_env(_sample(outputs, random))
        return outputs

    def details(self, inputs: list[Array], outputs: dict[str, Array]) -> list[dict[str, Any]]:
        """What the policy knows beyond the action, as JSON, with one entry for each observation."""
        spaces = self.manifest.spaces
        details = {name: values.tolist() for name, values in outputs.items() if name != "action"}
        if "q_values" in details and spaces.masked:
            details["q_values"] = np.where(inputs[-1], outputs["q_values"], np.array(None)).tolist()
        if not isinstance(spaces.action, Box | Discrete):
            counts = spaces.action.counts
            details["probabilities"] = [
                [padded[:count] for padded, count in zip(row, counts, strict=True)] for row in details["probabilities"]
            ]
        return [dict(zip(details, row, strict=True)) for row in zip(*details.values(), strict=True)]


def _sample(outputs: dict[str, Array], random: np.random.Generator) -> Array:
    if "std" in outputs:
        return random.normal(outputs["mean"], outputs["std"])
    probabilities = outputs["probabilities"]
    # An exponential race: each value wins in proportion to its probability, so a masked one never does.
    winners: Array = (probabilities / random.standard_exponential(probabilities.shape)).argmax(axis=-1)
    return winners.reshape(len(probabilities), -1)
