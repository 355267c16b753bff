"""The loop: budget, choice of policy, and what it reports."""

import itertools

import numpy as np
import pytest

from rl import checkpoint, evaluation
from rl.envs.copies import Copies
from rl.errors import RLError
from rl.evaluation import Judge, next_check, play
from rl.events import Checkpoint, Finished, NewBest, Progress, Resume
from rl.training import StopTraining
from tests.rl.running import Setup, act, are_equal


@pytest.fixture(scope="module")
def policy():
    return Setup(env="CartPole-v1").agent().snapshot()


@pytest.fixture
def judge(monkeypatch):
    """A judge whose episodes return what the test scripts, one list for each time that it plays."""

    def make(*script, target=None, episodes=5):
        script, made = list(script), Judge(None, np.random.default_rng(0), episodes=episodes, target=target, best=None)
        made.seeds = []

        def scripted(policy, copies, seeds):
            made.seeds += seeds
            returns = script.pop(0) if seeds else []
            assert len(returns) == len(seeds)
            return returns

        monkeypatch.setattr(evaluation, "play", scripted)
        return made

    return make


def test_a_target_counts_only_once_fresh_episodes_confirm_it(judge, policy):
    lucky_then_good = judge([12], [12] * 4, [4] * 5, [10], [10] * 4, [10] * 5, [9] * 5, target=10)
    assert lucky_then_good.consider(policy, []).mean_return == 8
    assert not lucky_then_good.reached_target
    lucky_then_good.consider(policy, [])
    assert lucky_then_good.reached_target
    final = lucky_then_good.held_out_score()
    assert (final.mean_return, final.episodes, final.held_out) == (9, 5, True)
    assert len(set(lucky_then_good.seeds)) == 25


def test_a_worse_policy_is_dropped_after_a_glance(judge, policy):
    choosy = judge([4], [5], [5] * 4, [1], [9], [0] * 4)
    assert [choosy.consider(policy, []).episodes for _ in range(4)] == [1, 5, 1, 5]
    assert choosy.best.score.mean_return == 5


def test_a_glance_suffices_only_until_progress_is_in_doubt(judge, policy):
    climbing = judge([1, 2], [10, 11], [9, 14], [11] * 8, [50, 51], [50] * 8, episodes=10)
    assert [climbing.consider(policy, []).episodes for _ in range(4)] == [2, 2, 10, 10]


@pytest.mark.parametrize(
    ("script", "episodes"),
    [
        ([[1, 2], [0, 9]], 2),
        ([[1, 2], [0, 1], [5] * 8], 10),
        ([[1, 2], [1, 3], [2] * 8, [50, 51]], 2),
        ([[1, 2], [1, 3], [2] * 8, [0, 9], [5] * 8], 10),
    ],
)
def test_the_last_policy_plays_on_only_if_its_win_is_in_doubt(judge, policy, script, episodes):
    ending, checks = judge(*script, episodes=10), sum(len(returns) == 2 for returns in script)
    scores = [ending.consider(policy, [], is_last=check == checks - 1) for check in range(checks)]
    assert (scores[-1].episodes, ending.best.score) == (episodes, scores[-1])


def test_the_last_policy_gets_a_fair_match_against_a_lucky_stopgap(judge, policy):
    fair = judge([9], [5], [5] * 4, [3] * 5, target=100)
    fair.consider(policy, [])
    fair.consider(policy, [], is_last=True)
    assert fair.best.score.mean_return == 5


@pytest.mark.parametrize(
    ("spec", "cost", "due"),
    [
        ({}, 100, 42_000),
        ({}, 1000, 56_000),
        ({}, 10**6, 120_000),
        ({"target_return": 475}, 10**6, 50_000),
        ({"eval_every": 2000}, 10**6, 42_000),
        ({"eval_every": 2000, "eval_backoff": True}, 1000, 56_000),
    ],
)
def test_checks_back_off_with_their_cost_unless_their_interval_is_given(spec, cost, due):
    assert next_check(Setup(env="CartPole-v1", **spec).plan, 40_100, cost) == due


def test_an_episode_depends_only_on_its_seed(policy):
    job = Setup(env="CartPole-v1")
    one, three = (play(policy, Copies(job.make_env, job.spaces, width), range(8)) for width in (1, 3))
    assert one == three
    assert len(set(one)) > 1


def test_a_policy_samples_only_where_that_clearly_scores_better():
    aliased = Setup(env="Aliased-v0", algorithm="ppo", steps=3000).run()
    assert not aliased.policy.manifest.deterministic
    assert aliased.result.score.mean_return > 7
    shares = act(aliased.policy, [0] * 4000, seed=0)
    assert shares["action"].mean() == pytest.approx(shares["probabilities"][0, 1], abs=0.03)
    assert Setup(env="Cue-v0", algorithm="ppo", steps=3000).run().policy.manifest.deterministic


def test_checks_come_by_steps_and_do_not_change_what_is_learned():
    often, once = (Setup(env="Cue-v0", steps=1500, eval_every=every).run() for every in (500, 10_000))
    assert [each.steps // 500 for each in often.all(Progress) if "eval_return" in each.values] == [1, 2, 3]
    assert are_equal(often.tensors, once.tensors)


def test_max_seconds_counts_earlier_attempts():
    job = Setup(env="Cue-v0", max_seconds=100.3)
    assert job.plan.steps is None
    assert 100.3 <= job.run(Resume(seconds=100)).last(Progress).seconds < 130


def test_max_seconds_ends_an_iteration_that_would_outlast_it():
    run = Setup(
        env="Constant-v0",
        env_params={"pause": 0.01},
        algorithm="ppo",
        max_seconds=0.5,
        eval_episodes=1,
        concurrent_copies=False,
    ).run()
    assert 0 < run.last(Checkpoint).steps <= 50


def test_a_confirmed_target_outlives_a_stop():
    job = Setup(env="Cue-v0", target_return=0.9, eval_every=500)
    first = job.run()
    again = job.run(Resume(1.0, first.last(Checkpoint), first.last(NewBest)))
    assert again.result.reached_target
    assert again.last(Checkpoint).steps == first.last(Checkpoint).steps


def test_a_stop_saves_a_checkpoint_and_gives_no_result():
    pulses = itertools.count()

    def pulse():
        if next(pulses) == 2000:
            raise StopTraining

    run = Setup(env="Cue-v0", steps=100_000).run(pulse=pulse)
    assert isinstance(run.result, Checkpoint)
    assert not run.all(Finished)


def test_a_truncated_checkpoint_is_a_clear_error():
    agent = Setup(env="Cue-v0").agent()
    files = checkpoint.save(agent, {})
    files[checkpoint.TENSORS_FILE] = files[checkpoint.TENSORS_FILE][:-10]
    with pytest.raises(RLError, match="The checkpoint could not be read"):
        checkpoint.restore(agent, files)
