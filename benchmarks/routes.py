"""Times every route and every command, on a small input and on a large one.

    python -m benchmarks.routes [--only PATTERN]

One job, one sweep and one evaluation really run. For the large case, their rows are copied until the database holds
10,000 each of jobs, policies, deployments, evaluations and environments, and 1,000 sweeps. Half of the jobs wait.
New work goes to a queue that no worker takes, so no time here includes training.
"""

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import httpx
import sqlalchemy as sa
import typer
from websockets.sync.client import connect

from benchmarks.running import RLYARD, running
from service.cli import app
from service.tables import metadata

SPEC = {"env": "CartPole-v1", "algorithm": "ppo", "steps": 1, "engine": "eager", "eval_episodes": 2}
WAITING = {"queue": "nobody"}
OBSERVATION = [0.01, 0.2, -0.03, 0.1]
Ids = dict[str, str]


def milliseconds(
    action: Callable[[], object], before: Callable[[], object] = lambda: None, turns: int = 9, seconds: float = 1
) -> float:
    """The median of this many turns, or of as many as begin within these seconds."""
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < turns and time.perf_counter() < deadline:
        before()
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def copy_row(url: str, table: str, count: int, **changed: str) -> None:
    """Copies of the table's first row. The changes are SQL, in which `i` counts from 1."""
    names = metadata.tables[table].c.keys()
    columns = {name: f'"{name}"' for name in names if name != "number"}
    first = f"SELECT * FROM {table} ORDER BY {'number' if 'number' in names else 'created_at'} LIMIT 1"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as database:
        database.exec_driver_sql(
            f"INSERT INTO {table} ({', '.join(columns.values())}) "
            f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) "
            f"SELECT {', '.join((columns | changed).values())} FROM n, ({first}) AS original",
            execution_options={"no_parameters": True},
        )


def add_jobs(url: str, count: int, **changed: str) -> None:
    """The older half have succeeded, and the others wait."""
    status = f"CASE WHEN i <= {count // 2} THEN 'succeeded' ELSE 'queued' END"
    copy_row(url, "jobs", count, id="'job_' || i", status=status, **changed)


def add_curve(url: str, job_id: str, points: int) -> None:
    """As in training, only some points are checks of the policy."""
    copy_row(url, "metrics", points, job_id=f"'{job_id}'", steps="steps + i", seconds="i / 7.0", is_check="i % 10 = 0")


def transitions(rows: int) -> list[dict[str, float]]:
    """4 actions with 5 successors each. As in a computed table, hardly any two numbers are the same."""
    return [
        {
            "state": row // 20,
            "action": row // 5 % 4,
            "next_state": row % (rows // 20),
            "probability": 0.2 + (row % 5 - 2) / (29 + row // 5),
            "reward": 1 / (3 + row // 5),
        }
        for row in range(rows)
    ]


class Bench:
    """Routes and commands are written as templates, whose {fields} are filled from `ids`."""

    def __init__(self, client: httpx.Client, folder: Path, only: str) -> None:
        self.client, self.folder, self.only = client, folder, only
        self.database = f"sqlite:///{folder}/rlyard.sqlite?timeout=30"
        self.ids: Ids = {"name": "cartpole", "env_id": "CartPole-v1", "folder": str(folder)}
        self.times: dict[tuple[str, str], list[float]] = {}
        self.serial = itertools.count()

    def call(self, route: str, ids: Ids | None = None, **options: Any) -> httpx.Response:
        method, path = route.format_map(self.ids | (ids or {})).split()
        response = self.client.request(method, path, **options)
        assert response.is_success, (route, response.text)
        return response

    def time(
        self, name: str, large: str, action: Callable[[Ids], object], before: Callable[[], Ids | None] = dict
    ) -> None:
        """`before` prepares each turn, and may give other ids for it."""
        times, ids = self.times.setdefault((name, large), []), dict(self.ids)
        if re.search(self.only, name):
            times.append(milliseconds(lambda: action(ids), lambda: ids.update(before() or {})))

    def route(self, route: str, large: str = "", before: Callable[[], Ids | None] = dict, **options: Any) -> None:
        self.time(route, large, lambda ids: self.call(route, ids, **options), before)

    def command(self, words: str, large: str = "", before: Callable[[], Ids | None] = dict) -> None:
        def run(ids: Ids) -> None:
            done = subprocess.run([RLYARD, *words.format_map(ids).split()], capture_output=True, text=True)
            assert done.returncode == 0, (words, done.stderr)

        self.time(f"rlyard {words}", large, run, before)

    def new(self, kind: str, body: dict[str, Any], wait: int = 0) -> Ids:
        return {f"{kind}_id": self.call(f"POST /v1/{kind}s?wait={wait}", json=body).json()["id"]}

    def file(self, name: str, content: str) -> bytes:
        (self.folder / name).write_text(content)
        return content.encode()


def prepare(bench: Bench) -> None:
    bench.ids |= bench.new("job", SPEC | {"deploy": "cartpole"}, wait=120)
    bench.ids["policy_id"] = bench.call("GET /v1/jobs/{job_id}").json()["policy_id"]
    bench.ids |= bench.new("sweep", {"base": SPEC}, wait=120)
    bench.ids |= bench.new("evaluation", {"candidates": [{"deployment": "cartpole"}], "episodes": 2}, wait=120)
    bench.call("POST /v1/environments", json={"id": "stored", "transitions": transitions(20)})
    add_curve(bench.database, bench.ids["job_id"], 10)
    bench.call("GET /v1/environments")  # Only the first call tries them.


def fill(bench: Bench) -> None:
    url, ids = bench.database, bench.ids
    add_jobs(url, 10_000, queue="'nobody'", sweep_id="'sweep_' || (i % 1000)")
    copy_row(url, "jobs", 999, id="'member_' || i", sweep_id=f"'{ids['sweep_id']}'")
    copy_row(url, "policies", 10_000, id="'policy_' || i", job_id="'job_' || i")
    copy_row(url, "deployments", 10_000, name="'copy_' || i", revision_id="'revision_' || i")
    copy_row(url, "revisions", 10_000, id="'revision_' || i", name="'copy_' || i", policy_id="'policy_' || i")
    copy_row(url, "revisions", 1000, id="'earlier_' || i", revision="-i")
    for table, count in [("evaluations", 10_000), ("environments", 10_000), ("sweeps", 999)]:
        copy_row(url, table, count, id=f"'{table[:-1]}_' || i")
    add_curve(url, ids["job_id"], 100_000)
    for work_id in (ids["job_id"], ids["evaluation_id"]):
        copy_row(url, "log_chunks", 10_000, work_id=f"'{work_id}'", text=f"'{'x' * 99}\n'")


def time_jobs(bench: Bench, large: bool) -> None:
    def queued() -> Ids:
        return bench.new("job", SPEC | WAITING)

    def cancelled() -> Ids:
        bench.call("POST /v1/jobs/{job_id}/cancel", ids := queued())
        return ids

    def with_curve() -> Ids:
        add_curve(bench.database, (ids := queued())["job_id"], 100_000 if large else 10)
        return ids

    for route in ["", "?status=succeeded", "/{job_id}"]:
        bench.route(f"GET /v1/jobs{route}")
    for route in ["metrics", "metrics?points=1000", "metrics.csv", "events"]:
        bench.route(f"GET /v1/jobs/{{job_id}}/{route}", "100,000 points")
    bench.route("GET /v1/jobs/{job_id}/logs", "10,000 lines")
    bench.command("jobs")
    bench.command("jobs --limit 10000")
    bench.command("show {job_id}")
    bench.command("follow {job_id}")
    bench.command("logs {job_id}", "10,000 lines")
    bench.command("download {job_id} metrics -o {folder}/curve.csv", "100,000 points")
    bench.route("POST /v1/jobs", json=SPEC | WAITING)
    bench.route("POST /v1/jobs/{job_id}/cancel", before=queued)
    bench.route("POST /v1/jobs/{job_id}/resume", before=cancelled)
    bench.route("DELETE /v1/jobs/{job_id}", "100,000 points", with_curve)
    bench.command("train CartPole-v1 --queue nobody -d")
    bench.command("cancel {job_id}", before=queued)
    bench.command("resume {job_id} -d", before=cancelled)


def time_comparing(bench: Bench, large: bool) -> None:
    evaluation = WAITING | {"candidates": [{"deployment": "cartpole"}] * (50 if large else 1)}
    sweep = {"base": SPEC | WAITING, "seeds": list(range(1000 if large else 2))}
    bench.route("GET /v1/evaluations")
    bench.route("GET /v1/evaluations/{evaluation_id}")
    bench.route("GET /v1/evaluations/{evaluation_id}/logs", "10,000 lines")
    bench.route("GET /v1/sweeps", "100 sweeps of 10 jobs")
    bench.route("GET /v1/sweeps/{sweep_id}", "1,000 jobs")
    bench.command("sweeps")
    for kind, body, size in [("evaluation", evaluation, "50 candidates"), ("sweep", sweep, "1,000 jobs")]:
        bench.route(f"POST /v1/{kind}s", size, json=body)
        for route in [f"POST /v1/{kind}s/{{{kind}_id}}/cancel", f"DELETE /v1/{kind}s/{{{kind}_id}}"]:
            bench.route(route, size, lambda kind=kind, body=body: bench.new(kind, body))
        bench.file(f"{kind}.json", json.dumps(body))
    bench.command("evaluate -f {folder}/evaluation.json -d", "50 candidates")
    bench.command("sweep -f {folder}/sweep.json -d", "1,000 jobs")


def time_environments(bench: Bench, large: bool) -> None:
    rows = transitions(200_000 if large else 20)
    sheet = bench.file("sheet.csv", "\n".join(",".join(map(str, row)) for row in [rows[0], *map(dict.values, rows)]))
    document = json.dumps({"id": "sheet", "transitions": rows})

    def absent() -> None:
        bench.client.delete("/v1/environments/sheet")

    def present() -> Ids:
        bench.client.post("/v1/environments?id=sheet", content=sheet, headers={"Content-Type": "text/csv"})
        return {"env_id": "sheet"}

    for route in ["algorithms", "environments", "environments/{env_id}"]:
        bench.route(f"GET /v1/{route}")
    bench.command("check {env_id}")
    bench.command("upload {folder}/sheet.csv", "200,000 rows", absent)
    for query, content, kind in [("", document, "application/json"), ("?id=sheet", sheet, "text/csv")]:
        size, headers = f"200,000 rows of {kind}", {"Content-Type": kind}
        bench.route(f"POST /v1/environments{query}", size, absent, content=content, headers=headers)
    bench.route("DELETE /v1/environments/{env_id}", "200,000 rows", present)


def time_serving(bench: Bench, large: bool) -> None:
    count, batch, history = 10_000 if large else 1, "10,000 observations", "1,000 revisions"
    request = json.dumps({"observations": [OBSERVATION] * count} if large else {"observation": OBSERVATION})
    tensor = {"name": "observation", "shape": [count, 4], "datatype": "FP32", "data": OBSERVATION * count}
    as_json = {"Content-Type": "application/json"}
    bench.file("act.json", request)

    def deploy(ids: Ids | None = None) -> None:
        revision = {"policy_id": bench.ids["policy_id"], "defaults": {"seed": next(bench.serial)}}
        bench.call("PUT /v1/deployments/{name}", ids, json=revision)

    def spare() -> Ids:
        deploy(ids := {"name": "spare"})
        copy_row(bench.database, "revisions", 999 if large else 1, id="'spare_' || i", name="'spare'", revision="-i")
        return ids

    for route in ["", "/{policy_id}", "/{policy_id}/onnx"]:
        bench.route(f"GET /v1/policies{route}")
    bench.route("GET /v1/policies/{policy_id}/video?seed={seed}", before=lambda: {"seed": str(next(bench.serial))})
    for route in ["POST /v1/policies/{policy_id}/act", "POST /v1/deployments/{name}/act"]:
        bench.route(route, batch, content=request, headers=as_json)
    with connect(f"ws://{bench.client.base_url.netloc.decode()}/v1/deployments/cartpole/stream", proxy=None) as stream:
        name = "WEBSOCKET /v1/deployments/{name}/stream"
        bench.time(name, batch, lambda _: stream.send(request) or json.loads(stream.recv())["policy_id"])
    bench.route("POST /v2/models/{name}/infer", batch, content=json.dumps({"inputs": [tensor]}), headers=as_json)
    for route in ["", "/health/live", "/health/ready", "/models/{name}", "/models/{name}/ready"]:
        bench.route(f"GET /v2{route}")
    bench.route("GET /v1/deployments")
    bench.route("GET /v1/deployments/{name}", history)
    bench.time("PUT /v1/deployments/{name}", history, deploy)
    bench.route("POST /v1/deployments/{name}/rollback", history, deploy)
    bench.route("DELETE /v1/deployments/{name}", history, spare)
    bench.command("act {name} -f {folder}/act.json", batch)
    bench.command("deployments")
    bench.command(
        "deploy {name} {policy_id} --defaults.seed {seed}", history, lambda: {"seed": str(next(bench.serial))}
    )
    bench.command("rollback {name}", history, deploy)


def time_operating(bench: Bench, large: bool) -> None:
    def workers() -> set[str]:
        return {worker["id"] for worker in bench.call("GET /v1/workers").json()["items"]}

    @contextmanager
    def another_worker() -> Iterator[None]:
        known = workers()
        with subprocess.Popen([RLYARD, "worker"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as worker:
            while workers() <= known:
                assert worker.poll() is None
                time.sleep(0.2)
            yield
            worker.terminate()

    for route in ["/", "/docs", "/openapi.json", "/healthz", "/readyz", "/metrics", "/v1/limits", "/v1/workers"]:
        bench.route(f"GET {route}")
    for words in ["--help", "migrate", "check-worker"]:
        bench.command(words)
    for words in ["backup {empty}", "restore {folder} --data-dir {empty}"]:
        bench.command(words, before=lambda: {"empty": tempfile.mkdtemp(dir=bench.folder)})
    starts = {word: lambda word=word: running([RLYARD, word, "--port", "{port}"], "/readyz") for word in ("up", "api")}
    for word, start in (starts | {"worker": another_worker}).items():
        with ExitStack() as started:  # Until it is ready. Stopping it is not timed.
            bench.time(f"rlyard {word}", "", lambda _, start=start: started.enter_context(start()), started.close)


def check_is_complete(bench: Bench) -> None:
    paths = bench.call("GET /openapi.json").json()["paths"]
    wanted = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    wanted |= {f"rlyard {name}" for name in typer.main.get_command(app).commands}
    timed = {" ".join(name.partition("?")[0].split()[:2]) for name, _ in bench.times}
    assert wanted <= timed, f"Not timed: {sorted(wanted - timed)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default="", metavar="PATTERN", help="time only the rows that match")
    only = parser.parse_args().only
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(RLYARD_DATA_DIR=folder, RLYARD_CACHE_DIR=f"{folder}/cache")
        with running([RLYARD, "up", "--port", "{port}"], "/readyz") as client:
            os.environ["RLYARD_URL"] = str(client.base_url)
            bench = Bench(client, Path(folder), only)
            for large, grow in [(False, prepare), (True, fill)]:
                grow(bench)
                for group in (time_operating, time_jobs, time_comparing, time_serving, time_environments):
                    group(bench, large)
                check_is_complete(bench)
    print("| Route or command | Small, ms | Large, ms | Large input |\n|---|---|---|---|")
    for (name, size), times in sorted(bench.times.items(), key=lambda row: row[0][0].startswith("rlyard")):
        if times:
            print(f"| `{name}` | {times[0]:,.1f} | {times[1]:,.1f} | {size or 'Full database'} |")


if __name__ == "__main__":
    main()
