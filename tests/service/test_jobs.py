"""A job's life, through the API of a running service."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.processes import Service, eventually

QUICK = {"env": "Cue-v0", "steps": 600}
ENDLESS = {"env": "Cue-v0", "max_seconds": 300, "eval_every": 500}


def test_the_main_job(service):
    spec = {"env": "CartPole-v1", "target_return": 475, "deploy": "cartpole", "engine": "eager"}
    job = service.call("POST", "/v1/jobs", 201, json=spec, params={"wait": 120})
    assert (job["status"], job["reached_target"], job["attempt"], job["error"]) == ("succeeded", True, 1, None)
    assert job["best_return"] >= 475
    assert job["progress"]["eta_seconds"] == 0
    unset = [name for name, value in job["spec"].items() if value is None]
    assert unset == ["max_seconds", "init_policy", "max_env_copies", "name"]
    times = [datetime.fromisoformat(job[name]) for name in ("created_at", "started_at", "finished_at")]
    assert times == sorted(times)
    assert times[-1] <= datetime.now(UTC)

    falling_right, falling_left = [0, 0, 0.08, 0.5], [0, 0, -0.08, -0.5]
    answer = service.call("POST", "/v1/deployments/cartpole/act", json={"observations": [falling_right, falling_left]})
    assert answer == {"actions": [1, 0], "policy_id": job["policy_id"]}
    evaluation = service.call("GET", f"/v1/policies/{job['policy_id']}")["evaluation"]
    assert (evaluation["held_out"], evaluation["episodes"]) == (True, 20)
    metrics = service.metrics(job["id"])
    assert [point["steps"] for point in metrics] == sorted({point["steps"] for point in metrics})
    assert metrics[-1]["values"]["eval_return"] == job["best_return"]
    assert f"{job['progress']['steps']} steps: return" in service.job_log(job["id"])


def test_a_missed_target_succeeds_but_deploys_nothing(service):
    assert service.train(**QUICK, target_return=2, deploy="never")["reached_target"] is False
    service.refusal("GET", "/v1/deployments/never", 404)


@pytest.mark.parametrize("engine", ["eager", "native"])
def test_the_returned_spec_gives_the_same_weights(service, engine):
    first = service.train(env="CartPole-v1", steps=3000, seed=7, engine=engine)
    assert first["spec"]["engine"] == engine
    again = service.train(**first["spec"])
    assert again["spec"] == first["spec"]
    assert service.onnx(again["policy_id"]) == service.onnx(first["policy_id"])


def test_an_idempotency_key_makes_one_job_even_in_a_race(service):
    def post(_):
        spec = QUICK | {"engine": "eager"}
        return service.call("POST", "/v1/jobs", 201, json=spec, headers={"Idempotency-Key": "once"})["id"]

    with ThreadPoolExecutor(6) as pool:
        (job_id,) = set(pool.map(post, range(6)))
    assert job_id in service.refusal("POST", "/v1/jobs", 409, json=QUICK, headers={"Idempotency-Key": "once"})


def test_cancel_keeps_the_policy_and_resume_goes_on(service):
    job_id = service.submit(**ENDLESS)
    policy_id = eventually(lambda: service.job(job_id)["policy_id"])
    assert service.act(policy_id, observation=[1])["policy_id"] == policy_id
    assert service.job(job_id, wait=0.1)["status"] == "running"
    service.refusal("POST", f"/v1/jobs/{job_id}/resume", 409)
    service.refusal("DELETE", f"/v1/jobs/{job_id}", 409)

    start = time.monotonic()
    cancelled = service.call("POST", f"/v1/jobs/{job_id}/cancel")
    assert time.monotonic() - start < 2
    assert cancelled["status"] == "cancelled"
    steps = cancelled["progress"]["steps"]

    service.call("POST", f"/v1/jobs/{job_id}/resume", json={"steps": steps + 300})
    job = service.ended(job_id)
    assert (job["attempt"], job["spec"]["max_seconds"]) == (2, 300)
    assert f"Attempt 2 starts at step {steps}." in service.job_log(job_id)
    assert steps + 300 <= job["progress"]["steps"] < steps + 600
    service.refusal("POST", f"/v1/jobs/{job_id}/cancel", 409)


def test_cancel_stops_even_a_trainer_that_does_not_listen_and_all_that_it_started(service):
    job_id = service.submit(env="Faulty-v0", env_params={"fault": "holds_the_gil", "after": 5})
    eventually(lambda: "holding the GIL" in service.job_log(job_id))
    start = time.monotonic()
    assert service.call("POST", f"/v1/jobs/{job_id}/cancel")["status"] == "cancelled"
    assert time.monotonic() - start < 2
    eventually(lambda: "sleep" not in [process.name() for process in service.processes()], 5)


def test_cancel_interrupts_a_slow_step_and_keeps_all_that_was_learned(service):
    job_id = service.submit(env="Faulty-v0", env_params={"fault": "hangs", "after": 20}, eval_every=10**6)
    eventually(lambda: "hanging" in service.job_log(job_id))
    assert service.call("POST", f"/v1/jobs/{job_id}/cancel")["progress"]["steps"] == 4 * 20


def test_jobs_beyond_the_slots_wait_and_can_be_cancelled(service):
    running = [service.submit(**ENDLESS) for _ in range(2)]
    eventually(lambda: all(service.job(job_id)["status"] == "running" for job_id in running))
    dropped, kept = service.submit(**QUICK), service.submit(**QUICK)
    assert service.job(kept, wait=0.3)["status"] == "queued"
    assert service.call("POST", f"/v1/jobs/{dropped}/cancel")["attempt"] == 0
    for job_id in running:
        service.call("POST", f"/v1/jobs/{job_id}/cancel")
    service.ended(kept)
    assert service.job(dropped)["status"] == "cancelled"


def test_a_trainer_computes_on_one_thread(service):
    """So two jobs on two cores do not slow each other down. Wide layers would tempt torch to use more."""
    job_id = service.submit(**ENDLESS, params={"critic_hidden": [512, 512], "batch_size": 512, "warmup_steps": 0})
    eventually(lambda: service.job(job_id)["policy_id"])
    assert [trainer.num_threads() for trainer in service.trainers()] == [1]
    service.call("POST", f"/v1/jobs/{job_id}/cancel")


def test_resume_clears_a_reached_target_and_needs_some_budget(service):
    job = service.train(env="Cue-v0", target_return=0.9, eval_every=500)
    path, steps = f"/v1/jobs/{job['id']}/resume", job["progress"]["steps"]
    assert service.refusal("POST", path, json={"steps": 10}).startswith("steps: this is a total")
    assert "unknown field 'seed'" in service.refusal("POST", path, json={"seed": 1})
    resumed = service.call("POST", path, json={"steps": steps + 1}, params={"wait": 60})
    assert (resumed["status"], resumed["spec"]["target_return"], resumed["reached_target"]) == ("succeeded", None, None)
    assert service.refusal("POST", path).startswith("steps:")


def test_delete_removes_policies_and_files_unless_a_deployment_uses_them(service):
    job = service.train(**QUICK, deploy="in-use")
    folder = service.data_dir / "files" / "jobs" / job["id"]
    assert len(list(folder.glob("checkpoints/*"))) == 1
    service.act(job["policy_id"], observation=[1])
    assert "in-use" in service.refusal("DELETE", f"/v1/jobs/{job['id']}", 409)
    service.call("DELETE", "/v1/deployments/in-use", 204)
    service.call("DELETE", f"/v1/jobs/{job['id']}", 204)
    assert not folder.exists()
    service.refusal("GET", f"/v1/jobs/{job['id']}/metrics", 404)
    service.refusal("POST", f"/v1/policies/{job['policy_id']}/act", 404, json={"observation": [1]})


def test_lists_are_filtered_paged_and_newest_first(service):
    ids = [service.train(env="Counting-v0", steps=1, name=f"number {n}")["id"] for n in range(3)]
    first = service.call("GET", "/v1/jobs?env=Counting-v0&status=succeeded&algorithm=&limit=2")
    rest = service.call("GET", "/v1/jobs", params={"env": "Counting-v0", "cursor": first["next"]})
    assert [job["id"] for job in first["items"] + rest["items"]] == ids[::-1]
    assert rest["next"] is None
    assert service.call("GET", "/v1/jobs?env=Counting-v0&algorithm=sac")["items"] == []
    assert [policy["job_id"] for policy in service.call("GET", f"/v1/policies?job_id={ids[0]}")["items"]] == ids[:1]


SHOP = """
import gymnasium
from prices import PRICE

class Shop(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, PRICE, True, False, {}

gymnasium.register("Shop-v0", entry_point="shop:Shop")
"""


def test_each_job_uses_an_env_module_as_it_is_then(tmp_path):
    prices = tmp_path / "prices.py"
    (tmp_path / "shop.py").write_text(SHOP)
    (tmp_path / "service.py").write_text("raise ImportError('A file in the working directory shadowed rlyard.')")
    with Service(tmp_path, env_modules="") as service:
        service.up("--env-module", "shop.py")
        assert "No module named 'prices'" in service.refusal("POST", "/v1/jobs", json={"env": "Shop-v0"})
        service.train(env="CartPole-v1", steps=1)
        for price in (3, 4):
            prices.write_text(f"PRICE = {price}")
            assert service.train(env="Shop-v0", steps=1)["best_return"] == price


def test_without_a_compiler_everything_works_and_it_is_said_once(own_service, tmp_path):
    own_service.environment |= {"PATH": str(tmp_path), "RLYARD_CACHE_DIR": str(tmp_path / "cache")}
    own_service.up()
    for engine in ("auto", "native"):
        job = own_service.train(env="Cue-v0", target_return=0.9, eval_every=500, engine=engine)
        assert (job["reached_target"], job["spec"]["engine"]) == (True, "eager")
        assert own_service.job_log(job["id"]).count("No C++ compiler") == 1
    assert own_service.log().count("No C++ compiler") == 1
