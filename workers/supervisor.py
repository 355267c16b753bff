"""Sees one attempt through: starts a trainer, records what it reports, and decides how the attempt ended."""

import contextlib
import logging
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import wait

from rl.envs.source import EnvSource
from rl.errors import cause
from rl.events import Checkpoint, Finished, NewBest, Progress
from service.children import Child
from service.jobs.attempt import Attempt, StaleAttemptError
from service.periodic import Periodic
from service.settings import Settings
from workers.compiler import Compiler
from workers.messages import Assignment, Failed, Signal
from workers.output import Output

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_LOG_SECONDS = 1.0
# How long a trainer that was told to stop may take to begin saving.
_INTERRUPT_SECONDS = 0.3
_CANCEL_SECONDS = 1.0
_SHUTDOWN_SECONDS = 5.0
_BUSY_SECONDS = 1800.0

# How an attempt ended: the write that records it.
Ending = Callable[[], None]


def supervise(attempt: Attempt, settings: Settings, compiler: Compiler, shutdown: threading.Event) -> None:
    name = f"Attempt {attempt.number} at {attempt.job_id}"
    logger.info("%s starts: %s on %s.", name, attempt.plan.algorithm, attempt.plan.env)
    with contextlib.suppress(StaleAttemptError), _keeping_lease(attempt, settings.lease_seconds):
        try:
            assignment = _assignment(attempt, settings)
            with Child("workers.trainer:run", assignment, capture_output=True) as trainer:
                del assignment  # A checkpoint may be large.
                ending = _Watch(attempt, trainer, settings, compiler, shutdown).until_the_end()
            ending()
        except StaleAttemptError:
            logger.warning("%s has lost its lease, and was dropped.", name)
        except Exception as error:
            logger.exception("%s could not go on.", name)
            # If the database cannot take this either, the lease expires, to the same effect.
            attempt.record_death(f"The worker could not go on ({cause(error)})")
    logger.info("%s is over.", name)


def _assignment(attempt: Attempt, settings: Settings) -> Assignment:
    plan, resume = attempt.plan, attempt.rewind()
    attempt.log(f"Attempt {attempt.number} starts at step {resume.checkpoint.steps if resume.checkpoint else 0}.\n")
    stored_env, expert = attempt.inputs()
    source = EnvSource(plan.env, plan.env_params, settings.env_modules, stored_env)
    return Assignment(plan, attempt.spaces, source, expert, resume, settings.checkpoint_seconds)


def _keeping_lease(attempt: Attempt, lease_seconds: float) -> Periodic:
    """In a thread of its own, so that storing a large checkpoint cannot let the lease expire."""

    def renew_lease() -> None:
        with contextlib.suppress(StaleAttemptError):
            attempt.renew_lease()

    return Periodic(renew_lease, seconds=lease_seconds / 4)


class _Watch:
    def __init__(
        self, attempt: Attempt, trainer: Child, settings: Settings, compiler: Compiler, shutdown: threading.Event
    ) -> None:
        self._attempt, self._trainer, self._compiler, self._shutdown = attempt, trainer, compiler, shutdown
        self._hang_seconds = settings.hang_seconds
        self._output = Output(trainer.output)
        self._heard_at = self._looked_at = self._logged_at = time.monotonic()
        self._last_message: object = None
        self._stop_requested_at: float | None = None

    def until_the_end(self) -> Ending:
        trainer, ending = self._trainer, None
        while ending is None:
            ready = wait([trainer.connection, trainer.output, trainer.sentinel], _TICK_SECONDS)
            self._output.read()
            if trainer.connection in ready or trainer.sentinel in ready:
                ending = self._receive()
            ending = ending or self._look_around()
        trainer.kill()
        self._output.read()
        self._save_output(is_last=True)
        return ending

    def _receive(self) -> Ending | None:
        attempt = self._attempt
        self._last_message = message = self._trainer.receive()
        match message:
            case Progress():
                attempt.record_progress(message)
            case NewBest():
                attempt.record_policy(message)
            case Checkpoint():
                attempt.record_checkpoint(message)
            case Signal.COMPILE_LATER:
                self._compiler.request(attempt.plan, attempt.spaces)
            case Finished():
                return lambda: attempt.succeed(message)
            case Failed():
                return lambda: attempt.fail(message.error)
            case Signal.STOPPED:
                return attempt.release
            case None if self._shutdown.is_set():
                return attempt.release
            case None:
                fate = self._trainer.fate()
                return lambda: attempt.record_death(f"The trainer, which runs the environment, {fate}")
        self._heard_at = time.monotonic()
        return None

    def _look_around(self) -> Ending | None:
        now = time.monotonic()
        if now - self._looked_at < _TICK_SECONDS:
            return None
        self._looked_at, silence = now, now - self._heard_at
        if now - self._logged_at >= _LOG_SECONDS:
            self._save_output()
        if self._attempt.is_cancelled() or self._shutdown.is_set():
            return self._stop(now, silence)
        if silence > (_BUSY_SECONDS if self._last_message in (Signal.COMPILING, Signal.SAVING) else self._hang_seconds):
            self._trainer.signal(signal.SIGUSR1)
            time.sleep(_TICK_SECONDS)
            error = f"The environment hung: a call to it did not return in {self._hang_seconds:g} s."
            return lambda: self._attempt.fail(error)
        return None

    def _stop(self, now: float, silence: float) -> Ending | None:
        """Ask, then interrupt the environment, then give up on a checkpoint."""
        if self._stop_requested_at is None:
            self._stop_requested_at = now
            with contextlib.suppress(OSError):
                self._trainer.connection.send(Signal.STOP)
        ignored_for = min(silence, now - self._stop_requested_at)
        if self._last_message is Signal.SAVING:
            return self._attempt.release if ignored_for > self._hang_seconds else None
        if ignored_for > _INTERRUPT_SECONDS and self._last_message is not None:  # Before that it has no handler.
            self._trainer.signal(signal.SIGUSR2)
        patience = _SHUTDOWN_SECONDS if self._shutdown.is_set() else _CANCEL_SECONDS
        return self._attempt.release if ignored_for > patience else None

    def _save_output(self, *, is_last: bool = False) -> None:
        self._logged_at = time.monotonic()
        if text := self._output.take(is_last=is_last):
            self._attempt.log(text)
