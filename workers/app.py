"""The Celery worker. Its tasks run in threads, and each only supervises a child process."""

import contextlib
import logging
import os
import threading
from collections.abc import Callable

from celery import signals
from sqlalchemy.exc import SQLAlchemyError

from rl.errors import cause
from rl.toolchain import NO_COMPILER, has_compiler
from service import children, retention
from service.backends import Backends
from service.broker import LOOK_FOR_WORK
from service.fleet.logic import Presence
from service.periodic import Periodic
from service.work import line
from service.work.reconciler import Reconciler
from workers import cache_pruning
from workers.compiler import Compiler
from workers.messages import Machine
from workers.supervisor import supervise

logger = logging.getLogger(__name__)

# For the children. Left to itself, glibc hands each large temporary back to the kernel, so that updates on images
# spend their time in page faults. And it keeps small ones in fast bins, which each large one makes it empty again.
_MALLOC = {"mmap_threshold": 2**25, "trim_threshold": 2**28, "mxfast": 0}


def run_worker(backends: Backends, on_ready: Callable[[], object]) -> None:
    """Until SIGTERM or SIGINT, on which running jobs save a checkpoint and go back to the queue."""
    settings, celery = backends.settings, backends.broker.celery
    machine = _warm_up()
    presence, compiler = Presence(backends, machine.devices), Compiler()
    slots = _Slots(backends, presence, compiler)

    def announce(**_: object) -> None:
        with contextlib.suppress(SQLAlchemyError):  # Both are tried again shortly.
            presence.beat()
            slots.fill()
        running.enter_context(Periodic(presence.beat, seconds=settings.lease_seconds / 4))
        running.enter_context(Periodic(slots.fill, seconds=min(settings.lease_seconds / 4, 1)))
        logger.info(
            "The worker is ready, with %d slots for the queues: %s.", settings.slots, ", ".join(settings.queues)
        )
        on_ready()

    def leave() -> None:
        with contextlib.suppress(SQLAlchemyError):  # Its entry expires anyway.
            presence.leave()

    def look_for_work() -> None:
        slots.work_off()

    celery.task(look_for_work, name=LOOK_FOR_WORK, shared=False)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Tells Celery to leave logging as it is.
    signals.worker_ready.connect(announce)
    signals.worker_shutting_down.connect(lambda **_: slots.shutdown.set(), weak=False)
    with (
        compiler,
        Reconciler(backends).running(),
        retention.sweeping(backends),
        cache_pruning.pruning(machine.cache),
        contextlib.ExitStack() as running,
    ):
        running.callback(leave)
        celery.Worker(
            pool="threads",
            concurrency=settings.slots,
            queues=[backends.broker.queue_of(lane) for lane in presence.lanes],
            quiet=True,
            redirect_stdouts=False,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()


def _warm_up() -> Machine:
    if not has_compiler():
        logger.warning(NO_COMPILER)
    os.environ["GLIBC_TUNABLES"] = ":".join(f"glibc.malloc.{name}={value}" for name, value in _MALLOC.items())
    children.preload(["workers.warm"])
    with children.Child("workers.trainer:describe_machine") as first:
        machine: Machine = first.receive()
    return machine


class _Slots:
    def __init__(self, backends: Backends, presence: Presence, compiler: Compiler) -> None:
        self._backends, self._presence, self._compiler = backends, presence, compiler
        self._busy: set[threading.Thread] = set()
        self.shutdown = threading.Event()

    def work_off(self) -> None:
        self._busy.add(threading.current_thread())
        try:
            while not self.shutdown.is_set() and (
                work := line.claim(self._backends, self._presence.id, self._presence.lanes)
            ):
                supervise(self._backends, work, self._compiler, self.shutdown)
        except SQLAlchemyError as error:
            logger.warning("No work could be claimed: %s", cause(error))
        finally:
            self._busy.discard(threading.current_thread())

    def fill(self) -> None:
        """Publish for work that waits although a slot is free: its message was lost, or went to a busy worker.

        Only idle workers do this, so messages do not pile up behind a long queue.
        """
        if free := self._backends.settings.slots - len(self._busy):
            with self._backends.database.read() as session:
                lanes = [head.lane for head in line.heads(session, self._presence.lanes)]
            self._backends.broker.wake_a_worker(*lanes[:1] * free)
