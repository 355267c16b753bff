"""Starts an agent from an earlier policy, whose graph holds its weights under the agent's own names for them."""

import onnx
import torch
from torch import Tensor, nn

from rl import Files
from rl.agents.base import Agent
from rl.errors import InvalidInputError
from rl.parts.encoder import RewardUnit, Standardised
from rl.parts.native import tensors_of
from rl.parts.networks import followers
from rl.runtime.manifest import EVALUATOR_FILE, GRAPH_FILE

# The old normalisers count as this many steps. Fitted afresh, they would change what the weights mean.
_REMEMBERED_STEPS = 100_000


@torch.no_grad()
def start_from(agent: Agent, policy: Files) -> None:
    """The networks that the policy was served with. Optimisers, experience and the rest start afresh."""
    if GRAPH_FILE in policy:
        _load(agent, policy[GRAPH_FILE], prefix="agent.")
    else:
        _load(agent.get_submodule("network"), policy[EVALUATOR_FILE], prefix="")
    for target, network in followers(agent):
        target.load_state_dict(network.state_dict())
    for part in agent.modules():
        if isinstance(part, Standardised | RewardUnit):
            part.settle(_REMEMBERED_STEPS)


def _load(module: nn.Module, graph: bytes, prefix: str) -> None:
    own: dict[str, Tensor] = {prefix + name: tensor for name, tensor in tensors_of(module).items()}
    for saved in onnx.load_model_from_string(graph).graph.initializer:
        is_learned = saved.name.endswith((".weight", ".bias"))
        if saved.name.startswith(f"{prefix}params.") or not (is_learned or saved.name in own):
            continue
        if saved.name not in own or own[saved.name].shape != tuple(saved.dims):
            raise InvalidInputError(
                f"init_policy: its {saved.name.removeprefix(prefix)} does not fit this job's networks. "
                "Leave out the params that shape them."
            )
        own[saved.name].copy_(torch.tensor(onnx.numpy_helper.to_array(saved)))
