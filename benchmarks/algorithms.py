"""Times every algorithm with its defaults, on a small and a large task.

    python benchmarks/algorithms.py [--algorithm sac]

Each figure is a whole job on one core, from the request to `succeeded`, once its steps are compiled.
"""

import argparse
import os

import httpx
from running import run_job, running_service

from rl.catalog.algorithms import ALGORITHMS

SECONDS = 4
DISCRETE = {"env": "CartPole-v1"}, {"env": "LunarLander-v3"}
CONTINUOUS = {"env": "Pendulum-v1"}, {"env": "Ant-v5"}
GAMES = {"env": "games/tic_tac_toe"}, {"env": "games/othello"}
TASKS = dict.fromkeys(ALGORITHMS, CONTINUOUS) | {
    **dict.fromkeys(["dqn", "ppo", "actor_critic", "vpg", "reinforce", "dagger"], DISCRETE),
    "value_iteration": ({"env": "FrozenLake-v1"}, {"env": "Taxi-v4"}),
    "expert_iteration": GAMES,
    "mcts": GAMES,
}


def time_job(client: httpx.Client, algorithm: str, task: dict) -> str:
    spec = task | {"algorithm": algorithm, "engine": "native", "eval_episodes": 2}
    if algorithm == "dagger":
        spec["params"] = {"expert": run_job(client, task | {"steps": 1, "engine": "eager"})[0]["policy_id"]}
    _, first = run_job(client, spec | {"steps": 1})
    job, seconds = run_job(client, spec | {"max_seconds": SECONDS})
    steps = job["progress"]["steps"]
    figure = f"{steps / seconds:,.0f}" if seconds >= SECONDS else f"done in {seconds:.2f} s"
    return f"{task['env']} | {figure} | {first:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--algorithm", action="append", choices=TASKS, help="all by default")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| Algorithm | Small task | Steps a second | Set-up, s | Large task | Steps a second | Set-up, s |")
    print("|---|---|---|---|---|---|---|")
    with running_service(cold=True) as client:
        for algorithm in options.algorithm or TASKS:
            print(
                f"| `{algorithm}` |",
                *(f"{time_job(client, algorithm, task)} |" for task in TASKS[algorithm]),
                flush=True,
            )


if __name__ == "__main__":
    main()
