"""The process that trains. It runs the environment's code, and touches neither database nor storage."""

import faulthandler
import functools
import os
import signal
import time
import traceback
from contextlib import closing
from multiprocessing.connection import Connection

import torch

from rl.agents.registry import build_agent
from rl.catalog.plan import Plan
from rl.engine import NativeSteps
from rl.envs import registry
from rl.envs.description import spaces_of
from rl.errors import EnvironmentFaultError, RLError, cause
from rl.events import Finished
from rl.runtime.spaces import Spaces
from rl.training import Host, StopTraining, train
from service.logs import configure_logging
from workers.messages import Assignment, Failed, Signal

_PULSE_SECONDS = 0.1


def run(connection: Connection, assignment: Assignment) -> None:
    configure_logging()
    faulthandler.register(signal.SIGUSR1)  # The supervisor asks where a hung trainer is before it kills it.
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
    env_spec = registry.find(plan.env, assignment.env_modules)
    make_env = functools.partial(registry.make, env_spec, plan.env_params, plan.max_episode_steps)
    with closing(make_env()) as env:
        if spaces_of(env) != assignment.spaces:
            raise EnvironmentFaultError("The environment's spaces have changed since the job was submitted.")
    host = Host(
        pulse=_Pulse(connection),
        checkpoint_seconds=assignment.checkpoint_seconds,
        compiling=lambda: connection.send(Signal.COMPILING),
        saving=lambda: connection.send(Signal.SAVING),
        compile_later=lambda: connection.send(Signal.COMPILE_LATER),
    )
    outcome: Finished | Signal = Signal.STOPPED
    # The outcome is sent last, once the environments are closed, because the supervisor then kills this process.
    for event in train(plan, assignment.spaces, make_env, assignment.resume, host):
        if isinstance(event, Finished):
            outcome = event
        else:
            connection.send(event)
    return outcome


class _Pulse:
    """Tells the supervisor that nothing hangs, and hears whether to stop. Called at every step, so it is cheap."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._due = connection, 0.0

    def __call__(self) -> None:
        if time.monotonic() >= self._due:
            if self._connection.poll():
                raise StopTraining
            self._connection.send(Signal.ALIVE)
            self._due = time.monotonic() + _PULSE_SECONDS
