"""What `rlyard worker` becomes, and `rlyard up` starts. Settings come from the environment."""

import argparse
import os
import signal
import socket
import threading
import warnings

from celery.exceptions import SecurityWarning

from service.backends import Backends
from service.logs import configure_logging
from service.settings import Settings
from workers.app import run_worker


def _stop_when_closed(lifeline: socket.socket) -> None:
    try:
        lifeline.recv(1)
    finally:
        os.kill(os.getpid(), signal.SIGTERM)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--lifeline", type=int, help="A socket to the process that this worker must not outlive.")
    descriptor = parser.parse_args().lifeline
    lifeline = socket.socket(fileno=descriptor) if descriptor else None
    if lifeline:
        threading.Thread(target=_stop_when_closed, args=(lifeline,), daemon=True).start()
    configure_logging()
    # About running as root, and meant for workers that unpickle messages. Ours takes JSON only.
    warnings.simplefilter("ignore", SecurityWarning)
    run_worker(Backends(Settings()), on_ready=lambda: lifeline and lifeline.send(b"."))


main()
