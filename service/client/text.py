"""What the commands print. It all passes through `printable`, so nobody's words can drive the terminal."""

import json
import shlex
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

import typer
from rich.cells import cell_len

_LONGEST_EXAMPLE = 2000
_NOTHING = "-"


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def say(lines: Iterable[str], *, err: bool = False) -> None:
    typer.echo("".join(f"{printable(line)}\n" for line in lines), nl=False, err=err)


def number(value: float | None) -> str:
    if value is None:
        return _NOTHING
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """A line for each row, however narrow the terminal, so that an id can always be copied."""
    cells = [list(map(printable, row)) for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]


def environment(env: Any) -> list[str]:
    default, *others = env["algorithms"] or ["none that fits within the limits"]
    example = json.dumps(env["example_observation"])
    return [
        f"{env['id']} is ready, with episodes of up to {env['max_episode_steps']:,} steps.",
        f"Observations: {_space(env['observation_space'])}"
        + (f", such as {example}" if len(example) <= _LONGEST_EXAMPLE else ""),
        f"Actions: {_space(env['action_space'])}{', with masks' if env['uses_action_masks'] else ''}",
        f"Algorithm: {default}{', or else ' if others else ''}{', '.join(others)}",
    ]


def jobs(items: list[Any]) -> list[str]:
    return table(
        ["ID", "STATUS", "ENV", "ALGORITHM", "STEPS", "RETURN", "CREATED", "NAME"],
        (
            [
                *(job["id"], job["status"], job["spec"]["env"], job["spec"]["algorithm"] or _NOTHING),
                *(number(job["progress"]["steps"]), number(job["best_return"])),
                *(_time(job["created_at"]), job["spec"]["name"] or ""),
            ]
            for job in items
        ),
    )


def job(job: Any) -> list[str]:
    spec, progress = job["spec"], job["progress"]
    name = f' "{spec["name"]}"' if spec["name"] else ""
    algorithm = spec["algorithm"] or "No algorithm yet"
    verdict = {True: ", and reached", False: ", but missed", None: ""}[job["reached_target"]]
    return [
        f"{job['id']}{name} {_state(job)}{verdict}{verdict and ' its target of ' + number(spec['target_return'])}.",
        f"{algorithm} on {spec['env']}: {count(progress['steps'], 'step')} in {duration(progress['seconds'])}.",
        *filter(None, [job["waiting_reason"]]),
    ]


def policy(policy: Any, url: str, *, has_key: bool, deployment: str | None = None) -> list[str]:
    """Ends with a command that asks it for an action."""
    score, own_url = policy["evaluation"], f"{url}/v1/policies/{policy['id']}"
    error = "" if score["standard_error"] is None else f" ± {number(score['standard_error'])}"
    episodes = count(score["episodes"], "fresh episode" if score["held_out"] else "episode")
    curl = 'curl -H "Authorization: Bearer $RLYARD_KEY"' if has_key else "curl"
    ask = f"{curl} {shlex.quote((f'{url}/v1/deployments/{deployment}' if deployment else own_url) + '/act')} --json"
    example = json.dumps(policy["example_request"])
    return [
        f"{policy['id']} returns {number(score['mean_return'])}{error} over {episodes}.",
        "",
        f"It is deployed as {deployment}. Ask it for an action:" if deployment else "Ask it for an action:",
        "",
        f"{ask} {shlex.quote(example)}"
        if len(example) <= _LONGEST_EXAMPLE
        else f"{curl} -s {shlex.quote(own_url)} | jq .example_request | {ask} @-",  # An image would fill the screen.
    ]


def answer(answer: Any) -> list[str]:
    parts = ["action", "actions", "details"]
    return [json.dumps(answer[part]) for part in parts if answer.get(part) is not None]


def deployments(items: list[Any]) -> list[str]:
    return table(
        ["NAME", "REVISION", "POLICY", "CANARY", "UPDATED"],
        ([each["name"], *_revision(each), _time(each["updated_at"])] for each in items),
    )


def deployment(deployment: Any) -> list[str]:
    def state(revision: Any) -> str:
        if revision["revision"] == deployment["revision"]:
            return "live"
        return "rolled back" if revision["rolled_back_at"] else ""

    rows = ([*_revision(each), _time(each["created_at"]), state(each)] for each in deployment["history"])
    return [
        f"{deployment['name']} serves {deployment['policy_id']}.",
        "",
        *table(["REVISION", "POLICY", "CANARY", "CREATED", ""], rows),
    ]


def sweeps(items: list[Any]) -> list[str]:
    return table(
        ["ID", "STATUS", "JOBS", "BEST RETURN", "CREATED", "NAME"],
        (
            [
                *(each["id"], each["status"], str(each["progress"]["total"])),
                *(number(each["results"][0]["mean_return"]), _time(each["created_at"]), each["spec"]["name"] or ""),
            ]
            for each in items
        ),
    )


def sweep(sweep: Any) -> list[str]:
    rows = (
        [
            *(str(rank), number(result["mean_return"]), _interval(result["ci95"]), _best_of(result["jobs"])),
            f"{sum(job['status'] == 'succeeded' for job in result['jobs'])} of {len(result['jobs'])}",
            " ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in result["settings"].items()),
        ]
        for rank, result in enumerate(sweep["results"], start=1)
    )
    failed = [job for result in sweep["results"] for job in result["jobs"] if job["status"] == "failed"]
    return [
        f"{sweep['id']} {_state(sweep)}.",
        "",
        *table(["RANK", "RETURN", "95% INTERVAL", "BEST JOB", "SUCCEEDED", "SETTINGS"], rows),
        *(f"{job['id']} failed: {job['error']}" for job in failed),
    ]


def evaluation(evaluation: Any) -> list[str]:
    rows = [
        [
            result["candidate"].get("deployment") or result["policy_id"] or "expert",
            *(number(result["mean_return"]), _interval(result["ci95"])),
            *(number(result["difference_from_first"]["mean"]), _interval(result["difference_from_first"]["ci95"])),
        ]
        for result in evaluation["results"] or []
    ]
    header = ["CANDIDATE", "RETURN", "95% INTERVAL", "VS THE FIRST", "95% INTERVAL"]
    return [f"{evaluation['id']} {_state(evaluation)}.", *(["", *table(header, rows)] if rows else [])]


def _space(space: Any) -> str:
    match space:
        case {"spaces": dict(parts)}:
            inside = [f"{name}: {_space(part)}" for name, part in parts.items()]
        case {"spaces": list(parts)}:
            inside = list(map(_space, parts))
        case _:
            inside = [str(size) for size in space.get("shape") or [space.get("n")] if size]
    return f"{space['type']}({', '.join(inside)})" if inside else str(space["type"])


def _state(work: Any) -> str:
    return {"succeeded": "succeeded", "failed": "failed", "cancelled": "was cancelled"}.get(
        work["status"], f"is {work['status']}"
    )


def _revision(revision: Any) -> list[str]:
    canary = revision["canary"]
    share = f"{canary['policy_id']} ({number(100 * canary['share'])}%)" if canary else _NOTHING
    return [str(revision["revision"]), revision["policy_id"], share]


def _best_of(jobs: list[Any]) -> str:
    scored = [(job["mean_return"], job["id"]) for job in jobs if job["mean_return"] is not None]
    return max(scored)[1] if scored else _NOTHING


def _interval(ends: list[float] | None) -> str:
    return " to ".join(map(number, ends)) if ends else _NOTHING


def _time(stamp: str) -> str:
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M}"
