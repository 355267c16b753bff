"""The games by name."""

from rl.games.chess import Chess
from rl.games.rules import Rules
from rl.games.stones import ConnectFour, Go, Othello, TicTacToe
from rl.runtime.spaces import Document, Spaces

GAMES: dict[str, type[Rules]] = {rules.name: rules for rules in (Chess, ConnectFour, Go, Othello, TicTacToe)}


def rules_of(spaces: Spaces) -> Rules:
    assert isinstance(spaces.observation, Document)
    return GAMES[spaces.observation.subject].model_validate(spaces.observation.settings)
