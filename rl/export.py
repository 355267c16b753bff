"""From a live agent to a policy.

Exporting a graph takes a second, so it is done once for each architecture. A snapshot only swaps the weights.
"""

import functools
import logging
import warnings
from typing import TYPE_CHECKING, Any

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
    """For an agent whose whole policy is a network."""

    def __init__(self, agent: "Learner") -> None:
        self._agent, self._graph = agent, Graph(agent.architecture, agent.spaces.input_names)

    @functools.cached_property
    def _served(self) -> _Served:
        return _Served(self._agent)

    def snapshot(self) -> Policy:
        inputs = self._agent.awaiting_actions()
        policy = NetworkPolicy(Manifest(spaces=self._agent.spaces), {GRAPH_FILE: self._graph.of(self._served, inputs)})
        check(policy.session, self._served, inputs)
        return policy


class Graph:
    """The ONNX graph of a module that takes a list of batches, and returns a dict of them."""

    def __init__(self, architecture: str, input_names: list[str]) -> None:
        self._architecture, self._input_names = architecture, input_names
        self._graph: onnx.ModelProto | None = None

    def of(self, module: nn.Module, inputs: list[Tensor]) -> bytes:
        """With the module's present weights. `inputs` only show their shapes."""
        graph = self._graph = self._graph or self._cached(module, inputs)
        tensors = tensors_of(module)
        for initializer in graph.graph.initializer:
            if initializer.name in tensors:
                initializer.raw_data = tensors[initializer.name].numpy(force=True).tobytes()
        return bytes(graph.SerializeToString())

    def _cached(self, module: nn.Module, inputs: list[Tensor]) -> onnx.ModelProto:
        path = cache.folder_for(self._architecture) / GRAPH_FILE
        if path.exists():
            return onnx.load_model_from_string(path.read_bytes())
        graph = self._export(module, [batch.new_zeros(2, *batch.shape[1:]) for batch in inputs])
        try:
            with cache.creating(path) as draft:
                draft.write_bytes(graph.SerializeToString())
        except OSError as error:
            logging.getLogger(__name__).warning("The exported graph could not be cached: %s", error)
        return graph

    @torch.no_grad()
    def _export(self, module: nn.Module, example: list[Tensor]) -> onnx.ModelProto:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # All about torch's own internals.
            program = torch.onnx.export(
                module,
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
        for value, name in zip([*graph.inputs, *graph.outputs], [*self._input_names, *module(example)], strict=True):
            value.name = name
        return program.model_proto


@torch.no_grad()
def check(session: Any, module: nn.Module, inputs: list[Tensor]) -> None:
    """A graph must agree with torch on real inputs."""
    feed = {entry.name: batch.numpy(force=True) for entry, batch in zip(session.get_inputs(), inputs, strict=True)}
    for exported, (name, live) in zip(session.run(None, feed), module(inputs).items(), strict=True):
        if not live.isfinite().all():
            raise DivergedError
        # A choice is left out, since rounding may break a tie the other way. Its scores are compared.
        if live.is_floating_point():
            tolerance = 1e-2 * max(float(live.abs().max()), 1.0)
            np.testing.assert_allclose(exported, live.cpu(), atol=tolerance, err_msg=f"exported {name}")
