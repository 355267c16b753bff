"""Expert iteration on a game: AlphaZero (Silver et al. 2018), with Gumbel root selection.

    in each of many games:
        search from the position, and make the move that the search picks
        when the game ends, each position becomes an example: the search's improved policy, and a value
    policy loss: cross-entropy with the improved policy, over the legal moves
    value loss: squared error

The value's target is a lambda-return over the later searches' values and the outcome, which is less noisy than
the outcome alone. It is discounted, so that a quick win is worth more than a slow one.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from rl.agents.base import Outputs
from rl.agents.expert_iteration import ExpertIteration
from rl.catalog.plan import Plan
from rl.catalog.search_params import ExpertIterationParams
from rl.envs.copies import Copies, opened
from rl.games.catalog import rules_of
from rl.games.env import GameEnv
from rl.games.evaluators import guided
from rl.games.policy import GamePolicy
from rl.games.rules import State
from rl.parts.board import BoardNetwork
from rl.runtime.manifest import Manifest
from rl.runtime.policy import Policy
from rl.runtime.spaces import Array, Spaces
from rl.search.gumbel import GumbelTree
from rl.search.tree import grow
from rl.task import Task

_NO_MOVE = -1


@dataclass
class _Turn:
    planes: Array
    moves: list[int]
    policy: list[float]
    sign: int
    value: float
    """The search's, for the player to move."""


@dataclass
class _Game:
    state: State
    turns: list[_Turn] = field(default_factory=list)


class SelfPlay(ExpertIteration):
    def __init__(self, params: ExpertIterationParams, spaces: Spaces, plan: Plan) -> None:
        rules = rules_of(spaces)
        planes, width = rules.planes([rules.game.new_initial_state()])[0], rules.most_legal_moves
        network = BoardNetwork(
            planes.shape, params.policy_hidden, rules.square_moves, rules.game.num_distinct_actions()
        )
        blank = {"planes": planes.astype("f2"), "moves": np.zeros(width, "i2"), "policy": np.zeros(width, "f2")}
        super().__init__(params, spaces, plan, network, blank | {"value": np.zeros((), "f4")})
        self._rules, self._longest = rules, 2 * plan.max_episode_steps

    def connect(self, task: Task, copies: Callable[[int], Copies], device: torch.device) -> None:
        super().connect(task, copies, device)
        with opened(task.make_env) as env:
            assert isinstance(env.unwrapped, GameEnv)
            self._starts = env.unwrapped.starts
        self._games: list[_Game] = []
        self._symmetries = [torch.from_numpy(table).to(device) for table in self._rules.symmetries]

    def search(self) -> dict[str, Array] | None:
        settings, rules = self.settings, self._rules
        games = self._games + [_Game(self._opening()) for _ in range(settings.parallel_searches - len(self._games))]
        noises = self.random.gumbel(size=(len(games), rules.most_legal_moves)).tolist()
        tuning = {"exploration": settings.exploration, "gamma": settings.gamma, "looks_ahead": rules.is_sudden}
        trees = [GumbelTree(game.state, noise, **tuning) for game, noise in zip(games, noises, strict=True)]
        grow(trees, guided(rules, self.consult), settings.training_simulations)
        for game, tree, planes in zip(games, trees, rules.planes([game.state for game in games]), strict=True):
            game.turns.append(_Turn(planes, tree.root.moves, tree.policy(), tree.root.sign, tree.value()))
            game.state.apply_action(tree.root.moves[tree.best()])
        self.steps += len(games)
        ended = [game for game in games if self._is_over(game)]
        self._games = [game for game in games if not self._is_over(game)]
        return self._examples(ended) if ended else None

    def losses(self, batch: dict[str, Tensor]) -> Outputs:
        squares, moves = self._symmetries
        turn = torch.from_numpy(self.random.integers(len(squares), size=len(batch["value"]))).to(self.device)
        planes = batch["planes"].float()
        planes = planes.flatten(2).take_along_dim(squares[turn, None], dim=2).view_as(planes)
        outputs = self.network([planes])
        logits = outputs["logits"].gather(1, moves[turn[:, None], batch["moves"].long()])
        log_policy = logits.masked_fill(batch["moves"] == _NO_MOVE, -1e9).log_softmax(1)
        return {
            "actor_loss": -(batch["policy"] * log_policy).sum(1).mean(),
            "critic_loss": (outputs["value"] - batch["value"]).square().mean(),
        }

    def snapshot(self) -> Policy:
        search = self.settings.model_dump(include={"simulations", "exploration", "gamma"})
        return GamePolicy(Manifest(kind="game", spaces=self.spaces, search=search), self.evaluator())

    def _opening(self) -> State:
        state = self._starts[self.random.integers(len(self._starts))].clone()
        for _ in range(self.random.integers(self.settings.random_moves + 1)):
            legal = state.legal_actions()
            if (after := state.child(legal[self.random.integers(len(legal))])).is_terminal():
                break
            state = after
        return state

    def _is_over(self, game: _Game) -> bool:
        return game.state.is_terminal() or len(game.turns) >= self._longest

    def _examples(self, games: list[_Game]) -> dict[str, Array]:
        turns = [turn for game in games for turn in game.turns]
        moves = np.full((len(turns), self._rules.most_legal_moves), _NO_MOVE)
        policy = np.zeros(moves.shape)
        for row, turn in enumerate(turns):
            moves[row, : len(turn.moves)], policy[row, : len(turn.moves)] = turn.moves, turn.policy
        values = np.concatenate([self._value_targets(game) for game in games])
        return {"planes": np.array([turn.planes for turn in turns]), "moves": moves, "policy": policy, "value": values}

    def _value_targets(self, game: _Game) -> list[float]:
        weight, gamma, last = self.settings.outcome_weight, self.settings.gamma, game.turns[-1]
        # For the first player. A game that was cut off is not a draw: its last search says what it was worth.
        ahead = gamma * game.state.player_return(0) if game.state.is_terminal() else last.sign * last.value
        targets = []
        for turn in reversed(game.turns):
            targets.append((1 - weight) * turn.value + weight * turn.sign * ahead)
            ahead = gamma * turn.sign * targets[-1]
        return targets[::-1]
