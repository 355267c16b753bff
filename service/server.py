"""Runs the API, and its companions, until it is told to stop."""

import logging
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack

import uvicorn

from service import limits
from service.access import is_loopback
from service.backends import Backends
from service.companion import Companion
from service.errors import ServiceError
from service.http_protocol import JoiningProtocol
from service.settings import Settings

logger = logging.getLogger(__name__)


def serve(backends: Backends, *, with_worker: bool) -> None:
    settings = backends.settings
    with ExitStack() as running:
        # First, so that a refusal leaves nothing to clean up.
        listener = running.enter_context(_listen(settings))
        worker = running.enter_context(Companion("workers", settings.as_environment())) if with_worker else None

        def is_ready() -> bool:
            return worker is None or worker.is_ready

        os.environ["PROMETHEUS_MULTIPROC_DIR"] = running.enter_context(tempfile.TemporaryDirectory(prefix="rlyard-"))
        for _ in range(settings.api_processes - 1):
            # These cannot see the worker, so they start only once they can truly say that they are ready.
            environment = settings.as_environment(with_keys=True)
            running.enter_context(Companion("service", environment, listener=listener, after=is_ready))
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        logger.info("Serving at http://%s:%d/docs", host, settings.port)
        answer_requests(backends, listener, is_ready)


def answer_requests(backends: Backends, listener: socket.socket, is_ready: Callable[[], bool] = lambda: True) -> None:
    from service.app import create_app  # noqa: PLC0415 (its metrics look for their folder as they are imported)

    config = uvicorn.Config(
        create_app(backends, is_ready, is_stopping=lambda: server.should_exit),
        http=JoiningProtocol,
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws_max_size=limits.MAX_ACT_BODY_BYTES,
        ws_per_message_deflate=False,  # It would cost more than answering does.
        timeout_keep_alive=75,  # Longer than proxies and clients keep an idle connection, so that they close it first.
        timeout_graceful_shutdown=2,  # Or a caller who reads slowly would hold up the shutdown.
    )
    # Uvicorn raises the signal again once it has stopped. As an exception, it lets our callers clean up too.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(0))
    server: uvicorn.Server = uvicorn.Server(config)
    server.run([listener])


def _listen(settings: Settings) -> socket.socket:
    if not (is_loopback(settings.host) or settings.has_keys):
        raise ServiceError(
            f"host: without keys the API listens on loopback only. Set RLYARD_API_KEYS for {settings.host}."
        )
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise ServiceError(f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}.") from None
    # Inherited by each connection. Without it, an answer's body can wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
