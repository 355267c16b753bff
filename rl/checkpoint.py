"""All that an agent holds, as safetensors plus JSON. Never a pickle."""

import json
from typing import Any

import safetensors.torch
import torch

from rl import Files
from rl.agents.base import Agent
from rl.errors import DivergedError, RLError, cause

FORMAT_VERSION = 1
TENSORS_FILE = "tensors.safetensors"
STATE_FILE = "state.json"


def save(agent: Agent, notes: dict[str, Any]) -> Files:
    """`notes` is the training loop's own state, as JSON."""
    if not all(weight.isfinite().all() for weight in agent.parameters()):
        raise DivergedError
    # The standard library's JSON, because the generator's state is a 128-bit integer.
    state = {"format_version": FORMAT_VERSION, "random": agent.random.bit_generator.state, "notes": notes}
    return {TENSORS_FILE: safetensors.torch.save(agent.state_dict()), STATE_FILE: json.dumps(state).encode()}


@torch.no_grad()
def restore(agent: Agent, files: Files) -> dict[str, Any]:
    """Load into a new agent's own tensors, which its steps and its collector share. Returns the notes."""
    try:
        state = json.loads(files[STATE_FILE])
        if state["format_version"] != FORMAT_VERSION:
            raise RLError(f"The checkpoint has format {state['format_version']}, which needs a later rlyard.")
        saved = safetensors.torch.load(files[TENSORS_FILE])
        for name in agent.state_dict():
            owner, _, field = name.rpartition(".")
            tensor = getattr(agent.get_submodule(owner), field)
            # Experience is saved without the rows that it has not reached.
            (tensor[: len(saved[name])] if tensor.ndim else tensor).copy_(saved[name])
    except (safetensors.SafetensorError, ValueError, KeyError, RuntimeError) as error:
        raise RLError(f"The checkpoint could not be read ({cause(error)}).") from error
    agent.random.bit_generator.state = state["random"]
    notes: dict[str, Any] = state["notes"]
    return notes
