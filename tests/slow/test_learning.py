"""Real tasks, to their real targets, through the service."""

import math
import statistics

import gymnasium
import pytest

from tests.processes import Service, eventually

# Box2D's bindings warn as they are imported.
pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:builtin type .* has no __module__:DeprecationWarning"),
]

TARGETS = {"CartPole-v1": 475, "Acrobot-v1": -100, "Pendulum-v1": -200, "LunarLander-v3": 200}
DQN_2013 = {"target_network": False, "double_q": False, "dueling": False, "n_steps": 1, "averaging": 0, "roaming": 0}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("learning"), env_modules="") as service:
        service.up()
        yield service


def train_five_seeds(service, env, **spec):
    """Natively, because `auto` switches engines by the clock, and the test would not repeat exactly."""
    spec = {"env": env, "target_return": TARGETS[env], "engine": "native"} | spec
    job_ids = [service.submit(seed=seed, **spec) for seed in range(5)]
    return [service.ended(job_id) for job_id in job_ids]


def play_over_http(service, env, policy_id, episodes):
    copies = [gymnasium.make(env) for _ in range(episodes)]
    playing = {index: copy.reset(seed=2**31 + index)[0] for index, copy in enumerate(copies)}
    returns = [0.0] * episodes
    while playing:
        actions = service.act(policy_id, observations=[each.tolist() for each in playing.values()])["actions"]
        for index, action in zip(list(playing), actions, strict=True):
            playing[index], reward, terminated, truncated, _ = copies[index].step(action)
            returns[index] += float(reward)
            if terminated or truncated:
                del playing[index]
    return returns


@pytest.mark.parametrize("env", TARGETS)
def test_defaults_reach_the_target_and_the_served_policy_scores_as_reported(service, env):
    jobs = train_five_seeds(service, env)
    assert [job["reached_target"] for job in jobs] == [True] * 5
    for job in jobs:
        reported = service.call("GET", f"/v1/policies/{job['policy_id']}")["evaluation"]
        played = play_over_http(service, env, job["policy_id"], 50)
        error = math.hypot(reported["standard_error"], statistics.stdev(played) / math.sqrt(len(played)))
        assert abs(statistics.fmean(played) - reported["mean_return"]) <= 3 * error


# The test above holds `dqn` and `sac` to more than this: they are the defaults there.
@pytest.mark.parametrize(
    ("env", "algorithm", "params"),
    [
        ("CartPole-v1", "ppo", {}),
        ("Acrobot-v1", "ppo", {}),
        ("Pendulum-v1", "ppo", {}),
        ("CartPole-v1", "dqn", DQN_2013),
        ("CartPole-v1", "reinforce", {}),
        ("CartPole-v1", "vpg", {}),
        ("CartPole-v1", "actor_critic", {}),
    ],
)
def test_each_algorithm_reaches_the_target_on_four_seeds_of_five(service, env, algorithm, params):
    jobs = train_five_seeds(service, env, algorithm=algorithm, params=params, steps=1_000_000)
    assert sum(job["reached_target"] for job in jobs) >= 4


@pytest.mark.parametrize(
    ("algorithm", "target", "steps"), [("svg1", -200, 20_000), ("dvg", -300, 200_000), ("svg_inf", -300, 200_000)]
)
def test_each_gradient_through_a_model_swings_the_pendulum_up(service, algorithm, target, steps):
    jobs = train_five_seeds(service, "Pendulum-v1", algorithm=algorithm, target_return=target, steps=steps)
    assert sum(job["reached_target"] for job in jobs) >= 4


@pytest.mark.parametrize("algorithm", ["reinforce", "vpg", "actor_critic"])
def test_each_policy_gradient_clearly_learns_a_continuous_task(service, algorithm):
    job = service.train(env="Pendulum-v1", algorithm=algorithm, target_return=-600, engine="native")
    assert job["reached_target"]  # Random play scores about -1,200.


def test_a_cold_job_has_its_steps_compiled_for_the_next(service):
    spec = {"env": "CartPole-v1", "params": {"critic_hidden": [32]}, "engine": "auto"}
    first = service.submit(**spec, max_seconds=600)
    eventually(lambda: service.job(first)["spec"]["engine"] == "eager")
    eventually(lambda: "Training with native steps" in service.job_log(first), 300)
    assert service.call("POST", f"/v1/jobs/{first}/cancel")["spec"]["engine"] == "auto"
    assert service.train(**spec, steps=1000)["spec"]["engine"] == "native"
