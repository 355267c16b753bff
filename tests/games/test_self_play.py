"""What the contract suite asks of every agent, for `expert_iteration` on a game."""

import numpy as np
import pytest
import torch

from rl import checkpoint
from rl.errors import DivergedError
from rl.events import Checkpoint, NewBest, Resume
from rl.parts.native import tensors_of
from rl.runtime.policy import open_graph
from tests.games.players import ask
from tests.rl.running import Setup, are_equal

SMALL = {"policy_hidden": [8, 8], "parallel_searches": 8, "training_simulations": 4, "simulations": 4, "batch_size": 16}


def setup(game="tic_tac_toe", params=(), env_params=(), **spec):
    env_params = {"opponent_simulations": 2, **dict(env_params)}
    return Setup(env=f"games/{game}", params=SMALL | dict(params), env_params=env_params, eval_episodes=2, **spec)


def test_a_restored_agent_goes_on_exactly_as_the_original_does():
    job = setup(params={"buffer_size": 100})
    original, restored = job.trained_agent(20), job.agent()
    assert not are_equal(original.state_dict(), restored.state_dict())
    checkpoint.restore(restored, checkpoint.save(original, {}))
    for agent in (original, restored):
        job.connect(agent)
        for _ in range(12):
            agent.iterate()
    assert are_equal(tensors_of(original), tensors_of(restored))


def test_a_resume_goes_on_from_the_checkpoint():
    first = setup(steps=100).run()
    second = setup(steps=105).run(Resume(1.0, first.last(Checkpoint), first.last(NewBest)))
    assert (first.last(Checkpoint).steps, second.last(Checkpoint).steps) == (104, 112)


def test_the_seed_alone_decides_the_weights():
    first, again, other = (setup(steps=100, seed=seed).run() for seed in (1, 1, 2))
    assert first.policy.files == again.policy.files != other.policy.files


def test_the_export_equals_the_live_network():
    setup().agent().snapshot()  # So that the graph below comes from the cache, with other weights in it.
    agent = setup().trained_agent(12)
    session = open_graph(agent.snapshot().files["evaluator.onnx"])
    for batch in (1, 7):
        planes = agent.examples.first("planes", batch).float().numpy()
        for exported, live in zip(session.run(None, {"planes": planes}), agent.consult(planes), strict=True):
            np.testing.assert_allclose(exported, live, atol=1e-5, strict=True)


def test_divergence_ends_training():
    agent = setup().trained_agent(12)
    next(agent.guide.parameters()).fill_(torch.nan)
    with pytest.raises(DivergedError):
        agent.iterate()


def test_value_targets_are_discounted_outcomes_for_the_player_to_move():
    agent = setup(params={"parallel_searches": 1, "outcome_weight": 1.0, "gamma": 0.5, "random_moves": 0}).agent()
    games = [examples["value"] for _ in range(80) if (examples := agent.search())]
    won = [values for values in games if values.any()]
    assert won
    for values in won:
        assert values[::-1].tolist() == [0.5 * (-0.5) ** ply for ply in range(len(values))]


@pytest.mark.parametrize(
    ("game", "env_params"),
    [
        ("chess", {}),
        ("go", {}),
        ("go", {"board_size": 2}),
        ("othello", {}),
        ("connect_four", {"rows": 4, "columns": 9}),
    ],
)
def test_every_game_trains_and_plays(game, env_params):
    run = setup(game, env_params=env_params, steps=100, max_episode_steps=3).run()
    assert run.tensors["optimiser.steps"] > 0
    for simulations in (0, 8):
        answer = ask(run.policy, {"moves": []}, simulations=simulations)
        assert str(answer["action"]) in answer["visits"]
        assert sum(answer["probabilities"].values()) == pytest.approx(1)
        assert sum(answer["visits"].values()) == simulations
