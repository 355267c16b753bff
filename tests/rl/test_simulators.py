"""History, slow and scarce simulators, and going on from an earlier policy."""

import asyncio
import threading
from contextlib import closing

import numpy as np
import pytest
import torch

from rl.envs.concurrent import ConcurrentCopies
from rl.envs.copies import Copies
from rl.errors import EnvironmentFaultError, InvalidInputError
from rl.evaluation import play
from rl.events import NewBest
from rl.parts.networks import followers
from rl.runtime.adapter import adapter_for
from rl.warm_start import start_from
from tests import simulators
from tests.rl.running import CONTRACT, Setup, act, are_equal


@pytest.mark.parametrize("shown", simulators.SHOWN)
def test_a_caller_sends_what_training_saw(shown):
    job = Setup(env="Recall-v0", env_params={"shown": shown}, history=3, algorithm="dqn")
    adapter, copies = adapter_for(job.agent().snapshot()), Copies(job.make_env, job.spaces, 1)
    as_json = {
        "box": lambda sign: [sign],
        "discrete": int,
        "nested": lambda sign: {"sign": sign, "more": [[0, 1], 0.5]},
    }
    for seed in (0, 1):
        copies.reset(0, seed)
        recent = [as_json[shown](2 * int(copies.expert_actions()[0]) - 1)]
        for _ in range(4):
            for sent, seen in zip(adapter.read([recent], None, batched=False), copies.inputs, strict=True):
                np.testing.assert_array_equal(sent, seen, strict=True)
            copies.step(0, 0)
            recent.append(as_json[shown](0))


@pytest.mark.parametrize(("history", "is_learned"), [(3, True), (2, False)])
def test_only_a_long_enough_history_recalls_the_sign(history, is_learned):
    run = Setup(env="Recall-v0", history=history, target_return=1, steps=3000).run()
    assert run.result.reached_target == is_learned


@pytest.mark.parametrize("observation", [[0.5], [], [[0.5], [None]], 3])
def test_a_policy_with_a_history_asks_for_a_list(observation):
    with pytest.raises(InvalidInputError, match="expected a list of the latest observations, oldest first"):
        act(Setup(env="Recall-v0", history=3).agent().snapshot(), [observation])


@pytest.mark.parametrize(
    "spec", [{"env": "games/go"}, {"env": "Cue-v0", "env_params": {"observations": "channels_last"}}]
)
def test_a_history_that_would_mislead_is_refused(spec):
    with pytest.raises(InvalidInputError, match="history: expected none"):
        Setup(history=2, **spec)


def test_defaults_follow_the_cost_of_a_step():
    quick, waiting, slow = (
        Setup(env="Recall-v0", env_params={"shown": "discrete"} | cost).plan
        for cost in ({}, {"waits": 0.02}, {"computes": 0.005})
    )
    assert [plan.algorithm for plan in (quick, waiting, slow)] == ["ppo", "dqn", "dqn"]
    assert [plan.concurrent_copies for plan in (quick, waiting, slow)] == [False, True, False]
    assert [(plan.params["env_copies"], plan.params["updates_per_step"]) for plan in (waiting, slow)] == [
        (16, 0.5),
        (4, 1),
    ]
    assert [plan.eval_episodes for plan in (quick, waiting, slow)] == [20, 20, 5]
    assert waiting.eval_every > slow.eval_every > quick.eval_every


def test_a_simulator_with_an_event_loop_works_in_its_thread():
    class Asynchronous(simulators.Recall):
        def step(self, action):
            asyncio.get_event_loop().run_until_complete(asyncio.sleep(0))
            return super().step(action)

    job = Setup(env="Recall-v0")
    with closing(ConcurrentCopies(Asynchronous, job.spaces, 2)) as copies:
        assert len(play(job.agent().snapshot(), copies, range(4))) == 4


def test_concurrent_copies_are_all_within_a_step_at_once():
    job, barrier = Setup(env="Recall-v0"), threading.Barrier(8)
    policy, seeds = job.agent().snapshot(), range(16)
    with closing(ConcurrentCopies(lambda: simulators.Rendezvous(barrier), job.spaces, 8)) as copies:
        assert play(policy, copies, seeds) == play(policy, Copies(job.make_env, job.spaces, 8), seeds)


def test_concurrency_does_not_change_what_is_learned():
    one_by_one, at_once = (
        Setup(env="Recall-v0", steps=800, concurrent_copies=wanted, params={"env_copies": 4}).run()
        for wanted in (False, True)
    )
    assert are_equal(one_by_one.tensors, at_once.tensors)


@pytest.mark.parametrize(
    ("algorithm", "licences", "waits"), [("dqn", 1, 0), ("reinforce", 3, 0), ("dqn", 6, 0.003), ("dqn", 24, 0)]
)
def test_max_env_copies_is_never_exceeded(tmp_path, algorithm, licences, waits):
    env_params = {"folder": str(tmp_path), "licences": licences, "waits": waits}
    spec = {"env": "Licensed-v0", "env_params": env_params, "algorithm": algorithm, "history": 3, "eval_every": 500}
    assert Setup(max_env_copies=licences, target_return=1, steps=20_000, **spec).run().result.reached_target
    assert list(tmp_path.iterdir()) == []
    if licences == 1:
        with pytest.raises(EnvironmentFaultError, match="No licence is free"):
            Setup(steps=100, **spec).run()
        with pytest.raises(InvalidInputError, match=r"params\.env_copies: this needs 2 copies, and the limit is 1"):
            Setup(env="Recall-v0", max_env_copies=1, params={"env_copies": 2})


def test_borrowing_the_copies_for_scoring_invents_no_transition():
    job = Setup(env="Recall-v0", max_env_copies=1, algorithm="dqn")
    agent = job.trained_agent(0)
    for _ in range(3):
        agent.collector.collect(agent.act)
    play(agent.snapshot(), agent.collector.copies, [0])
    for _ in range(2):
        agent.collector.collect(agent.act)
    assert agent.experience.arrays["acted"][:5, 0].tolist() == [False, True, True, False, True]


@pytest.mark.parametrize("algorithm", [name for name in CONTRACT if name not in ("mcts", "value_iteration")])
def test_an_agent_that_starts_from_a_policy_is_that_policy(algorithm):
    spec = {"env": "Cue-v0", "env_params": {"actions": CONTRACT[algorithm], "stake": 50}, "algorithm": algorithm}
    earlier, agent = Setup(**spec).trained_agent(4).snapshot(), Setup(seed=1, **spec).agent()
    start_from(agent, earlier.files)
    before, after = act(earlier, [[1.0], [-1.0]]), act(agent.snapshot(), [[1.0], [-1.0]])
    assert all(np.array_equal(before[name], after[name]) for name in before)
    assert all(are_equal(target.state_dict(), network.state_dict()) for target, network in followers(agent))

    (normaliser,) = agent.encoder.leaves
    shift = normaliser.shift.clone()
    normaliser.observe(torch.full((100, 1), 3.0))
    assert normaliser.shift == pytest.approx(shift, abs=0.01)


def test_an_input_that_used_to_be_constant_keeps_its_scale():
    spec = {"env": "Constant-v0"}
    agent = Setup(**spec).agent()
    start_from(agent, Setup(**spec).trained_agent(1).snapshot().files)
    (normaliser,), changed = agent.encoder.leaves, torch.full((256, 1), 0.01)
    normaliser.observe(changed)
    assert normaliser(changed).max() == pytest.approx(0.01, rel=0.1)


def test_a_player_starts_from_an_earlier_one():
    spec = {"env": "games/tic_tac_toe", "params": {"policy_hidden": [8]}}
    earlier, agent = Setup(**spec).agent().snapshot(), Setup(seed=1, **spec).agent()
    assert agent.snapshot().files != earlier.files
    start_from(agent, earlier.files)
    assert agent.snapshot().files == earlier.files


def test_the_earlier_policy_is_scored_before_it_changes():
    spec = {"env": "Recall-v0", "history": 3}
    earlier = Setup(target_return=1, **spec).run().policy
    first = Setup(initial=earlier.files, steps=2000, seed=1, **spec).run().all(NewBest)[0]
    assert (first.steps, first.score.mean_return, first.files) == (0, 1, earlier.files)
    with pytest.raises(InvalidInputError, match=r"init_policy: its .* does not fit"):
        Setup(initial=earlier.files, params={"critic_hidden": [8]}, **spec).run()
