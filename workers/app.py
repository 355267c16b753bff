"""The Celery worker. Its tasks run in threads, and each only supervises a trainer process."""

import logging
import os
import threading
from collections.abc import Callable

from celery import signals

from rl.toolchain import NO_COMPILER, has_compiler
from service import children
from service.backends import Backends
from service.broker import LOOK_FOR_WORK
from service.jobs.attempt import Attempt
from service.jobs.reconciler import reconciling
from workers.compiler import Compiler
from workers.supervisor import supervise

logger = logging.getLogger(__name__)


def run_worker(backends: Backends, on_ready: Callable[[], object]) -> None:
    """Until SIGTERM or SIGINT, on which running jobs save a checkpoint and go back to the queue."""
    settings, celery, shutdown = backends.settings, backends.broker.celery, threading.Event()
    if not has_compiler():
        logger.warning(NO_COMPILER)
    # Or glibc hands each large temporary back to the kernel, and updates on images spend their time in page faults.
    os.environ.update(MALLOC_MMAP_THRESHOLD_=str(2**25), MALLOC_TRIM_THRESHOLD_=str(2**28))
    children.preload(["workers.warm"])
    with children.Child("workers.trainer:report_ready") as first:
        first.receive()

    def look_for_work() -> None:
        while not shutdown.is_set() and (attempt := Attempt.claim(backends)):
            supervise(attempt, settings, compiler, shutdown)

    def announce(**_: object) -> None:
        for _slot in range(settings.slots):  # For jobs whose messages went to a worker that is gone.
            backends.broker.wake_a_worker()
        logger.info("The worker is ready, with %d training slots.", settings.slots)
        on_ready()

    celery.task(look_for_work, name=LOOK_FOR_WORK, shared=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Tells Celery to leave logging as it is.
    signals.worker_ready.connect(announce)
    signals.worker_shutting_down.connect(lambda **_: shutdown.set(), weak=False)
    with Compiler() as compiler, reconciling(backends):
        celery.Worker(
            pool="threads",
            concurrency=settings.slots,
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
