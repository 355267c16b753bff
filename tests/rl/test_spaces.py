"""Every kind of observation, action and mask is learned, and served in the environment's own terms."""

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from rl.envs.description import describe, spaces_of
from rl.envs.source import EnvSource
from rl.errors import InvalidInputError
from rl.events import NewBest, Progress
from rl.runtime.actions import ActionMapping
from rl.runtime.observations import ObservationReader
from rl.runtime.policy import load_policy
from tests.envs import ACTIONS, Drifting
from tests.rl.running import Setup, act

DAGGER_ACTIONS = [(name, "dagger") for name in ("multi_discrete", "box", "integer_box", "half_bounded")]


def learn(env_params, **spec):
    run = Setup(env="Cue-v0", env_params=env_params, target_return=0.9, steps=60_000, eval_every=500, **spec).run()
    assert run.result.reached_target
    return run


@pytest.mark.parametrize(
    ("actions", "algorithm"), [*((name, "ppo") for name in ACTIONS), ("box", "sac"), *DAGGER_ACTIONS]
)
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


@pytest.mark.parametrize("algorithm", ["dqn", "ppo"])
def test_a_pixel_task_is_learned(algorithm):
    run = Setup(
        env="Spot-v0", algorithm=algorithm, target_return=0.95, eval_episodes=60, eval_every=1000, steps=20_000
    ).run()
    assert run.result.reached_target
    assert b"Conv" in run.policy.files["policy.onnx"]


def test_stacked_frames_are_stored_once_and_read_back_as_the_game_emitted_them():
    job = Setup(env="ALE/Breakout-v5", max_episode_steps=20, params={"buffer_size": 100, "env_copies": 1})
    agent, emitted = job.agent(), []
    for _ in range(150):  # Round the ring, and across several episodes.
        agent.collector.collect(agent.act)
        emitted.append(agent.collector.copies.inputs[0].copy())
    assert (agent.experience.input_0.shape, agent.experience.input_0.dtype) == ((104, 1, 84, 84), torch.uint8)
    np.testing.assert_array_equal(
        agent.experience.inputs(agent.experience.latest(100))[0], np.concatenate(emitted[-101:])
    )
    assert len({frames.tobytes() for frames in emitted}) > 50


def test_an_integer_box_without_a_bound_is_unbounded():
    env = Drifting()
    env.action_space = gymnasium.spaces.Box(0, np.inf, (1,), np.int64)
    actions = ActionMapping(spaces_of(env).action)(np.float32([[-3.0], [12.2], [1e30]]))
    assert actions.tolist() == [[0], [12], [2**53]]


@pytest.mark.parametrize(("layout", "other"), [("channels_first", (64, 64, 3)), ("channels_last", (3, 64, 64))])
def test_images_train_in_either_layout_are_stored_once_as_bytes_and_refuse_the_other(layout, other):
    run = learn({"observations": layout}, params={"warmup_steps": 100})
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
    policy, env, returns = load_policy(early.files), Drifting(), []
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
        agent, example = job.trained_agent(1), describe(EnvSource("Still-v0")).example_request["observation"]
    stored = agent.experience.inputs(agent.experience.latest())
    for posted, seen in zip(ObservationReader(job.spaces).read([example], None, batched=False), stored, strict=True):
        np.testing.assert_array_equal(posted, seen.numpy(), strict=True)
    assert agent.encoder(stored).shape == (1, gymnasium.spaces.flatdim(space))
