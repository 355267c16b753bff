"""A full disk, a damaged checkpoint, a lack of memory and an outage each have a clear outcome, and lose nothing."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from tests import servers
from tests.processes import Service, eventually
from workers.cache_pruning import prune

LONG = {"env": "Cue-v0", "max_seconds": 600, "eval_every": 500}


def saved_steps(service, job_id):
    return service.query(f"SELECT checkpoint_steps FROM jobs WHERE id = '{job_id}'")[0][0]


def go_on(service, job_id):
    """Resumes the job to its end."""
    service.call("POST", f"/v1/jobs/{job_id}/resume", json={"steps": saved_steps(service, job_id) + 1})
    return service.job(job_id, wait=120)


def test_a_truncated_checkpoint_gives_way_to_the_one_before_and_then_to_a_clear_failure(service):
    job_id = service.submit(**LONG)
    eventually(lambda: service.job(job_id)["policy_id"] and saved_steps(service, job_id))
    service.call("POST", f"/v1/jobs/{job_id}/cancel")
    latest = service.ended(job_id, "cancelled")["progress"]["steps"]

    def truncate_latest():
        files = (service.data_dir / "files/jobs" / job_id).glob("checkpoints/*/tensors.safetensors")
        os.truncate(max(files, key=lambda file: file.stat().st_mtime_ns), 100)

    truncate_latest()
    assert go_on(service, job_id)["status"] == "succeeded"
    assert f"The checkpoint at step {latest} is damaged" in service.job_log(job_id)
    assert "Attempt 2 starts at step 0" not in service.job_log(job_id)

    truncate_latest()
    service.call("POST", f"/v1/jobs/{job_id}/resume", json={"steps": 10**6})
    failed = service.ended(job_id, "failed")
    assert failed["error"].startswith("The checkpoint is damaged or missing.")
    service.act(failed["policy_id"], observation=[1])
    assert go_on(service, job_id)["status"] == "succeeded"


def test_a_trainer_that_is_always_killed_for_memory_fails_its_job_and_leaves_its_policy(service):
    job_id = service.submit(env="Constant-v0", steps=1)
    policy_id = service.ended(job_id)["policy_id"]
    service.call("POST", f"/v1/jobs/{job_id}/resume", json={"steps": 10**9})

    def kill_as_the_kernel_would():
        for trainer in service.trainers():
            with contextlib.suppress(OSError, psutil.NoSuchProcess):
                if Path(f"/proc/{trainer.pid}/oom_score_adj").read_text() == "1000\n":
                    trainer.kill()
        return service.job(job_id)["error"]

    assert "perhaps for lack of memory" in eventually(kill_as_the_kernel_would)
    assert saved_steps(service, job_id) > 0
    service.act(policy_id, observation=[0])


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", disk], check=False).returncode:
        servers.missing("the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.slow
def test_a_full_disk_stops_a_job_which_goes_on_once_there_is_room(tmp_path, small_disk):
    with Service(tmp_path, data_dir=small_disk, database_url="", checkpoint_seconds=0.3) as service:
        service.up()
        job_id = service.submit(**LONG)
        policy_id = eventually(lambda: saved_steps(service, job_id) and service.job(job_id)["policy_id"])
        with pytest.raises(OSError, match="No space"):
            (small_disk / "filler").write_bytes(bytes(2**25))

        def is_refused():
            response = service.http.post("/v1/jobs", json=LONG | {"queue": "nobody"})
            return response.status_code == 503 and response.json()["detail"]

        assert eventually(is_refused) == "The database's disk is full."
        service.act(policy_id, observation=[1])
        (small_disk / "filler").unlink()
        saved = saved_steps(service, job_id)
        # Which of the two it does depends on whether the database or a checkpoint met the full disk first.
        eventually(lambda: service.job(job_id)["status"] == "failed" or saved_steps(service, job_id) > saved)
        if service.job(job_id)["status"] == "failed":
            assert service.job(job_id)["error"] == "The storage's disk is full."
            assert go_on(service, job_id)["status"] == "succeeded"
            assert f"Attempt 2 starts at step {saved}." in service.job_log(job_id)
        assert "damaged" not in service.job_log(job_id)


@pytest.mark.slow
def test_full_storage_fails_a_job_and_an_outage_of_the_database_costs_it_nothing(tmp_path, small_disk):
    with (
        servers.OwnPostgres() as postgres,
        Service(
            tmp_path, storage_url=small_disk, lease_seconds=2, checkpoint_seconds=0.3, **postgres.settings
        ) as service,
    ):
        service.up()
        job_id = service.submit(**LONG)
        eventually(lambda: saved_steps(service, job_id))
        postgres.stop()
        assert service.refusal("GET", f"/v1/jobs/{job_id}", 503) == "The database is not available."
        time.sleep(4)  # Two leases.
        postgres.start()
        saved = saved_steps(service, job_id)
        eventually(lambda: saved_steps(service, job_id) > saved)

        def fill():
            with contextlib.suppress(OSError), (small_disk / "filler").open("ab", buffering=0) as filler:
                filler.write(bytes(2**25))
            return service.job(job_id)["error"]

        assert eventually(fill) == "The storage's disk is full."
        assert service.job(job_id)["attempt"] == 1
        saved = saved_steps(service, job_id)
        (small_disk / "filler").unlink()
        assert go_on(service, job_id)["status"] == "succeeded"
        assert f"Attempt 2 starts at step {saved}." in service.job_log(job_id)


def test_the_compile_cache_keeps_what_was_used_last_and_what_is_not_its_own(tmp_path):
    for age, name in enumerate(["a" * 32, "b" * 32, "c" * 32, "photos"]):
        (file := tmp_path / name / "step.so").parent.mkdir()
        file.write_bytes(bytes(100))
        os.utime(file, (1000 - age, 0))
    prune(tmp_path, most_bytes=250)
    assert sorted(entry.name[0] for entry in tmp_path.iterdir()) == ["a", "b", "p"]
