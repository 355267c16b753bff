"""The worker that `rlyard up` runs beside the API."""

import logging
import os
import socket
import subprocess
import sys
import threading
from typing import Self

from service.settings import Settings

logger = logging.getLogger(__name__)

# A separate program, because the service may not import the workers.
WORKER_COMMAND = [sys.executable, "-m", "workers"]
_SHUTDOWN_SECONDS = 30


class LocalWorker:
    """Keeps one worker running. It writes to a shared socket once it is ready, and exits when that closes."""

    def __init__(self, settings: Settings) -> None:
        self._environment = os.environ | settings.as_environment()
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
        while not self._stopping.is_set():
            self._run_once()
            if not self._stopping.wait(1):
                logger.warning("The worker has ended. Starting another.")

    def _run_once(self) -> None:
        ours, theirs = socket.socketpair()
        with ours:
            with theirs, self._lock:
                if self._stopping.is_set():
                    return
                # In a group of its own, so that Ctrl-C reaches it only as this process's orderly request.
                self._process = subprocess.Popen(  # noqa: S603 (our own command)
                    [*WORKER_COMMAND, "--lifeline", str(theirs.fileno())],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    env=self._environment,
                    process_group=0,
                )
            self.is_ready = bool(ours.recv(1))
            self._process.wait()
            self.is_ready = False
