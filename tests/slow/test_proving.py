import re
import statistics
from pathlib import Path

import pytest

from rl.envs.copies import Copies
from rl.evaluation import play
from rl.logic.prover import solve
from tests.rl.running import Setup

pytestmark = pytest.mark.slow

TPTP = sorted((Path(__file__).parents[3] / "shared" / "tptp").glob("*.p"))


def share_proved(selection):
    params = {"selection": selection, "proof_steps": 300}
    setup = Setup(env="rlyard/Resolution-v0", steps=30_000, eval_episodes=1, params=params)
    return statistics.fmean(play(setup.run().policy, Copies(setup.make_env, setup.spaces, 1), range(80)))


def test_learned_selection_proves_more_unseen_problems_than_any_fixed_one():
    assert share_proved("learned") >= 1.15 * max(map(share_proved, ["age", "weight", "mix"]))


@pytest.mark.skipif(not TPTP, reason="needs TPTP problems in ../shared/tptp")
def test_no_tptp_problem_gets_a_wrong_status():
    decided = 0
    for path in TPTP:
        text = path.read_text()
        status = solve(text, max_steps=500).status
        assert status in ("ResourceOut", *re.findall(r"^% Status\s*: (\w+)", text, re.MULTILINE)), path.name
        decided += status != "ResourceOut"
    assert decided > len(TPTP) / 2
