"""What an agent has lived through: one layout for rollouts and for replay.

A ring of rows, each with a slot for every copy of the environment. A slot holds an observation and
what was done there; the next observation is the slot one row on, so each is stored once, in its own
dtype. An episode's final observation has a slot too, marked as not `acted`. It is there to bootstrap
from, and carries no weight in any loss. Stacked frames are stored singly, and stacked again on reading.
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


@dataclass
class Batch:
    """Transitions as networks see them: encoded, and in the reward unit. With a gamma of 1, `discount` is survival."""

    state: Tensor
    action: Tensor
    reward: Tensor
    discount: Tensor
    next_state: Tensor
    acted: Tensor


def mean_over(acted: Tensor, values: Tensor) -> Tensor:
    """The mean of `values` over the slots that hold a real step."""
    return torch.where(acted, values, 0.0).sum() / acted.sum().clamp(min=1)


class Experience(nn.Module):
    head: Tensor
    """Rows completed so far. The row of this number holds the observations that await an action."""

    def __init__(self, spaces: Spaces, copies: int, rows: int) -> None:
        super().__init__()
        self.copies, self._frames, self._usable_rows = copies, spaces.stacked_frames, rows
        self.rows = rows + self._frames  # With room for the head row, and for the frames behind the oldest.
        self.device = torch.device("cpu")  # Where batches go. The ring stays in main memory, beside the environments.
        self.arrays: dict[str, Array] = {}  # The collector writes through these, and torch reads.
        self.input_names = []
        for index, row in enumerate(self.newest_frames(spaces.blank_inputs(copies))):
            self.input_names.append(f"input_{index}")
            self._add(f"input_{index}", row)
        self._add("action", np.zeros((copies, spaces.action.size), "f4" if isinstance(spaces.action, Box) else "i8"))
        for name, dtype in [("log_probability", "f4"), ("reward", "f4"), ("terminated", "?"), ("acted", "?")]:
            self._add(name, np.zeros(copies, dtype))
        self.head = nn.Buffer(torch.zeros((), dtype=torch.int64))
        self.register_state_dict_post_hook(_drop_unused_rows)  # type: ignore[no-untyped-call]

    def add_column(self, name: str, *, like: str) -> None:
        self._add(name, self.arrays[like][0])

    def newest_frames(self, inputs: list[Array]) -> list[Array]:
        """Views of what is stored of a batch of inputs. Of a stack of frames, that is only the last."""
        return [inputs[0][:, -1], *inputs[1:]] if self._frames > 1 else inputs

    def take(self, column: str, slots: Tensor) -> Tensor:
        return self.get_buffer(column).flatten(0, 1)[slots.cpu()].to(self.device)

    def inputs(self, slots: Tensor) -> list[Tensor]:
        first, *others = self.input_names
        return [self.take(first, self._history(slots)), *(self.take(name, slots) for name in others)]

    def latest(self, rows: int = 0) -> Tensor:
        """The slots of the last `rows` completed rows and of the head row, oldest first."""
        return self._wrap((self.head - rows) * self.copies + torch.arange((rows + 1) * self.copies))

    def completed(self, rows: int) -> Tensor:
        """[rows, copies] The same without the head row."""
        return self.latest(rows).view(rows + 1, self.copies)[:-1]

    def later(self, slots: Tensor, rows: Tensor) -> Tensor:
        """The same copies' slots that many rows on, whether or not their episodes last so long."""
        return self._wrap(slots + rows.cpu() * self.copies)

    def acted_slots(self, *, only_first: bool) -> Array:
        """Every slot that holds a step, or only those that hold the first stored one of an episode."""
        acted = self.arrays["acted"][: int(self.head) + 1]
        return np.flatnonzero(acted & ~np.roll(acted, 1, axis=0) if only_first else acted)

    def pick(self, uniform: Tensor, within: int | None = None) -> Tensor:
        """A completed slot for each number in [0, 1): from all rows, or from `within` the latest so many."""
        rows = self.head.clamp(max=min(within or self._usable_rows, self._usable_rows))
        return self._wrap((self.head - rows) * self.copies + (uniform * rows * self.copies).long())

    def transitions(self, slots: Tensor, gamma: Tensor | float, n_steps: int) -> Transitions:
        """Up to `n_steps` steps from each slot, as far as its episode, and experience itself, goes."""
        reward, discount = torch.zeros(len(slots), device=self.device), torch.ones(len(slots), device=self.device)
        last = slots.to(self.device)
        for _ in range(n_steps):
            # A slot where nothing was done holds the walk in place.
            acted = self.take("acted", last)
            reward = reward + discount * acted * self.take("reward", last)
            discount = torch.where(acted, discount * gamma * ~self.take("terminated", last), discount)
            last = self._wrap(last + acted * self.copies)
        action, acted = self.take("action", slots), self.take("acted", slots)
        return Transitions(self.inputs(slots), action, reward, discount, self.inputs(last), acted)

    def _add(self, name: str, row: Array) -> None:
        # NumPy's zeros take no memory until they are written to.
        self.arrays[name] = np.zeros((self.rows, *row.shape), row.dtype)
        self.register_buffer(name, torch.from_numpy(self.arrays[name]))

    def _history(self, slots: Tensor) -> Tensor:
        """[slots, frames] Where each frame of a stack is. The walk back stops at the episode's first."""
        if self._frames == 1:
            return slots
        history = [slots.to(self.device)]
        for _ in range(self._frames - 1):
            earlier = self._wrap(history[0] - self.copies)
            history.insert(0, torch.where(self.take("acted", earlier), earlier, history[0]))
        return torch.stack(history, dim=1)

    def _wrap(self, slots: Tensor) -> Tensor:
        return slots % (self.rows * self.copies)


def _drop_unused_rows(experience: Experience, state: dict[str, Tensor], prefix: str, _: Any) -> None:
    for name in experience.arrays:
        state[prefix + name] = state[prefix + name][: int(experience.head) + 1]
