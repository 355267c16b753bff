"""What training reports as it goes. No torch."""

from dataclasses import dataclass

from rl import Files
from rl.catalog.spec import Engine
from rl.runtime.score import Score


@dataclass(frozen=True)
class Progress:
    steps: int
    seconds: float
    values: dict[str, float]
    engine: Engine
    """What has made the weights so far: `auto` if both engines have."""


@dataclass(frozen=True)
class NewBest:
    steps: int
    files: Files
    score: Score


@dataclass(frozen=True)
class Checkpoint:
    steps: int
    files: Files


@dataclass(frozen=True)
class Finished:
    reached_target: bool
    score: Score
    """Of the best policy, on episodes that decided nothing."""


Event = Progress | NewBest | Checkpoint | Finished


@dataclass(frozen=True)
class Resume:
    """What earlier attempts have left. The best policy may be newer than the checkpoint."""

    seconds: float = 0.0
    checkpoint: Checkpoint | None = None
    best: NewBest | None = None
