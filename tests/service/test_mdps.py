"""A user's own MDP, from upload to served action."""

import pytest

# Running pays more than selling, until the machine is worn. Only then can it be repaired.
SHEET = """\
Machine repair;;;;;

State;Action;Next state;Probability;Reward;Terminal
ok;run;ok;0,7;10;
ok;run;worn;0,3;10;
ok;sell;sold;1;20;TRUE
worn;run;worn;1;1;
worn;repair;ok;1;-5;
"""
CSV = {"Content-Type": "text/csv; charset=utf-8"}


@pytest.fixture(scope="module")
def machine(service):
    return service.call("POST", "/v1/environments?id=machine", 201, content=SHEET.encode("utf-8-sig"), headers=CSV)


def test_a_sheet_is_solved_exactly_and_served_in_its_own_names(service, machine):
    assert service.call("GET", "/v1/environments/machine") == machine
    assert machine["action_space"]["names"] == ["repair", "run", "sell"]
    job = service.train(env="machine", params={"gamma": 0.9}, deploy="machine")
    assert job["spec"]["algorithm"] == machine["algorithms"][0] == "value_iteration"

    # V(ok) = 10 + 0.9 (0.7 V(ok) + 0.3 V(worn)), and V(worn) = -5 + 0.9 V(ok).
    ok = (10 - 0.27 * 5) / (1 - 0.63 - 0.27 * 0.9)
    answer = service.call("POST", "/v1/deployments/machine/act", json={"observations": ["ok", "worn"], "details": True})
    assert answer["actions"] == ["run", "repair"]
    assert answer["details"][0] == {"value": pytest.approx(ok), "q_values": pytest.approx({"run": ok, "sell": 20})}
    policy = service.call("GET", f"/v1/policies/{job['policy_id']}")
    assert (policy["kind"], policy["uses_action_masks"]) == ("table", False)
    assert policy["error_bound"] == service.metrics(job["id"])[-1]["values"]["error_bound"] <= 1e-7

    path = f"/v1/policies/{job['policy_id']}"
    service.refusal("GET", f"{path}/onnx", 409)
    assert "Did you mean 'worn'?" in service.refusal("POST", f"{path}/act", json={"observation": "Worn"})
    assert "episodes end in state 'sold'" in service.refusal("POST", f"{path}/act", json={"observation": "sold"})
    assert "expected a state" in service.refusal("POST", f"{path}/act", json={"observation": ["ok"]})


@pytest.mark.parametrize("algorithm", ["dqn", "ppo"])
def test_other_algorithms_train_on_it_and_need_no_mask(service, machine, algorithm):
    job = service.train(env="machine", algorithm=algorithm, steps=5000, max_episode_steps=50, params={"gamma": 0.9})
    assert service.act(job["policy_id"], observations=["ok", "worn"])["actions"] == ["run", "repair"]
    sampled = service.act(job["policy_id"], observations=["worn"] * 200, deterministic=False)["actions"]
    assert "sell" not in sampled


def test_a_network_imitates_the_table_even_once_that_is_deleted(service, machine):
    table = service.train(env="machine")
    params = {"expert": table["policy_id"]}
    job = service.train(env="machine", algorithm="dagger", params=params, steps=1000, max_episode_steps=50)
    assert "params.expert: its spaces differ" in service.refusal(
        "POST", "/v1/jobs", json={"env": "CartPole-v1", "algorithm": "dagger", "params": params}
    )
    service.call("DELETE", f"/v1/jobs/{table['id']}", 204)
    service.call("POST", f"/v1/jobs/{job['id']}/resume", json={"steps": 1500})
    assert service.act(service.ended(job["id"])["policy_id"], observations=["ok", "worn"])["actions"] == [
        "run",
        "repair",
    ]


def test_a_table_for_an_environment_with_masks_takes_one_but_needs_none(service):
    policy_id = service.train(env="Taxi-v4", deploy="taxi")["policy_id"]
    best = service.act(policy_id, observation=328)["action"]
    assert (
        service.act(policy_id, observation=328, action_mask=[action != best for action in range(6)])["action"] != best
    )
    tensors = [("observation", [1], [328]), ("action_mask", [1, 6], [True] * 6)]
    inputs = [{"name": name, "shape": shape, "datatype": "INT64", "data": data} for name, shape, data in tensors]
    for given in (inputs, inputs[:1]):
        assert service.call("POST", "/v2/models/taxi/infer", json={"inputs": given})["outputs"][0]["data"] == [best]
    assert "masked" in service.refusal(
        "POST", "/v1/jobs", 409, json={"env": "Taxi-v4", "algorithm": "dqn", "deploy": "taxi"}
    )


def test_refusals(service, machine):
    def upload(query, expect=422, content=SHEET, headers=CSV):
        return service.refusal("POST", f"/v1/environments{query}", expect, content=content, headers=headers)

    assert "already" in upload("?id=machine", 409)
    assert "already" in upload("?id=CartPole-v1", 409)
    assert upload("").startswith("id:")
    assert upload("?id=../up").startswith("id:")
    assert upload("?id=other", headers={"Content-Type": "text/plain"}).startswith("Content-Type:")
    assert "state 'ok' and action 'run'" in upload("?id=other", content=SHEET.replace("0,3", "0,2"))
    assert upload("", content="{", headers={"Content-Type": "application/json"}).startswith("body: expected JSON")
    assert service.refusal("POST", "/v1/jobs", json={"env": "machine", "env_params": {"a": 1}}).startswith("env_params")


def test_the_documented_example_is_stored_and_can_be_deleted_once_no_job_uses_it(service):
    body = service.call("GET", "/openapi.json")["paths"]["/v1/environments"]["post"]["requestBody"]
    example = body["content"]["application/json"]["example"]
    path = f"/v1/environments/{service.call('POST', '/v1/environments', 201, json=example)['id']}"
    assert "has none" in service.refusal("POST", "/v1/jobs", json={"env": example["id"], "params": {"gamma": 1}})
    job = service.train(env=example["id"])
    service.refusal("DELETE", path, 409)
    service.call("DELETE", f"/v1/jobs/{job['id']}", 204)
    service.call("DELETE", path, 204)
    service.refusal("GET", path, 404)
