"""The process that trains. It runs the environment's code, and touches neither database nor storage."""

from multiprocessing.connection import Connection

import torch

from rl.agents.registry import build_agent
from rl.catalog.plan import Plan
from rl.engine import NativeSteps
from rl.envs.description import describe
from rl.envs.source import EnvSource
from rl.errors import EnvironmentFaultError
from rl.events import Finished
from rl.parts import cache
from rl.runtime.spaces import Spaces
from rl.task import Task
from rl.training import Host, train
from service.logs import configure_logging
from workers.messages import Assignment, Machine, Signal
from workers.reporting import Pulse, report_outcome


def run(connection: Connection, assignment: Assignment) -> None:
    # Moments of dead units decay into denormal numbers, which many CPUs handle a hundred times slower.
    torch.set_flush_denormal(True)
    report_outcome(connection, "Training", lambda: _train(connection, assignment))


def try_environment(connection: Connection, source: EnvSource) -> None:
    report_outcome(connection, "Trying the environment", lambda: connection.send(describe(source)))


def compile_steps(connection: Connection, plan: Plan, spaces: Spaces) -> None:
    """Fills the cache, at a trainer's own priority: on a lesser share of a busy core, jobs stay eager for minutes."""
    configure_logging()
    NativeSteps(build_agent(plan, spaces)).compile()


def describe_machine(connection: Connection) -> None:
    """In a child, because a process that has touched CUDA can no longer fork trainers that use it."""
    connection.send(Machine(["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"], cache.folder_for("").parent))


def _train(connection: Connection, assignment: Assignment) -> Finished | None:
    plan = assignment.plan
    task = Task.open(assignment.source, plan, assignment.expert, assignment.initial)
    if task.spaces != assignment.spaces:
        raise EnvironmentFaultError("The environment's spaces have changed since the job was submitted.")
    pulse = Pulse(connection)
    host = Host(
        pulse=pulse,
        checkpoint_seconds=assignment.checkpoint_seconds,
        compiling=lambda: pulse.pause(Signal.COMPILING),
        saving=lambda: pulse.pause(Signal.SAVING),
        compile_later=lambda: connection.send(Signal.COMPILE_LATER),
    )
    outcome = None
    # The outcome is sent last, once the environments are closed, because the supervisor then kills this process.
    for event in train(plan, task, assignment.resume, host):
        if isinstance(event, Finished):
            outcome = event
        else:
            connection.send(event)
    return outcome
