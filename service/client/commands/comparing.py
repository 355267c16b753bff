"""Commands for evaluations and sweeps."""

from typing import Annotated

import typer

from service.client import bodies, text
from service.client.connecting import connected
from service.client.options import (
    WITH_ANY_FIELD,
    Detach,
    EnvAndFields,
    File,
    Json,
    Key,
    Limit,
    Name,
    Url,
)
from service.client.references import kind_of

app = typer.Typer()

_PANEL = "Comparing"


@app.command(rich_help_panel=_PANEL, **WITH_ANY_FIELD)
def evaluate(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="POLICY", help="Policies, jobs or deployments."),
    ] = None,
    file: File = None,
    env: Annotated[str | None, typer.Option(help="Where they play.", show_default="the first policy's own")] = None,
    episodes: Annotated[str | None, typer.Option(metavar="N", help="For each of them.")] = None,
    expert: Annotated[bool, typer.Option("--expert", help="Compare with the environment's own rule.")] = False,
    name: Name = None,
    detach: Detach = False,
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Compare policies on the same episodes.

    Every field of an evaluation is an option too, such as --seed 1 or --env-params.g 9.8.
    """
    with connected(url, key, as_json) as session:
        sources, fields = bodies.split(words, episodes=episodes)
        candidates: list[object] = [{"expert": True}] * expert
        candidates += [
            {"deployment": each} if kind_of(each) == "deployment" else {"policy_id": session.api.policy_id(each)}
            for each in sources
        ]
        request = bodies.assign(bodies.read(file), fields, candidates=candidates or None, env=env, name=name)
        session.follow(session.api.send("POST", "/v1/evaluations", request), detach=detach)


@app.command(rich_help_panel=_PANEL, **WITH_ANY_FIELD)
def sweep(
    words: EnvAndFields = None,
    file: File = None,
    grid: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=A,B", help="Values to try, such as params.gamma=0.9,0.99. May be repeated."),
    ] = None,
    seeds: Annotated[str | None, typer.Option(metavar="A,B", help="Run each setting with these seeds.")] = None,
    name: Name = None,
    detach: Detach = False,
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Train with several settings and seeds, and rank them.

    Any other option is a field of the spec that they all share, such as --steps 20000.
    """
    with connected(url, key, as_json) as session:
        env, shared = bodies.one_and_fields(words)
        shared = shared | {"env": env} if env else shared
        request = bodies.assign(
            bodies.read(file),
            {f"base.{field}": value for field, value in shared.items()},
            grid=dict(map(bodies.axis_of, grid)) if grid else None,
            seeds=seeds and bodies.list_of(seeds, "--seeds"),
            name=name,
        )
        session.follow(session.api.send("POST", "/v1/sweeps", request), detach=detach)


@app.command(rich_help_panel=_PANEL)
def sweeps(limit: Limit = 20, url: Url = None, key: Key = None, as_json: Json = False) -> None:
    """List sweeps, newest first."""
    with connected(url, key, as_json) as session:
        session.show_page(session.api.page("/v1/sweeps", limit), text.sweeps)
