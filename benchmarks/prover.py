"""Trains a prover, and compares it with selection by age, by weight and by their mix, and with E.

    python benchmarks/prover.py --tptp ../shared/tptp

Everything goes through the API, unless `--cpu-time` runs the same policies in this process, for a busy machine.
"""

import argparse
import re
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from running import running_service

from rl.logic.env import ENV_ID
from rl.logic.families import FAMILIES, LEVELS
from rl.logic.problem_set import Generated

Prover = Callable[..., str]
"""From a problem's text and `act` options to a status."""

SELECTIONS = ["age", "weight", "mix", "learned"]
TABLES = ["families-steps", "families-time", "tptp-steps", "tptp-time"]


def served(client: Any, spec: dict[str, Any]) -> Prover:
    job = client.post("/v1/jobs?wait=3600", json=spec).raise_for_status().json()
    assert job["status"] == "succeeded", job

    def prover(text: str, **options: float) -> str:
        answer = client.post(f"/v1/policies/{job['policy_id']}/act", json={"observation": {"problem": text}, **options})
        return answer.raise_for_status().json()["action"]["status"]

    return prover


def in_process(spec: dict[str, Any]) -> Prover:
    import torch

    from rl.catalog.plan import make_plan
    from rl.catalog.spec import Spec
    from rl.envs.description import describe
    from rl.envs.source import EnvSource
    from rl.events import NewBest, Resume
    from rl.runtime.arrays import objects
    from rl.runtime.effort import Effort
    from rl.runtime.policy import load_policy
    from rl.task import Task
    from rl.training import Host, train

    torch.set_num_threads(1)
    source = EnvSource(ENV_ID)
    plan = make_plan(Spec(**spec), describe(source))
    *_, best = (event for event in train(plan, Task.open(source, plan), Resume(), Host()) if isinstance(event, NewBest))
    policy = load_policy(best.files)
    policy.clock = time.process_time

    def prover(text: str, **options: Any) -> str:
        effort = Effort(**{"max_seconds": 10} | options)
        return policy.act([objects([{"problem": text}])], effort=effort)["action"][0]["status"]

    return prover


def eprover(text: str, max_seconds: int) -> str:
    command = ["eprover", "--auto", "--silent", f"--cpu-limit={max_seconds}"]
    status = re.search(r"SZS status (\w+)", subprocess.run(command, input=text, text=True, capture_output=True).stdout)
    return "ResourceOut" if not status or status[1] == "GaveUp" else status[1].replace("ContradictoryAxioms", "Theorem")


def compare(provers: dict[str, Prover], groups: dict[str, list[tuple[str, str]]], **options: float) -> None:
    """Each group has texts with their right statuses."""
    print(f"\n{options}, {sum(map(len, groups.values()))} problems")
    print(f"| Selection | {' | '.join(groups)} | Decided | Wrong | Longest, s |\n|{'---|' * (len(groups) + 4)}")
    for name, prover in provers.items():
        counts, wrong, longest = dict.fromkeys(groups, 0), 0, 0.0
        for group, problems in groups.items():
            for text, right in problems:
                start = time.perf_counter()
                status = prover(text, **options)
                longest = max(longest, time.perf_counter() - start)
                counts[group] += status == right
                wrong += status not in (right, "ResourceOut")
        cells = [name, *counts.values(), sum(counts.values()), wrong, f"{longest:.2f}"]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def unseen(each: int) -> dict[str, list[tuple[str, str]]]:
    random = np.random.default_rng(1)
    return {
        family: [
            (Generated(families=[family], levels=[level]).draw(random, held_out=True), "Theorem")
            for level in LEVELS
            for _ in range(each)
        ]
        for family in FAMILIES
    }


def by_status(folder: Path) -> dict[str, list[tuple[str, str]]]:
    groups: dict[str, list[tuple[str, str]]] = {}
    for path in sorted(folder.glob("*.p")):
        text = path.read_text()
        (right,) = re.findall(r"^% Status\s*: (\w+)", text, re.MULTILINE)
        groups.setdefault(right, []).append((text, right))
    return groups


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tptp", type=Path, required=True, help="a folder of problems, each with its Status line")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--selections", nargs="+", choices=SELECTIONS, default=SELECTIONS)
    parser.add_argument("--steps", type=int, default=100_000, help="of training")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--each", type=int, default=10, help="problems of each family and level")
    parser.add_argument("--cpu-time", action="store_true")
    given = parser.parse_args()
    with ExitStack() as resources:
        client = None if given.cpu_time else resources.enter_context(running_service())
        provers = {}
        for selection in given.selections:
            spec = {"env": ENV_ID, "steps": given.steps, "seed": given.seed, "params": {"selection": selection}}
            start, spec["eval_episodes"] = time.perf_counter(), 1
            provers[selection] = served(client, spec) if client else in_process(spec)
            print(f"The job for {selection} took {time.perf_counter() - start:.0f} s.", flush=True)
        families, tptp = unseen(given.each), by_status(given.tptp)
        tables = {
            "families-steps": lambda: compare(provers, families, max_steps=1000),
            "families-time": lambda: compare(provers, families, max_seconds=0.2),
            "tptp-steps": lambda: compare(provers, tptp, max_steps=1000),
            "tptp-time": lambda: compare(provers | {"E": eprover}, tptp, max_seconds=5),
        }
        for table in given.tables:
            tables[table]()


if __name__ == "__main__":
    main()
