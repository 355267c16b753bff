"""Real Postgres, Redis, RabbitMQ and S3, all on loopback.

A test either borrows a name on the machine's own server, or starts an instance that it may stop. Where a server or
a program is missing the test is skipped, unless TEST_SERVERS is "required".
"""

import contextlib
import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
import uuid
from pathlib import Path

import httpx
import kombu
import psutil
import psycopg
import pytest
import redis
from sqlalchemy import make_url

POSTGRES = os.environ.get("TEST_POSTGRES_URL", "postgresql://postgres@127.0.0.1:5432/test")
REDIS = os.environ.get("TEST_REDIS_URL", "redis://127.0.0.1:6379/0")
RABBITMQ = os.environ.get("TEST_RABBITMQ_URL", "amqp://guest:guest@127.0.0.1:5672//")
# So that no S3 client looks for settings or credentials anywhere else.
LOCAL_AWS = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.devnull, "AWS_DEFAULT_REGION": "us-east-1"}


def eventually(condition, seconds=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still false after {seconds} s."
        time.sleep(0.03)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def missing(what):
    (pytest.fail if os.environ.get("TEST_SERVERS") == "required" else pytest.skip)(f"This needs {what}.")


def program(name):
    """Debian keeps Postgres's programs off the path."""
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    return shutil.which(name, path=os.pathsep.join(folders)) or missing(f"the program {name}")


def fresh_name():
    return f"rlyard_test_{uuid.uuid4().hex[:12]}"


@contextlib.contextmanager
def postgres_database():
    """Settings for an empty database."""
    name = fresh_name()
    try:
        admin = psycopg.connect(POSTGRES, autocommit=True)
    except psycopg.OperationalError:
        missing("Postgres at TEST_POSTGRES_URL")
    with admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield {"database_url": make_url(POSTGRES).set(database=name).render_as_string(hide_password=False)}
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextlib.contextmanager
def redis_broker():
    prefix = fresh_name()
    with redis.Redis.from_url(REDIS) as server:
        try:
            server.ping()
        except redis.ConnectionError:
            missing("Redis at TEST_REDIS_URL")
        try:
            yield {"broker_url": REDIS, "broker_prefix": prefix}
        finally:
            for key in server.scan_iter(f"{prefix}:*"):
                server.delete(key)


@contextlib.contextmanager
def rabbitmq_broker(queues=("default",)):
    prefix = fresh_name()
    with kombu.Connection(RABBITMQ) as server:
        try:
            server.connect()
        except (OSError, kombu.exceptions.OperationalError):
            missing("RabbitMQ at TEST_RABBITMQ_URL")
        try:
            yield {"broker_url": RABBITMQ, "broker_prefix": prefix}
        finally:
            for name in [f"{prefix}.{device}.{queue}" for device in ("cpu", "cuda") for queue in queues]:
                server.default_channel.queue_delete(name)
                server.default_channel.exchange_delete(name)


class Instance:
    """A server of the test's own, in a folder of its own."""

    stop_signal = signal.SIGKILL
    user = None
    environment = {}

    def __enter__(self):
        self.port, self.folder, self._process = free_port(), Path(tempfile.mkdtemp(prefix="rlyard-test-")), None
        try:
            self.create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def create(self):
        pass

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                self.command(),
                cwd=self.folder,
                stdout=log,
                stderr=log,
                user=self.user,
                env=os.environ | self.environment,
            )
        eventually(lambda: self._process.poll() is not None or self._answers(), 120)
        assert self._process.poll() is None, (self.folder / "log").read_text()

    def stop(self):
        if self._process and self._process.poll() is None:
            family = psutil.Process(self._process.pid).children(recursive=True)
            self._process.send_signal(self.stop_signal)
            self._process.wait()
            psutil.wait_procs(family, timeout=10)

    def _answers(self):
        with contextlib.suppress(Exception):
            self.ping()
            return True
        return False


class OwnPostgres(Instance):
    stop_signal = signal.SIGQUIT  # Its immediate shutdown: the next start recovers as from a crash.
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.

    @property
    def settings(self):
        return {"database_url": f"postgresql://postgres@127.0.0.1:{self.port}/postgres"}

    def create(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        command = [program("initdb"), "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "data"]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        # Without fsync a crash of the server alone still loses nothing.
        return [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]

    def ping(self):
        psycopg.connect(self.settings["database_url"]).close()


class OwnRedis(Instance):
    @property
    def settings(self):
        return {"broker_url": f"redis://127.0.0.1:{self.port}/0"}

    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def client(self):
        return redis.Redis("127.0.0.1", self.port, retry=None)

    def ping(self):
        with self.client() as client:
            client.ping()


class OwnS3(Instance):
    """SeaweedFS."""

    CREDENTIALS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test-secret"}
    environment = CREDENTIALS
    settings = {"storage_url": "s3://rlyard/under/a/prefix"}

    def command(self):
        options = ["-dir=.", "-ip=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64"]
        options += ["-volume.max=100", "-s3", f"-s3.port={self.port}", "-s3.port.iceberg=0"]
        return [program("weed"), "server", *options, *private_seaweed_ports(self.folder)]

    def client_environment(self, port=None):
        return self.CREDENTIALS | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port or self.port}"} | LOCAL_AWS

    def ping(self):
        httpx.get(f"http://127.0.0.1:{self.port}/healthz", trust_env=False).raise_for_status()


def private_seaweed_ports(folder):
    options = [f"-{part}.port{kind}={free_port()}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
    sockets = [f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")]
    return [*options, f"-s3.port.grpc={free_port()}", *sockets]


class Cable:
    """Forwards a port to another, except while it is cut."""

    def __init__(self, to_port):
        self._to_port, self._is_cut, self._ends = to_port, False, set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        with self.cut():
            self._listener.shutdown(socket.SHUT_RDWR)
            self._listener.close()

    @contextlib.contextmanager
    def cut(self):
        self._is_cut = True
        for end in list(self._ends):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        try:
            yield
        finally:
            self._is_cut = False

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._connect, args=self._listener.accept()[:1], daemon=True).start()

    def _connect(self, near):
        with contextlib.suppress(OSError), near, socket.create_connection(("127.0.0.1", self._to_port)) as far:
            other = {near: far, far: near}
            self._ends.add(near)
            while not self._is_cut:
                (ready, *_), _, _ = select.select(other, [], [])
                if not (data := ready.recv(2**16)):
                    break
                other[ready].sendall(data)
        self._ends.discard(near)
