"""A policy and value network for a board."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

_SUMMARY_PLANES, _SUMMARY_WIDTH = 4, 64


class BoardNetwork(nn.Module):
    """Convolutions score the moves that belong to squares. A summary of the board scores the others, and the value."""

    def __init__(self, shape: Sequence[int], widths: Sequence[int], square_moves: int, moves: int) -> None:
        super().__init__()
        planes, squares = shape[0], shape[1] * shape[2]
        pairs = itertools.pairwise([planes, *widths])
        self.layers = nn.ModuleList(nn.Conv2d(before, after, 3, padding=1) for before, after in pairs)
        self.by_square = nn.Conv2d(widths[-1], _SUMMARY_PLANES + square_moves, 1)
        self.summary = nn.Sequential(
            nn.Linear(_SUMMARY_PLANES * squares, _SUMMARY_WIDTH),
            nn.ReLU(),
            nn.Linear(_SUMMARY_WIDTH, 1 + moves - square_moves * squares),
        )

    def forward(self, inputs: list[Tensor]) -> dict[str, Tensor]:
        """[batch, planes, rows, columns] -> a logit for each move, and the value for the player to move."""
        features = inputs[0]
        if not torch.compiler.is_exporting():
            features = features.contiguous(memory_format=torch.channels_last)  # Far quicker in torch.
        for layer in self.layers:
            change = layer(features).relu()
            features = features + change if change.shape[1] == features.shape[1] else change
        by_square = self.by_square(features).permute(0, 2, 3, 1)
        summary = self.summary(by_square[..., :_SUMMARY_PLANES].flatten(1))
        logits = torch.cat([by_square[..., _SUMMARY_PLANES:].flatten(1), summary[:, 1:]], dim=1)
        return {"logits": logits, "value": summary[:, 0].tanh()}
