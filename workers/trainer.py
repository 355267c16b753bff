"""The process that trains. It runs the environment's code, and touches neither database nor storage."""

import faulthandler
import os
import signal
import time
import traceback
from multiprocessing.connection import Connection
from types import FrameType

import torch

from rl.agents.registry import build_agent
from rl.catalog.plan import Plan
from rl.engine import NativeSteps
from rl.envs.copies import is_in_environment
from rl.errors import EnvironmentFaultError, RLError, cause
from rl.events import Finished
from rl.runtime.spaces import Spaces
from rl.task import Task
from rl.training import Host, StopTraining, train
from service.logs import configure_logging
from workers.messages import Assignment, Failed, Signal

_PULSE_SECONDS = 0.1


def run(connection: Connection, assignment: Assignment) -> None:
    configure_logging()
    faulthandler.register(signal.SIGUSR1)  # The supervisor asks where a hung trainer is before it kills it.
    signal.signal(signal.SIGUSR2, _interrupt_environment)
    # Moments of dead units decay into denormal numbers, which many CPUs handle a hundred times slower.
    torch.set_flush_denormal(True)
    try:
        outcome: Finished | Signal | Failed = _train(connection, assignment)
    except Exception as error:
        traceback.print_exc()
        outcome = Failed(str(error) if isinstance(error, RLError) else f"Training failed ({cause(error)}).")
    connection.send(outcome)


def compile_steps(connection: Connection, plan: Plan, spaces: Spaces) -> None:
    """Fills the cache, on whatever time the trainers leave."""
    os.nice(19)
    configure_logging()
    NativeSteps(build_agent(plan, spaces)).compile()


def report_ready(connection: Connection) -> None:
    connection.send(Signal.ALIVE)


def _train(connection: Connection, assignment: Assignment) -> Finished | Signal:
    plan = assignment.plan
    task = Task.open(assignment.source, plan, assignment.expert)
    if task.spaces != assignment.spaces:
        raise EnvironmentFaultError("The environment's spaces have changed since the job was submitted.")
    pulse = _Pulse(connection)
    host = Host(
        pulse=pulse,
        checkpoint_seconds=assignment.checkpoint_seconds,
        compiling=lambda: pulse.pause(Signal.COMPILING),
        saving=lambda: pulse.pause(Signal.SAVING),
        compile_later=lambda: connection.send(Signal.COMPILE_LATER),
    )
    outcome: Finished | Signal = Signal.STOPPED
    # The outcome is sent last, once the environments are closed, because the supervisor then kills this process.
    for event in train(plan, task, assignment.resume, host):
        if isinstance(event, Finished):
            outcome = event
        else:
            connection.send(event)
    return outcome


def _interrupt_environment(_: int, frame: FrameType | None) -> None:
    """A stop cannot wait for a slow step, and a kill would lose all since the last checkpoint."""
    if is_in_environment(frame):
        raise StopTraining


class _Pulse:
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
