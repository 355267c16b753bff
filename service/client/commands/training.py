"""Commands that store environments, and start, follow and stop jobs."""

from pathlib import Path
from typing import Annotated

import typer

from service.client import bodies, text
from service.client.connecting import connected
from service.client.errors import ClientError
from service.client.options import (
    WITH_ANY_FIELD,
    Detach,
    EnvAndFields,
    File,
    JobId,
    Json,
    Key,
    Limit,
    MaxSeconds,
    Name,
    Steps,
    TargetReturn,
    Url,
    WorkId,
)
from service.client.references import path_of, path_of_environment

app = typer.Typer()

_PANEL = "Training"


@app.command(rich_help_panel=_PANEL, **WITH_ANY_FIELD)
def train(
    words: EnvAndFields = None,
    file: File = None,
    algorithm: Annotated[str | None, typer.Option(help="By default, the one that suits the environment.")] = None,
    steps: Steps = None,
    max_seconds: MaxSeconds = None,
    target_return: TargetReturn = None,
    name: Name = None,
    deploy: Annotated[str | None, typer.Option(metavar="NAME", help="Deploy the result, if it succeeds.")] = None,
    detach: Detach = False,
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Train a policy, and follow the job.

    Every field of a spec is an option too, such as --seed 1, --params.gamma 0.98 or --env-params.g 9.8.
    The exit status is 0 only if the job succeeded and reached any target.
    """
    with connected(url, key, as_json) as session:
        env, fields = bodies.one_and_fields(words, steps=steps, max_seconds=max_seconds, target_return=target_return)
        spec = bodies.assign(bodies.read(file), fields, env=env, algorithm=algorithm, name=name, deploy=deploy)
        session.follow(session.api.send("POST", "/v1/jobs", spec), detach=detach)


@app.command(rich_help_panel=_PANEL)
def upload(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An MDP as .csv, a simulator as .py, or JSON.")],
    env: Annotated[
        str | None, typer.Option("--id", help="For a .csv or .py file.", show_default="the file's name")
    ] = None,
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Store an environment in the service, to train on."""
    with connected(url, key, as_json) as session:
        api, route = session.api, ("POST", "/v1/environments")
        match file.suffix.lower():
            case ".csv" | ".tsv":
                stored = api.send_as("text/csv", *route, bodies.content_of(file), id=env or file.stem)
            case ".py":
                stored = api.send(*route, {"id": env or file.stem, "kind": "python", "source": bodies.source_of(file)})
            case ".json" if env is None:
                stored = api.send_as("application/json", *route, bodies.content_of(file))
            case _:
                raise ClientError(f"{file}: expected a .csv, .tsv or .py file, or a .json file with its id inside.")
        session.show(stored, text.environment)


@app.command(rich_help_panel=_PANEL)
def check(
    env: Annotated[str, typer.Argument(metavar="ENV", help="An environment's id.")],
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Try an environment, and show its spaces and the algorithms that fit."""
    with connected(url, key, as_json) as session:
        session.show(session.api.get(path_of_environment(env)), text.environment)


@app.command(rich_help_panel=_PANEL)
def jobs(
    status: Annotated[str | None, typer.Option(help="queued, running, succeeded, failed or cancelled.")] = None,
    env: Annotated[str | None, typer.Option(help="Only those on this environment.")] = None,
    algorithm: Annotated[str | None, typer.Option(help="Only those with this algorithm.")] = None,
    sweep: Annotated[str | None, typer.Option(metavar="ID", help="Only those of this sweep.")] = None,
    limit: Limit = 20,
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """List jobs, newest first."""
    with connected(url, key, as_json) as session:
        found = session.api.page("/v1/jobs", limit, status=status, env=env, algorithm=algorithm, sweep_id=sweep)
        session.show_page(found, text.jobs)


@app.command(rich_help_panel=_PANEL)
def show(
    reference: Annotated[str, typer.Argument(metavar="ID", help="Any id, or a deployment's name.")],
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Show a job, policy, deployment, sweep or evaluation as it is now."""
    with connected(url, key, as_json) as session:
        session.show(session.api.get(path_of(reference)))


@app.command(rich_help_panel=_PANEL)
def follow(work: WorkId, url: Url = None, key: Key = None, as_json: Json = False) -> None:
    """Follow a job, sweep or evaluation to its end."""
    with connected(url, key, as_json) as session:
        session.follow(session.api.get(path_of(work, "job", "sweep", "evaluation")))


@app.command(rich_help_panel=_PANEL)
def logs(work: JobId, url: Url = None, key: Key = None, as_json: Json = False) -> None:
    """Print what a job's trainer and environment printed."""
    with connected(url, key, as_json) as session:
        printed = session.api.request("GET", f"{path_of(work, 'job', 'evaluation')}/logs").text
        session.show({"logs": printed}, lambda _: printed.expandtabs().splitlines())


@app.command(rich_help_panel=_PANEL)
def cancel(work: WorkId, url: Url = None, key: Key = None, as_json: Json = False) -> None:
    """Stop a job, sweep or evaluation. A job keeps its checkpoint and best policy."""
    with connected(url, key, as_json) as session:
        session.show(session.api.send("POST", f"{path_of(work, 'job', 'sweep', 'evaluation')}/cancel"))


@app.command(rich_help_panel=_PANEL)
def resume(
    job: JobId,
    steps: Steps = None,
    max_seconds: MaxSeconds = None,
    target_return: TargetReturn = None,
    detach: Detach = False,
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Continue an ended job from its checkpoint. A new budget is a total."""
    with connected(url, key, as_json) as session:
        _, budget = bodies.split(None, steps=steps, max_seconds=max_seconds, target_return=target_return)
        session.follow(session.api.send("POST", f"{path_of(job, 'job')}/resume", budget), detach=detach)
