"""Chess. python-chess checks each FEN first, since a malformed one crashes OpenSpiel."""

import functools
import re
from collections.abc import Sequence
from typing import Annotated, Any

import chess
import numpy as np
import pyspiel
from pydantic import Field, JsonValue, model_validator

from rl.errors import InvalidInputError, brief
from rl.games.rules import Moves, Rules, State
from rl.runtime.spaces import Array, Name

_UCI = re.compile(r"([a-h])([1-8])[a-h][1-8][qrbn]?")
_MOST_MOVES_IN_A_FEN = 10_000
# OpenSpiel's planes are each piece for White and for Black, empty squares, repetitions, the side to move, the
# fifty-move count, and the two castling rights of White and of Black.
_AS_WHITE = [*range(14), *range(15, 20)]
_AS_BLACK = [*(piece ^ 1 for piece in range(12)), 12, 13, 15, 18, 19, 16, 17]


class _Position(Moves):
    fen: Annotated[str, Field(max_length=200)] | None = None
    moves: list[JsonValue] = []

    @model_validator(mode="after")
    def _not_empty(self) -> "_Position":
        if not self.model_fields_set:
            raise ValueError("expected moves or fen; got neither.")
        return self


class Chess(Rules):
    name = "chess"
    notation = 'UCI, such as "e2e4" or "e7e8q"'
    square_moves = 73
    is_sudden = True
    position_form = _Position

    @property
    def is_costly(self) -> bool:
        return True

    @property
    def most_legal_moves(self) -> int:
        return 218

    def position_format(self) -> str:
        return '{"moves": [...]} from the start, or {"fen": "..."} with or without moves'

    def first_state(self, given: Any, field: str) -> State:
        return self.game.new_initial_state(*([] if given.fen is None else [checked_fen(given.fen, f"{field}.fen")]))

    def find_move(self, state: State, name: str) -> int | None:
        if not (uci := _UCI.fullmatch(name)):
            return None
        rank = int(uci[2]) - 1
        square = "abcdefgh".index(uci[1]) * 8 + (rank if state.current_player() else 7 - rank)
        # Only this square's moves and the castlings are spelt out, since spelling is slow.
        moves = [move for move in state.legal_actions() if move // self.square_moves in (square, 64)]
        return dict(zip(self.write_moves(state, moves), moves, strict=True)).get(name)

    def write_moves(self, state: State, moves: Sequence[int]) -> list[Name]:
        board = state.board()
        return [pyspiel.chess.action_to_move(move, board).to_lan() for move in moves]

    def orient(self, raw: Array, is_second: Array, states: Sequence[State]) -> Array:
        """White is OpenSpiel's second player. Its moves are numbered file by file, from the mover's own side."""
        return np.ascontiguousarray(np.where(is_second, raw[:, _AS_WHITE], raw[:, _AS_BLACK, ::-1]).swapaxes(2, 3))

    @functools.cached_property
    def symmetries(self) -> tuple[Array, Array]:
        return np.arange(64)[None], np.arange(self.game.num_distinct_actions())[None]


def checked_fen(fen: str, field: str) -> str:
    """In the one spelling that OpenSpiel is sure to read."""
    try:
        board = chess.Board(fen.strip())
    except ValueError as error:
        raise InvalidInputError(f"{field}: {brief(fen)} is a malformed FEN: {str(error).split(':')[0]}.") from None
    if status := board.status():
        faults = str(status.name).lower().replace("_", " ").replace("|", ", ")
        raise InvalidInputError(f"{field}: the FEN {brief(fen)} is an impossible position: {faults}.")
    if max(board.halfmove_clock, board.fullmove_number) > _MOST_MOVES_IN_A_FEN:
        raise InvalidInputError(f"{field}: the FEN's move counts should be at most {_MOST_MOVES_IN_A_FEN:,}.")
    return board.fen()
