"""Trains a player through the API, and has it play OpenSpiel's C++ MCTS.

    python benchmarks/game_strength.py connect_four --minutes 30
    python benchmarks/game_strength.py go --minutes 30

Each opening, of two random moves, is played with both colours. docs/speed.md has the figures.
"""

import argparse
import random
import statistics
from typing import Any

import httpx
import pyspiel
from running import run_job, running_service

from rl.games.catalog import GAMES
from rl.games.rules import Rules

SETTINGS: dict[str, dict[str, Any]] = {"connect_four": {}, "go": {"board_size": 5}}
OPPONENT_SIMULATIONS = 1000


def openings(rules: Rules, count: int) -> list[Any]:
    chance, states = random.Random(0), [rules.game.new_initial_state() for _ in range(count)]
    for state in states * 2:
        state.apply_action(chance.choice([move for move in state.legal_actions() if rules.move_names[move] != "pass"]))
    return states


def match(client: httpx.Client, policy_id: str, rules: Rules, games: int, simulations: int) -> str:
    """Our share of the points."""
    evaluator = pyspiel.RandomRolloutEvaluator(1, 0)
    opponent = pyspiel.MCTSBot(rules.game, evaluator, 2.0, OPPONENT_SIMULATIONS, 1000, True, 0, False)
    boards = [(state.clone(), side) for state in openings(rules, games // 2) for side in (0, 1)]
    while playing := [(state, side) for state, side in boards if not state.is_terminal()]:
        for state, side in playing:
            if state.current_player() != side:
                state.apply_action(opponent.step(state))
        if ours := [state for state, _ in playing if not state.is_terminal()]:
            positions = [{"moves": rules.write_moves(state, state.history())} for state in ours]
            body = {"observations": positions, "simulations": simulations, "max_seconds": 60}
            moves = client.post(f"/v1/policies/{policy_id}/act", json=body).raise_for_status().json()["actions"]
            for state, move in zip(ours, moves, strict=True):
                state.apply_action(rules.read_move(state, move, "action"))
    points = [(1 + state.player_return(side)) / 2 for state, side in boards]
    first, second = statistics.fmean(points[0::2]), statistics.fmean(points[1::2])
    return f"{statistics.fmean(points):.1%} of {games} games ({first:.0%} moving first, {second:.0%} second)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("game", choices=SETTINGS)
    parser.add_argument("--minutes", type=float, default=30)
    options = parser.parse_args()
    rules = GAMES[options.game].model_validate(SETTINGS[options.game])
    with running_service() as client:
        spec = {"env": f"games/{options.game}", "env_params": SETTINGS[options.game]}
        untrained, _ = run_job(client, spec | {"steps": 1, "eval_episodes": 1})
        trained, _ = run_job(client, spec | {"max_seconds": 60 * options.minutes})
        print(f"{trained['progress']['steps']:,} moves of self-play in {options.minutes:g} minutes", flush=True)
        print("100 simulations:", match(client, trained["policy_id"], rules, 200, 100), flush=True)
        print("The network alone:", match(client, trained["policy_id"], rules, 100, 0), flush=True)
        print("The untrained network alone:", match(client, untrained["policy_id"], rules, 100, 0), flush=True)


if __name__ == "__main__":
    main()
