"""A GPU learns what the CPU does, and what it saves works anywhere."""

import pytest
import torch

from rl.events import Checkpoint, NewBest, Resume
from rl.parts.optimiser import flat
from tests.games.test_self_play import SMALL
from tests.rl.running import CONTRACT, Setup
from tests.rl.test_contract import LEARNERS, setup

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]


def cue(algorithm, **env_params):
    env_params = {"actions": CONTRACT[algorithm], "delay": 7} | env_params
    return {"algorithm": algorithm, "env": "Cue-v0", "env_params": env_params}


JOBS = {algorithm: cue(algorithm) for algorithm in LEARNERS} | {
    "masks": {"algorithm": "dqn", "env": "Masked-v0"},
    "several masks": {"algorithm": "ppo", "env": "Masked-v0", "env_params": {"sizes": [3, 5]}},
    "nested": cue("ppo", observations="nested", actions="box"),
    "history": cue("sac") | {"history": 3},
    "image": cue("sac", observations="channels_last"),
    "stacked frames": {"env": "ALE/Pong-v5", "max_episode_steps": 100},
    "game": {"env": "games/tic_tac_toe", "params": SMALL},
    "prover": {"env": "rlyard/Resolution-v0", "env_params": {"levels": [1]}, "params": {"proof_steps": 150}},
}


def weights(agent):
    return flat(agent.parameters()).detach().cpu()


def first_change(job):
    """What the first iteration that learns anything adds to the weights."""
    agent = job.agent()
    before = weights(agent)
    while not (change := weights(agent) - before).any():
        agent.iterate()
    return change


@pytest.mark.parametrize("name", JOBS)
def test_the_weights_move_as_they_do_on_the_cpu(name):
    on_cpu, on_gpu = (first_change(Setup(**JOBS[name], device=device)) for device in ("cpu", "cuda"))
    # Not equal, since Adam takes a whole step even where the gradient is only rounding.
    assert torch.cosine_similarity(on_cpu, on_gpu, dim=0) > 0.95


@pytest.mark.parametrize("name", JOBS)
def test_checkpoints_and_policies_move_between_devices(name):
    resume, steps = Resume(), 0
    for device in ("cuda", "cpu", "cuda"):
        run = Setup(**JOBS[name], device=device, steps=steps + 600, eval_episodes=1).run(resume)
        assert run.last(Checkpoint).steps >= steps + 600
        resume = Resume(1.0, run.last(Checkpoint), [resume.best, *run.all(NewBest)][-1])
        steps = resume.checkpoint.steps


@pytest.mark.parametrize("algorithm", CONTRACT)
def test_every_algorithm_learns(algorithm):
    run = setup(
        algorithm, "Cue-v0", {"delay": 7}, target_return=0.9, steps=60_000, eval_every=1000, device="cuda"
    ).run()
    assert run.result.reached_target


def test_a_worker_trains_on_the_gpu_one_job_after_another(own_service):
    own_service.up()
    first = own_service.train(env="CartPole-v1", device="cuda", target_return=100)
    second = own_service.train(env="CartPole-v1", device="cuda", target_return=100, init_policy=first["policy_id"])
    assert first["reached_target"]
    assert second["reached_target"]
    assert own_service.act(second["policy_id"], observation=[0, 0, 0, 0])["action"] in (0, 1)
