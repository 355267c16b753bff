"""The most recent examples for supervised learning, in a ring."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rl.runtime.spaces import Array


class Examples(nn.Module):
    added: Tensor

    def __init__(self, blank: dict[str, Array], capacity: int) -> None:
        """`blank` gives each column's name, shape and dtype."""
        super().__init__()
        self._capacity = capacity
        # NumPy's zeros take no memory until they are written.
        self._columns = {name: np.zeros((capacity, *one.shape), one.dtype) for name, one in blank.items()}
        for name, column in self._columns.items():
            self.register_buffer(name, torch.from_numpy(column))
        self.added = nn.Buffer(torch.zeros((), dtype=torch.int64))
        self.register_state_dict_post_hook(_drop_unused_rows)  # type: ignore[no-untyped-call]

    def __len__(self) -> int:
        return min(int(self.added), self._capacity)

    def add(self, examples: dict[str, Array]) -> int:
        """Returns how many they are."""
        count = len(next(iter(examples.values())))
        rows = (int(self.added) + np.arange(count)) % self._capacity
        for name, column in self._columns.items():
            column[rows] = examples[name]
        self.added += count
        return count

    def sample(self, count: int, random: np.random.Generator, device: torch.device) -> dict[str, Tensor]:
        rows = random.integers(len(self), size=count)
        return {name: torch.from_numpy(column[rows]).to(device) for name, column in self._columns.items()}

    def first(self, name: str, count: int) -> Tensor:
        return torch.from_numpy(self._columns[name][:count])


def _drop_unused_rows(examples: Examples, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    for name in examples._columns:
        state[prefix + name] = state[prefix + name][: len(examples)]
