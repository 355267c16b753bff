"""Sees one attempt through: starts a child, records what it reports, and decides how the attempt ended."""

import contextlib
import logging
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from typing import Any

from rl.errors import RLError, cause
from service.backends import Backends
from service.children import Child
from service.evaluations.attempt import EvaluationAttempt
from service.evaluations.models import Evaluation
from service.jobs.attempt import JobAttempt
from service.jobs.models import Job
from service.periodic import Periodic
from service.sources import env_source
from service.storage import StorageError, StorageOutageError
from service.work.attempt import Attempt, StaleAttemptError
from service.work.models import Work
from workers.compiler import Compiler
from workers.messages import Assignment, Done, Failed, Signal
from workers.output import Output

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_LOG_SECONDS = 1.0
# How long a child that was told to stop may take to begin saving.
_INTERRUPT_SECONDS = 0.3
_CANCEL_SECONDS = 1.0
_SHUTDOWN_SECONDS = 5.0
_BUSY_SECONDS = 1800.0

# How an attempt ended: the write that records it.
Ending = Callable[[], None]


def supervise(backends: Backends, work: Work, compiler: Compiler, shutdown: threading.Event) -> None:
    attempt = Attempt(backends, work, shutdown)
    logger.info("%s starts, on %s.", attempt, work.spec["env"])
    try:
        with _keeping_lease(attempt):
            _see_through(attempt, work, compiler)
    except StaleAttemptError:
        logger.warning("%s has lost its lease, and was dropped.", attempt)
    except Exception as error:
        logger.warning("%s could not record its end, so its lease will expire: %s", attempt, cause(error))
    logger.info("%s is over.", attempt)


def _see_through(attempt: Attempt[Work], work: Work, compiler: Compiler) -> None:
    try:
        if isinstance(work, Job):
            ending = _train(JobAttempt(attempt.backends, work, attempt.shutdown), work, compiler)
        else:
            assert isinstance(work, Evaluation)
            ending = _evaluate(EvaluationAttempt(attempt.backends, work, attempt.shutdown))
        ending()
    except StaleAttemptError:
        raise
    except Exception as error:
        if isinstance(error, RLError | StorageError) and not isinstance(error, StorageOutageError):
            attempt.fail(str(error))  # Another attempt would meet the same.
        elif attempt.shutdown.is_set():
            attempt.release()
        else:
            logger.exception("%s could not go on.", attempt)
            attempt.record_death(f"The worker could not go on ({cause(error)})")


def _train(attempt: JobAttempt, job: Job, compiler: Compiler) -> Ending:
    backends = attempt.backends
    source = attempt.patiently(lambda: env_source(backends, job.env, job.spec["env_params"]))
    if not (planned := attempt.planned()):
        with Child("workers.trainer:try_environment", source, capture_output=True) as trier:
            ending = _Watch(attempt, trier, "trainer").until_the_end()
        if not (planned := attempt.planned()):
            return ending
    (plan, spaces), resume = planned, attempt.rewind()
    attempt.log(f"Attempt {attempt.number} starts at step {resume.checkpoint.steps if resume.checkpoint else 0}.\n")
    assignment = Assignment(
        plan, spaces, source, attempt.expert(), attempt.initial(), resume, backends.settings.checkpoint_seconds
    )
    with Child("workers.trainer:run", assignment, capture_output=True) as trainer:
        del assignment, resume  # A checkpoint may be large.
        return _Watch(attempt, trainer, "trainer", lambda: compiler.request(plan, spaces)).until_the_end()


def _evaluate(attempt: EvaluationAttempt) -> Ending:
    with Child("workers.evaluator:run", attempt.comparison(), capture_output=True) as evaluator:
        return _Watch(attempt, evaluator, "evaluator").until_the_end()


def _keeping_lease(attempt: Attempt[Work]) -> Periodic:
    """In a thread of its own, so that storing a large checkpoint cannot let the lease expire."""

    def renew_lease() -> None:
        with contextlib.suppress(StaleAttemptError):
            attempt.renew_lease()

    return Periodic(renew_lease, seconds=attempt.backends.settings.lease_seconds / 4)


class _Watch:
    def __init__(
        self, attempt: Attempt[Any], child: Child, role: str, compile_later: Callable[[], None] = lambda: None
    ) -> None:
        self._attempt, self._child, self._role, self._compile_later = attempt, child, role, compile_later
        self._shutdown, self._hang_seconds = attempt.shutdown, attempt.backends.settings.hang_seconds
        self._output = Output(child.output)
        self._heard_at = self._looked_at = self._logged_at = time.monotonic()
        self._last_message: object = None
        self._stop_requested_at: float | None = None

    def until_the_end(self) -> Ending:
        child, ending = self._child, None
        while ending is None:
            ready = wait([child.connection, child.output, child.sentinel], _TICK_SECONDS)
            self._output.read()
            if child.connection in ready or child.sentinel in ready:
                ending = self._receive()
            ending = ending or self._look_around()
        child.kill()
        self._output.read()
        self._save_output(is_last=True)
        return ending

    def _receive(self) -> Ending | None:
        attempt = self._attempt
        self._last_message = message = self._child.receive()
        match message:
            case Done():
                return lambda: attempt.succeed(message.result)
            case Failed():
                return lambda: attempt.fail(message.error)
            case Signal.STOPPED:
                return attempt.release
            case None if self._shutdown.is_set():
                return attempt.release
            case None:
                fate = self._child.fate()
                return lambda: attempt.record_death(f"The {self._role}, which runs the environment, {fate}")
            case Signal.COMPILE_LATER:
                self._compile_later()
            case Signal():
                pass
            case _:
                attempt.record(message)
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
        patience = _BUSY_SECONDS if self._last_message in (Signal.COMPILING, Signal.SAVING) else self._hang_seconds
        if silence > patience and not self._child.connection.poll():  # The worker itself may have been paused.
            self._child.signal(signal.SIGUSR1)
            time.sleep(_TICK_SECONDS)
            error = f"The environment hung: a call to it did not return in {self._hang_seconds:g} s."
            return lambda: self._attempt.fail(error)
        return None

    def _stop(self, now: float, silence: float) -> Ending | None:
        """Ask, then interrupt the environment, then give up on a checkpoint."""
        if self._stop_requested_at is None:
            self._stop_requested_at = now
            with contextlib.suppress(OSError):
                self._child.connection.send(Signal.STOP)
        ignored_for = min(silence, now - self._stop_requested_at)
        if self._last_message is Signal.SAVING:
            return self._attempt.release if ignored_for > self._hang_seconds else None
        if ignored_for > _INTERRUPT_SECONDS and self._last_message is not None:  # Before that it has no handler.
            self._child.signal(signal.SIGUSR2)
        patience = _SHUTDOWN_SECONDS if self._shutdown.is_set() else _CANCEL_SECONDS
        return self._attempt.release if ignored_for > patience else None

    def _save_output(self, *, is_last: bool = False) -> None:
        self._logged_at = time.monotonic()
        if text := self._output.take(is_last=is_last):
            self._attempt.log(text)
