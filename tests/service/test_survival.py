"""Whatever dies, an accepted job goes on from its checkpoint, and nothing is left behind."""

import re
import signal

import pytest

from service.database import Database
from tests.processes import eventually

LONG = {"env": "Cue-v0", "max_seconds": 600, "eval_every": 500}


def checkpointed(service, beyond=0):
    """Waits until the one job has saved more steps than that."""
    return eventually(lambda: (steps := service.query("SELECT checkpoint_steps FROM jobs")[0][0]) > beyond and steps)


def resumed_from(service, job_id, attempt):
    found = eventually(lambda: re.search(rf"Attempt {attempt} starts at step (\d+)", service.job_log(job_id)))
    return int(found[1])


def test_a_job_survives_kill_9_of_the_trainer_the_worker_and_everything(own_service):
    service = own_service
    service.up()
    job_id = service.submit(**LONG)

    def kill_trainer():
        service.trainers()[0].kill()

    def kill_worker():
        worker = service.worker()
        its_processes = worker.children(recursive=True)
        worker.kill()
        eventually(lambda: not set(its_processes) & set(service.processes()), 10)

    def kill_everything():
        service.kill_everything()
        service.up()

    start = 0
    for attempt, kill in enumerate([kill_trainer, kill_worker, kill_everything], start=2):
        saved = checkpointed(service, beyond=start)
        kill()
        start = resumed_from(service, job_id, attempt)
        assert start >= saved

    checkpointed(service, beyond=start)
    steps = service.call("POST", f"/v1/jobs/{job_id}/cancel")["progress"]["steps"]
    service.call("POST", f"/v1/jobs/{job_id}/resume", json={"steps": steps + 1000})
    assert service.ended(job_id)["best_return"] == 1
    curve = [point["steps"] for point in service.metrics(job_id)]
    assert curve == sorted(set(curve))
    assert service.trainers() == []


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_ending_rlyard_up_saves_and_requeues_and_leaves_no_process(own_service, stop):
    service = own_service
    service.environment["RLYARD_CHECKPOINT_SECONDS"] = "600"
    up = service.up()
    first = service.train(env="Cue-v0", steps=1, engine="auto")  # So that a compile is running too.
    service.call("DELETE", f"/v1/jobs/{first['id']}", 204)
    job_id = service.submit(**LONG)
    eventually(lambda: service.job(job_id)["policy_id"])
    up.send_signal(stop)
    assert up.wait(20) == (-stop if stop == signal.SIGKILL else 0)
    eventually(lambda: not service.processes(), 20)
    assert service.query("SELECT status, deaths, checkpoint_steps = steps, steps > 0 FROM jobs") == [
        ("queued", 0, 1, 1)
    ]
    assert "Traceback" not in service.log()


def test_a_trainer_stuck_in_c_code_dies_with_its_worker(own_service):
    own_service.up(command="api")
    worker, before = own_service.start("worker"), set(own_service.processes())
    job_id = own_service.submit(env="Faulty-v0", env_params={"fault": "holds_the_gil", "after": 5})
    eventually(lambda: "holding the GIL" in own_service.job_log(job_id))
    its_processes = set(own_service.worker().children(recursive=True)) - before
    assert "sleep" in [process.name() for process in its_processes]
    worker.kill()
    eventually(lambda: not its_processes & set(own_service.processes()), 10)


def test_a_paused_worker_loses_its_job_and_cannot_write_when_it_wakes(own_service):
    service = own_service
    service.up(command="api")
    job_id = service.submit(**LONG)
    service.start("worker", "--slots", "1")
    checkpointed(service)
    paused = service.worker()
    (its_trainer,) = service.trainers()
    database = Database(service.stores["database_url"])
    with database.write():  # So that it is not paused with SQLite's write lock in its hand.
        paused.suspend()
    database.engine.dispose()
    service.start("worker", "--slots", "1")
    checkpointed(service, beyond=resumed_from(service, job_id, 2))
    service.call("POST", f"/v1/jobs/{job_id}/cancel")
    tables = ["jobs", "metrics", "policies", "log_chunks"]
    before = [service.query(f"SELECT * FROM {table}") for table in tables]

    paused.resume()
    eventually(lambda: "lost its lease" in service.log())
    assert [service.query(f"SELECT * FROM {table}") for table in tables] == before
    assert not its_trainer.is_running()


def test_lost_and_repeated_messages_leave_a_long_job_with_one_trainer(own_service):
    service = own_service
    service.up()
    job_id = service.submit(**LONG | {"max_seconds": 5})  # Longer than two leases.
    checkpointed(service)
    for _ in range(3):  # Each of these leaves a message behind, for a job that is gone.
        other = service.submit(env="Cue-v0", steps=1)
        service.http.post(f"/v1/jobs/{other}/cancel")
    assert service.ended(job_id)["attempt"] == 1

    # Queued behind the API's back: no message was ever sent for it.
    service.query(f"UPDATE jobs SET status = 'queued' WHERE id = '{job_id}'")
    assert service.ended(job_id)["attempt"] == 2
    eventually(lambda: service.query("SELECT * FROM kombu_message", "broker_url") == [])


@pytest.mark.parametrize("algorithm", ["actor_critic", "dagger", "ppo", "reinforce", "sac", "value_iteration", "vpg"])
def test_every_algorithm_resumes_after_a_kill(service, algorithm):
    spec = {"env": "Cue-v0", "env_params": {"actions": "box64"}}
    if algorithm == "value_iteration":  # Plain sweeps round a loop with hardly any discount take very long.
        rows = [{"state": n, "action": 0, "next_state": 1 - n, "probability": 1, "reward": n} for n in (0, 1)]
        service.call("POST", "/v1/environments", 201, json={"id": "loop", "transitions": rows})
        spec = {"env": "loop", "params": {"gamma": 0.9999999, "evaluate_policies": False}}
    eventually(lambda: not service.call("GET", "/v1/jobs?status=running")["items"])
    job_id = service.submit(**spec, algorithm=algorithm, max_seconds=600)
    saved = eventually(lambda: service.query(f"SELECT checkpoint_steps FROM jobs WHERE id = '{job_id}'")[0][0])
    (trainer,) = service.trainers()
    trainer.kill()
    start = resumed_from(service, job_id, 2)
    eventually(lambda: service.job(job_id)["progress"]["steps"] > start)
    assert service.call("POST", f"/v1/jobs/{job_id}/cancel")["attempt"] == 2
    assert start >= saved
