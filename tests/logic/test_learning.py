from rl.events import Checkpoint, Resume
from tests.rl.running import Setup, are_equal

SPEC = {
    "env": "rlyard/Resolution-v0",
    "env_params": {"levels": [1]},
    "eval_episodes": 1,
    "params": {"proof_steps": 150},
}


def test_a_resumed_prover_learns_what_an_uninterrupted_one_does():
    whole = Setup(steps=1200, **SPEC).run()
    resumed = Setup(steps=1200, **SPEC).run(Resume(checkpoint=Setup(steps=500, **SPEC).run().last(Checkpoint)))
    assert whole.tensors["optimiser.steps"] > 0
    assert are_equal(whole.tensors, resumed.tensors)
