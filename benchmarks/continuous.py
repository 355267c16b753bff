"""Trains the algorithms for Box actions with their defaults, and prints how soon each reaches a task's target.

python benchmarks/continuous.py [--task Hopper-v5] [--algorithm svg1]
"""

import argparse
import math
import statistics

from running import run_job, running_service

DEFAULT = "default"
FAMILY = ["svg0", "svg1", "dpg", "td3", "ac_er", "svg_inf", "dvg"]
# An algorithm, a task, its target, a budget, and how many seeds. No default was chosen on these seeds, or on Reacher.
TRIALS = [
    *((name, "Pendulum-v1", -200, {"steps": 20_000}, 5) for name in ("svg0", "svg1", "dpg", "td3")),
    ("ac_er", "Pendulum-v1", -200, {"steps": 100_000}, 5),
    *((name, "Pendulum-v1", -300, {"steps": 200_000}, 5) for name in ("svg_inf", "dvg")),
    *((name, "Reacher-v5", -6, {"steps": 200_000}, 3) for name in FAMILY),
    ("svg1", "HalfCheetah-v5", 4000, {"steps": 400_000}, 3),
    ("svg1", "Hopper-v5", 1000, {"steps": 400_000}, 3),
    (DEFAULT, "Hopper-v5", 2000, {"max_seconds": 600}, 5),
]
FIRST_SEED = 100


def spread(values: list[float], digits: int) -> str:
    middle, low, high = (f"{pick(values):,.{digits}f}" for pick in (statistics.median, min, max))
    return f"{middle} ({low} to {high})".replace("inf", "a miss")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--task", action="append", choices={trial[1] for trial in TRIALS}, help="all by default")
    parser.add_argument("--algorithm", action="append", choices=[*FAMILY, DEFAULT], help="all by default")
    options = parser.parse_args()
    print("| Task | Target | Algorithm | Seeds that reach it | Steps, thousands | Seconds | Held-out return |")
    print("|---|---|---|---|---|---|---|")
    with running_service() as client:
        for algorithm, env, target, budget, seeds in TRIALS:
            if env not in (options.task or [env]) or algorithm not in (options.algorithm or [algorithm]):
                continue
            spec = {"env": env, "algorithm": None if algorithm == DEFAULT else algorithm, "engine": "native"}
            spec["eval_backoff"] = False  # So that steps are counted equally finely in short and long runs.
            run_job(client, spec | {"steps": 1})  # Compiles the steps.
            steps, seconds, returns = [], [], []
            for seed in range(FIRST_SEED, FIRST_SEED + seeds):
                job, taken = run_job(client, spec | budget | {"target_return": target, "seed": seed})
                steps.append(job["progress"]["steps"] / 1000 if job["reached_target"] else math.inf)
                seconds.append(taken if job["reached_target"] else math.inf)
                returns.append(client.get(f"/v1/policies/{job['policy_id']}").json()["evaluation"]["mean_return"])
            reached = f"{sum(map(math.isfinite, steps))} of {seeds}"
            figures = spread(steps, 0), spread(seconds, 1), spread(returns, int(abs(target) < 100))
            print(
                "|",
                " | ".join([env, f"{target:,}", f"`{job['spec']['algorithm']}`", reached, *figures]),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
