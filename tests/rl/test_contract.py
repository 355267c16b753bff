"""What every agent must do."""

import numpy as np
import pytest
import torch

from rl import checkpoint
from rl.agents.registry import AGENTS
from rl.catalog.algorithms import ALGORITHMS
from rl.errors import DivergedError
from rl.events import Checkpoint, NewBest, Progress, Resume
from rl.parts.native import tensors_of
from rl.runtime.actions import ActionMapping
from tests.rl.running import CONTRACT, Run, Setup, act, are_equal

LEARNERS = [name for name in CONTRACT if name not in ("mcts", "value_iteration")]
WITHOUT_VALUES = ["dagger", "dvg", "reinforce", "svg_inf"]


def setup(algorithm, env, env_params=(), **spec):
    """A planner gets the same probes, in a form that exposes its model."""
    env_params = {"actions": CONTRACT[algorithm], **dict(env_params)}
    if algorithm == "ac_er":  # Its careful default takes many times as long over a probe.
        spec["params"] = {"policy_learning_rate": 2e-3} | spec.get("params", {})
    return Setup(env=env if algorithm in LEARNERS else "Tabular-v0", env_params=env_params, algorithm=algorithm, **spec)


def test_the_suite_covers_every_algorithm():
    """But for `expert_iteration`, which takes no probe: test_self_play.py holds it to the same."""
    assert {*CONTRACT, "expert_iteration"} == set(ALGORITHMS) == set(AGENTS)


@pytest.mark.parametrize("stake", [0.001, *(pytest.param(stake, marks=pytest.mark.slow) for stake in (1, 5000))])
@pytest.mark.parametrize("algorithm", CONTRACT)
def test_learns_what_to_do_in_each_state_whatever_the_rewards_unit(algorithm, stake):
    run = setup(algorithm, "Cue-v0", {"stake": stake}, target_return=0.9 * stake, steps=30_000, eval_every=500).run()
    assert run.result.reached_target


@pytest.mark.parametrize("algorithm", CONTRACT)
def test_credits_an_action_with_a_later_reward(algorithm):
    run = setup(algorithm, "Cue-v0", {"delay": 7}, target_return=0.9, steps=60_000, eval_every=1000).run()
    assert run.result.reached_target


@pytest.mark.parametrize(("terminates", "low", "high"), [(False, 9, 11), (True, 2, 4.1)])
@pytest.mark.parametrize("algorithm", [name for name in CONTRACT if name not in WITHOUT_VALUES])
def test_a_time_limit_is_not_the_end(algorithm, terminates, low, high):
    """With gamma 0.9, a reward of 1 for ever is worth 10. Five steps of it are worth at most 4.1."""
    spec = {"params": {"gamma": 0.9}, "steps": 30_000, "max_episode_steps": 5}
    if "tau" in ALGORITHMS[algorithm].params.model_fields:  # A target that follows closely needs few updates.
        spec |= {"params": {"gamma": 0.9, "tau": 0.5, "warmup_steps": 0, "updates_per_step": 0.125}, "steps": 1500}
    elif algorithm == "ac_er":
        spec["steps"] = 1500
    policy = setup(algorithm, "Constant-v0", {"terminates": terminates}, **spec).run().policy
    assert low < act(policy, [[0.0] if algorithm in LEARNERS else 0])["value"][0] < high


@pytest.mark.parametrize("algorithm", [*LEARNERS, "value_iteration"])
def test_a_restored_agent_goes_on_exactly_as_the_original_does(algorithm):
    params = {"warmup_steps": 0} if algorithm == "svg_inf" else {}  # Its iterations are single episodes.
    job = setup(algorithm, "Cue-v0", {"delay": 7}, params=params)
    original, restored = job.trained_agent(4), job.agent()
    assert not are_equal(original.state_dict(), restored.state_dict())
    checkpoint.restore(restored, checkpoint.save(original, {}))
    for agent in (original, restored):
        job.connect(agent)
        for _ in range(2):
            agent.iterate()
    assert are_equal(tensors_of(original), tensors_of(restored))


@pytest.mark.parametrize("algorithm", [*LEARNERS, "value_iteration"])
def test_a_resume_goes_on_from_the_checkpoint(algorithm):
    first = setup(algorithm, "Cue-v0", {"delay": 7}, steps=700 if algorithm in LEARNERS else 1).run()
    saved = first.last(Checkpoint)
    second = setup(algorithm, "Cue-v0", {"delay": 7}, steps=saved.steps + 1).run(
        Resume(100.0, saved, first.last(NewBest))
    )
    assert saved.steps < second.last(Checkpoint).steps <= saved.steps + 2048
    assert second.last(Progress).seconds > 100


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_the_seed_alone_decides_the_weights(algorithm):
    first, again, other = (setup(algorithm, "Cue-v0", steps=600, seed=seed).run() for seed in (1, 1, 2))
    assert are_equal(first.tensors, again.tensors)
    assert first.policy.files == again.policy.files != other.policy.files


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_the_export_equals_the_live_policy(algorithm):
    job = setup(algorithm, "Cue-v0", {"observations": "nested"})
    job.agent().snapshot()  # So that the graph below comes from the cache, with other weights in it.
    agent = job.trained_agent(6)
    for batch in (1, 7):
        inputs = agent.experience.inputs(agent.experience.latest(2)[:batch])
        exported = agent.snapshot().act([values.numpy() for values in inputs], details=True)
        with torch.no_grad():
            live = {name: values.numpy() for name, values in agent.serve(inputs).items()}
        live["action"] = ActionMapping(job.spaces.action)(live["action"])
        assert list(exported) == list(live)
        for name, values in live.items():
            np.testing.assert_allclose(exported[name], values, atol=1e-5, rtol=1e-5, strict=True)


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_divergence_ends_training_and_leaves_only_good_policies(algorithm, monkeypatch):
    job = setup(algorithm, "Cue-v0", steps=10_000, eval_every=600)
    iterate = AGENTS[algorithm].iterate

    def poisoned(agent):
        if agent.steps > 600:
            next(agent.parameters()).data.fill_(torch.nan)
        return iterate(agent)

    monkeypatch.setattr(AGENTS[algorithm], "iterate", poisoned)
    run = Run([])
    with pytest.raises(DivergedError):
        run.events.extend(job.events(checkpoint_seconds=0))
    assert all(np.isfinite(values).all() for values in act(run.policy, [[1.0]]).values())
    assert all(tensor.isfinite().all() for tensor in run.tensors.values())
