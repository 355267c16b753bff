"""Times rlyard beside Stable-Baselines3 or SBX, from nothing to a policy that reaches each task's target.

    python benchmarks/time_to_target.py --peer-python /path/to/peer/venv/bin/python

Both get one core, in turns, so run it on a quiet machine. docs/speed.md has the method and the figures.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import time
from pathlib import Path

import httpx
from running import paused, running_service, started

# Each task's target, and its seeds. None of these seeds was used to choose the defaults.
TASKS = {
    "CartPole-v1": (475, range(100, 109)),
    "Acrobot-v1": (-100, range(100, 109)),
    "Pendulum-v1": (-200, range(100, 105)),
    "LunarLander-v3": (200, range(100, 103)),
    "HalfCheetah-v5": (4000, range(100, 103)),
}
PEER_SCRIPT = Path(__file__).parent / "peers" / "sb3_time_to_target.py"


def time_rlyard(client: httpx.Client, **spec: object) -> float:
    """Everything from the request to the answer that says `succeeded`. A miss is infinite."""
    start = time.perf_counter()
    job = client.post("/v1/jobs", json=spec, params={"wait": 3600}).raise_for_status().json()
    return time.perf_counter() - start if job["reached_target"] else math.inf


def time_peer(python: str, env: str, target: int, seed: int, results: Path) -> float:
    """The peer takes minutes on the longer tasks, so its results are kept for later runs on this machine."""
    kept = results / f"{env}-{seed}.json"
    if not kept.exists():
        command = [python, PEER_SCRIPT, env, str(target), str(seed)]
        kept.write_bytes(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"}))
    result = json.loads(kept.read_text())
    return result["seconds"] if result["reached"] else math.inf


def summary(seconds: list[float]) -> str:
    return f"{statistics.median(seconds):.2f} ({min(seconds):.2f} to {max(seconds):.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--peer-python", required=True, help="has stable-baselines3, sbx-rl, Box2D, pygame-ce and mujoco"
    )
    parser.add_argument("--peer-results", type=Path, default=Path("~/.cache/rlyard-peers").expanduser())
    parser.add_argument("--task", action="append", choices=TASKS, help="all by default")
    options = parser.parse_args()
    options.peer_results.mkdir(parents=True, exist_ok=True)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    print("| Task | Target | Seeds | Peer, s | rlyard, s | Ratio | rlyard's first job, s |")
    print("|---|---|---|---|---|---|---|")
    for env in options.task or TASKS:
        target, seeds = TASKS[env]
        ours, theirs = [], []
        with running_service() as client:
            cold = time_rlyard(client, env=env, target_return=target, seed=seeds[0])
            time_rlyard(client, env=env, steps=1, engine="native")  # Returns once the steps are compiled.
            for seed in seeds:
                with paused(started()):
                    theirs.append(time_peer(options.peer_python, env, target, seed, options.peer_results))
                ours.append(time_rlyard(client, env=env, target_return=target, seed=seed))
        ratio = statistics.median(theirs) / statistics.median(ours)
        cells = env, target, len(seeds), summary(theirs), summary(ours), f"{ratio:.1f}", f"{cold:.1f}"
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
