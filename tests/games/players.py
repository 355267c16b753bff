"""Game policies in the test's own process."""

from rl.games.catalog import GAMES
from rl.runtime.arrays import objects
from rl.runtime.effort import Effort
from rl.runtime.manifest import Manifest
from rl.runtime.policy import policy_for
from rl.runtime.spaces import Spaces


def rollout_player(game, **settings):
    observation, action = GAMES[game].model_validate(settings).documents()
    search = {"simulations": 1000, "exploration": 1.0, "gamma": 0.99}
    return policy_for(Manifest(kind="game", spaces=Spaces(observation=observation, action=action), search=search), {})


def ask(policy, position, random=None, **effort):
    outputs = policy.act([objects([position])], random, details=True, effort=Effort(**effort))
    return {name: values[0] for name, values in outputs.items()}


def lost_lines(choose, side):
    """Every line of tic-tac-toe that `choose`, which maps positions to moves, loses. The opponent tries each move."""
    states, lost = [GAMES["tic_tac_toe"]().game.new_initial_state()], []
    while states:
        if states[0].current_player() == side:
            moves = choose([{"moves": state.history()} for state in states])
            states = [state.child(move) for state, move in zip(states, moves, strict=True)]
        else:
            states = [state.child(move) for state in states for move in state.legal_actions()]
        lost += [state.history() for state in states if state.player_return(side) < 0]
        states = [state for state in states if not state.is_terminal()]
    return lost
