"""Board games, on OpenSpiel's rules. No torch. Only this file may be imported without the `games` extra."""

import functools
from typing import Any

import gymnasium

from rl import extras

PREFIX = "games/"
_CHESS_MOVES = 100  # Of each side. Weak players would shuffle on for thousands.


def register() -> None:
    for name in ("chess", "connect_four", "go", "othello", "tic_tac_toe"):
        limit = _CHESS_MOVES if name == "chess" else None
        gymnasium.register(PREFIX + name, functools.partial(_make, name), max_episode_steps=limit)


def _make(game: str, /, **params: Any) -> gymnasium.Env[Any, Any]:
    extras.require("games", PREFIX + game)
    from rl.games.env import GameEnv  # noqa: PLC0415 (an extra)

    return GameEnv(game, params)
