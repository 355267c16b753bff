"""The three experiments of Heess et al. 2015: all methods compared, the model shrunk, and the critic shrunk.

    python benchmarks/value_gradients.py [--task Pendulum-v1] [--out docs/plots]

Each method runs in its paper's form, with the same networks and budget. It prints tables and draws a plot for each
experiment. Finished runs are kept in --results, so it can be interrupted; delete them after changing an algorithm.
"""

import argparse
import functools
import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import httpx
import matplotlib.pyplot as plt
import numpy as np
from running import checks_of, run_job, running_service
from scipy import stats

TASKS = ["Pendulum-v1", "Reacher-v5"]
SEEDS = range(100, 105)
STEPS, CHECKS = 80_000, 16
SHARED = {"gamma": 0.98, "updates_per_step": 0.0625, "learning_rate": 3e-3, "warmup_steps": 500}
WIDTHS = [64, 4]

CRITIC, MODEL = {"critic_hidden": [WIDTHS[0]] * 2}, {"model_hidden": [WIDTHS[0]] * 2}
SVG0 = CRITIC | {"entropy_bonus": False, "n_steps": 1, "policy_delay": 1, "noise_correlation": 0}
SVG1 = CRITIC | MODEL | {"fresh_actions": False, "entropy_bonus": False}
DPG = CRITIC | {"saturation_penalty": 0, "n_steps": 1}
RECURSION = MODEL | {"discount_later_steps": True, "max_state_gradient": 1e6}
METHODS = {
    "SVG(1)-ER": ("svg1", SVG1),
    "SVG(1)": ("svg1", SVG1 | {"replay": False}),
    "SVG(0)-ER": ("svg0", SVG0),
    "SVG(0)": ("svg0", SVG0 | {"replay": False}),
    "SVG(inf)": ("svg_inf", RECURSION),
    "DVG": (
        "dvg",
        RECURSION | {"start_anywhere": False, "saturation_penalty": 0, "trajectories": 4, "policy_updates": 1},
    ),
    "DPG": ("dpg", DPG),
    "TD3": ("td3", DPG),
    "AC-ER": ("ac_er", CRITIC),
}
COLOURS = dict(zip(METHODS, plt.color_sequences["tab10"], strict=False))
EPISODE_STEPS = {"Pendulum-v1": 200, "Reacher-v5": 50}

# A task, a method and any other parameters -> [seeds, checks] returns.
Curves = Callable[..., np.ndarray]


def train(client: httpx.Client, results: Path, env: str, method: str, **changes: object) -> np.ndarray:
    algorithm, params = METHODS[method]
    params = SHARED | params | changes | ({"horizon": EPISODE_STEPS[env]} if algorithm == "dvg" else {})
    curves = []
    for seed in SEEDS:
        spec = {"env": env, "algorithm": algorithm, "params": params, "seed": seed, "engine": "native"}
        spec |= {"steps": STEPS, "eval_every": STEPS // CHECKS}
        kept = results / f"{hashlib.sha256(json.dumps(spec).encode()).hexdigest()[:16]}.json"
        if not kept.exists():
            job, _ = run_job(client, spec)
            kept.write_text(json.dumps([point["values"]["eval_return"] for point in checks_of(client, job)]))
        curves.append(json.loads(kept.read_text()))
    return np.array(curves)


def interval(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean over seeds, and half the width of its 95% interval."""
    return samples.mean(0), stats.sem(samples) * stats.t.ppf(0.975, len(samples) - 1)


def cell(samples: np.ndarray) -> str:
    mean, margin = interval(samples)
    digits = 0 if max(abs(mean), margin) > 50 else 1
    return f"{mean:.{digits}f} ± {margin:.{digits}f}"


def print_table(header: list[str], rows: list[list[str]]) -> None:
    print("", *(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]), sep="\n", flush=True)


def compare(curves: Curves, tasks: list[str], plot: Path) -> None:
    figure, panels = plt.subplots(1, len(tasks), figsize=(11, 4), squeeze=False, layout="constrained")
    steps, rows = np.linspace(0, STEPS, CHECKS + 1)[1:] / 1000, {method: [method] for method in METHODS}
    for env, panel in zip(tasks, panels[0], strict=True):
        for method in METHODS:
            returns = curves(env, method)
            mean, margin = interval(returns)
            panel.plot(steps, mean, label=method, color=COLOURS[method])
            panel.fill_between(steps, mean - margin, mean + margin, color=COLOURS[method], alpha=0.1, linewidth=0)
            rows[method] += [cell(returns.mean(1)), cell(returns[:, -CHECKS // 4 :].mean(1))]
        lines = np.array([line.get_ydata() for line in panel.lines])
        room = 0.1 * np.ptp(lines)
        panel.set(title=env, xlabel="Steps, thousands", ylabel="Return", ylim=(lines.min() - room, lines.max() + room))
    figure.legend(*panel.get_legend_handles_labels(), loc="outside right center")
    figure.savefig(plot, dpi=90)
    columns = [f"{env}, {part}" for env in tasks for part in ("whole run", "last quarter")]
    print_table(["Method", *columns], list(rows.values()))


def shrink(curves: Curves, tasks: list[str], plot: Path, network: str, methods: list[str]) -> None:
    """Scores each run by its last quarter. A loss is against the same seed's run at full width."""
    figure, panels = plt.subplots(1, len(tasks), figsize=(9, 3.2), squeeze=False, layout="constrained")
    rows = []
    for env, panel in zip(tasks, panels[0], strict=True):
        losses = []
        for method in methods:
            runs = [curves(env, method), *(curves(env, method, **{f"{network}_hidden": [n, n]}) for n in WIDTHS[1:])]
            scores = np.stack([returns[:, -CHECKS // 4 :].mean(1) for returns in runs], axis=1)
            panel.errorbar(list(map(str, WIDTHS)), *interval(scores), label=method, color=COLOURS[method], capsize=4)
            losses.append(scores[:, :1] - scores[:, 1:])
            rows.append([env, method, *map(cell, scores.T)])
        rows.append([env, f"{methods[0]}'s loss, less {methods[1]}'s", "", *map(cell, (losses[0] - losses[1]).T)])
        panel.set(title=env, xlabel=f"Width of the {network}'s two hidden layers", ylabel="Return")
        panel.legend()
    figure.savefig(plot, dpi=90)
    print_table(["Task", "Method", *(f"{network.title()} {width} wide" for width in WIDTHS)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--task", action="append", choices=TASKS, help="all by default")
    parser.add_argument("--out", type=Path, default=Path("docs/plots"))
    parser.add_argument("--results", type=Path, default=Path("~/.cache/rlyard-value-gradients").expanduser())
    options = parser.parse_args()
    for folder in (options.out, options.results):
        folder.mkdir(parents=True, exist_ok=True)
    tasks = options.task or TASKS
    with running_service() as client:
        curves = functools.partial(train, client, options.results)
        compare(curves, tasks, options.out / "methods.png")
        shrink(curves, tasks, options.out / "model.png", "model", ["SVG(inf)", "SVG(1)-ER"])
        shrink(curves, tasks, options.out / "critic.png", "critic", ["DPG", "SVG(1)-ER"])


if __name__ == "__main__":
    main()
