"""A user's own simulator, through the API."""

import pytest

from tests.processes import eventually


@pytest.fixture(scope="module")
def recalling(service):
    return service.train(env="Recall-v0", history=3, target_return=1, params={"critic_hidden": [32]}, deploy="recall")


def evaluate(service, **body):
    return service.call("POST", "/v1/evaluations", 201, json=body, params={"wait": 120})


def test_a_policy_with_a_history_is_served_compared_and_kept_from_other_callers(service, recalling):
    policy = service.call("GET", f"/v1/policies/{recalling['policy_id']}")
    assert (policy["history"], policy["observation_space"]["shape"]) == (3, [1])
    assert service.ask("recall", **policy["example_request"])["action"] in (0, 1)
    assert service.ask("recall", observations=[[[-1], [0], [0]], [[1], [0], [0]]])["actions"] == [0, 1]
    assert service.call("GET", "/v2/models/recall")["inputs"][0] == {
        "name": "observation",
        "datatype": "FP32",
        "shape": [-1, 3, 1],
    }

    forgetful = service.train(env="Recall-v0", steps=1)["policy_id"]
    candidates = [{"deployment": "recall"}, {"expert": True}, {"policy_id": forgetful}]
    means = [result["mean_return"] for result in evaluate(service, episodes=100, candidates=candidates)["results"]]
    assert means == [1, 1, pytest.approx(0.5, abs=0.15)]
    assert "(history)" in service.refusal("PUT", "/v1/deployments/recall", 409, json={"policy_id": forgetful})


def test_a_job_goes_on_from_a_policy_with_its_networks(service, recalling):
    job = service.train(
        env="Recall-v0", init_policy=recalling["policy_id"], target_return=1, params={"critic_hidden": None}
    )
    assert (job["spec"]["history"], job["spec"]["params"]["critic_hidden"]) == (3, [32])
    assert job["progress"]["steps"] < recalling["progress"]["steps"] / 2
    assert service.train(**job["spec"])["spec"] == job["spec"]


def test_a_job_goes_on_from_the_discount_that_its_policy_had_reached(service):
    spec = {"env": "Pendulum-v1", "steps": 1, "eval_episodes": 1}
    earlier = service.train(**spec, params={"initial_gamma": 0.8, "gamma_steps": 100})
    spec["init_policy"] = earlier["policy_id"]
    later, told = (service.train(**spec, params=params)["spec"]["params"] for params in ({}, {"gamma": 0.9}))
    assert 1 / (1 - later["initial_gamma"]) == pytest.approx(5 * 2 ** (earlier["progress"]["steps"] / 100))
    assert (later["gamma"], later["gamma_steps"], told["gamma"], told["gamma_steps"]) == (0.99, 100, 0.9, 0)


def test_an_init_policy_that_does_not_fit_is_refused(service, recalling):
    spec, table = {"env": "Recall-v0", "init_policy": recalling["policy_id"]}, service.train(env="FrozenLake-v1")
    for change, message in [
        ({"env": "CartPole-v1"}, "init_policy: its spaces differ from the environment's (observation)"),
        ({"history": 2}, "(history)"),
        ({"algorithm": "ppo"}, "algorithm: to go on from init_policy, expected dqn or nothing; got ppo."),
        ({"params": {"critic_hidden": [8]}}, "params.critic_hidden: to go on from init_policy, expected [32]"),
        ({"init_policy": "nothing"}, "init_policy: There is no policy 'nothing'"),
        ({"init_policy": table["policy_id"]}, "no weights to start from"),
    ]:
        assert message in service.refusal("POST", "/v1/jobs", json=spec | change)


def test_with_one_licence_nothing_but_the_worker_makes_a_copy(service, tmp_path):
    spec = {"env": "Licensed-v0", "env_params": {"folder": str(tmp_path), "licences": 1}, "max_env_copies": 1}
    (taken := tmp_path / "by another program").touch()
    assert "No licence is free" in service.refusal("POST", "/v1/jobs", json=spec | {"max_env_copies": None})
    refused = service.ended(service.submit(**spec, steps=500), "failed")
    assert "No licence is free" in refused["error"]
    assert (refused["spec"]["algorithm"], taken.exists()) == (None, True)

    for licence in tmp_path.iterdir():
        licence.unlink()
    service.call("POST", f"/v1/jobs/{refused['id']}/resume")
    job = service.ended(refused["id"])
    assert (job["spec"]["algorithm"], job["spec"]["params"]["env_copies"]) == ("dqn", 1)
    compared = evaluate(service, episodes=10, candidates=[{"expert": True}, {"policy_id": job["policy_id"]}])
    assert compared["results"][0]["mean_return"] == 1
    assert "sac needs Box" in service.ended(service.submit(**spec, algorithm="sac"), "failed")["error"]
    assert "'gamma'?" in service.refusal("POST", "/v1/jobs", json=spec | {"algorithm": "ppo", "params": {"gama": 0.9}})
    assert "not a registered" in service.refusal("POST", "/v1/jobs", json=spec | {"env": "Licenced-v0"})


def test_a_job_on_a_waiting_simulator_can_be_cancelled_and_resumed(service):
    job_id = service.submit(env="Recall-v0", env_params={"waits": 0.02})
    eventually(lambda: service.job(job_id)["progress"]["steps"])
    job = service.call("POST", f"/v1/jobs/{job_id}/cancel")
    assert (service.ended(job_id, "cancelled")["progress"]["steps"] > 0, job["spec"]["concurrent_copies"]) == (
        True,
        True,
    )
    steps = service.job(job_id)["progress"]["steps"]
    service.call("POST", f"/v1/jobs/{job_id}/resume", json={"steps": steps + 1})
    assert service.ended(job_id)["progress"]["steps"] > steps
