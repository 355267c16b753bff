"""Runs the API until it is told to stop."""

import logging
import signal
import socket
import sys
from collections.abc import Callable

import uvicorn

from service.app import create_app
from service.backends import Backends
from service.errors import ServiceError
from service.guard import is_loopback
from service.settings import Settings

logger = logging.getLogger(__name__)


def listen(settings: Settings) -> socket.socket:
    """Done before anything else starts, so that a refusal leaves nothing to clean up."""
    if not is_loopback(settings.host):
        raise ServiceError(f"host: the API has no authentication, so it listens on loopback only; got {settings.host}.")
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise ServiceError(
            f"Cannot listen on port {settings.port}: {error.strerror}. Choose another with --port."
        ) from None


def serve(backends: Backends, listener: socket.socket, worker_is_ready: Callable[[], bool] = lambda: True) -> None:
    host, port = listener.getsockname()[:2]
    logger.info("Serving at http://%s:%d/docs", f"[{host}]" if ":" in host else host, port)
    config = uvicorn.Config(
        create_app(backends, worker_is_ready),
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,  # Or a caller who waits for a job would hold up the shutdown.
    )
    # Uvicorn raises the signal again once it has stopped. As an exception, it lets our callers clean up too.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(0))
    uvicorn.Server(config).run([listener])
