"""What an agent has lived through: one layout for rollouts and for replay.

A ring of rows, each with a slot for every copy of the environment. A slot holds an observation and
what was done there; the next observation is the slot one row on, so each is stored once, in its own
dtype. An episode's final observation has a slot too, marked as not `acted`. It is there to bootstrap
from, and carries no weight in any loss.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rl.runtime.spaces import Array, Box, Spaces


@dataclass
class Transitions:
    """A batch, whose target value is `reward + discount * V(next_inputs)`."""

    inputs: list[Tensor]
    action: Tensor
    reward: Tensor
    discount: Tensor
    next_inputs: list[Tensor]
    acted: Tensor


def mean_over(acted: Tensor, values: Tensor) -> Tensor:
    """The mean of `values` over the slots that hold a real step."""
    return torch.where(acted, values, 0.0).sum() / acted.sum().clamp(min=1)


class Experience(nn.Module):
    head: Tensor
    """Rows completed so far. The row of this number holds the observations that await an action."""

    def __init__(self, spaces: Spaces, copies: int, steps: int) -> None:
        super().__init__()
        self.copies, self.rows = copies, steps // copies + 1
        self.device = torch.device("cpu")  # Where batches go. The ring stays in main memory, beside the environments.
        size = (self.rows, copies)
        inputs = {f"input_{index}": blank for index, blank in enumerate(spaces.blank_inputs(*size))}
        self.input_names = list(inputs)
        # NumPy's zeros take no memory until they are written to. The collector writes here, and torch reads.
        self.arrays: dict[str, Array] = inputs | {
            "action": np.zeros((*size, spaces.action.size), np.float32 if isinstance(spaces.action, Box) else np.int64),
            "log_probability": np.zeros(size, np.float32),
            "reward": np.zeros(size, np.float32),
            "terminated": np.zeros(size, bool),
            "acted": np.zeros(size, bool),
        }
        for name, array in self.arrays.items():
            self.register_buffer(name, torch.from_numpy(array))
        self.head = nn.Buffer(torch.zeros((), dtype=torch.int64))
        self.register_state_dict_post_hook(_drop_unused_rows)

    def take(self, column: str, slots: Tensor) -> Tensor:
        return self.get_buffer(column).flatten(0, 1)[slots.cpu()].to(self.device)

    def inputs(self, slots: Tensor) -> list[Tensor]:
        return [self.take(name, slots) for name in self.input_names]

    def latest(self, rows: int = 0) -> Tensor:
        """The slots of the last `rows` completed rows and of the head row, oldest first."""
        return self._wrap((self.head - rows) * self.copies + torch.arange((rows + 1) * self.copies))

    def sample(self, uniform: Tensor, gamma: Tensor | float, n_steps: int) -> Transitions:
        """Replay: a transition of up to `n_steps` steps for each number in [0, 1). It stops where its episode does."""
        oldest = (self.head - self.rows + 1).clamp(min=0)
        choices = (self.head - n_steps - oldest + 1) * self.copies
        first = slot = self._wrap(oldest * self.copies + (uniform * choices).long())
        reward, discount = torch.zeros(len(first), device=self.device), torch.ones(len(first), device=self.device)
        for _ in range(n_steps):
            # A final observation's slot has no reward, and holds the walk in place.
            acted = self.take("acted", slot)
            reward = reward + discount * self.take("reward", slot)
            discount = torch.where(acted, discount * gamma * ~self.take("terminated", slot), discount)
            slot = self._wrap(slot + acted * self.copies)
        action, acted = self.take("action", first), self.take("acted", first)
        return Transitions(self.inputs(first), action, reward, discount, self.inputs(slot), acted)

    def _wrap(self, slots: Tensor) -> Tensor:
        return slots % (self.rows * self.copies)


def _drop_unused_rows(experience: Experience, state: dict[str, Tensor], prefix: str, _: Any) -> None:
    for name in experience.arrays:
        state[prefix + name] = state[prefix + name][: int(experience.head) + 1]
