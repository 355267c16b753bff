"""Trains chess on king and queen against king, and counts mates from positions that it has not seen.

    python benchmarks/queen_endgame.py --minutes 10

python-chess referees, and the defender is `mcts`, which takes a queen that is left hanging.
"""

import argparse
import random

import chess
import httpx
from running import run_job, running_service

SIMULATIONS = 50
MOVES_ALLOWED = 30


def positions(count: int) -> list[str]:
    chance, fens = random.Random(0), dict[str, None]()
    while len(fens) < count:
        board = chess.Board(None)
        board.set_piece_map(
            dict(zip(chance.sample(chess.SQUARES, 3), map(chess.Piece.from_symbol, "KQk"), strict=True))
        )
        if board.is_valid() and not board.is_game_over():
            fens[board.fen()] = None
    return list(fens)


def mates(client: httpx.Client, attacker: str, defender: str, fens: list[str]) -> int:
    boards = [chess.Board(fen) for fen in fens]
    for policy_id, simulations in [(attacker, SIMULATIONS), (defender, 16)] * MOVES_ALLOWED:
        if playing := [board for board in boards if not (board.is_game_over() or board.is_repetition())]:
            asked = [
                {"fen": board.root().fen(), "moves": [move.uci() for move in board.move_stack]} for board in playing
            ]
            body = {"observations": asked, "simulations": simulations, "max_seconds": 60}
            answer = client.post(f"/v1/policies/{policy_id}/act", json=body).raise_for_status().json()
            for board, move in zip(playing, answer["actions"], strict=True):
                board.push_uci(move)
    return sum(board.is_checkmate() for board in boards)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=10)
    options, fens = parser.parse_args(), positions(2050)
    seen, unseen = fens[:2000], fens[2000:]
    with running_service() as client:

        def train(**spec: object) -> str:
            spec |= {"env": "games/chess", "env_params": {"start_fens": seen}}
            job, _ = run_job(client, spec)
            print(f"{job['spec']['algorithm']}: {job['progress']['steps']:,} steps", flush=True)
            return job["policy_id"]

        players = {
            "Trained": train(max_seconds=60 * options.minutes),
            "Untrained network": train(steps=1, eval_episodes=1),
            "Rollouts": train(algorithm="mcts", eval_episodes=1),
        }
        for name, policy_id in players.items():
            print(f"{name}: {mates(client, policy_id, players['Rollouts'], unseen)} mates in {len(unseen)}", flush=True)


if __name__ == "__main__":
    main()
