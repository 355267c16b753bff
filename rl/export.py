"""From a live agent to a policy.

Exporting a graph takes a second, so it is done once for each architecture. A snapshot only swaps the weights.
"""

import functools
import logging
import warnings
from typing import TYPE_CHECKING

import numpy as np
import onnx
import torch
from onnx_ir.passes.common import RemoveUnusedNodesPass
from torch import Tensor, nn

from rl.errors import DivergedError
from rl.parts import cache
from rl.parts.native import tensors_of
from rl.runtime.actions import ActionMapping
from rl.runtime.manifest import GRAPH_FILE, Manifest
from rl.runtime.policy import NetworkPolicy, Policy

if TYPE_CHECKING:
    from rl.agents.learner import Learner

OPSET = 20

# It warns of every optional package that is not installed.
logging.getLogger("torch.onnx").setLevel(logging.ERROR)


class _Served(nn.Module):
    """Raw observations in; an action that is ready for `env.step`, and its distribution, out."""

    def __init__(self, agent: "Learner") -> None:
        super().__init__()
        self.agent = agent
        with agent.device:
            self._to_env = ActionMapping(agent.spaces.action, torch)
        self.eval()

    def forward(self, inputs: list[Tensor]) -> dict[str, Tensor]:
        outputs = self.agent.serve(inputs)
        return outputs | {"action": self._to_env(outputs["action"])}


class Exporter:
    def __init__(self, agent: "Learner") -> None:
        self._agent = agent
        self._graph: onnx.ModelProto | None = None

    @functools.cached_property
    def _served(self) -> _Served:
        return _Served(self._agent)

    def snapshot(self) -> Policy:
        graph = self._graph = self._graph or self._cached_graph()
        tensors = tensors_of(self._served)
        for initializer in graph.graph.initializer:
            if initializer.name in tensors:
                initializer.raw_data = tensors[initializer.name].numpy(force=True).tobytes()
        policy = NetworkPolicy(Manifest(spaces=self._agent.spaces), {GRAPH_FILE: graph.SerializeToString()})
        self._check(policy)
        return policy

    def _cached_graph(self) -> onnx.ModelProto:
        path = cache.folder_for(self._agent.architecture) / GRAPH_FILE
        if path.exists():
            return onnx.load_model_from_string(path.read_bytes())
        graph = self._export()
        try:
            with cache.creating(path) as draft:
                draft.write_bytes(graph.SerializeToString())
        except OSError as error:
            logging.getLogger(__name__).warning("The exported graph could not be cached: %s", error)
        return graph

    @torch.no_grad()
    def _export(self) -> onnx.ModelProto:
        spaces = self._agent.spaces
        example = [torch.from_numpy(blank).to(self._agent.device) for blank in spaces.blank_inputs(2)]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # All about torch's own internals.
            program = torch.onnx.export(
                self._served,
                (example,),
                dynamic_shapes=([{0: "batch"} for _ in example],),
                opset_version=OPSET,
                optimize=False,  # It would fold weights into constants, and it drops small ones such as + 1e-8.
                verbose=False,
            )
        assert program is not None
        RemoveUnusedNodesPass()(program.model)
        graph = program.model.graph
        for index, node in enumerate(graph):
            node.metadata_props.clear()  # Stack traces, with this machine's paths.
            for place, value in enumerate(node.outputs):
                value.name = f"v{index}_{place}"  # The exporter's names, such as "mean", may clash with ours.
        names = [*spaces.input_names, *self._served(example)]
        for value, name in zip([*graph.inputs, *graph.outputs], names, strict=True):
            value.name = name
        return program.model_proto

    @torch.no_grad()
    def _check(self, policy: Policy) -> None:
        """The graph must agree with torch on the latest observations."""
        inputs = self._agent.awaiting_actions()
        exported = policy.act([values.numpy(force=True) for values in inputs], details=True)
        for name, live in self._served(inputs).items():
            if not live.isfinite().all():
                raise DivergedError
            # A choice is left out, since rounding may break a tie the other way. Its scores are compared.
            if live.is_floating_point():
                tolerance = 1e-2 * max(float(live.abs().max()), 1.0)
                np.testing.assert_allclose(exported[name], live.cpu(), atol=tolerance, err_msg=f"exported {name}")
