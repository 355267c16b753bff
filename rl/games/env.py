"""A game against a fixed opponent, which is how players are scored. It pays 1 for a win and -1 for a loss."""

import functools
import math
from typing import Annotated, Any

import gymnasium
from pydantic import Field, ValidationError

from rl.catalog.limits import MAX_OPPONENT_SIMULATIONS
from rl.catalog.strict import Strict
from rl.envs.documents import DocumentSpace
from rl.errors import InvalidInputError, explain, refuse_unknown
from rl.games.catalog import GAMES
from rl.games.evaluators import rollouts
from rl.games.rules import Rules, State
from rl.search.tree import Tree, grow


class _Match(Strict):
    opponent_simulations: Annotated[int, Field(ge=1, le=MAX_OPPONENT_SIMULATIONS)] | None = None
    start_fens: Annotated[list[Annotated[str, Field(max_length=200)]], Field(min_length=1)] | None = None


class GameEnv(gymnasium.Env[Any, Any]):
    """The seed decides who begins. From a given position, the player under test does."""

    def __init__(self, game: str, params: dict[str, Any]) -> None:
        settings = GAMES[game].model_fields
        try:
            refuse_unknown(params, [*settings, "opponent_simulations", *["start_fens"] * (game == "chess")])
            self.rules = GAMES[game].model_validate({name: params[name] for name in params if name in settings})
            match = _Match.model_validate({name: params[name] for name in params if name not in settings})
        except ValueError as error:
            raise InvalidInputError(
                explain(error.errors(), "env_params") if isinstance(error, ValidationError) else f"env_params: {error}"
            ) from None
        self.observation_space, self.action_space = map(DocumentSpace, self.rules.documents())
        self.is_costly, self.squares = self.rules.is_costly, math.prod(self.rules.board)
        self._simulations = match.opponent_simulations or (16 if self.is_costly else 200)
        self._fens = tuple(match.start_fens or ())
        self.starts = _read_starts(self.rules, self._fens) or [self.rules.game.new_initial_state()]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        start = self.np_random.integers(len(self.starts))
        self._state, self._evaluate = self.starts[start].clone(), rollouts(self.np_random)
        self._position: dict[str, Any] = {"fen": self._fens[start], "moves": []} if self._fens else {"moves": []}
        if not self._fens and self.np_random.integers(2):
            self._reply()
        return self._position, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        player = self._state.current_player()
        self._play(self.rules.read_move(self._state, action, "action"))
        if not self._state.is_terminal():
            self._reply()
        return self._position, self._state.player_return(player), self._state.is_terminal(), False, {}

    def _reply(self) -> None:
        tree = Tree(self._state, exploration=1, gamma=1, seed=int(self.np_random.integers(2**31)))
        grow([tree], self._evaluate, self._simulations)
        self._play(tree.root.moves[tree.best()])

    def _play(self, move: int) -> None:
        moves = [*self._position["moves"], *self.rules.write_moves(self._state, [move])]
        self._position = self._position | {"moves": moves}
        self._state.apply_action(move)


@functools.lru_cache(maxsize=1)
def _read_starts(rules: Rules, fens: tuple[str, ...]) -> list[State]:
    """Once for all copies, since there may be thousands."""
    return [rules.read({"fen": fen}, f"env_params.start_fens[{index}]") for index, fen in enumerate(fens)]
