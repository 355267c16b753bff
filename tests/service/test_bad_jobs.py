"""A bad spec is refused, and a bad environment fails only its own job."""

import pytest

from service import limits

CARTPOLE = {"env": "CartPole-v1"}
IMAGES = {"env": "Cue-v0", "env_params": {"observations": "channels_first"}}


@pytest.mark.parametrize(
    ("spec", "detail"),
    [
        ({}, "env: required, but missing."),
        ({"env": "cartpole"}, "env: 'cartpole' is not a registered environment. Did you mean 'CartPole-v1'?"),
        ({"env": "this:CartPole-v1"}, "is not a registered environment"),
        (CARTPOLE | {"step": 5}, "unknown field 'step'. Did you mean 'steps'?"),
        (CARTPOLE | {"steps": 0}, "steps: input should be greater than or equal to 1; got 0."),
        (CARTPOLE | {"steps": 2**63}, "steps: input should be less than or equal to"),
        (CARTPOLE | {"steps": "100"}, "steps: input should be a valid integer; got '100'."),
        (CARTPOLE | {"steps": 1.5}, "steps:"),
        (CARTPOLE | {"seed": True}, "seed:"),
        (CARTPOLE | {"seed": 2**32}, "seed:"),
        (CARTPOLE | {"engine": "jit"}, "engine: input should be 'auto', 'eager' or 'native'; got 'jit'."),
        (CARTPOLE | {"deploy": "a/b"}, "deploy:"),
        (CARTPOLE | {"algorithm": "PPO"}, "Did you mean 'ppo'?"),
        (CARTPOLE | {"algorithm": "sac"}, "These fit: dqn, ppo, actor_critic, vpg, reinforce."),
        (CARTPOLE | {"algorithm": "value_iteration"}, "value_iteration needs a known model"),
        (CARTPOLE | {"algorithm": "dagger"}, "dagger needs an expert"),
        (CARTPOLE | {"algorithm": "dagger", "params": {"expert": "nobody"}}, "params.expert: There is no policy"),
        ({"env": "Taxi-v4", "env_params": {"fickle_passenger": True}, "algorithm": "value_iteration"}, "fit: ppo, dqn"),
        ({"env": "FrozenLake-v1", "env_params": {"map_name": None}}, "draws its own model"),
        (
            CARTPOLE | {"params": {"gama": 1}},
            "params: unknown field 'gama'. Did you mean 'gamma'? The algorithm is dqn.",
        ),
        (CARTPOLE | {"params": {"gamma": 1.5}}, "params.gamma: input should be less than or equal to 1; got 1.5."),
        (CARTPOLE | {"params": {"critic_hidden": [64, 0]}}, "params.critic_hidden[1]:"),
        (CARTPOLE | {"params": {"critic_hidden": [10**6]}}, "params.critic_hidden[0]:"),
        (IMAGES | {"params": {"buffer_size": 10**7}}, "params.buffer_size: this needs 123,120,000,000 bytes"),
        (IMAGES | {"params": {"critic_hidden": [2048] * 4}}, "params.critic_hidden: this needs"),
        (IMAGES | {"params": {"batch_size": 16_000}}, "params.batch_size: this needs"),
        (CARTPOLE | {"env_params": {"gravity": 1}}, "env_params: CartPole-v1 takes no 'gravity'."),
        (CARTPOLE | {"env_params": {"render_mode": "human"}}, "env_params.render_mode:"),
        ({"env": "Pendulum-v1", "env_params": {"g": "9.8"}}, "env_params.g: expected a number; got '9.8'."),
        ({"env": "Pendulum-v1", "env_params": {"g": None}}, "The environment's step failed (TypeError"),
        ({"env": "FrozenLake-v1", "env_params": {"is_slippery": "false"}}, "is_slippery: expected true or false"),
        ({"env": "Hopper-v5", "env_params": {"xml_file": "robot.xml"}}, "'xml_file' is a path"),
        ({"env": "Cue-v0", "env_params": {"actions": "unbounded"}, "algorithm": "sac"}, "These fit: ppo, actor_critic"),
        ({"env": "Cue-v0", "env_params": {"observations": "text"}}, "observation space holds Text"),
        ({"env": "Masked-v0", "env_params": {"legal": 0}}, "left no legal action"),
    ],
)
def test_a_bad_spec_is_refused_with_its_field(service, spec, detail):
    assert detail in service.refusal("POST", "/v1/jobs", json=spec)


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        (b"", "body: required"),
        (b"[]", "body:"),
        (b'{"env": ', "body: expected JSON"),
        (b'{"env": "\\ud800"}', "body: expected JSON"),
        (b'{"env": "\xff"}', "body: expected JSON"),
        (b'{"env": "a\\u0000"}', "env:"),
        (b"[" * 100_000, "body: expected JSON"),
        (b'{"env": "CartPole-v1", "target_return": NaN}', "target_return: input should be a finite number"),
        (b'{"env": "CartPole-v1", "params": {"gamma": 1e999}}', "params.gamma: input"),
        (b'{"env": "Pendulum-v1", "env_params": {"g": [Infinity]}}', "env_params"),
    ],
    ids=lambda value: repr(value[:40]),
)
def test_a_body_that_is_no_spec_is_refused(service, body, detail):
    assert detail in service.refusal("POST", "/v1/jobs", content=body, headers={"Content-Type": "application/json"})


def test_a_spec_may_be_written_as_people_save_it(service):
    body = '\ufeff{\r\n "env": "Cue-v0", "steps": 1e2, "engine": "eager",\r\n "name": "é\\u0000", "seed": null}\r\n'
    job = service.call(
        "POST", "/v1/jobs", 201, content=body, headers={"Content-Type": "application/json; charset=utf-8"}
    )
    assert [service.ended(job["id"])["spec"][name] for name in ("steps", "name", "seed")] == [100, "é\0", 0]


@pytest.mark.parametrize(
    ("query", "detail"),
    [("status=done", "status:"), ("limit=0", "limit:"), ("cursor=" + "9" * 30, "cursor:"), ("stauts=x", "'status'?")],
)
def test_a_bad_query_is_refused(service, query, detail):
    assert detail in service.refusal("GET", f"/v1/jobs?{query}")


FAULTS = {
    "raises": "The environment's step failed (RuntimeError: the valve is stuck",
    "exits": "The environment's step failed (SystemExit: 3).",
    "hangs": "The environment hung",
    "crashes": "crashed with SIGSEGV",
    "vanishes": "exited with status 7",
    "nan_reward": "The environment emitted a reward of NaN.",
    "nan_observation": "The environment emitted NaN or infinity in its observation",
    "masks_late": "its reset must give one too.",
    "wrong_shape": "does not fit its space (ValueError: expected shape (1,); got (3,))",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_at_the_first_step_is_refused(service, fault):
    assert FAULTS[fault] in service.refusal(
        "POST", "/v1/jobs", json={"env": "Faulty-v0", "env_params": {"fault": fault}}
    )


@pytest.fixture(scope="module")
def bystander(service):
    job_id = service.submit(env="Constant-v0", env_params={"pause": 0.001}, max_seconds=600)
    yield job_id
    service.call("POST", f"/v1/jobs/{job_id}/cancel")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_later_fault_fails_only_its_own_job_and_keeps_the_last_good_policy(service, bystander, fault):
    job_id = service.submit(env="Faulty-v0", env_params={"fault": fault, "after": 100}, eval_every=200)
    job = service.ended(job_id, "failed")
    assert FAULTS[fault] in job["error"]
    assert job["error"].endswith(".")
    assert "\n" not in job["error"]
    service.act(job["policy_id"], observation=[0])
    if fault in ("raises", "hangs", "crashes"):
        assert 'envs.py", line' in service.job_log(job_id)
    assert [service.job(bystander)[name] for name in ("status", "attempt")] == ["running", 1]


def test_a_hang_while_a_policy_is_scored_is_caught_too(service):
    service.train(env="Faulty-v0", steps=1)  # So that nothing is left to export, and scoring follows at once.
    job_id = service.submit(env="Faulty-v0", env_params={"fault": "hangs", "after": 60}, steps=1, eval_episodes=400)
    assert service.job(job_id, wait=60)["error"].startswith("The environment hung")


def test_an_environment_that_cannot_close_does_not_fail_a_finished_job(service):
    assert "cannot say goodbye" in service.job_log(
        service.train(env="Faulty-v0", env_params={"fault": "cannot_close"}, steps=1)["id"]
    )


def test_a_chatty_environment_cannot_fill_the_database(service):
    job = service.train(env="Faulty-v0", env_params={"fault": "chatters"}, steps=1500)
    log = service.job_log(job["id"])
    assert "bytes left out]" in log
    assert len(log) < limits.MAX_LOG_BYTES_PER_ATTEMPT + 200
