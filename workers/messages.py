"""What a child and its supervisor say to each other, beside the events that an attempt records."""

from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from rl import Files
from rl.catalog.plan import Plan
from rl.envs.source import EnvSource
from rl.events import Resume
from rl.runtime.spaces import Spaces


@dataclass(frozen=True)
class Machine:
    devices: list[str]
    cache: Path


@dataclass(frozen=True)
class Assignment:
    plan: Plan
    spaces: Spaces
    source: EnvSource
    expert: Files | None
    initial: Files | None
    resume: Resume
    checkpoint_seconds: float


class Signal(Enum):
    STOP = auto()
    """To the trainer: save a checkpoint and end."""
    ALIVE = auto()
    COMPILING = auto()
    """The trainer's silence until its next message is no hang."""
    SAVING = auto()
    """Likewise, and a stop waits for it."""
    COMPILE_LATER = auto()
    STOPPED = auto()


@dataclass(frozen=True)
class Done:
    result: object


@dataclass(frozen=True)
class Failed:
    error: str
