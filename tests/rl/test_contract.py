"""What every agent must do."""

import numpy as np
import pytest
import torch

from rl import checkpoint
from rl.agents.registry import AGENTS
from rl.catalog.algorithms import ALGORITHMS
from rl.errors import DivergedError
from rl.events import Checkpoint, NewBest, Progress, Resume
from rl.export import Exporter
from rl.parts.native import tensors_of
from rl.runtime.actions import ActionMapping
from rl.runtime.policy import Policy
from tests.rl.running import CONTRACT, Run, Setup, act, are_equal


@pytest.fixture(params=list(CONTRACT))
def setup(request):
    def make(env, env_params=(), **spec):
        env_params = {"actions": CONTRACT[request.param], **dict(env_params)}
        return Setup(env=env, env_params=env_params, algorithm=request.param, **spec)

    return make


def test_the_suite_covers_every_algorithm():
    assert set(CONTRACT) == set(ALGORITHMS) == set(AGENTS)


@pytest.mark.parametrize("stake", [1, 0.001, 5000])
def test_learns_what_to_do_in_each_state_whatever_the_rewards_unit(setup, stake):
    run = setup("Cue-v0", {"stake": stake}, target_return=0.9 * stake, steps=30_000, eval_every=500).run()
    assert run.result.reached_target


def test_credits_an_action_with_a_later_reward(setup):
    assert setup("Cue-v0", {"delay": 7}, target_return=0.9, steps=60_000, eval_every=1000).run().result.reached_target


@pytest.mark.parametrize(("terminates", "low", "high"), [(False, 9, 11), (True, 2, 4.1)])
def test_a_time_limit_is_not_the_end(setup, terminates, low, high):
    """With gamma 0.9, a reward of 1 for ever is worth 10. Five steps of it are worth at most 4.1."""
    steps = 30_000 if "epochs" in setup("Constant-v0").plan.params else 5000
    run = setup("Constant-v0", {"terminates": terminates}, params={"gamma": 0.9}, steps=steps).run()
    assert low < act(run.policy, [[0.0]])["value"][0] < high


def test_a_restored_agent_goes_on_exactly_as_the_original_does(setup):
    job = setup("Cue-v0", {"delay": 7})
    original, restored = job.trained_agent(4), job.agent()
    assert not are_equal(original.state_dict(), restored.state_dict())
    checkpoint.restore(restored, checkpoint.save(original, {}))
    for agent in (original, restored):
        collector = job.collector(agent)
        for _ in range(2):
            agent.iterate(collector)
    assert are_equal(tensors_of(original), tensors_of(restored))


def test_a_resume_goes_on_from_the_checkpoint(setup):
    first = setup("Cue-v0", steps=1500).run()
    saved = first.last(Checkpoint)
    second = setup("Cue-v0", steps=saved.steps + 1).run(Resume(100.0, saved, first.last(NewBest)))
    assert saved.steps < second.last(Checkpoint).steps <= saved.steps + 1100
    assert second.last(Progress).seconds > 100


def test_the_seed_alone_decides_the_weights(setup):
    first, again, other = (setup("Cue-v0", steps=1200, seed=seed).run() for seed in (1, 1, 2))
    assert are_equal(first.tensors, again.tensors)
    assert first.policy.graph == again.policy.graph != other.policy.graph


@pytest.mark.parametrize("batch", [1, 7])
def test_the_export_equals_the_live_policy(setup, batch):
    job = setup("Cue-v0", {"observations": "nested"})
    Exporter(job.agent()).snapshot()  # So that the graph below comes from the cache, with other weights in it.
    agent = job.trained_agent(6)
    inputs = agent.experience.inputs(agent.experience.latest(20)[:batch])
    exported = Exporter(agent).snapshot().act([values.numpy() for values in inputs])
    with torch.no_grad():
        live = {name: values.numpy() for name, values in agent.serve(inputs).items()}
    live["action"] = ActionMapping(job.spaces.action)(live["action"])
    assert list(exported) == list(live)
    for name, values in live.items():
        np.testing.assert_allclose(exported[name], values, atol=1e-5, rtol=1e-5, strict=True)


def test_divergence_ends_training_and_leaves_only_good_policies(setup, monkeypatch):
    job = setup("Cue-v0", steps=10_000, eval_every=1000)
    agent_type = AGENTS[job.plan.algorithm]
    iterate = agent_type.iterate

    def poisoned(agent, collector):
        if agent.steps > 1000:
            next(agent.parameters()).data.fill_(torch.nan)
        return iterate(agent, collector)

    monkeypatch.setattr(agent_type, "iterate", poisoned)
    run = Run([])
    with pytest.raises(DivergedError):
        run.events.extend(job.events(checkpoint_seconds=0))
    assert np.isfinite(act(Policy.from_files(run.last(NewBest).files), [[1.0]])["value"]).all()
    assert all(tensor.isfinite().all() for tensor in run.tensors.values())
