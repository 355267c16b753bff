"""Child processes, for code that may hang or crash.

They fork from a server that has done the slow imports once, so one starts in milliseconds and all
share that memory. Each leads a process group, and the whole group ends when its parent does.
"""

import contextlib
import faulthandler
import fcntl
import multiprocessing.forkserver
import os
import pkgutil
import re
import signal
import sys
import threading
from multiprocessing.connection import Connection, wait
from typing import Any, Self

_context = multiprocessing.get_context("forkserver")
# Starting a child polls the others for their exit codes, and only one reader of each gets it.
_lock = threading.Lock()
# The drivers of the storage and the database read these, so only a child can do without them.
_CREDENTIALS = re.compile(r"AWS_.*|FSSPEC_.*|PGPASSWORD")


def preload(modules: list[str]) -> None:
    """Start the server, which imports these. Call this before the first child, and before any use of the storage."""
    _context.set_forkserver_preload([__name__, *modules])
    credentials = _take_credentials()  # A fork could not take them out of its /proc/self/environ.
    try:
        multiprocessing.forkserver.ensure_running()
    finally:
        os.environ.update(credentials)


def _take_credentials() -> dict[str, str]:
    return {name: os.environ.pop(name) for name in list(os.environ) if _CREDENTIALS.fullmatch(name)}


class Child:
    """Runs `target(connection, *arguments)`. It is named as "module:function", so the parent need not import it."""

    def __init__(self, target: str, *arguments: Any, capture_output: bool = False) -> None:
        self.connection, their_connection = _context.Pipe()
        # Read with `os.read`: it carries the bytes of stdout and stderr, and no messages.
        self.output, their_output = _context.Pipe(duplex=False)
        with their_connection, their_output, _lock:
            setup = (target, their_connection, their_output if capture_output else None)
            self._process = _context.Process(target=_main, args=(*setup, *arguments))
            self._process.start()
        self.sentinel = self._process.sentinel

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.kill()
        self.connection.close()
        self.output.close()
        with _lock:
            self._process.close()

    def receive(self, seconds: float | None = None) -> Any:
        """The child's next message, or None if it has ended without one. Raises TimeoutError after `seconds`."""
        if not wait([self.connection, self.sentinel], seconds):
            raise TimeoutError
        try:
            return self.connection.recv() if self.connection.poll() else None
        except (EOFError, OSError):
            return None

    def signal(self, number: int) -> None:
        assert self._process.pid is not None
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._process.pid, number)

    def kill(self) -> None:
        """End the child and all that it started."""
        assert self._process.pid is not None
        with _lock:
            self._process.kill()
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.join()

    def fate(self) -> str:
        """How a child that has gone silent ended, to follow "The process"."""
        wait([self.sentinel], timeout=1)
        self.kill()
        code = self._process.exitcode or 0
        if code >= 0:
            return f"exited with status {code}"
        if -code == signal.SIGKILL:
            return "was killed (SIGKILL), perhaps for lack of memory"
        return f"crashed with {signal.Signals(-code).name} ({signal.strsignal(-code)})"


def _main(target: str, connection: Connection, output: Connection | None, *arguments: Any) -> None:
    os.setpgid(0, 0)
    _end_with_parent()
    if output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
            stream.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    faulthandler.enable()
    _take_credentials()  # A server that has died is restarted with them.
    multiprocessing.set_start_method(None, force=True)  # An environment that starts processes expects the default.
    pkgutil.resolve_name(target)(connection, *arguments)


def _end_with_parent() -> None:
    """Have the kernel kill this group when the parent's pipe closes. A thread could not, if C code held the GIL."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(parent.sentinel, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)
    if not parent.is_alive():
        sys.exit()
