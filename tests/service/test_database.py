"""Migrations, claims, the fence around an attempt's writes, and the removal of files."""

import contextlib
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic import command

from rl.envs.description import describe
from rl.envs.source import EnvSource
from rl.events import Checkpoint, Finished, NewBest, Progress
from rl.runtime.manifest import MANIFEST_FILE, Manifest
from rl.runtime.score import Score
from service import retention
from service.backends import Backends
from service.backup import copy, named_files
from service.database import now
from service.errors import UnavailableError
from service.jobs import logic
from service.jobs.attempt import JobAttempt
from service.jobs.models import Job, Metric
from service.jobs.routes import list_jobs
from service.jobs.schemas import JobFilter, JobSpec
from service.migrate import alembic_config, migrate
from service.settings import Settings
from service.tables import metadata
from service.work import line
from service.work import logic as work
from service.work.attempt import StaleAttemptError
from service.work.models import Lane
from service.work.reconciler import Reconciler
from tests.processes import database_under_test, eventually

CUE = describe(EnvSource("Cue-v0"))
SCORE = Score.of([1.0])


def policy_for(spaces):
    return NewBest(5, {MANIFEST_FILE: Manifest(spaces=spaces).model_dump_json().encode()}, SCORE)


POLICY = policy_for(CUE.spaces)


@pytest.fixture
def backends(tmp_path):
    with database_under_test() as database:
        backends = Backends(Settings(data_dir=tmp_path, **database))
        migrate(backends)
        yield backends
        backends.close()


def claim(backends):
    job = line.claim(backends, "worker", [Lane("default", "cpu")])
    return job and JobAttempt(backends, job, threading.Event())


def submit(backends, description=CUE, **spec):
    return logic.submit(backends, JobSpec(env="Cue-v0", **spec), description, None)


def read(backends, job_id):
    with backends.database.read() as session:
        return work.find(session, Job, job_id)


def expire_leases(backends):
    with backends.database.write() as session:
        session.execute(sa.update(Job).values(lease_until=Job.created_at))
    Reconciler(backends).reconcile()


def everything(backends):
    with backends.database.read() as session:
        rows = [session.execute(table.select()).all() for table in metadata.sorted_tables]
    return rows, sorted(backends.settings.data_dir.glob("files/**/*.*"))


def test_the_migrations_match_the_models(backends):
    with backends.database.engine.connect() as connection:
        command.check(alembic_config(connection))
        if connection.dialect.name == "sqlite":
            assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
            assert connection.exec_driver_sql("PRAGMA foreign_keys").scalar() == 1


def test_first_starts_may_overlap(own_service):
    assert [process.wait(60) for process in [own_service.start("migrate") for _ in range(3)]] == [0, 0, 0]


def test_a_database_from_a_later_version_is_left_alone(backends):
    with backends.database.write() as session:
        session.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UnavailableError, match="later rlyard"):
        migrate(backends)


@pytest.mark.parametrize(
    "write",
    [
        lambda attempt: attempt.rewind(),
        lambda attempt: attempt.renew_lease(),
        lambda attempt: attempt.log("text"),
        lambda attempt: attempt.record(Progress(9, 1.0, {"loss": 1.0}, "eager")),
        lambda attempt: attempt.record(POLICY),
        lambda attempt: attempt.record(Checkpoint(9, {"state.json": b"{}"})),
        lambda attempt: attempt.succeed(Finished(True, SCORE)),
        lambda attempt: attempt.fail("No."),
        lambda attempt: attempt.release(),
        lambda attempt: attempt.record_death("Killed"),
    ],
)
def test_a_stale_attempt_cannot_write(backends, write):
    submit(backends)
    stale = claim(backends)
    expire_leases(backends)
    current = claim(backends)
    current.record(POLICY)
    current.record(Progress(5, 1.0, {"loss": 1.0}, "eager"))
    before = everything(backends)
    with pytest.raises(StaleAttemptError):
        write(stale)
    assert everything(backends) == before
    write(current)
    assert everything(backends) != before


def test_a_job_fails_only_when_attempts_keep_dying_without_progress(backends):
    job_id = submit(backends)
    for steps in (10, 20, 30, 40, 40, 40):
        claim(backends).record(Checkpoint(steps, {"state.json": b"{}"}))
        expire_leases(backends)
    assert claim(backends) is None
    assert read(backends, job_id).error.endswith("3 attempts in a row have died without progress.")


def test_a_cancel_outlives_its_worker_and_beats_a_late_success(backends):
    for end in (lambda _: expire_leases(backends), lambda attempt: attempt.succeed(Finished(True, SCORE))):
        job_id = submit(backends, deploy="too-late")
        attempt = claim(backends)
        attempt.record(POLICY)
        work.cancel(backends, Job, job_id)
        end(attempt)
        assert read(backends, job_id).status == "cancelled"


def test_a_job_does_not_deploy_over_other_spaces_that_got_there_first(backends):
    other = describe(EnvSource("Cue-v0", {"actions": "box"}))
    job_ids = [submit(backends, description, deploy="contested") for description in (CUE, other)]
    while attempt := claim(backends):
        attempt.record(policy_for(attempt.planned()[1]))
        attempt.succeed(Finished(False, SCORE))
    first, second = (read(backends, job_id) for job_id in job_ids)
    assert first.error is None
    assert second.error.startswith("The policy was not deployed.")


def test_a_copy_to_a_data_directory_and_back_has_the_same_rows(backends, tmp_path_factory):
    submit(backends, name='a\0 "é" \\')
    attempt = claim(backends)
    for event in (POLICY, Checkpoint(9, {"state.json": b"{}"}), Progress(9, 1.0, {"a": 1 / 3}, "eager")):
        attempt.record(event)
    with (
        database_under_test() as database,
        contextlib.closing(Backends(Settings(data_dir=tmp_path_factory.mktemp("saved")))) as saved,
        contextlib.closing(Backends(Settings(data_dir=tmp_path_factory.mktemp("restored"), **database))) as restored,
    ):
        for source, target in itertools.pairwise([backends, saved, restored]):
            migrate(target)
            assert copy(source, target) == 1
            assert everything(target)[0] == everything(backends)[0]


def stored_folders(backends):
    return {file.parent for file in backends.settings.data_dir.glob("files/**/*.*")}


def test_a_sweep_removes_what_kills_have_orphaned_and_nothing_else(backends):
    doomed = submit(backends)
    work.cancel(backends, Job, doomed)
    job_id = submit(backends)
    attempt = claim(backends)
    attempt.record(POLICY)
    for steps in (1, 2, 3):
        attempt.record(Checkpoint(steps, {"state.json": b"{}"}))
    backends.storage.write("jobs/of_another_database/policies/0", {"manifest.json": b"{}"})
    needed = stored_folders(backends)
    assert len(needed) == 1 + 2 + 1

    unrecorded = retention.store(backends, f"jobs/{job_id}/checkpoints", {"state.json": b"{}"})
    backends.storage.write(f"jobs/{doomed}/policies/0", {"manifest.json": b"{}"})
    with backends.database.write() as session:
        logic.remove(session, work.find(session, Job, doomed))
    retention.sweep(backends)
    assert len(stored_folders(backends) - needed) == 1, "Its writer may still be about to record it."

    with backends.database.write() as session:
        session.execute(sa.update(retention.LooseFolder).values(awaited_until=now(session)))
    retention.sweep(backends)
    assert stored_folders(backends) == needed
    with pytest.raises(TimeoutError), backends.database.write() as session:
        retention.keep(session, unrecorded)


@pytest.mark.parametrize("event", [POLICY, Checkpoint(9, {"state.json": b"{}"}), Progress(9, 1.0, {"a": 1.0}, "eager")])
@pytest.mark.parametrize("commit", [0, 1])
def test_a_write_lands_once_even_if_the_answer_to_its_commit_is_lost(backends, monkeypatch, event, commit):
    submit(backends)
    attempt, write, commits = claim(backends), backends.database.write, itertools.count()

    @contextlib.contextmanager
    def unanswered():
        with write() as session:
            yield session
        if next(commits) == commit:
            raise sa.exc.OperationalError("COMMIT", None, ConnectionError())

    monkeypatch.setattr(backends.database, "write", unanswered)
    attempt.record(event)
    monkeypatch.undo()
    retention.sweep(backends)
    with backends.database.read() as session:
        files = list(map(backends.storage.get, named_files(session)))
        assert len(files) + session.scalar(sa.select(sa.func.count(Metric.number))) == 1


def test_leases_that_ran_out_while_the_database_was_away_are_not_held_against_their_jobs(backends):
    backends.settings.lease_seconds = 0.3
    job_id, reconciler = submit(backends), Reconciler(backends)
    claim(backends)
    time.sleep(0.4)
    reconciler.reconcile()
    assert read(backends, job_id).status == "running"
    eventually(lambda: reconciler.reconcile() or read(backends, job_id).status == "queued")


def test_jobs_of_one_status_are_paged_newest_first(backends):
    job_ids = [submit(backends) for _ in range(4)]
    work.cancel(backends, Job, job_ids[2])
    first = list_jobs(backends, JobFilter(status="queued", env="Cue-v0", limit=2))
    second = list_jobs(backends, JobFilter(status="queued", cursor=first.next))
    assert [job.id for job in first.items + second.items] == [job_ids[3], job_ids[1], job_ids[0]]


def test_racing_workers_claim_each_job_once(backends):
    job_ids = [submit(backends) for _ in range(20)]
    with ThreadPoolExecutor(4) as pool:
        claimed = pool.map(lambda _: [attempt.id for attempt in iter(lambda: claim(backends), None)], range(4))
    assert sorted(itertools.chain(*claimed)) == sorted(job_ids)
