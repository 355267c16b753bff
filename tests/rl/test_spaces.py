"""Every kind of observation, action and mask is learned, and served in the environment's own terms."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl.envs.description import describe
from rl.errors import InvalidInputError
from rl.events import NewBest, Progress
from rl.runtime.observations import ObservationReader
from rl.runtime.policy import Policy
from tests.envs import ACTIONS, Drifting
from tests.rl.running import Setup, act


def learn(env_params, **spec):
    run = Setup(env="Cue-v0", env_params=env_params, target_return=0.9, steps=60_000, eval_every=500, **spec).run()
    assert run.result.reached_target
    return run


@pytest.mark.parametrize(("actions", "algorithm"), [*((name, "ppo") for name in ACTIONS), ("box", "sac")])
def test_actions_are_learned_and_served_as_the_space_has_them(actions, algorithm):
    policy = learn({"actions": actions}, algorithm=algorithm).policy
    space, *right = ACTIONS[actions]
    served = act(policy, [[-1.0], [1.0]])["action"]
    assert np.all(np.abs(served - right) <= 0.3 * np.abs(np.subtract(*right)))
    extremes = [[-3e38], [3e38], [0.0]] * 30
    for action in [*act(policy, extremes)["action"], *act(policy, extremes, seed=0)["action"]]:
        assert space.contains(action)


@pytest.mark.parametrize("observations", ["offset64", "discrete", "nested"])
def test_observations_are_learned_from(observations):
    learn({"observations": observations})


@pytest.mark.parametrize(("layout", "other"), [("channels_first", (64, 64, 3)), ("channels_last", (3, 64, 64))])
def test_images_train_in_either_layout_are_stored_once_as_bytes_and_refuse_the_other(layout, other):
    run = learn({"observations": layout}, params={"batch_size": 16, "critic_hidden": [16], "warmup_steps": 100})
    frames = [tensor for name, tensor in run.tensors.items() if name.startswith("experience.") and tensor.ndim > 3]
    observations_seen = 2 * run.last(Progress).steps  # Each episode has one step, and so two observations.
    assert sum(tensor.nbytes for tensor in frames) == pytest.approx(observations_seen * 3 * 64 * 64, rel=0.05)
    with pytest.raises(InvalidInputError, match=r"observations\[0\]: expected nested arrays of shape .*; got shape"):
        act(run.policy, [np.zeros(other, int).tolist()])


@pytest.mark.parametrize(
    ("algorithm", "env_params"),
    [
        ("dqn", {}),
        ("ppo", {"by_method": True}),
        ("ppo", {"sizes": [3, 5]}),
        ("dqn", {"sizes": [1400], "legal": 1}),
        ("ppo", {"sizes": [1400], "legal": 1}),
    ],
)
def test_a_masked_action_is_never_chosen(algorithm, env_params):
    """The environment raises on an illegal action, and training raises on a gradient that is not finite."""
    policy = Setup(env="Masked-v0", env_params=env_params, algorithm=algorithm, steps=1000).run().policy
    sizes = env_params.get("sizes", [6])
    only_the_worst = np.concatenate([np.arange(size) == 0 for size in sizes]).tolist()
    for seed in (None, 0):
        assert not act(policy, [[0.0]] * 50, [only_the_worst] * 50, seed)["action"].any()


def test_an_early_policy_keeps_its_own_normaliser():
    run = Setup(env="Drifting-v0", algorithm="ppo", steps=6000, eval_every=1000, eval_episodes=200).run()
    early = run.all(NewBest)[0]
    assert early.steps < run.last(Progress).steps / 2
    policy, env, returns = Policy.from_files(early.files), Drifting(), []
    for seed in range(1000):
        env.age = seed % 10
        observation = env.reset(seed=seed)[0].tolist()
        returns.append(env.step(act(policy, [observation])["action"][0])[1])
    assert early.score.mean_return > 0.7
    assert np.mean(returns) == pytest.approx(early.score.mean_return, abs=0.08)

    alone = act(policy, [[1010.0, 3.0]])
    among_extremes = act(policy, [[3e38, -3e38], [1010.0, 3.0]])
    assert np.isfinite(among_extremes["probabilities"]).all()
    np.testing.assert_allclose(among_extremes["probabilities"][1:], alone["probabilities"], atol=1e-6)
    np.testing.assert_array_equal(act(policy, [[1010.0, 3.0]])["probabilities"], alone["probabilities"])


shapes = st.lists(st.integers(1, 3), max_size=2).map(tuple)
leaf_spaces = st.one_of(
    st.builds(
        gymnasium.spaces.Box, st.just(0), st.just(9), shapes, st.sampled_from([np.float32, np.float64, np.uint8])
    ),
    st.builds(gymnasium.spaces.Discrete, st.integers(1, 5), start=st.integers(-3, 3)),
    st.builds(gymnasium.spaces.MultiDiscrete, st.lists(st.integers(1, 4), min_size=1, max_size=3)),
    st.builds(gymnasium.spaces.MultiBinary, st.integers(1, 3)),
)
nestings = st.recursive(
    leaf_spaces,
    lambda parts: (
        st.lists(parts, min_size=1, max_size=3).map(gymnasium.spaces.Tuple)
        | st.dictionaries(st.text("abé ", min_size=1, max_size=2), parts, min_size=1, max_size=3).map(
            gymnasium.spaces.Dict
        )
    ),
    max_leaves=6,
)


@given(nestings)
@settings(derandomize=True, max_examples=60, deadline=None, database=None)
def test_any_nesting_reaches_the_network_alike_from_json_and_from_the_environment(space):
    space.seed(0)
    observation = space.sample()

    class Still(gymnasium.Env):
        observation_space, action_space = space, gymnasium.spaces.Discrete(2)

        def reset(self, **_):
            return observation, {}

        def step(self, action):
            return observation, 0.0, False, False, {}

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(gymnasium.registry, "Still-v0", gymnasium.envs.registration.EnvSpec("Still-v0", Still))
        job = Setup(env="Still-v0", algorithm="ppo", params={"rollout_steps": 2, "env_copies": 1, "epochs": 1})
        agent, example = job.trained_agent(1), describe("Still-v0", {}).example_request["observation"]
    stored = agent.experience.inputs(agent.experience.latest())
    for posted, seen in zip(ObservationReader(job.spaces).read([example], None, batched=False), stored, strict=True):
        np.testing.assert_array_equal(posted, seen.numpy(), strict=True)
    assert agent.encoder(stored).shape == (1, gymnasium.spaces.flatdim(space))
