import statistics

import pytest

from rl.envs.copies import Copies
from rl.errors import EnvironmentFaultError
from rl.evaluation import play
from rl.events import NewBest
from tests.envs import Tightrope
from tests.rl.running import Setup


def mean_return(job, policy):
    return statistics.fmean(play(policy, Copies(job.make_env, job.spaces, 20), range(200)))


def test_it_matches_the_expert_and_beats_cloning_with_as_many_labels_where_errors_compound():
    def imitate(seed, **params):
        job = Setup(env="Tightrope-v0", algorithm="dagger", steps=3000, eval_every=3000, seed=seed, params=params)
        return mean_return(job, job.run().policy)

    expert, random = 100, 2  # The expert never falls, and a random walker does within a step or two.
    assert min(imitate(seed) for seed in range(3)) >= expert - 0.05 * (expert - random)
    assert statistics.fmean(imitate(seed, expert_steps=10**6) for seed in range(3)) < 0.7 * expert


def test_it_turns_a_table_into_a_network():
    table = Setup(env="Taxi-v4").run()
    job = Setup(
        expert=table.last(NewBest).files, env="Taxi-v4", algorithm="dagger", params={"expert": "table"}, steps=15_000
    )
    expert, random = mean_return(job, table.policy), -187  # The mean of 200 episodes of legal moves at random.
    assert mean_return(job, job.run().policy) >= expert - 0.05 * (expert - random)


@pytest.mark.parametrize("advice", [{}, {"expert_action": [float("nan")]}, {"expert_action": [1, 2]}])
def test_bad_advice_is_the_environments_fault(monkeypatch, advice):
    job, step = Setup(env="Tightrope-v0", algorithm="dagger"), Tightrope.step
    monkeypatch.setattr(Tightrope, "step", lambda env, action: (*step(env, action)[:4], advice))
    with pytest.raises(EnvironmentFaultError, match="expert_action is unusable"):
        job.run()
