"""Times value iteration beside QuantEcon, at ten times the size, and through the API.

    python benchmarks/value_iteration.py --peer-python /path/to/peer/venv/bin/python

The MDP has 4 actions, each with 5 successors among the 21 nearest states; gamma is 0.99 and the error 1e-6.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from running import running_service

from rl.agents.registry import build_agent
from rl.catalog.plan import make_plan
from rl.catalog.spec import Spec
from rl.envs.description import describe
from rl.envs.model import Model
from rl.envs.source import EnvSource
from rl.envs.stored_mdp import StoredMDP
from rl.runtime.vocabulary import Vocabulary
from rl.task import Task

STATES, ACTIONS, SUCCESSORS = 100_000, 4, 5
PARAMS = {"gamma": 0.99, "tolerance": 1e-6}
PEER_SCRIPT = Path(__file__).parent / "peers" / "quantecon_solve.py"


def random_rows(states: int) -> dict[str, np.ndarray]:
    random, pairs = np.random.default_rng(0), states * ACTIONS
    state = np.arange(states).repeat(ACTIONS * SUCCESSORS)
    offsets = random.permuted(np.tile(np.arange(-10, 11, dtype=np.int8), (pairs, 1)), axis=1)[:, :SUCCESSORS]
    return {
        "state": state,
        "action": np.tile(np.arange(ACTIONS).repeat(SUCCESSORS), states),
        "next_state": (state + offsets.ravel()) % states,
        "probability": random.dirichlet(np.ones(SUCCESSORS), pairs).ravel(),
        "reward": random.random(pairs).repeat(SUCCESSORS),
    }


def solve(rows: dict[str, np.ndarray], **params: bool) -> tuple[float, float, np.ndarray]:
    """The solver alone, from the stored model on: its seconds, its peak megabytes, and V."""
    states = int(rows["state"].max()) + 1
    terminal = np.zeros(len(rows["state"]), bool)
    model = Model.from_rows(start=np.full(states, 1 / states), actions=ACTIONS, terminal=terminal, **rows)
    names = Vocabulary(list(range(states)), list(range(ACTIONS)), model.legal)
    source = EnvSource("random", stored=StoredMDP(model, names).to_files())
    plan = make_plan(Spec(env=source.id, params=PARAMS | params), describe(source))
    task = Task.open(source, plan)
    agent = build_agent(plan, task.spaces)
    tracemalloc.start()
    start = time.perf_counter()
    agent.connect(task, None, torch.device("cpu"))
    while not agent.is_finished:
        agent.iterate()
    seconds, (_, peak) = time.perf_counter() - start, tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds, peak / 1e6, agent.values.numpy()


def beside_the_peer(rows: dict[str, np.ndarray], python: str) -> None:
    print("| Method | QuantEcon, s | rlyard, s | Ratio | Largest difference in V |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "mdp.npz"), **rows)
        for method, evaluates in [("value_iteration", False), ("modified_policy_iteration", True)]:
            theirs, ours = [], []
            for _ in range(3):
                theirs.append(json.loads(subprocess.check_output([python, PEER_SCRIPT, folder, method]))["seconds"])
                seconds, _, values = solve(rows, evaluate_policies=evaluates)
                ours.append(seconds)
            peer, own = statistics.median(theirs), statistics.median(ours)
            difference = np.abs(values - np.load(Path(folder, "values.npy"))).max()
            print(f"| {method} | {peer:.2f} | {own:.2f} | {peer / own:.1f} | {difference:.0e} |", flush=True)


def through_the_api(rows: dict[str, np.ndarray]) -> None:
    cells = list(zip(*(column.tolist() for column in rows.values()), strict=True))
    sheet = "\n".join(",".join(map(str, row)) for row in [rows, *cells])
    document = json.dumps({"id": "json", "transitions": [dict(zip(rows, row, strict=True)) for row in cells]})
    uploads = {"?id=csv": (sheet.encode(), "text/csv"), "": (document.encode(), "application/json")}
    del cells
    with running_service() as client, ThreadPoolExecutor() as pool:
        client.post("/v1/jobs?wait=60", json={"env": "FrozenLake-v1", "deploy": "lake"}).raise_for_status()
        for query, (body, kind) in uploads.items():
            start, waits = time.perf_counter(), []
            upload = pool.submit(client.post, f"/v1/environments{query}", content=body, headers={"Content-Type": kind})
            while not upload.done():
                waits.append(
                    client.post("/v1/deployments/lake/act", json={"observation": 0}).raise_for_status().elapsed
                )
                time.sleep(0.005)
            upload.result().raise_for_status()
            median, worst = (1e3 * each.total_seconds() for each in (sorted(waits)[len(waits) // 2], max(waits)))
            print(
                f"Upload of {len(rows['state']):,} rows as {kind} ({len(body) / 1e6:.0f} MB): "
                f"{time.perf_counter() - start:.1f} s. Meanwhile act took {median:.1f} ms, and {worst:.0f} ms at worst."
            )
        start = time.perf_counter()
        assert client.post("/v1/jobs?wait=600", json={"env": "csv", "params": PARAMS}).json()["status"] == "succeeded"
        print(f"The whole job, from the request to a scored and stored table: {time.perf_counter() - start:.2f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-python", required=True, help="has quantecon installed")
    python = parser.parse_args().peer_python
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    rows = random_rows(STATES)
    beside_the_peer(rows, python)
    for states in (STATES, 10 * STATES):
        seconds, megabytes, _ = solve(random_rows(states))
        print(f"{states:,} states: {seconds:.2f} s and {megabytes:.0f} MB.", flush=True)
    through_the_api(rows)


if __name__ == "__main__":
    main()
