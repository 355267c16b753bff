"""Processes that a command runs beside itself: the worker of `rlyard up`, and further API processes."""

import argparse
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Self

logger = logging.getLogger(__name__)

_SHUTDOWN_SECONDS = 30


def command_for(package: str) -> list[str]:
    """The worker is a separate program, because the service may not import it."""
    return [sys.executable, "-m", package]


class Companion:
    """Keeps one process running. It writes to a shared socket once it is ready, and exits when that closes."""

    def __init__(
        self,
        package: str,
        environment: dict[str, str],
        *,
        listener: socket.socket | None = None,
        after: Callable[[], bool] = lambda: True,
    ) -> None:
        self._package, self._environment, self._after = package, os.environ | environment, after
        self._shared = {"--listener": listener.fileno()} if listener else {}
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self.is_ready = False

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep_running, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._stopping.set()
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(_SHUTDOWN_SECONDS)
            except subprocess.TimeoutExpired:
                self._process.kill()

    def _keep_running(self) -> None:
        while not (self._after() or self._stopping.wait(0.05)):
            pass
        while not self._stopping.is_set():
            self._run_once()
            if not self._stopping.wait(1):
                logger.warning("The %s process has ended. Starting another.", self._package)

    def _run_once(self) -> None:
        ours, theirs = socket.socketpair()
        with ours:
            with theirs, self._lock:
                if self._stopping.is_set():
                    return
                shared = self._shared | {"--lifeline": theirs.fileno()}
                # In a group of its own, so that Ctrl-C reaches it only as this process's orderly request.
                self._process = subprocess.Popen(  # noqa: S603 (our own command)
                    [*command_for(self._package), *(f"{option}={number}" for option, number in shared.items())],
                    stdin=subprocess.DEVNULL,
                    pass_fds=list(shared.values()),
                    env=self._environment,
                    process_group=0,
                )
            self.is_ready = bool(ours.recv(1))
            self._process.wait()
            self.is_ready = False


class Link:
    """The companion's end: ties this process's life to its parent's, if it was started as one."""

    def __init__(self, arguments: Sequence[str]) -> None:
        parser = argparse.ArgumentParser()
        for option in ("--lifeline", "--listener"):
            parser.add_argument(option, type=lambda number: socket.socket(fileno=int(number)))
        options = parser.parse_args(arguments)
        self._lifeline: socket.socket | None = options.lifeline
        self.listener: socket.socket | None = options.listener
        if self._lifeline:
            threading.Thread(target=self._stop_when_closed, args=(self._lifeline,), daemon=True).start()

    def say_ready(self) -> None:
        if self._lifeline:
            self._lifeline.send(b".")

    @staticmethod
    def _stop_when_closed(lifeline: socket.socket) -> None:
        try:
            lifeline.recv(1)
        finally:
            os.kill(os.getpid(), signal.SIGTERM)
