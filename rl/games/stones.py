"""The games in which players take turns to place a stone."""

import functools
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, model_validator

from rl.catalog.limits import MAX_BOARD_SIDE
from rl.games.rules import Rules, State
from rl.runtime.spaces import Array, Name


class _Stones(Rules):
    stone_planes: ClassVar[tuple[int, int, int]]
    """Where OpenSpiel has the first player's stones, the second's, and the empty squares."""

    def orient(self, raw: Array, is_second: Array, states: Sequence[State]) -> Array:
        first, second, empty = self.stone_planes
        return np.where(is_second, raw[:, [second, first, empty]], raw[:, [first, second, empty]])


class TicTacToe(_Stones):
    name = "tic_tac_toe"
    notation = "a cell's number, from 0 to 8, row by row"
    stone_planes = 2, 1, 0
    is_sudden = True


class ConnectFour(_Stones):
    name = "connect_four"
    notation = "a column's number, from 0"
    stone_planes = 0, 1, 2
    square_moves = 0
    is_sudden = True

    rows: Annotated[int, Field(ge=4, le=MAX_BOARD_SIDE)] = 6
    columns: Annotated[int, Field(ge=4, le=MAX_BOARD_SIDE)] = 7

    @property
    def is_costly(self) -> bool:
        return self.rows * self.columns > 150

    @functools.cached_property
    def symmetries(self) -> tuple[Array, Array]:
        squares, moves = np.arange(self.rows * self.columns).reshape(self.board), np.arange(self.columns)
        return np.array([squares.ravel(), squares[:, ::-1].ravel()]), np.array([moves, moves[::-1]])


class Othello(_Stones):
    name = "othello"
    notation = 'a square such as "d3", or "pass"'
    stone_planes = 1, 2, 0

    @property
    def is_costly(self) -> bool:
        return True

    @functools.cached_property
    def move_names(self) -> list[Name]:
        return [*(f"{column}{row}" for row in range(1, 9) for column in "abcdefgh"), "pass"]


class Go(_Stones):
    name = "go"
    notation = 'GTP, such as "C3" or "pass"'
    stone_planes = 0, 1, 2

    board_size: Annotated[int, Field(ge=2, le=MAX_BOARD_SIDE)] = 9
    komi: Annotated[float, Field(ge=-400, le=400)] = 7.5

    @model_validator(mode="before")
    @classmethod
    def _suit_komi(cls, given: Any) -> Any:
        """The usual 7.5 from 9 x 9 up, and a point less for each line fewer."""
        size = given.get("board_size")
        if given.get("komi") is None and isinstance(size, int | float) and 0 < size < 9:
            return given | {"komi": size - 1.5}
        return given

    @property
    def is_costly(self) -> bool:
        return self.board_size > 6

    @functools.cached_property
    def move_names(self) -> list[Name]:
        rows, columns = range(1, self.board_size + 1), "ABCDEFGHJKLMNOPQRST"[: self.board_size]  # GTP skips I.
        return [*(f"{column}{row}" for row in rows for column in columns), "pass"]

    def orient(self, raw: Array, is_second: Array, states: Sequence[State]) -> Array:
        """Adds who has the komi, whether a pass would end the game, and how near it is to its longest."""
        passing, longest = self.board_size**2, self.game.max_game_length()
        histories = [state.history() for state in states]
        facts = np.array([(len(moves) % 2, moves[-1:] == [passing], len(moves) / longest) for moves in histories], "f4")
        spread = np.broadcast_to(facts[:, :, None, None], (*facts.shape, *self.board))
        return np.concatenate([super().orient(raw, is_second, states), spread], axis=1)
