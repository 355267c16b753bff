"""How the service scales.

python -m benchmarks.scale stored [--postgres]    submitting, claiming, lists and curves, with 100 and 100,000 jobs
python -m benchmarks.scale workers                a batch of jobs on one worker and on two, each on a core of its own
"""

import argparse
import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psutil

from benchmarks.routes import add_curve, add_jobs, milliseconds
from service.backends import Backends
from service.settings import Settings
from service.work import line
from service.work.models import Lane
from tests import servers
from tests.processes import Service, eventually

SPEC = {"env": "CartPole-v1", "algorithm": "ppo", "engine": "eager"}


@contextlib.contextmanager
def api(*stores: Any, **settings: Any) -> Iterator[Service]:
    with contextlib.ExitStack() as running:
        for store in stores:
            settings |= running.enter_context(store)
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        service = running.enter_context(Service(folder, env_modules="", **settings))
        service.up(command="api")
        yield service
        service.log_file.unlink()


def with_stored(size: int, on_postgres: bool) -> dict[str, float]:
    """Half of the jobs have ended and half wait. One has as many points in its curve as there are jobs."""
    with api(*[servers.postgres_database()] * on_postgres) as service:
        job_id, url = service.submit(**SPEC), service.stores["database_url"]
        values = '{"loss": 0.123456789, "episode_return": 123.456789, "episode_length": 123.456789}'
        service.query(
            'INSERT INTO metrics (job_id, steps, seconds, "values", is_check) '
            f"VALUES ('{job_id}', 0, 0, '{values}', TRUE)"
        )
        add_jobs(url, size)
        add_curve(url, job_id, size)
        if on_postgres:
            service.query("ANALYZE")  # As autovacuum would have, while they came in.

        def get(path: str) -> Callable[[], object]:
            return lambda: service.http.get(path).raise_for_status()

        with contextlib.closing(Backends(Settings(**service.stores))) as backends:
            actions = {
                "submit": lambda: service.submit(**SPEC),
                "claim": lambda: line.claim(backends, "worker", [Lane("default", "cpu")]),
                "list 100": get("/v1/jobs"),
                "list 50 that succeeded": get("/v1/jobs?status=succeeded&env=CartPole-v1&limit=50"),
                "one job": get(f"/v1/jobs/{job_id}"),
                "curve, 300 points": get(f"/v1/jobs/{job_id}/metrics?points=300"),
                "curve, whole, as CSV": get(f"/v1/jobs/{job_id}/metrics.csv"),
            }
            return {name: milliseconds(action, turns=41, seconds=3) for name, action in actions.items()}


def stored(on_postgres: bool) -> None:
    few, many = (with_stored(size, on_postgres) for size in (100, 100_000))
    print(f"{'median ms':24}{'100':>10}{'100,000':>10}")
    for name in few:
        print(f"{name:24}{few[name]:10.1f}{many[name]:10.1f}")


def workers(jobs: int = 8, steps: int = 50_000) -> None:
    with api(servers.postgres_database(), servers.redis_broker(), slots=1) as service:

        def batch(count: int, steps: int) -> float:
            start = time.perf_counter()
            for job_id in [service.submit(**SPEC, steps=steps) for _ in range(count)]:
                service.ended(job_id)
            return time.perf_counter() - start

        seconds = []
        for count, core in enumerate(sorted(os.sched_getaffinity(0))[:2], start=1):
            psutil.Process(service.start("worker").pid).cpu_affinity([core])
            eventually(lambda count=count: len(service.call("GET", "/v1/workers")["items"]) == count)
            batch(count, 1)
            seconds.append(batch(jobs, steps))
            print(f"{jobs} jobs on {count} worker(s): {seconds[-1]:.1f} s")
    print(f"Two are {seconds[0] / seconds[1]:.2f} times as fast as one.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["stored", "workers"])
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    stored(options.postgres) if options.what == "stored" else workers()
