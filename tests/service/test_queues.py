"""Named queues, and the list of workers."""

from tests.processes import eventually


def workers(service):
    return service.call("GET", "/v1/workers")["items"]


def test_a_job_waits_and_says_why_until_a_worker_takes_its_queue(own_service):
    service = own_service
    service.up(command="api")
    ordinary, special = (service.submit(env="Cue-v0", max_seconds=600, queue=name) for name in (None, "licensed"))
    on_a_gpu = service.submit(env="Cue-v0", queue="licensed", device="cuda")
    assert "rlyard worker --queue licensed" in service.job(special)["waiting_reason"]

    service.environment["CUDA_VISIBLE_DEVICES"] = ""
    process = service.start("worker", "--queue", "licensed", "--queue", "spare", "--slots", "3")
    (worker,) = eventually(lambda: [worker for worker in workers(service) if worker["running"]])
    offered = {"slots": 3, "queues": ["licensed", "spare"], "devices": ["cpu"], "running": [special]}
    assert worker | offered == worker
    eventually(lambda: workers(service)[0]["last_heartbeat"] > worker["last_heartbeat"])
    assert [service.job(job_id)["waiting_reason"] for job_id in (special, on_a_gpu, ordinary)] == [
        None,
        "No live worker on the queue licensed has a cuda device.",
        "No live worker takes the queue default. Start one with: rlyard worker --queue default",
    ]

    process.kill()
    eventually(lambda: workers(service) == [] and service.job(special)["waiting_reason"])
