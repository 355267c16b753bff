"""Notation, planes and symmetries, against python-chess and against OpenSpiel's own play."""

import random

import chess
import numpy as np
import pytest

from rl.errors import InvalidInputError
from rl.games.catalog import GAMES

CASTLINGS = "r3k2r/pppp1ppp/8/4pP2/8/8/PPPPP1PP/R3K2R w KQkq e6 0 1"


def random_game(rules, chance):
    state = rules.game.new_initial_state()
    while not state.is_terminal():
        yield state.clone()
        state.apply_action(chance.choice(state.legal_actions()))


def test_legal_moves_and_notation_agree_with_python_chess():
    rules, chance, positions, kinds = GAMES["chess"](), random.Random(0), 0, set()
    for start in [chess.STARTING_FEN, CASTLINGS] * 10:
        board, state = chess.Board(start), rules.read({"fen": start}, "position")
        while not state.is_terminal() and board.ply() < 200:
            legal = sorted(move.uci() for move in board.legal_moves)
            for same in (state, rules.read({"fen": board.fen(en_passant="fen")}, "position")):
                assert sorted(rules.write_moves(same, same.legal_actions())) == legal
            special = {
                move: "castling" if board.is_castling(move) else move.promotion or "en passant"
                for move in board.legal_moves
                if board.is_castling(move) or board.is_en_passant(move) or move.promotion
            }
            move = chance.choice(list(special if special and chance.random() < 0.5 else board.legal_moves))
            kinds.add(special.get(move))
            state.apply_action(rules.read_move(state, move.uci(), "move"))
            board.push(move)
            positions += 1
        assert board.is_checkmate() == bool(state.player_return(0))
    assert positions > 3000
    assert kinds == {None, "castling", "en passant", chess.QUEEN, chess.ROOK, chess.BISHOP, chess.KNIGHT}


def test_the_network_sees_chess_from_the_side_to_move_and_moves_belong_to_their_squares():
    rules, board = GAMES["chess"](), chess.Board("r3k2r/1p6/8/8/8/2N5/8/R3K3 w Qk - 3 1")
    white, black = (rules.read({"fen": each.fen()}, "position") for each in (board, board.mirror()))
    planes = rules.planes([white, black])
    np.testing.assert_array_equal(planes[0], planes[1])
    own_squares = np.flatnonzero(planes[0, 0:12:2].sum(0))
    assert {move // 73 for move in white.legal_actions()} == {*own_squares, 64}


@pytest.mark.parametrize("game", ["connect_four", "go", "othello", "tic_tac_toe"])
def test_the_first_plane_holds_the_movers_stones(game):
    rules = GAMES[game]()
    before = list(random_game(rules, random.Random(0)))[2]
    mine, theirs = rules.planes([before])[0, :2]
    after = rules.planes([before.child(before.legal_actions()[0])])[0]
    assert after[1].sum() > mine.sum()
    assert (after[1] >= mine).all()
    assert (after[0] <= theirs).all()


@pytest.mark.parametrize(("game", "count"), [("connect_four", 2), ("go", 8), ("tic_tac_toe", 8)])
def test_a_symmetry_turns_the_board_and_the_moves_alike(game, count):
    rules = GAMES[game]()
    state = list(random_game(rules, random.Random(1)))[-2]
    assert len({tuple(squares) for squares in rules.symmetries[0]}) == count
    for squares, moves in zip(*rules.symmetries, strict=True):
        turned = rules.read({"moves": rules.write_moves(state, moves[state.history()])}, "position")
        planes = rules.planes([state, turned]).reshape(2, -1, len(squares))
        np.testing.assert_array_equal(planes[0][:, squares], planes[1])


@pytest.mark.parametrize("game", ["go", "othello"])
def test_squares_are_named_as_openspiel_names_them(game):
    rules = GAMES[game]()
    for state in random_game(rules, random.Random(0)):
        theirs = [state.action_to_string(move).split()[-1].lower() for move in state.legal_actions()]
        assert [name.lower() for name in rules.write_moves(state, state.legal_actions())] == theirs


@pytest.mark.parametrize(
    ("settings", "komi"),
    [({}, 7.5), ({"board_size": 5}, 3.5), ({"board_size": 19}, 7.5), ({"board_size": 5, "komi": 0}, 0)],
)
def test_komi_suits_the_board(settings, komi):
    assert GAMES["go"].model_validate(settings).game.get_parameters()["komi"] == komi


@pytest.mark.parametrize(
    ("game", "typed", "clean"),
    [("go", [" c3", "PASS"], ["C3", "pass"]), ("chess", ["E2E4 "], ["e2e4"]), ("connect_four", ["3", 2.0], [3, 2])],
)
def test_moves_may_be_typed_loosely(game, typed, clean):
    rules = GAMES[game]()
    assert rules.read({"moves": typed}, "position").history() == rules.read({"moves": clean}, "position").history()


@pytest.mark.parametrize(
    ("game", "position", "message"),
    [
        ("chess", {"moves": ["e2e4", "e2e4"]}, r"position.moves\[1\]: 'e2e4' is an illegal move.* a7a6"),
        ("chess", {"moves": ["Nf3"]}, "illegal move. Expected UCI"),
        ("chess", {"fen": "8/8/8/8/8/8/K6k w - - 0 1"}, "position.fen: .* malformed FEN: expected 8 rows"),
        ("chess", {"fen": "8/8/8/8/8/8/8/Q7 w - - 0 1"}, "impossible position: missing king"),
        ("chess", {"fen": "k7/8/8/8/8/8/8/KR6 w - - 0 99999999999"}, "move counts"),
        ("chess", {"moves": ["f2f3", "e7e5", "g2g4", "d8h4"]}, "the game is over, and decided"),
        ("chess", {"fen": "k7/2Q5/8/8/8/8/8/K7 b - - 0 1"}, "the game is over, and drawn"),
        ("chess", {}, "expected moves or fen"),
        ("go", {"moves": ["pass", "pass", "C3"]}, r"moves\[2\]: the game was over"),
        ("go", {"moves": ["I3"]}, "illegal move"),
        ("go", {"fen": "x"}, "unknown field 'fen'"),
        ("connect_four", {"moves": [0] * 7}, r"moves\[6\]: 0 is an illegal move"),
        ("tic_tac_toe", {"moves": [True]}, "illegal move"),
        ("tic_tac_toe", {"moves": [-1]}, "illegal move"),
        ("tic_tac_toe", {"moves": [[1]]}, "illegal move"),
        ("othello", ["d3"], "A position is"),
    ],
)
def test_a_bad_position_is_refused_with_its_cause(game, position, message):
    with pytest.raises(InvalidInputError, match=message):
        GAMES[game]().read(position, "position")
