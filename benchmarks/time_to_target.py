"""Times rlyard beside Stable-Baselines3 and SBX, from nothing to a policy that reaches each task's target.

    python benchmarks/time_to_target.py --peer-python /path/to/peer/venv/bin/python

All get one core, in turns. docs/speed.md has the method and the figures.
"""

import argparse
import json
import math
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

import httpx
import matplotlib.pyplot as plt
from running import run_job, running_service

PEER_SCRIPT = Path(__file__).parent / "peers" / "time_to_target.py"
LIBRARIES = {"Stable-Baselines3": "stable_baselines3", "SBX": "sbx"}
Times = dict[str, list[float]]


@dataclass(frozen=True)
class Task:
    env: str
    target: float
    seeds: range
    """None was used to choose the defaults."""
    peers: tuple[str, ...] = tuple(LIBRARIES)


TASKS = [
    Task("CartPole-v1", 475, range(100, 109)),
    Task("Acrobot-v1", -100, range(100, 109)),
    Task("Pendulum-v1", -200, range(100, 105)),
    Task("LunarLander-v3", 200, range(100, 103)),
    Task("HalfCheetah-v5", 4000, range(100, 103), ("SBX",)),  # Pendulum shows it to be the faster SAC.
]


class Peers:
    """They take minutes on the longer tasks, so their results are kept for later runs on this machine."""

    def __init__(self, python: str, results: Path) -> None:
        self._python, self._results = python, results
        results.mkdir(parents=True, exist_ok=True)

    def seconds(self, peer: str, task: Task, seed: int) -> float:
        kept = self._results / f"{LIBRARIES[peer]}-{task.env}-{seed}.json"
        if not kept.exists():
            kept.write_text(json.dumps(self._run(peer, task.env, task.target, seed, self._results / "jax")))
        result = json.loads(kept.read_text())
        return result["seconds"] if result["reached"] else math.inf

    def compile_seconds(self, task: Task) -> float:
        """What an empty cache adds to the shortest run of SBX. This also fills the cache that it keeps."""
        kept = self._results / f"sbx-{task.env}-compile.json"
        if not kept.exists():
            with tempfile.TemporaryDirectory() as empty:
                caches = Path(empty), Path(empty), self._results / "jax"
                cold, warm, _ = (self._run("SBX", task.env, -math.inf, 0, cache)["seconds"] for cache in caches)
            kept.write_text(json.dumps(cold - warm))
        return json.loads(kept.read_text())

    def _run(self, peer: str, env: str, target: float, seed: int, cache: Path) -> dict:
        settings = {
            "OMP_NUM_THREADS": "1",
            "JAX_COMPILATION_CACHE_DIR": str(cache),
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            "JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES": "-1",
        }
        command = [self._python, PEER_SCRIPT.resolve(), LIBRARIES[peer], env, str(target), str(seed)]
        return json.loads(subprocess.check_output(command, env=os.environ | settings, cwd=self._results))


def time_job(client: httpx.Client, task: Task, seed: int) -> float:
    """Everything from the request to the answer that says `succeeded`. A miss is infinite."""
    job, seconds = run_job(client, {"env": task.env, "seed": seed, "target_return": task.target})
    return seconds if job["reached_target"] else math.inf


def time_rlyard(task: Task) -> Times:
    cold = []
    for seed in task.seeds[: len(task.seeds) // 2 + 1 if len(task.seeds) > 3 else 1]:
        with running_service(cold=True) as client:
            cold.append(time_job(client, task, seed))
    with running_service() as client:
        run_job(client, {"env": task.env, "steps": 1, "engine": "native"})
        return {"rlyard": [time_job(client, task, seed) for seed in task.seeds], "rlyard, first job": cold}


def summary(seconds: list[float] | None) -> str:
    return f"{median(seconds):.3g} ({min(seconds):.3g} to {max(seconds):.3g})" if seconds else "not run"


def plot(results: dict[str, Times], path: Path) -> None:
    figure, panel = plt.subplots(figsize=(9, 4), layout="constrained")
    for place, name in enumerate(["rlyard", "rlyard, first job", *LIBRARIES]):
        rows = {row + (place - 1.5) / 6: times[name] for row, times in enumerate(results.values()) if name in times}
        for row, seconds in rows.items():
            panel.plot(seconds, [row] * len(seconds), ".", color=f"C{place}", alpha=0.5)
        panel.plot(list(map(median, rows.values())), list(rows), "D", color=f"C{place}", label=name)
    panel.set(xscale="log", xlabel="Seconds to the target: each seed, and the median", ylim=(len(results) - 0.5, -0.5))
    panel.set_yticks(range(len(results)), list(results))
    panel.xaxis.set_major_formatter("{x:g}")
    panel.grid(axis="x", alpha=0.3)
    panel.legend()
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--peer-python", required=True, help="has stable-baselines3, sbx-rl, Box2D, pygame-ce and mujoco"
    )
    parser.add_argument("--peer-results", type=Path, default=Path("~/.cache/rlyard-peers").expanduser())
    parser.add_argument("--task", action="append", choices=[task.env for task in TASKS], help="all by default")
    parser.add_argument("--plot", type=Path, default=Path("docs/plots/time-to-target.png"))
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    peers, results, ratios = Peers(options.peer_python, options.peer_results), {}, []

    print("| Task | Seeds | Stable-Baselines3 | SBX | rlyard | Ratio | Faster peer, cold | rlyard, first job |")
    print("|---|---|---|---|---|---|---|---|")
    for task in (task for task in TASKS if task.env in (options.task or [task.env])):
        compiles = {"SBX": peers.compile_seconds(task)}
        times = {peer: [peers.seconds(peer, task, seed) for seed in task.seeds] for peer in task.peers}
        warm = min(map(median, times.values()))
        cold = min(median(seconds) + compiles.get(peer, 0) for peer, seconds in times.items())
        results[task.env] = times = times | time_rlyard(task)
        ratios.append(warm / median(times["rlyard"]))
        cells = [f"{task.env}, {task.target}", len(task.seeds), *map(summary, map(times.get, [*LIBRARIES, "rlyard"]))]
        cells += [f"{ratios[-1]:.1f}", f"{cold:.3g}", summary(times["rlyard, first job"])]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print(f"\nThe geometric mean of the ratios is {geometric_mean(ratios):.1f}.")
    plot(results, options.plot)


if __name__ == "__main__":
    main()
