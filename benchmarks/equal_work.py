"""Steps a second beside three peers, with the same networks, batches and number of updates.

    python benchmarks/equal_work.py --peer-python /path/to/venv/bin/python --rejax-python /path/to/other/bin/python

All get one core, in turns, so run it on a quiet machine. rlyard is timed from the request to `succeeded`.
"""

import argparse
import json
import os
import statistics
import subprocess
from pathlib import Path

import httpx
from running import paused, run_job, running_service, started

PEER_SCRIPT = Path(__file__).parent / "peers" / "equal_work.py"
# The steps take Stable-Baselines3 about two seconds, and rlyard runs ten times as many.
WORK = [
    {"algorithm": "ppo", "env": "CartPole-v1", "width": 64, "batch": 256, "steps": 30_720},
    {"algorithm": "dqn", "env": "CartPole-v1", "width": 64, "batch": 64, "steps": 3000},
    {"algorithm": "sac", "env": "Pendulum-v1", "width": 64, "batch": 256, "steps": 800},
    {"algorithm": "sac", "env": "Pendulum-v1", "width": 256, "batch": 256, "steps": 300},
]


def spec_for(algorithm: str, env: str, width: int, batch: int, steps: int) -> dict:
    """With the aids off that the peers lack, apart from normalising."""
    actor = {"policy_hidden": [width] * 2}
    replay = {"env_copies": 1, "updates_per_step": 1, "n_steps": 1, "warmup_steps": 0}
    params = {"critic_hidden": [width] * 2, "batch_size": batch} | {
        "ppo": actor | {"env_copies": 8, "rollout_steps": 128, "epochs": 4},
        "dqn": replay | {"double_q": False, "dueling": False},
        "sac": actor | replay | {"policy_delay": 1},
    }[algorithm]
    once = {"steps": 10 * steps, "eval_every": 10 * steps, "eval_episodes": 1}
    return {"env": env, "algorithm": algorithm, "params": params, "engine": "native", **once}


def rate_of_rlyard(client: httpx.Client, spec: dict) -> float:
    job, seconds = run_job(client, spec)
    return job["progress"]["steps"] / seconds


def rate_of_peer(python: str, peer: str, work: dict) -> float:
    with paused(started()):
        command = [python, PEER_SCRIPT, peer, json.dumps(work)]
        return float(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"}).split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-python", required=True, help="has stable-baselines3 and sbx-rl")
    parser.add_argument("--rejax-python", required=True, help="has rejax and gymnax==0.0.9")
    parser.add_argument("--row", action="append", type=int, choices=range(len(WORK)), help="all by default")
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    peers = {"stable_baselines3": options.peer_python, "sbx": options.peer_python, "rejax": options.rejax_python}

    print("| Work | rlyard | Stable-Baselines3 | SBX | rejax |\n|---|---|---|---|---|")
    with running_service() as client:
        for work in (WORK[row] for row in options.row or range(len(WORK))):
            spec = spec_for(**work)
            rate_of_rlyard(client, spec | {"steps": 1})  # Compiles the steps.
            turns = [
                [rate_of_rlyard(client, spec), *(rate_of_peer(python, peer, work) for peer, python in peers.items())]
                for _ in range(options.turns)
            ]
            ours, *theirs = map(statistics.median, zip(*turns, strict=True))
            name = "`{algorithm}`, {width} wide, batch {batch}".format(**work)
            print(f"| {name} | {ours:,.0f} |", *(f"{rate:,.0f} ({ours / rate:.1f}) |" for rate in theirs), flush=True)


if __name__ == "__main__":
    main()
