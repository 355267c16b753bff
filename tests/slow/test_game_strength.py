"""Self-play learns."""

import pytest

from tests.games.players import lost_lines

pytestmark = pytest.mark.slow


def test_tic_tac_toe_never_loses_at_16_simulations(service):
    """20,000 moves are under a minute of self-play and, unlike a minute, they repeat exactly."""
    untrained, trained = (service.train(env="games/tic_tac_toe", steps=steps)["policy_id"] for steps in (1, 20_000))

    def losses(policy_id, simulations):
        def choose(positions):
            batches = [positions[start : start + 256] for start in range(0, len(positions), 256)]
            answers = [service.act(policy_id, observations=batch, simulations=simulations) for batch in batches]
            return [move for answer in answers for move in answer["actions"]]

        return len(lost_lines(choose, 0) + lost_lines(choose, 1))

    assert losses(trained, 16) == 0 < losses(untrained, 16)
    assert losses(trained, 0) < losses(untrained, 0) / 5
