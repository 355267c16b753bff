"""Times lists and curves on a service with many jobs, one of which has a very long curve.

    python benchmarks/long_lists.py [--jobs 10000] [--points 100000]

One job is really trained. The others, and the curve, are copies of its rows. Needs `chromium`.
"""

import argparse
import json
import math
import secrets
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from playwright.sync_api import Browser, sync_playwright
from running import RLYARD, running


def fill(file: str, job_id: str, jobs: int, points: int) -> None:
    with closing(sqlite3.connect(file, 30)) as database, database:
        columns = ", ".join(
            f'"{name}"' for _, name, *_ in database.execute("PRAGMA table_info(jobs)") if name not in ("number", "id")
        )
        database.executemany(
            f"INSERT INTO jobs (id, {columns}) SELECT ?, {columns} FROM jobs WHERE id = ?",
            [(f"job_{secrets.token_hex(10)}", job_id) for _ in range(jobs - 1)],
        )
        (values,) = database.execute('SELECT "values" FROM metrics WHERE is_check').fetchone()
        database.execute("DELETE FROM metrics")
        database.executemany(
            'INSERT INTO metrics (job_id, steps, seconds, is_check, "values") VALUES (?, ?, ?, ?, ?)',
            [(job_id, *point(json.loads(values), index)) for index in range(points)],
        )


def point(values: dict[str, float], index: int) -> tuple[int, float, bool, str]:
    """As in training, only some points are checks of the policy."""
    is_check, scale = index % 10 == 0, 2 + math.sin(index / 999)
    kept = {name: scale * value for name, value in values.items() if is_check or name != "eval_return"}
    return 1000 * (index + 1), index / 2, is_check, json.dumps(kept)


def open_page(browser: Browser, url: str, selector: str) -> None:
    """With nothing cached."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url)
        page.wait_for_selector(selector)


def report(what: str, do: Callable[[], object], repeats: int = 5) -> None:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        do()
        seconds.append(time.perf_counter() - start)
    print(f"{what:50} {1000 * statistics.median(seconds):7.0f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10_000)
    parser.add_argument("--points", type=int, default=100_000)
    sizes = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        running([RLYARD, "up", "--port", "{port}", "--data-dir", folder], "/readyz") as client,
    ):
        spec = {"env": "CartPole-v1", "algorithm": "ppo", "steps": 1, "engine": "eager"}
        job_id, url = client.post("/v1/jobs?wait=120", json=spec).json()["id"], str(client.base_url)
        fill(f"{folder}/rlyard.sqlite", job_id, sizes.jobs, sizes.points)

        for route in [
            "/v1/jobs",
            "/v1/jobs?cursor=101",
            "/v1/jobs?status=failed",
            "/v1/jobs/{id}/metrics?points=1000",
            "/v1/jobs/{id}/metrics.csv",
        ]:
            report(f"GET {route}", lambda route=route: client.get(route.format(id=job_id)).raise_for_status())
        for words in [["--help"], ["jobs"], ["jobs", "--limit", str(sizes.jobs)]]:
            command = [RLYARD, *words, *(["--url", url] if words[0] == "jobs" else [])]
            report(f"rlyard {' '.join(words)}", partial(subprocess.run, command, check=True, capture_output=True))
        with sync_playwright() as playwright:
            visit = partial(open_page, playwright.chromium.launch(executable_path=shutil.which("chromium")))
            report("A new browser tab with nothing to draw", partial(visit, f"{url}/healthz", "body"))
            report("A new browser tab with the list of jobs", partial(visit, url, "tbody tr"))
            report("A new browser tab with the long curve", partial(visit, f"{url}/#/jobs/{job_id}", ".chart canvas"))


if __name__ == "__main__":
    main()
