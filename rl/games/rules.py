"""What the search, the network and the players need to know of a game, beyond what OpenSpiel says.

OpenSpiel accepts illegal moves, and crashes on bad settings. So all that users give is checked here first.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation
from pydantic import JsonValue, ValidationError

from rl.catalog.strict import Strict, whole
from rl.errors import InvalidInputError, brief, explain
from rl.runtime.spaces import Array, Document, Name

State = Any  # OpenSpiel's.
_MOVES_SHOWN = 40


class Moves(Strict):
    moves: list[JsonValue]


class Rules(Strict):
    """The fields are the game's settings."""

    name: ClassVar[str]
    notation: ClassVar[str]
    square_moves: ClassVar[int] = 1
    """How many moves belong to each square. They are numbered square by square, and any others come last."""
    is_sudden: ClassVar[bool] = False
    """Whether a single move often wins, so that it pays to look for one everywhere."""
    position_form: ClassVar[type[Moves]] = Moves

    @property
    def is_costly(self) -> bool:
        """Whether a game lasts about a hundred moves or more."""
        return False

    @functools.cached_property
    def game(self) -> Any:
        return pyspiel.load_game(self.name, self.model_dump())

    @functools.cached_property
    def board(self) -> tuple[int, int]:
        _, rows, columns = self.game.observation_tensor_shape()
        return rows, columns

    @property
    def most_legal_moves(self) -> int:
        return int(self.game.num_distinct_actions())

    def documents(self) -> tuple[Document, Document]:
        """The observation's space and the action's."""
        shared: dict[str, Any] = {"subject": self.name, "settings": self.model_dump()}
        return Document(format=self.position_format(), **shared), Document(format=self.notation, **shared)

    def position_format(self) -> str:
        return '{"moves": [...]}, from the start'

    def read(self, observation: Any, field: str) -> State:
        """The position that a caller means. The game must not be over."""
        try:
            given = self.position_form.model_validate(observation)
        except ValidationError as error:
            raise InvalidInputError(
                f"{explain(error.errors(), field)} A position is {self.position_format()}."
            ) from None
        state = self.first_state(given, field)
        for index, move in enumerate(given.moves):
            if state.is_terminal():
                raise InvalidInputError(f"{field}.moves[{index}]: the game was over before this move.")
            state.apply_action(self.read_move(state, move, f"{field}.moves[{index}]"))
        if state.is_terminal():
            ending = "drawn" if not state.player_return(0) else "decided"
            raise InvalidInputError(f"{field}: the game is over, and {ending}, so there is no move to make.")
        return state

    def first_state(self, given: Any, field: str) -> State:
        return self.game.new_initial_state()

    def read_move(self, state: State, given: Any, field: str) -> int:
        name = given.strip().casefold() if isinstance(given, str) else str(whole(given))
        if (move := self.find_move(state, name)) is None:
            legal = ", ".join(map(str, self.write_moves(state, state.legal_actions()[:_MOVES_SHOWN])))
            more = " and more" * (len(state.legal_actions()) > _MOVES_SHOWN)
            raise InvalidInputError(
                f"{field}: {brief(given)} is an illegal move. Expected {self.notation}; legal here are {legal}{more}."
            )
        return move

    def find_move(self, state: State, name: str) -> int | None:
        """The legal move of this name, which is in lower case."""
        move = self._numbers.get(name)
        return move if move in state.legal_actions() else None

    def write_moves(self, state: State, moves: Sequence[int]) -> list[Name]:
        return [self.move_names[move] for move in moves]

    @functools.cached_property
    def move_names(self) -> list[Name]:
        return list(range(self.game.num_distinct_actions()))

    def planes(self, states: Sequence[State]) -> Array:
        """[states, planes, rows, columns] What the network sees: always from the side of the player to move."""
        raw = np.empty((len(states), self._observer.tensor.size), np.float32)
        for row, state in enumerate(states):
            self._observer.set_from(state, 0)
            raw[row] = self._observer.tensor
        is_second = np.array([state.current_player() for state in states], bool).reshape(-1, 1, 1, 1)
        return self.orient(raw.reshape(len(states), -1, *self.board), is_second, states)

    def orient(self, raw: Array, is_second: Array, states: Sequence[State]) -> Array:
        """From OpenSpiel's planes for its player 0."""
        raise NotImplementedError

    @functools.cached_property
    def symmetries(self) -> tuple[Array, Array]:
        """[symmetries, squares] Where each square of a turned board comes from; [symmetries, moves] where moves go."""
        squares = np.arange(np.prod(self.board)).reshape(self.board)
        turns = itertools.product([squares, squares.T], range(4))
        sources = np.array([np.rot90(side, quarter).ravel() for side, quarter in turns])
        others = np.arange(squares.size, self.game.num_distinct_actions())
        return sources, np.hstack([sources.argsort(), np.tile(others, (len(sources), 1))])

    @functools.cached_property
    def _numbers(self) -> dict[str, int]:
        return {str(name).casefold(): move for move, name in enumerate(self.move_names)}

    @functools.cached_property
    def _observer(self) -> Any:
        return make_observation(self.game)
