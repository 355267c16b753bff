"""How soon a job takes its first step, and what share of a ten-second job is anything but learning.

    python benchmarks/overhead.py

Learning is the trainer's CPU time inside its agent's iterations, and the whole job runs from the request to
`succeeded`, on one core with the service.
"""

import os
import statistics
import time
from pathlib import Path

import httpx
from running import run_job, running_service

JOBS = [("CartPole-v1", "dqn"), ("CartPole-v1", "ppo"), ("Pendulum-v1", "sac"), ("HalfCheetah-v5", "sac")]
SEEDS = range(100, 103)


def run(client: httpx.Client, **spec: object) -> tuple[dict, float]:
    return run_job(client, spec | {"engine": "native"})


def logged(client: httpx.Client, job: dict, label: str) -> list[float]:
    return [float(rest.split()[0]) for rest in client.get(f"/v1/jobs/{job['id']}/logs").text.split(label)[1:]]


def seconds_to_first_step(client: httpx.Client) -> float:
    requested_at = time.time()
    job, _ = run(client, env="Stamping-v0", steps=1)
    return logged(client, job, "Stepped at")[0] - requested_at


def whole_and_learning_seconds(client: httpx.Client, **spec: object) -> tuple[float, float]:
    job, whole = run(client, **spec, max_seconds=10)
    return whole, logged(client, job, "Learned for")[-1]


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with running_service("--env-module", str(Path(__file__).with_name("timed_envs.py"))) as client:
        _, *delays = (seconds_to_first_step(client) for _ in range(11))
        print(f"First step: {statistics.median(delays):.2f} s after the request, and {max(delays):.2f} s at worst.\n")
        print("| Job | Whole job, s | Learning, s | All else |\n|---|---|---|---|")
        for env, algorithm in JOBS:
            spec = {"env": f"Timed{env}", "algorithm": algorithm}
            run(client, **spec, steps=1)  # Compiles the steps.
            runs = [whole_and_learning_seconds(client, **spec, seed=seed) for seed in SEEDS]
            whole, learning = map(statistics.fmean, zip(*runs, strict=True))
            print(f"| {env}, `{algorithm}` | {whole:.1f} | {learning:.1f} | {1 - learning / whole:.0%} |", flush=True)


if __name__ == "__main__":
    main()
