"""Gives each of twelve held-out tasks five minutes on one core, with only `env`, `seed` and a target.

    python benchmarks/unseen_tasks.py

The tasks and targets were fixed before the defaults were tuned. Tune nothing on them, or they stop being evidence.
"""

import argparse
import os
from pathlib import Path

from running import run_job, running_service

SECONDS = 300
# Each task's kind and target.
TASKS = {
    "MountainCar-v0": ("Sparse reward", -110),
    "MountainCarContinuous-v0": ("Sparse reward", 90),
    "InvertedDoublePendulum-v5": ("Long horizon", 9100),
    "Swimmer-v5": ("Long horizon", 200),
    "UnknownLake-v0": ("Stochastic grid", 0.75),
    "UnknownTaxi-v0": ("Stochastic grid", 0),
    "Walker2d-v5": ("Locomotion", 2000),
    "Ant-v5": ("Locomotion", 2000),
    "BipedalWalker-v3": ("Locomotion", 250),
    "SeatPricing-v0": ("Business", 12_000),
    "Pusher-v5": ("Manipulation", -30),
    "LunarLanderContinuous-v3": ("Landing", 200),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--task", action="append", choices=TASKS, help="all by default")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    print("| Task | Kind | Target | Algorithm | Each seed's seconds (thousand steps; held-out score) |")
    print("|---|---|---|---|---|")
    with running_service("--env-module", str(Path(__file__).with_name("unseen_envs.py")), cold=True) as client:
        for env in options.task or TASKS:
            (kind, target), runs = TASKS[env], []
            for seed in range(100, 100 + options.seeds):
                spec = {"env": env, "seed": seed, "target_return": target, "max_seconds": SECONDS}
                job, seconds = run_job(client, spec)
                score = client.get(f"/v1/policies/{job['policy_id']}").json()["evaluation"]["mean_return"]
                outcome = f"{seconds:.0f}" if job["reached_target"] and seconds <= SECONDS else "**missed**"
                runs.append(f"{outcome} ({job['progress']['steps'] / 1000:,.0f}; {score:.5g})")
            print(f"| {env} | {kind} | {target:,} | `{job['spec']['algorithm']}` | {', '.join(runs)} |", flush=True)


if __name__ == "__main__":
    main()
