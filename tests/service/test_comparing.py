"""Evaluations and sweeps, through the API of a running service."""

import json
import math
import statistics

import pytest
from scipy import stats

from tests.processes import eventually

ENDLESS = {"env": "Cue-v0", "max_seconds": 300, "eval_every": 500, "engine": "eager"}


@pytest.fixture(scope="module")
def untrained(service):
    return service.train(env="Tightrope-v0", algorithm="vpg", steps=1, max_episode_steps=30, deploy="rope")["policy_id"]


def evaluate(service, status="succeeded", **spec):
    evaluation = service.call("POST", "/v1/evaluations?wait=120", 201, json=spec)
    assert evaluation["status"] == status, evaluation["error"]
    return evaluation


def sweep(service, wait=120, **spec):
    return service.call("POST", "/v1/sweeps", 201, json=spec, params={"wait": wait})


def refusal(service, path, spec):
    """httpx itself would refuse to send NaN."""
    return service.refusal("POST", path, content=json.dumps(spec), headers={"Content-Type": "application/json"})


def test_a_policy_its_deployment_and_the_expert_play_the_same_episodes(service, untrained):
    candidates = [{"policy_id": untrained}, {"deployment": "rope"}, {"expert": True}]
    evaluation = evaluate(service, env="Tightrope-v0", episodes=30, candidates=candidates)
    policy, deployed, expert = evaluation["results"]
    assert evaluation["progress"] == {"episodes": 90, "total_episodes": 90}
    assert policy["standard_error"] > 0
    assert deployed["policy_id"] == untrained
    assert policy["difference_from_first"] == deployed["difference_from_first"] == {"mean": 0, "ci95": [0, 0]}
    assert (expert["mean_return"], expert["standard_error"]) == (100, 0)
    assert expert["difference_from_first"]["ci95"] == pytest.approx([100 - end for end in policy["ci95"][::-1]])
    assert evaluate(service, **evaluation["spec"])["results"] == evaluation["results"]
    assert evaluate(service, **evaluation["spec"] | {"seed": 1})["results"] != evaluation["results"]
    assert evaluation["id"] in [each["id"] for each in service.call("GET", "/v1/evaluations")["items"]]
    service.call("DELETE", f"/v1/evaluations/{evaluation['id']}", 204)
    service.refusal("GET", f"/v1/evaluations/{evaluation['id']}", 404)


def test_the_environment_is_the_first_policys_unless_it_is_changed(service, untrained):
    assert evaluate(service, candidates=[{"expert": True}, {"deployment": "rope"}])["results"][0]["mean_return"] == 30
    doubled = evaluate(service, env="Cue-v0", env_params={"stake": 2}, candidates=[{"expert": True}])
    assert doubled["results"][0]["mean_return"] == 2


@pytest.mark.parametrize(
    ("spec", "detail"),
    [
        ({"candidates": []}, "candidates: list should have at least 1 item"),
        ({"candidates": [{"expert": False}]}, "candidates[0]: expected one of"),
        ({"candidates": [{"expert": True}]}, "env: required"),
        ({"candidates": [{"deployment": "rope"}, {"policy_id": "x"}]}, "candidates[1]: There is no policy 'x'."),
        ({"candidates": [{"deployment": "rope"}], "env": "Cue-v0"}, "candidates[0]: its spaces differ"),
        ({"candidates": [{"expert": True}], "env": "Counting-v0"}, "candidates[0]: Counting-v0 has no expert"),
        ({"candidates": [{"deployment": "rope"}], "env_params": {"a": math.inf}}, "env_params.a: "),
        ({"candidates": [{"deployment": "rope"}], "episodes": 1}, "episodes: "),
    ],
)
def test_a_bad_evaluation_is_refused(service, untrained, spec, detail):
    assert refusal(service, "/v1/evaluations", spec).startswith(detail)


def test_an_evaluation_fails_with_its_environment_and_starts_again_after_a_kill(service):
    candidates = [{"policy_id": service.train(env="Faulty-v0", steps=1)["policy_id"]}]
    failed = evaluate(service, "failed", candidates=candidates, env_params={"fault": "raises", "after": 3})
    assert "the valve is stuck" in failed["error"]
    assert "Traceback" in service.http.get(f"/v1/evaluations/{failed['id']}/logs").text

    slow = {"env": "Constant-v0", "env_params": {"pause": 0.001}, "episodes": 100_000, "candidates": candidates}
    path = f"/v1/evaluations/{service.call('POST', '/v1/evaluations', 201, json=slow)['id']}"
    eventually(lambda: service.call("GET", path)["progress"]["episodes"])
    (evaluator,) = service.trainers()
    evaluator.kill()
    eventually(lambda: service.call("GET", path)["attempt"] == 2)
    service.refusal("DELETE", path, 409)
    service.call("POST", f"{path}/cancel")
    cancelled = service.call("GET", f"{path}?wait=30")
    assert (cancelled["status"], cancelled["results"]) == ("cancelled", None)


def test_a_sweep_ranks_its_settings_and_shows_what_failed(service):
    base = {"env": "Faulty-v0", "algorithm": "vpg", "steps": 1, "engine": "eager", "env_params": {"after": 3}}
    variants = [{"env_params": {"fault": "raises"}}, {"name": "sound"}]
    ended = sweep(service, base=base, variants=variants, grid={"max_episode_steps": [4, 5]}, seeds=[1, 2**32 - 1])
    assert (ended["status"], ended["progress"]["succeeded"], ended["progress"]["failed"]) == ("succeeded", 4, 4)
    assert [(result["settings"], result["mean_return"], result["ci95"]) for result in ended["results"]] == [
        ({"name": "sound", "max_episode_steps": 5}, 5, [5, 5]),
        ({"name": "sound", "max_episode_steps": 4}, 4, [4, 4]),
        (variants[0] | {"max_episode_steps": 4}, None, None),
        (variants[0] | {"max_episode_steps": 5}, None, None),
    ]
    failed = ended["results"][-1]["jobs"][1]
    assert (failed["seed"], "the valve is stuck" in failed["error"]) == (2**32 - 1, True)
    assert service.job(failed["id"])["spec"]["env_params"] == {"after": 3, "fault": "raises"}
    assert len(service.call("GET", "/v1/jobs", params={"sweep_id": ended["id"]})["items"]) == 8
    assert service.call("GET", "/v1/sweeps")["items"][0] == ended
    service.refusal("POST", f"/v1/sweeps/{ended['id']}/cancel", 409)
    service.call("DELETE", f"/v1/sweeps/{ended['id']}", 204)
    service.refusal("GET", f"/v1/jobs/{failed['id']}", 404)

    hopeless = sweep(service, base=base, variants=variants[:1])
    assert (hopeless["status"], "the valve is stuck" in hopeless["error"]) == ("failed", True)


def test_a_sweeps_interval_is_over_the_held_out_scores_of_its_seeds(service):
    base = {"env": "Tightrope-v0", "algorithm": "vpg", "steps": 1, "engine": "eager"}
    (result,) = sweep(service, base=base, seeds=[0, 1, 2])["results"]
    policies = [service.call("GET", f"/v1/policies/{job['policy_id']}") for job in result["jobs"]]
    scores = [policy["evaluation"]["mean_return"] for policy in policies]
    assert result["mean_return"] == pytest.approx(statistics.fmean(scores))
    assert result["ci95"] == pytest.approx(stats.ttest_1samp(scores, 0).confidence_interval())


def test_a_large_sweep_lets_a_later_job_go_first_and_can_be_cancelled(service):
    large = sweep(service, wait=0, base=ENDLESS, seeds=list(range(50)))
    path = f"/v1/sweeps/{large['id']}"
    eventually(lambda: service.call("GET", path)["progress"]["running"] == 2)
    single = service.submit(env="Cue-v0", steps=1)
    service.call("POST", f"/v1/jobs/{large['results'][0]['job_ids'][0]}/cancel")
    service.ended(single)
    service.refusal("DELETE", path, 409)
    service.call("POST", f"{path}/cancel")
    cancelled = service.call("GET", f"{path}?wait=30")
    assert (cancelled["status"], cancelled["progress"]["cancelled"]) == ("cancelled", 50)
    service.call("DELETE", path, 204)


@pytest.mark.parametrize(
    ("spec", "detail"),
    [
        ({"base": {}}, "base: env: required"),
        ({"grid": {"params.gama": [0.9]}}, "Did you mean 'gamma'?"),
        ({"grid": {"env.name": [1]}}, "env has no fields"),
        ({"base": {"a." * 5000: 1}}, "unknown field 'a'"),
        ({"grid": {"seed": []}}, "grid.seed: list should have at least 1 item"),
        ({"grid": {"seed": [1]}, "seeds": [2]}, "Give it in one place"),
        ({"variants": [{}, {"env": "Nothing-v0"}]}, "The base with {'env': 'Nothing-v0'}: env: "),
        ({"variants": [{"deploy": "x"}]}, "deploy: "),
        ({"base": {"env": "CartPole-v1", "steps": math.nan}, "variants": [{"steps": 1}]}, "finite number"),
        ({"variants": [{"params": {"gamma": 1}}], "grid": {"params.gamma": [0.9]}}, "by a variant and by the grid"),
        ({"seeds": [1, 1]}, "expected each seed once"),
        ({"grid": {name: [1] * 100 for name in "abcdefghij"}}, "at most 1,000 jobs"),
    ],
)
def test_a_bad_sweep_is_refused_whole(service, spec, detail):
    before = service.query("SELECT count(*) FROM jobs")
    assert detail in refusal(service, "/v1/sweeps", {"base": {"env": "CartPole-v1"}} | spec)
    assert service.query("SELECT count(*) FROM jobs") == before


def test_a_variants_params_are_merged_with_the_grids(service):
    base, grid = {"env": "CartPole-v1", "queue": "nobody"}, {"params": [{"learning_rate": 0.125}]}
    waiting = sweep(service, wait=0, base=base, variants=[{"params": {"gamma": 0.5}}], grid=grid)
    params = service.job(waiting["results"][0]["job_ids"][0])["spec"]["params"]
    assert (params["gamma"], params["learning_rate"]) == (0.5, 0.125)
    service.call("DELETE", f"/v1/sweeps/{waiting['id']}", 204)
