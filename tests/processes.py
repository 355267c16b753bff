"""Runs the real commands, and talks to them as a user would."""

import contextlib
import os
import subprocess
import sys
import uuid
from pathlib import Path

import httpx
import psutil
import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from service.settings import Settings
from tests.servers import eventually, free_port, postgres_database

__all__ = ["ENDED", "PROBES", "RLYARD", "Service", "database_under_test", "eventually", "free_port"]

RLYARD = Path(sys.executable).with_name("rlyard")
PROBES = ",".join(str(Path(__file__).with_name(name)) for name in ("envs.py", "simulators.py"))
ENDED = ("succeeded", "failed", "cancelled")


def database_under_test():
    """Gives the settings for an empty database: on Postgres if TEST_DATABASE is "postgres", or else the default."""
    return postgres_database() if os.environ.get("TEST_DATABASE") == "postgres" else contextlib.nullcontext({})


class Service:
    def __init__(self, folder, *, command=RLYARD, **settings):
        self.folder, self.command, self.port = folder, command, free_port()
        self.data_dir, self.log_file = folder / "data [1]?%20", folder / "service.log"
        self._resources = contextlib.ExitStack()
        if "database_url" not in settings:
            settings |= self._resources.enter_context(database_under_test())
        settings = {"data_dir": self.data_dir, "port": self.port, "slots": 2, "env_modules": PROBES} | settings
        stores = {name: str(value) for name, value in settings.items() if name.endswith(("_url", "_dir", "_prefix"))}
        self.stores = Settings(**stores).model_dump(include={"database_url", "broker_url", "storage_url", *stores})
        # Every descendant inherits the mark, so that even an orphan can be found.
        self._mark = uuid.uuid4().hex
        self.environment = {f"RLYARD_{name.upper()}": str(value) for name, value in settings.items()}
        self.environment["TEST_SERVICE"] = self._mark
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{self.port}", timeout=700, trust_env=False)
        self.url = str(self.http.base_url)
        if "api_keys" in settings:
            self.http.headers["Authorization"] = f"Bearer {settings['api_keys'].split(',')[0]}"
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.http.close()
        self.kill_everything()
        self._resources.close()
        print(self.log())

    def start(self, *arguments):
        with self.log_file.open("ab") as log:
            process = subprocess.Popen(
                [self.command, *arguments], env=os.environ | self.environment, cwd=self.folder, stdout=log, stderr=log
            )
        self._started.append(process)
        return process

    def up(self, *arguments, command="up"):
        process = self.start(command, *arguments)
        eventually(lambda: process.poll() is not None or self.is_ready(), 180)
        assert process.poll() is None, self.log()
        return process

    def is_ready(self):
        with contextlib.suppress(httpx.TransportError):
            return self.http.get("/readyz").status_code == 200
        return False

    def log(self):
        return self.log_file.read_text() if self.log_file.exists() else ""

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("TEST_SERVICE") == self._mark:
                    found.append(process)
        return found

    def worker(self):
        (worker,) = [process for process in self.processes() if process.cmdline()[1:3] == ["-m", "workers"]]
        return worker

    def trainers(self):
        return [trainer for server in self.worker().children() for trainer in server.children()]

    def kill_everything(self):
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self._started:
            process.wait()

    def call(self, method, path, expect=200, **options):
        response = self.http.request(method, path, **options)
        assert response.status_code == expect, response.text
        return response.json() if response.content else None

    def refusal(self, method, path, expect=422, **options):
        """The `detail` of a problem document."""
        response = self.http.request(method, path, **options)
        assert (response.status_code, response.headers["content-type"]) == (expect, "application/problem+json")
        assert response.json()["status"] == expect
        return response.json()["detail"]

    def submit(self, **spec):
        """Eager unless the test says otherwise, so that no compile competes with the tests."""
        return self.call("POST", "/v1/jobs", 201, json={"engine": "eager"} | spec)["id"]

    def job(self, job_id, wait=0):
        return self.call("GET", f"/v1/jobs/{job_id}", params={"wait": wait})

    def ended(self, job_id, status="succeeded"):
        job = self.job(job_id, wait=600)
        assert job["status"] == status, (job["error"], self.job_log(job_id))
        return job

    def train(self, **spec):
        return self.ended(self.submit(**spec))

    def job_log(self, job_id):
        return self.http.get(f"/v1/jobs/{job_id}/logs").text

    def metrics(self, job_id):
        return self.call("GET", f"/v1/jobs/{job_id}/metrics", params={"limit": 1000})["items"]

    def act(self, policy_id, **body):
        return self.call("POST", f"/v1/policies/{policy_id}/act", json=body)

    def ask(self, name, **body):
        return self.call("POST", f"/v1/deployments/{name}/act", json=body)

    def deploy(self, name, policy_id, **settings):
        return (
            self.http.put(f"/v1/deployments/{name}", json={"policy_id": policy_id, **settings})
            .raise_for_status()
            .json()
        )

    def stream(self, name, **options):
        return connect(f"ws://127.0.0.1:{self.port}/v1/deployments/{name}/stream", proxy=None, **options)

    def samples(self):
        """The Prometheus metrics, by name and then label values in the order of the labels' names."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        return {
            (each.name, *(each.labels[label] for label in sorted(each.labels))): each.value
            for family in families
            for each in family.samples
        }

    def query(self, sql, store="database_url"):
        url = self.stores[store].removeprefix("sqla+")
        options = {"timeout": 30} if url.startswith("sqlite") else {}
        with sa.create_engine(url, poolclass=sa.NullPool, connect_args=options).begin() as connection:
            result = connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
            return list(map(tuple, result)) if result.returns_rows else []

    def onnx(self, policy_id):
        return self.http.get(f"/v1/policies/{policy_id}/onnx").raise_for_status().content
