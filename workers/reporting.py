"""A child's end of the line to its supervisor."""

import contextlib
import faulthandler
import signal
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from types import FrameType

from rl.envs.copies import is_in_environment
from rl.errors import RLError, cause
from rl.training import StopTraining
from service.logs import configure_logging
from workers.messages import Done, Failed, Signal

_PULSE_SECONDS = 0.1


def report_outcome(connection: Connection, activity: str, work: Callable[[], object]) -> None:
    """`work` returns its result, or None if it was stopped. The supervisor kills this process once it has heard."""
    configure_logging()
    with contextlib.suppress(OSError):  # When memory runs out, the kernel should take this and not the worker.
        Path("/proc/self/oom_score_adj").write_text("1000")
    faulthandler.register(signal.SIGUSR1)  # The supervisor asks where a hung child is before it kills it.
    signal.signal(signal.SIGUSR2, _interrupt_environment)
    outcome: Done | Failed | Signal
    try:
        outcome = Signal.STOPPED if (result := work()) is None else Done(result)
    except StopTraining:
        outcome = Signal.STOPPED
    except Exception as error:
        traceback.print_exc()
        outcome = Failed(str(error) if isinstance(error, RLError) else f"{activity} failed ({cause(error)}).")
    connection.send(outcome)


def _interrupt_environment(_: int, frame: FrameType | None) -> None:
    """A stop cannot wait for a slow step, and a kill would lose all since the last checkpoint."""
    if is_in_environment(frame):
        raise StopTraining


class Pulse:
    """Tells the supervisor that nothing hangs, and hears whether to stop. Called at every step, so it is cheap."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._due = connection, 0.0

    def pause(self, reason: Signal) -> None:
        """The very next pulse ends the pause, so that an environment that hangs right after it is still caught."""
        self._connection.send(reason)
        self._due = 0.0

    def __call__(self) -> None:
        if time.monotonic() >= self._due:
            if self._connection.poll():
                raise StopTraining
            self._connection.send(Signal.ALIVE)
            self._due = time.monotonic() + _PULSE_SECONDS
