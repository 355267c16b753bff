"""Times the rollout search beside OpenSpiel's, and self-play, in CPU time on one core.

python benchmarks/search_speed.py
"""

import functools
import gc
import time
from collections.abc import Callable

import numpy as np
import pyspiel
import torch
from open_spiel.python.algorithms import mcts

from rl.agents.registry import build_agent
from rl.catalog.plan import make_plan
from rl.catalog.spec import Spec
from rl.envs.description import describe
from rl.envs.source import EnvSource
from rl.games.catalog import GAMES
from rl.games.evaluators import rollouts
from rl.games.rules import Rules
from rl.search.tree import Tree, grow
from rl.task import Task

SIMULATIONS = {"connect_four": 1000, "othello": 300, "go": 500, "chess": 100}


def searches(rules: Rules, simulations: int) -> list[Callable[[], object]]:
    """OpenSpiel's in Python and in C++, and ours. Each has one rollout for a leaf, and backs up proven results."""
    game, state, random = rules.game, rules.game.new_initial_state(), np.random.RandomState(0)
    python = mcts.MCTSBot(game, 2, simulations, mcts.RandomRolloutEvaluator(1, random), random_state=random)
    native = pyspiel.MCTSBot(game, pyspiel.RandomRolloutEvaluator(1, 0), 2, simulations, 1000, True, 0, False)
    evaluate = rollouts(np.random.default_rng(0))
    return [
        functools.partial(python.step, state),
        functools.partial(native.step, state),
        lambda: grow([Tree(state, exploration=1, gamma=0.99)], evaluate, simulations),
    ]


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def self_play_rate(game: str, duration: float = 8) -> float:
    """Positions a second, with the learning that they call for."""
    source = EnvSource(f"games/{game}")
    plan = make_plan(Spec(env=source.id), describe(source))
    task = Task.open(source, plan)
    agent = build_agent(plan, task.spaces)
    agent.connect(task, NotImplemented, torch.device("cpu"))
    spent = 0.0
    while spent < duration:
        spent += seconds(agent.iterate)
    return int(agent.steps) / spent


def main() -> None:
    gc.freeze()  # As in the service's processes.
    print("| Game | OpenSpiel, Python | OpenSpiel, C++ | rlyard | To Python | To C++ | Self-play positions |")
    print("|---|---|---|---|---|---|---|")
    for game, simulations in SIMULATIONS.items():
        sides = searches(GAMES[game](), simulations)
        python, native, ours = simulations / np.median([list(map(seconds, sides)) for _ in range(5)], axis=0)
        rates = " | ".join(f"{rate:,.0f}" for rate in (python, native, ours))
        print(f"| {game} | {rates} | {ours / python:.1f} | {ours / native:.2f} | {self_play_rate(game):,.0f} |")


if __name__ == "__main__":
    main()
