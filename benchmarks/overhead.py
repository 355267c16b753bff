"""How soon a job takes its first step, and what share of a ten-second job is anything but learning.

    python benchmarks/overhead.py

The share compares the whole job, from the request to `succeeded`, with a bare loop that does the same learning on the
same core. The service loads this file too, as its env module.
"""

import os
import statistics
import time
from typing import Any

import gymnasium
import httpx
from gymnasium.envs.classic_control import CartPoleEnv
from running import paused, run_job, running_service, started

JOBS = [("CartPole-v1", "dqn"), ("CartPole-v1", "ppo"), ("Pendulum-v1", "sac"), ("HalfCheetah-v5", "sac")]


class Stamping(CartPoleEnv):
    """Prints when each copy takes its first step. Only the trainer's output reaches the job's log."""

    has_stepped = False

    def step(self, action: Any) -> Any:
        if not self.has_stepped:
            self.has_stepped = True
            print("Stepped at", time.time())
        return super().step(action)


gymnasium.register("Stamping-v0", Stamping, max_episode_steps=500)


def run(client: httpx.Client, **spec: object) -> tuple[dict, float]:
    return run_job(client, spec | {"engine": "native"})


def seconds_to_first_step(client: httpx.Client) -> float:
    requested_at = time.time()
    job, _ = run(client, env="Stamping-v0", steps=1)
    log = client.get(f"/v1/jobs/{job['id']}/logs").text
    return float(log.partition("Stepped at")[2].split()[0]) - requested_at


def seconds_of_learning(job: dict) -> float:
    import torch

    from rl.agents.registry import build_agent
    from rl.catalog.plan import Plan
    from rl.engine import NativeSteps
    from rl.envs.copies import Copies
    from rl.envs.source import EnvSource
    from rl.task import Task

    torch.set_flush_denormal(True)
    plan = Plan.model_validate({name: job["spec"][name] for name in Plan.model_fields})
    task = Task.open(EnvSource(plan.env), plan)
    agent = build_agent(plan, task.spaces)
    agent.connect(task, lambda count: Copies(task.make_env, task.spaces, count), torch.device("cpu"))
    native = NativeSteps(agent)
    native.request("native", compiling=print, compile_later=print)
    native.switch_if_ready()
    start = time.perf_counter()
    while agent.steps < job["progress"]["steps"]:
        agent.iterate()
    return time.perf_counter() - start


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with running_service("--env-module", __file__) as client:
        _, *delays = (seconds_to_first_step(client) for _ in range(11))
        print(f"First step: {statistics.median(delays):.2f} s after the request, and {max(delays):.2f} s at worst.\n")
        print("| Job | Steps | Whole job, s | Bare learning, s | All else |\n|---|---|---|---|---|")
        for env, algorithm in JOBS:
            run(client, env=env, algorithm=algorithm, steps=1)  # Compiles the steps.
            job, whole = run(client, env=env, algorithm=algorithm, max_seconds=10)
            with paused(started()):
                bare = seconds_of_learning(job)
            figures = f"{job['progress']['steps']:,} | {whole:.1f} | {bare:.1f} | {1 - bare / whole:.0%}"
            print(f"| {env}, `{algorithm}` | {figures} |", flush=True)


if __name__ == "__main__":
    main()
