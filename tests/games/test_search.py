"""The search, on games whose answers are known, and on MDPs against value iteration."""

import math
import tracemalloc

import numpy as np
import pytest

from rl.envs.model import Model
from rl.errors import InvalidInputError
from rl.games.catalog import GAMES
from rl.parts.bellman import Bellman
from rl.runtime.manifest import Manifest
from rl.runtime.planner import PlannerPolicy
from rl.runtime.spaces import Discrete, Spaces
from rl.search.chance import ChanceTree, Dynamics
from rl.search.gumbel import GumbelTree
from rl.search.node import Node
from rl.search.tree import Tree, grow
from tests.games.players import ask, rollout_player
from tests.rl.running import Setup


def uninformed(leaves):
    return [([0.0] * len(moves), 0.0) for _, moves in leaves]


def tic_tac_toe(*moves):
    return GAMES["tic_tac_toe"]().read({"moves": list(moves)}, "position")


def test_selection_is_the_lectures_formula():
    node, rewards = Node(tic_tac_toe(0, 1, 2, 3, 5, 4)), [[1, 0, 1, 1, 0, 1], [0, 1], [0]]
    node.open(lambda: 0)
    for index, values in enumerate(rewards):
        assert node.select(1) == index  # Each is tried before any is repeated.
        for value in values:
            node.record(index, value, gamma=1)
    chosen = set()
    for cp in np.linspace(0, 3, 30):
        uct = [np.mean(r) + cp * math.sqrt(math.log(1 + 9) / len(r)) for r in rewards]
        assert node.select(cp) == np.argmax(uct)
        chosen.add(np.argmax(uct))
    assert chosen == {0, 1, 2}


@pytest.mark.parametrize("kind", [Tree, GumbelTree])
def test_proofs_agree_with_minimax(kind):
    def minimax(state):
        if state.is_terminal():
            return state.player_return(0)
        return (min if state.current_player() else max)(minimax(state.child(move)) for move in state.legal_actions())

    states = [tic_tac_toe(4, 0, third) for third in (1, 2, 5, 8)] + [tic_tac_toe(4, 1), tic_tac_toe(4, 1, 0)]
    trees = [kind(state, exploration=2, gamma=1) for state in states]
    grow(trees, uninformed, 20_000)
    assert [tree.root.is_proven for tree in trees] == [True] * 6
    assert [tree.root.value for tree in trees] == list(map(minimax, states)) == [0, 0, 0, 0, 1, 1]
    for tree, state in zip(trees, states, strict=True):
        assert minimax(state.child(tree.root.moves[tree.best()])) == tree.root.value


def test_leaves_of_all_trees_share_each_batch():
    sizes, trees = [], [GumbelTree(tic_tac_toe(first), exploration=2, gamma=1) for first in range(5)]
    grow(trees, lambda leaves: sizes.append(len(leaves)) or uninformed(leaves), 16)
    assert sizes == [5] * 17
    assert [sum(tree.root.counts) for tree in trees] == [16] * 5


def test_gumbel_halves_its_candidates_and_overrules_a_wrong_prior():
    def evaluate(leaves):
        """The prior likes low columns, but only a first stone in column 5 is good."""
        return [([-0.3 * move for move in moves], 0.5 * (state.history()[:1] == [5])) for state, moves in leaves]

    tree = GumbelTree(GAMES["connect_four"]().game.new_initial_state(), exploration=2, gamma=1)
    grow([tree], evaluate, 84)
    assert tree.root.counts == [25, 11, 11, 4, 4, 25, 4]
    assert tree.best() == np.argmax(tree.policy()) == 5


def test_a_long_search_finds_a_mate_that_the_prior_ranks_last():
    rules, fen = GAMES["chess"](), "r2qkb1r/pp2nppp/3p4/2pNN1B1/2BnP3/3P4/PPP2PPP/R2bK2R w KQkq - 1 1"
    tree = GumbelTree(state := rules.read({"fen": fen}, "position"), exploration=2, gamma=1, looks_ahead=True)
    key = rules.read_move(state, "d5f6", "move")
    grow([tree], lambda leaves: [([-0.01 * (move == key) for move in moves], 0.0) for _, moves in leaves], 1000)
    assert (tree.root.is_proven, tree.root.moves[tree.best()]) == (True, key)


def test_gumbel_turns_to_other_moves_once_its_favourites_are_refuted():
    def against_the_block(leaves):
        return [([-20.0 * (move == 2) for move in moves], 0.0) for _, moves in leaves]

    tree = GumbelTree(tic_tac_toe(0, 4, 1), exploration=2, gamma=1, looks_ahead=True)
    grow([tree], against_the_block, 5)
    assert tree.root.moves[tree.best()] == 2
    assert max(tree.policy()) == 1


@pytest.mark.parametrize(
    ("fen", "mate"),
    [
        ("r3k3/8/8/8/8/8/5PPP/6K1 b - - 0 1", "a8a1"),
        ("8/8/8/8/4p1p1/4pkp1/8/2N1K2R w K - 0 1", "e1g1"),
        ("8/8/7p/RPp4k/7p/8/8/K5R1 w - c6 0 1", "b5c6"),
        ("6nr/5Ppk/6pp/8/8/8/8/K7 w - - 0 1", "f7f8n"),
    ],
    ids=["black", "castling", "en passant", "underpromotion"],
)
def test_a_mate_in_one_is_found_with_a_single_simulation(fen, mate):
    answer = ask(rollout_player("chess"), {"fen": fen}, simulations=1)
    assert (answer["action"], answer["value"], answer["outcome"], answer["legal_moves"]) == (mate, 1, "win", [])


def test_temperature_samples_and_a_seed_repeats():
    player, empty = rollout_player("connect_four"), {"moves": []}

    def moves(temperature):
        return [
            ask(player, empty, np.random.default_rng(seed), simulations=300, temperature=temperature)["action"]
            for seed in range(40)
        ]

    assert moves(5) == moves(5)
    assert len(set(moves(5))) == 7
    assert moves(0).count(3) > 2 * moves(5).count(3)


def test_a_search_that_is_out_of_time_answers_with_what_it_has():
    answer = ask(rollout_player("chess"), {"moves": []}, simulations=100_000, max_seconds=1e-6)
    assert sum(answer["visits"].values()) == answer["visits"][answer["action"]] == 1


def test_no_simulations_need_a_network():
    with pytest.raises(InvalidInputError, match="this policy has none"):
        ask(rollout_player("go"), {"moves": []}, simulations=0)


def optimal_q(model, gamma):
    bellman, values = Bellman(model, gamma), np.zeros(len(model.start))
    for _ in range(3000):
        values = bellman.greedy(bellman.q(values))[0]
    return bellman.q(values)


def random_mdp(seed, unit, states=6, actions=3):
    random = np.random.default_rng(seed)
    state, action = np.indices((states, actions, 2))[:2].reshape(2, -1)
    return Model.from_rows(
        start=np.full(states, 1 / states),
        actions=actions,
        state=state,
        action=action,
        next_state=random.integers(states, size=len(state)),
        probability=random.dirichlet([1, 1], size=states * actions).ravel(),
        reward=unit * random.normal(size=len(state)),
        terminal=random.random(len(state)) < 0.1 * (seed % 2),
    )


def searched(model, gamma, simulations):
    """The best pair of each state, and its value."""
    dynamics = Dynamics(model, gamma)
    trees = [ChanceTree(dynamics, state, exploration=1, seed=0) for state in range(len(model.start))]
    grow(trees, dynamics.roll_out, simulations)
    return model.legal.starts[:-1] + [tree.best() for tree in trees], [tree.value() for tree in trees]


@pytest.mark.parametrize(
    ("seed", "gamma", "unit"), [(0, 0.9, 1), (1, 0.99, 1e4), (2, 0.99, 1e-3), (3, 0.5, 1), (4, 0.95, 1)]
)
def test_on_an_mdp_it_converges_to_value_iteration(seed, gamma, unit):
    model = random_mdp(seed, unit)
    q = optimal_q(model, gamma).reshape(6, 3)
    pairs, values = searched(model, gamma, 1000)
    assert (pairs % 3).tolist() == q.argmax(1).tolist()
    assert values == pytest.approx(q.max(1), rel=0.02)


def test_a_search_that_finds_nothing_new_can_still_be_stopped():
    dynamics, asked = Dynamics(random_mdp(0, 1), 0.9), []
    grow(
        [ChanceTree(dynamics, 0, exploration=1, seed=0)],
        dynamics.roll_out,
        10**9,
        lambda: asked.append(1) or len(asked) > 200,
    )
    assert len(asked) == 201


def test_it_crosses_the_frozen_lake_as_value_iteration_does():
    model = Setup(env="FrozenLake-v1").task.model()
    q = optimal_q(model, 0.99)
    assert q[searched(model, 0.99, 1000)[0]] == pytest.approx(q.reshape(16, 4).max(1))


def test_a_planner_remembers_only_the_actions_that_a_state_offers():
    states, actions = 100, 10_000
    state = np.arange(states).repeat(2)
    action, ones = 100 * state + np.tile([3, 7], states), np.ones(len(state))
    outcomes = {"next_state": state, "probability": ones, "reward": ones * (action % 100), "terminal": ones > 0}
    model = Model.from_rows(start=np.full(states, 1 / states), actions=actions, state=state, action=action, **outcomes)
    spaces = Spaces(observation=Discrete(n=states), action=Discrete(n=actions))
    search = {"simulations": 4, "exploration": 1, "gamma": 0.9}
    policy = PlannerPolicy(Manifest(kind="planner", spaces=spaces, search=search), model.to_files())
    tracemalloc.start()
    chosen = policy.act([np.arange(states)])["action"]
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert chosen.tolist() == action[1::2].tolist()
    assert kept < 2 * states * actions  # Rows of all actions would take 16 bytes for each.
    again = policy.act([np.array([1])])
    assert (again["q_values"][0, [103, 104, 107]].tolist(), again["visits"].sum()) == ([3, -np.inf, 7], 4)
