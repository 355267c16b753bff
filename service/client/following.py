"""Waits for a job, a sweep or an evaluation to end, with a progress bar where there is a terminal."""

import sys
import time
from collections.abc import Iterator
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column

from service.client.api import Api
from service.client.errors import UnavailableError
from service.client.references import kind_of, path_of
from service.client.text import duration, number, printable

ACTIVE = ("queued", "running")
_REFRESH_SECONDS = 0.5
_PATIENCE_SECONDS = 30  # Enough for the service to restart.


def until_ended(api: Api, work: Any) -> Any:
    words = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, overflow="ellipsis"))
    is_shown = sys.stdout.isatty() and sys.stderr.isatty()
    console, explained = Console(stderr=True), None
    with Progress(BarColumn(14), words, console=console, transient=True, disable=not is_shown) as bar:
        task = bar.add_task("")
        for latest in _states(api, work):
            if (reason := latest.get("waiting_reason")) and reason != explained:
                explained = reason
                console.out(printable(reason), highlight=False)
            share, description = _progress(latest)
            bar.update(task, total=1, completed=share, description=description)
    return latest


def _states(api: Api, work: Any) -> Iterator[Any]:
    """Each request is answered as soon as the work ends."""
    yield work
    answered = time.monotonic()
    while work["status"] in ACTIVE:
        try:
            yield (work := api.get(path_of(work["id"]), wait=_REFRESH_SECONDS))
            answered = time.monotonic()
        except UnavailableError:
            if time.monotonic() - answered > _PATIENCE_SECONDS:
                raise
            time.sleep(_REFRESH_SECONDS)


def _progress(work: Any) -> tuple[float, str]:
    """The share that is done, and what to say beside it."""
    progress = work["progress"]
    if work["status"] == "queued":
        return 0, "queued"
    if kind_of(work["id"]) == "sweep":
        ended = progress["total"] - sum(progress[status] for status in ACTIVE)
        best = number(work["results"][0]["mean_return"])
        return ended / (progress["total"] or 1), f"{ended} of {progress['total']} jobs · best return {best}"
    if kind_of(work["id"]) == "evaluation":
        done, total = progress["episodes"], progress["total_episodes"]
        return done / total, f"{done:,} of {total:,} episodes"
    target, left = work["spec"]["target_return"], progress["eta_seconds"]
    words = [
        f"return {number(work['best_return'])}" + ("" if target is None else f"/{number(target)}"),
        f"{progress['steps']:,} steps",
        f"{number(progress['steps_per_second'])}/s",
    ]
    if not left:
        return float(left is not None), " · ".join(words)
    # A target may end the job long before its budget does.
    words.append(f"{'' if target is None else '≤ '}{duration(left)} left")
    return progress["seconds"] / (progress["seconds"] + left), " · ".join(words)
