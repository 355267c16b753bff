"""Postgres, Redis, RabbitMQ and S3."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import kombu
import pytest

from benchmarks import faults
from tests import servers
from tests.processes import RLYARD, Service, eventually

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
MAIN_JOB = {"env": "CartPole-v1", "target_return": 475, "deploy": "cartpole", "engine": "eager"}
FALLING = {"observations": [[0, 0, 0.08, 0.5], [0, 0, -0.08, -0.5]]}


@pytest.fixture(scope="module")
def s3():
    with servers.OwnS3() as server:
        yield server


def test_the_main_job_on_postgres_rabbitmq_and_s3_and_then_with_the_queue_deleted(tmp_path, s3):
    with (
        servers.postgres_database() as database,
        servers.rabbitmq_broker() as broker,
        Service(tmp_path, **database, **broker, **s3.settings) as service,
    ):
        service.environment |= s3.client_environment()
        service.up()
        assert service.train(**MAIN_JOB)["reached_target"]
        assert service.ask("cartpole", **FALLING)["actions"] == [1, 0]
        assert not service.data_dir.exists()

        with kombu.Connection(broker["broker_url"]) as rabbitmq:
            rabbitmq.default_channel.queue_delete(f"{broker['broker_prefix']}.cpu.default")
        assert service.job(service.submit(env="Cue-v0", steps=1), wait=90)["status"] == "succeeded"


def test_a_backup_of_a_busy_service_is_restored_onto_servers_and_back(own_service, tmp_path_factory, s3):
    own_service.up()
    own_service.train(**MAIN_JOB)
    busy = own_service.submit(env="Cue-v0", max_seconds=600)
    eventually(lambda: own_service.query(f"SELECT checkpoint_steps FROM jobs WHERE id = '{busy}'")[0][0])
    first, second = tmp_path_factory.mktemp("backups") / "first", tmp_path_factory.mktemp("backups") / "second"
    assert own_service.start("backup", first).wait(120) == 0
    own_service.kill_everything()

    with (
        servers.postgres_database() as database,
        servers.redis_broker() as broker,
        Service(first.parent, lease_seconds=2, **database, **broker, storage_url="s3://restored") as restored,
    ):
        restored.environment |= s3.client_environment()
        assert [restored.start("restore", first).wait(120) for _ in range(2)] == [0, 2]
        assert "holds data already" in restored.log()
        restored.up()
        assert restored.ask("cartpole", **FALLING)["actions"] == [1, 0]
        eventually(lambda: re.search(r"Attempt 2 starts at step [1-9]", restored.job_log(busy)))
        restored.train(env="Cue-v0", steps=1)
        assert restored.start("backup", second).wait(120) == 0

    with Service(second.parent, data_dir=second, database_url="") as as_it_is:
        as_it_is.up(command="api")
        assert as_it_is.ask("cartpole", **FALLING)["actions"] == [1, 0]
        assert len(as_it_is.call("GET", "/v1/jobs")["items"]) == 3


def test_a_short_fault_run():
    assert faults.run(faults=11, jobs=4, seed=0)["attempts"] > 4


def composed(**secrets):
    command = [servers.program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=secrets, capture_output=True, text=True, check=False)


def test_the_compose_files_commands_and_settings_make_a_working_service(tmp_path):
    """As processes on loopback. Only hosts, ports and folders are changed."""
    secrets = {name: servers.fresh_name() for name in ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "S3_SECRET")}
    secrets["RLYARD_API_KEYS"] = "key"
    for name in secrets:
        assert name in composed(**secrets | {name: ""}).stderr

    with ExitStack() as running:
        postgres = running.enter_context(servers.OwnPostgres())
        service = running.enter_context(Service(tmp_path, database_url="", api_keys="key"))
        s3_port = servers.free_port()
        ports = {"5432": postgres.port, "6379": servers.free_port(), "8333": s3_port, "8000": service.port}
        text = re.sub(r"(postgres|redis|storage)(?=:\d{4})|0\.0\.0\.0", "127.0.0.1", composed(**secrets).stdout)
        text = re.sub(rf"(?<=[\":=])({'|'.join(ports)})\b", lambda port: str(ports[port[0]]), text)
        parts = json.loads(text.replace("-dir=/data", f"-dir={tmp_path}"))["services"]
        parts["storage"]["command"] = [servers.program("weed"), *parts["storage"]["command"]]
        parts["storage"]["command"] += servers.private_seaweed_ports(postgres.folder)
        user, password = (parts["postgres"]["environment"][f"POSTGRES_{name}"] for name in ("USER", "PASSWORD"))
        with servers.psycopg.connect(postgres.settings["database_url"], autocommit=True) as admin:  # As its image does.
            admin.execute(f"CREATE USER {user} PASSWORD '{password}'")
            admin.execute(f"CREATE DATABASE {user} OWNER {user}")

        def start(name, command):
            path = os.pathsep.join([str(RLYARD.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
            environment = os.environ | servers.LOCAL_AWS | parts[name]["environment"]
            environment |= {"PATH": path, "TEST_SERVICE": service.environment["TEST_SERVICE"]}
            with service.log_file.open("ab") as log:
                process = subprocess.Popen(command, env=environment, cwd=tmp_path, stdout=log, stderr=log)
            running.callback(process.wait)
            running.callback(process.kill)
            return process

        def is_healthy(name):
            return start(name, parts[name]["healthcheck"]["test"][1:]).wait() == 0

        for stage in (["redis", "storage"], ["api", "worker"]):
            assert not any(map(is_healthy, stage))
            for name in stage:
                start(name, parts[name]["command"])
            eventually(lambda stage=stage: all(map(is_healthy, ["postgres", *stage])), 180)
            if "storage" in stage:
                assert start("migrate", parts["migrate"]["command"]).wait() == 0

        assert service.train(**MAIN_JOB)["reached_target"]
        assert service.ask("cartpole", **FALLING)["actions"] == [1, 0]
        assert httpx.get(f"http://127.0.0.1:{s3_port}/rlyard", trust_env=False).status_code == 403
        assert not (tmp_path / "rlyard-data").exists()
