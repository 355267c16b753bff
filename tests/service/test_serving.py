"""Policies and deployments, through the API of a running service."""

import base64

import numpy as np
import onnxruntime
import pytest


@pytest.fixture(scope="module")
def policies(service):
    specs = {
        "discrete": {"env": "Cue-v0", "algorithm": "ppo"},
        "box": {"env": "Cue-v0", "env_params": {"actions": "box"}},
        "nested": {"env": "Cue-v0", "env_params": {"observations": "nested", "actions": "multi_discrete"}},
        "image": {"env": "Cue-v0", "env_params": {"observations": "channels_last"}},
        "masked": {"env": "Masked-v0"},
    }
    jobs = {name: service.submit(**spec, steps=100) for name, spec in specs.items()}
    return {name: service.ended(job_id)["policy_id"] for name, job_id in jobs.items()}


def example(service, policy_id):
    return service.call("GET", f"/v1/policies/{policy_id}")["example_request"]


def test_every_policys_example_request_works(service, policies):
    for policy_id in policies.values():
        assert set(service.act(policy_id, **example(service, policy_id))) == {"action", "policy_id"}


def test_one_observation_is_not_read_as_a_batch(service, policies):
    assert service.act(policies["discrete"], observation=[0.5])["action"] in (-1, 0, 1)
    assert len(service.act(policies["discrete"], observations=[[0.5]])["actions"]) == 1


@pytest.mark.parametrize("batch", [1, 7, 5000])
@pytest.mark.parametrize("kind", ["discrete", "box"])
def test_the_downloaded_graph_equals_act(service, policies, kind, batch):
    observations = np.random.default_rng(0).normal(size=(batch, 1)).astype(np.float32)
    graph = service.onnx(policies[kind])
    actions, values = onnxruntime.InferenceSession(graph).run(["action", "value"], {"observation": observations})
    served = service.act(policies[kind], observations=observations.tolist(), details=True)
    np.testing.assert_allclose(served["actions"], actions, atol=1e-5)
    np.testing.assert_allclose([each["value"] for each in served["details"]], values, atol=1e-5)
    assert b".py" not in graph


@pytest.mark.parametrize("kind", ["discrete", "box"])
def test_sampling_varies_unless_it_is_seeded(service, policies, kind):
    def actions(**options):
        return service.act(policies[kind], observations=[[0.0]] * 60, **options)["actions"]

    assert actions() == actions(seed=1) == [actions()[0]] * 60
    assert actions(deterministic=False) != actions(deterministic=False)
    assert actions(deterministic=False, seed=1) == actions(deterministic=False, seed=1) != actions()


def test_keys_in_any_order_give_one_answer(service, policies):
    observation = example(service, policies["nested"])["observation"]
    answer = service.act(policies["nested"], observation=observation, details=True)
    assert service.act(policies["nested"], observation=dict(reversed(observation.items())), details=True) == answer
    assert [len(each) for each in answer["details"]["probabilities"]] == [2, 4]
    assert [sum(each) for each in answer["details"]["probabilities"]] == pytest.approx([1, 1])


def test_an_image_may_come_in_base64(service, policies):
    image = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    forms = image.tolist(), base64.b64encode(image).decode()
    as_lists, as_text = (service.act(policies["image"], observation=form, details=True) for form in forms)
    assert as_lists == as_text


def test_a_mask_is_obeyed_and_shown(service, policies):
    answer = service.act(policies["masked"], observation=[0], action_mask=[0, 0, True, 0, 0, 0], details=True)
    assert answer["action"] == 2
    assert answer["details"]["q_values"] == [None, None, answer["details"]["value"], None, None, None]


@pytest.mark.parametrize(
    ("kind", "body", "detail"),
    [
        ("discrete", "{}", "body: expected either observation or observations; got neither."),
        ("discrete", '{"observation": [0], "observations": [[0]]}', "got both"),
        ("discrete", '{"obsrvation": [0]}', "unknown field 'obsrvation'. Did you mean 'observation'?"),
        ("discrete", '{"observation": 0.5}', "observation: input should be a valid list; got 0.5."),
        ("discrete", '{"observation": [[0.5]]}', "observation[0]: expected a finite number that fits float32"),
        ("discrete", '{"observation": [1, 2]}', "observation: list should have at most 1 item, not 2"),
        ("discrete", '{"observation": [null]}', "observation[0]: expected a finite number"),
        ("discrete", '{"observation": ["1.5"]}', "got '1.5'"),
        ("discrete", '{"observation": [true]}', "got True"),
        ("discrete", '{"observation": [NaN]}', "observation[0]: expected a finite number that fits float32; got nan."),
        ("discrete", '{"observation": [1e999]}', "got inf"),
        ("discrete", '{"observation": [1e39]}', "got 1e+39"),
        ("discrete", '{"observation": [1' + "0" * 400 + "]}", "observation[0]: expected a finite number"),
        ("discrete", '{"observations": [[0], [0], []]}', "observations[2]: list should have at least 1 item"),
        ("discrete", '{"observations": []}', "observations: list should have at least 1 item"),
        ("discrete", '{"observations": [' + "[0]," * 10_000 + "[0]]}", "at most 10000 items"),
        ("discrete", '{"observation": [0], "seed": -1}', "seed:"),
        ("discrete", '{"observation": [0], "action_mask": [1, 1, 1]}', "action_mask: this policy was trained without"),
        ("masked", '{"observation": [0]}', "action_mask: required"),
        ("masked", '{"observation": [0], "action_mask": [0, 0, 0, 0, 0, 0]}', "action_mask: expected at least one"),
        ("masked", '{"observation": [0], "action_mask": [1, 1]}', "action_mask: list should have at least 6"),
        ("masked", '{"observation": [0], "action_mask": [2, 0, 0, 0, 0, 0]}', "action_mask[0]: expected 0, 1, true"),
        ("masked", '{"observations": [[0], [0]], "action_masks": [[1, 1, 1, 1, 1, 1]]}', "expected 2 masks"),
        ("image", '{"observation": "AAAA"}', "expected the 12288 bytes of a uint8 array"),
        ("image", '{"observation": "not base64 é"}', "in base64; got 'not base64 é'"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_request_for_actions_names_the_field(service, policies, kind, body, detail):
    headers = {"Content-Type": "application/json"}
    assert detail in service.refusal("POST", f"/v1/policies/{policies[kind]}/act", content=body, headers=headers)


@pytest.mark.parametrize(
    ("change", "detail"),
    [
        (
            {"zone": [2, {"flags": [[0, 1], [1, 0]]}]},
            "observation.zone[0]: expected a whole number from -1 to 1; got 2.",
        ),
        ({"zone": [0.9, {"flags": [[0, 1], [1, 0]]}]}, "got 0.9."),
        ({"zone": [0, {}]}, "observation.zone[1].flags: required, but missing."),
        ({"zone": [0]}, "observation.zone: list should have at least 2 items"),
        ({"counts": [[1, 1], [0, 3]]}, "observation.counts[1][1]: expected a whole number from -2 to 2; got 3."),
        ({"sensors": [[0, 0], [-1, 0], [0, 0]]}, "observation.sensors[1][0]: expected a whole number from 0 to 65535"),
        ({"levle": 1}, "observation: unknown field 'levle'. Did you mean 'level'?"),
    ],
)
def test_a_bad_part_of_an_observation_is_named(service, policies, change, detail):
    body = {"observation": example(service, policies["nested"])["observation"] | change}
    assert detail in service.refusal("POST", f"/v1/policies/{policies['nested']}/act", json=body)


def test_values_may_overshoot_a_box_and_whole_numbers_may_have_a_point(service, policies):
    change = {"level": 1e300, "sensors": [[-50, 50.0], [0, 0], [0, 0]]}
    service.act(policies["nested"], observation=example(service, policies["nested"])["observation"] | change)
