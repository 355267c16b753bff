"""Trains on an Atari game with default settings, and prints the curve beside policies that do not look at the screen.

python benchmarks/atari.py [--game Pong] [--seconds 1500]
"""

import argparse
import statistics
from collections.abc import Callable

import httpx
from running import checks_of, run_job, running_service

from rl.envs.registry import Env
from rl.envs.source import EnvSource

BLIND_EPISODES = 5


def show_curve(client: httpx.Client, job: dict) -> None:
    print("| Steps | Minutes | Return at the check |\n|---|---|---|")
    for point in checks_of(client, job):
        print(f"| {point['steps']:,} | {point['seconds'] / 60:.1f} | {point['values']['eval_return']:.1f} |")
    print("Held out:", client.get(f"/v1/policies/{job['policy_id']}").json()["evaluation"])


def mean_return(env: Env, choose: Callable[[], int]) -> float:
    returns = []
    for seed in range(BLIND_EPISODES):
        env.reset(seed=seed)
        total, ended = 0.0, False
        while not ended:
            _, reward, terminated, truncated, _ = env.step(choose())
            total, ended = total + float(reward), terminated or truncated
        returns.append(total)
    return statistics.fmean(returns)


def show_blind_policies(env_id: str) -> None:
    env = EnvSource(env_id).maker()()
    env.action_space.seed(0)
    print("Random play:", mean_return(env, env.action_space.sample))
    print("Each constant action:", [mean_return(env, lambda held=held: held) for held in range(env.action_space.n)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--game", default="Pong")
    parser.add_argument("--seconds", type=float, default=1500)
    options = parser.parse_args()
    spec = {"env": f"ALE/{options.game}-v5", "max_seconds": options.seconds, "engine": "native"}
    with running_service() as client:
        job, _ = run_job(client, spec)
        show_curve(client, job)
    show_blind_policies(spec["env"])


if __name__ == "__main__":
    main()
