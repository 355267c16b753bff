"""Servers for the benchmarks to time."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

RLYARD = str(Path(sys.executable).with_name("rlyard"))


@contextmanager
def running(command: Sequence[str], ready_path: str, **environment: str) -> Iterator[httpx.Client]:
    """Runs a server whose command has {port} in it, on loopback. It inherits this process's cores."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = [part.format(port=port) for part in command]
    with (
        tempfile.NamedTemporaryFile("w+") as log,
        subprocess.Popen(arguments, env=os.environ | environment, stdout=log, stderr=log) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=None, trust_env=False) as client,
    ):
        try:
            while not _answers(client, ready_path):
                assert server.poll() is None, Path(log.name).read_text()
                time.sleep(0.2)
            yield client
        finally:
            descendants = psutil.Process(server.pid).children(recursive=True)
            server.terminate()
            for straggler in psutil.wait_procs(descendants, timeout=5)[1]:
                straggler.kill()


@contextmanager
def running_service(*options: str, cold: bool = False) -> Iterator[httpx.Client]:
    """`rlyard up`, with no data. Unless it is `cold`, it keeps compiled steps where any service would."""
    with tempfile.TemporaryDirectory() as folder:
        command = [RLYARD, "up", "--port", "{port}", "--data-dir", folder, *options]
        caches = {name: f"{folder}/{name}" for name in ("RLYARD_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR") if cold}
        with running(command, "/readyz", **caches) as client:
            yield client


@contextmanager
def paused(processes: list[psutil.Process]) -> Iterator[None]:
    """Even an idle server polls, which would slow down whatever is timed on its core."""

    def send(number: int) -> None:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


def run_job(client: httpx.Client, spec: dict) -> tuple[dict, float]:
    """The job once it has succeeded, and the seconds from the request to that answer."""
    start, wait = time.perf_counter(), {"wait": 3600}
    job = client.post("/v1/jobs", json=spec, params=wait).raise_for_status().json()
    while job["finished_at"] is None:
        job = client.get(f"/v1/jobs/{job['id']}", params=wait).json()
    assert job["status"] == "succeeded", job["error"]
    return job, time.perf_counter() - start


def checks_of(client: httpx.Client, job: dict) -> Iterator[dict]:
    """The points of a job's metrics at which its policy was scored."""
    cursor = ""
    while cursor is not None:
        page = client.get(f"/v1/jobs/{job['id']}/metrics", params={"cursor": cursor, "limit": 1000}).json()
        cursor = page["next"]
        yield from (point for point in page["items"] if "eval_return" in point["values"])


def started() -> list[psutil.Process]:
    """All that this process has started so far."""
    return psutil.Process().children(recursive=True)


def _answers(client: httpx.Client, path: str) -> bool:
    with suppress(httpx.TransportError):
        return client.get(path).is_success
    return False
