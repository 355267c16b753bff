"""Breaks every part of a scaled-out service, again and again, and then checks that nothing was lost.

    python -m benchmarks.faults [--faults 200] [--jobs 50] [--seed 0]

It starts its own Postgres, Redis and S3, two APIs and three workers. One thread breaks processes while another breaks
servers, so faults overlap. The seed decides their kinds, order and lengths. The database itself watches for stale
writes, with triggers that know each worker by its connections' name.
"""

import argparse
import contextlib
import itertools
import os
import random
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import Popen
from typing import Any
from unittest import mock

import fsspec
import httpx
import psutil
import sqlalchemy as sa

from service import limits, retention
from service.backends import Backends
from service.backup import named_files
from service.periodic import Periodic
from service.settings import Settings
from service.work.models import Lane
from tests.processes import Service
from tests.servers import Cable, OwnPostgres, OwnRedis, OwnS3, eventually, free_port

LEASE_SECONDS = 3
# It mostly sleeps, so that the cores are left to the restarts.
JOB = {"env": "Constant-v0", "env_params": {"pause": 0.002}, "algorithm": "dqn", "engine": "eager"}
JOB |= {"params": {"updates_per_step": 0.02, "warmup_steps": 50}, "max_seconds": 4, "eval_episodes": 2}

AUDIT = """
CREATE TABLE owners (job_id text PRIMARY KEY, worker text);
CREATE TABLE stale_writes (what text, job_id text, worker text);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  written jsonb := to_jsonb(coalesce(NEW, OLD));
  job text := coalesce(written->>'job_id', written->>'work_id', written->>'id');
  me text := current_setting('application_name');
BEGIN
  IF TG_NAME = 'claims' THEN
    INSERT INTO owners VALUES (job, me) ON CONFLICT (job_id) DO UPDATE SET worker = me;
  ELSIF TG_NAME = 'requeues' THEN
    DELETE FROM owners WHERE job_id = job;
  ELSIF NOT EXISTS (SELECT FROM owners WHERE job_id = job AND worker = me) THEN
    INSERT INTO stale_writes VALUES (TG_TABLE_NAME, job, me);
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER claims AFTER UPDATE ON jobs FOR EACH ROW WHEN (NEW.attempt > OLD.attempt) EXECUTE FUNCTION audit();
CREATE CONSTRAINT TRIGGER requeues AFTER UPDATE ON jobs INITIALLY DEFERRED FOR EACH ROW
  WHEN (NEW.status = 'queued' AND OLD.status = 'running') EXECUTE FUNCTION audit();
CREATE TRIGGER writes AFTER UPDATE ON jobs FOR EACH ROW WHEN (
  NEW.status = 'succeeded' OR NEW.lease_until > OLD.lease_until OR NEW.seconds != OLD.seconds
  OR NEW.checkpoints::text != OLD.checkpoints::text OR NEW.policy_id IS DISTINCT FROM OLD.policy_id
) EXECUTE FUNCTION audit();
CREATE TRIGGER writes AFTER INSERT OR DELETE ON metrics FOR EACH ROW EXECUTE FUNCTION audit();
CREATE TRIGGER writes AFTER INSERT OR UPDATE ON policies FOR EACH ROW EXECUTE FUNCTION audit();
CREATE TRIGGER writes AFTER INSERT ON log_chunks FOR EACH ROW
  WHEN (position('stopped answering' IN NEW.text) = 0) EXECUTE FUNCTION audit();
"""


class Cluster:
    def __init__(self, running: contextlib.ExitStack) -> None:
        enter = running.enter_context
        self.postgres, self.redis, s3 = enter(OwnPostgres()), enter(OwnRedis()), enter(OwnS3())
        self.cable = enter(Cable(s3.port))
        enter(mock.patch.dict(os.environ, s3.client_environment(self.cable.port)))
        stores = self.postgres.settings | self.redis.settings | s3.settings
        folder = Path(enter(tempfile.TemporaryDirectory()))
        self.service = enter(Service(folder, lease_seconds=LEASE_SECONDS, checkpoint_seconds=0.4, slots=1, **stores))
        self.backends = enter(contextlib.closing(Backends(Settings(**stores))))
        self.service.start("migrate").wait()
        self.service.query(AUDIT)
        self._names, self._starting = itertools.count(), threading.Lock()
        self.workers = dict(self.start("worker") for _ in range(3))
        self.apis = {port: self.start("api", "--port", str(port))[1] for port in (self.service.port, free_port())}
        enter(Periodic(self.revive, seconds=0.5))

    def start(self, *arguments: str) -> tuple[str, Popen[bytes]]:
        with self._starting:
            name = self.service.environment["PGAPPNAME"] = f"{arguments[0]} {next(self._names)}"
            return name, self.service.start(*arguments)

    def revive(self) -> None:
        """As a restart policy does, for the processes that could not start because a server was down."""
        for name, worker in list(self.workers.items()):
            if worker.poll() == 2:
                del self.workers[name]
                self.workers.update([self.start("worker")])
        for port, api in self.apis.items():
            if api.poll() == 2:
                self.apis[port] = self.start("api", "--port", str(port))[1]

    def query(self, sql: str) -> list[Any]:
        """Nothing while the database is down."""
        with contextlib.suppress(sa.exc.OperationalError):
            return self.service.query(sql)
        return []

    def submit(self, number: int) -> str:
        """As a careful client does: with a key, to one API after another, until one says yes."""

        def post() -> str | None:
            for port in self.apis:
                with contextlib.suppress(httpx.TransportError):
                    url, key = f"http://127.0.0.1:{port}/v1/jobs", {"Idempotency-Key": str(number)}
                    answer = self.service.http.post(url, json=JOB | {"seed": number}, headers=key, timeout=5)
                    assert answer.status_code in (201, 503), answer.text
                    if answer.is_success:
                        return str(answer.json()["id"])
            return None

        return eventually(post, 300)

    def busy_worker(self, chance: random.Random) -> tuple[str, psutil.Process, list[psutil.Process]]:
        """Never one whose job would rightly be failed for one more death without progress."""
        owners = "SELECT worker FROM owners JOIN jobs ON id = job_id WHERE status = 'running' AND deaths < "
        place = chance.random()

        def pick() -> tuple[str, psutil.Process, list[psutil.Process]] | None:
            found = self.query(f"{owners} {limits.MAX_ATTEMPTS_WITHOUT_PROGRESS - 1} ORDER BY 1")
            if names := [name for (name,) in found if name in self.workers]:
                worker = psutil.Process(self.workers[name := names[int(place * len(names))]].pid)
                if trainers := [trainer for server in worker.children() for trainer in server.children()]:
                    return name, worker, trainers
            time.sleep(0.2)
            return None

        return eventually(pick, 300)


@contextlib.contextmanager
def paused(process: psutil.Process) -> Iterator[None]:
    with contextlib.suppress(psutil.NoSuchProcess):
        process.suspend()
        yield
        process.resume()


def hold(chance: random.Random) -> None:
    """For less than a lease, or for more."""
    time.sleep(chance.uniform(0.1, 1.6) * LEASE_SECONDS)


def kill_trainer(cluster: Cluster, chance: random.Random) -> None:
    cluster.busy_worker(chance)[2][0].kill()


def pause_trainer(cluster: Cluster, chance: random.Random) -> None:
    with paused(cluster.busy_worker(chance)[2][0]):
        hold(chance)


def kill_worker(cluster: Cluster, chance: random.Random) -> None:
    cluster.workers.pop(cluster.busy_worker(chance)[0]).kill()
    cluster.workers.update([cluster.start("worker")])


def pause_worker(cluster: Cluster, chance: random.Random) -> None:
    with paused(cluster.busy_worker(chance)[1]):
        time.sleep(LEASE_SECONDS / 2)
        hold(chance)


def kill_api(cluster: Cluster, chance: random.Random) -> None:
    api = cluster.apis[port := chance.choice(list(cluster.apis))]
    api.kill()
    api.wait()
    cluster.apis[port] = cluster.start("api", "--port", str(port))[1]


def pause_api(cluster: Cluster, chance: random.Random) -> None:
    with paused(psutil.Process(chance.choice(list(cluster.apis.values())).pid)):
        hold(chance)


def restart_database(cluster: Cluster, chance: random.Random) -> None:
    cluster.postgres.stop()
    hold(chance)
    cluster.postgres.start()


def restart_broker(cluster: Cluster, chance: random.Random) -> None:
    cluster.redis.stop()
    hold(chance)
    cluster.redis.start()


def empty_broker(cluster: Cluster, chance: random.Random) -> None:
    with cluster.redis.client() as client:
        client.flushall()


def duplicate_messages(cluster: Cluster, chance: random.Random) -> None:
    cluster.backends.broker.wake_a_worker(*[Lane("default", "cpu")] * chance.randint(2, 20))


def cut_off_storage(cluster: Cluster, chance: random.Random) -> None:
    with cluster.cable.cut():
        hold(chance)


Fault = Callable[[Cluster, random.Random], None]
OF_PROCESSES: list[Fault] = [kill_trainer, pause_trainer, kill_worker, pause_worker, kill_api, pause_api]
OF_SERVERS: list[Fault] = [restart_database, restart_broker, empty_broker, duplicate_messages, cut_off_storage]


def inflict(cluster: Cluster, kinds: list[Fault], count: int, chance: random.Random) -> list[str]:
    """Each kind in every round, in a new order."""
    rounds = (chance.sample(kinds, len(kinds)) for _ in itertools.count())
    done = []
    for fault in itertools.islice(itertools.chain.from_iterable(rounds), count):
        while True:
            with contextlib.suppress(psutil.NoSuchProcess):  # Its victim has just ended by itself.
                fault(cluster, chance)
                break
        done.append(fault.__name__)
        time.sleep(chance.uniform(0.5, 3))
    return done


def check(cluster: Cluster, accepted: list[str]) -> dict[str, int]:
    service, backends = cluster.service, cluster.backends
    eventually(service.is_ready, 300)
    jobs = [service.ended(job_id) for job_id in accepted]
    assert service.query("SELECT count(*) FROM jobs") == [(len(accepted),)], "A repeated request made a second job."
    assert service.query("SELECT * FROM stale_writes") == []
    service.query("UPDATE policies SET steps = steps WHERE number = (SELECT min(number) FROM policies)")
    assert service.query("SELECT what FROM stale_writes") == [("policies",)], "The audit misses a stranger's write."
    for job_id in accepted:
        steps = [point["steps"] for point in service.metrics(job_id)]
        assert steps == sorted(set(steps))
    policies = service.query("SELECT id FROM policies")
    for (policy_id,) in policies:
        assert service.act(policy_id, observation=[0])["action"] in (-1, 0, 1)

    loose = service.query("UPDATE loose_folders SET awaited_until = '2000-01-01' RETURNING 1")
    retention.sweep(backends)
    files, root = fsspec.url_to_fs(backends.settings.storage_url, skip_instance_cache=True)
    with backends.database.read() as session:
        assert set(files.find(root)) == {f"{root}/{key}" for keys in named_files(session) for key in keys}
    return {
        "jobs": len(jobs),
        "attempts": sum(job["attempt"] for job in jobs),
        "stale attempts fenced off": service.log().count("has lost its lease"),
        "outages waited out": service.log().count("waits for an outage"),
        "policies loaded": len(policies),
        "loose folders swept": len(loose),
    }


def run(faults: int, jobs: int, seed: int) -> dict[str, int]:
    """Raises if anything was lost."""
    accepted: list[str] = []
    with contextlib.ExitStack() as running, ThreadPoolExecutor(2) as pool:
        cluster = Cluster(running)
        eventually(lambda: cluster.query("SELECT count(*) FROM workers") == [(len(cluster.workers),)], 300)
        of_servers = faults * len(OF_SERVERS) // len(OF_SERVERS + OF_PROCESSES)
        storms = [
            pool.submit(inflict, cluster, kinds, count, random.Random(f"{seed} {len(kinds)}"))
            for kinds, count in [(OF_SERVERS, of_servers), (OF_PROCESSES, faults - of_servers)]
        ]
        while len(accepted) < jobs or not all(storm.done() for storm in storms):
            if cluster.query("SELECT count(*) FROM jobs WHERE status = 'queued'") == [(0,)]:
                accepted.append(cluster.submit(len(accepted)))
            time.sleep(0.3)
        done = Counter(name for storm in storms for name in storm.result())
        counts = {"faults": done.total(), **done, **check(cluster, accepted)}
        cluster.service.log_file.unlink()  # It is printed only if something went wrong.
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for option, default in {"--faults": 200, "--jobs": 50, "--seed": 0}.items():
        parser.add_argument(option, type=int, default=default)
    for name, count in run(**vars(parser.parse_args())).items():
        print(f"{name}: {count}")
    print("Every accepted job succeeded, no stale write landed, and every policy loads.")
