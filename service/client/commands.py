"""The client's part of the `rlyard` command. Each command imports what it needs, so that `--help` is instant."""
# ruff: noqa: PLC0415

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from service.client import bodies, text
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
from service.client.references import kind_of, path_of, path_of_environment

if TYPE_CHECKING:
    from service.client.session import Session

app = typer.Typer()

_TRAINING, _COMPARING, _SERVING = "Training", "Comparing", "Serving"


@app.command(rich_help_panel=_TRAINING, **WITH_ANY_FIELD)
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
    with _session(url, key, as_json) as session:
        env, fields = bodies.one_and_fields(words, steps=steps, max_seconds=max_seconds, target_return=target_return)
        spec = bodies.assign(bodies.read(file), fields, env=env, algorithm=algorithm, name=name, deploy=deploy)
        session.follow(session.api.send("POST", "/v1/jobs", spec), detach=detach)


@app.command(rich_help_panel=_TRAINING)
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
    with _session(url, key, as_json) as session:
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


@app.command(rich_help_panel=_TRAINING)
def check(
    env: Annotated[str, typer.Argument(metavar="ENV", help="An environment's id.")],
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Try an environment, and show its spaces and the algorithms that fit."""
    with _session(url, key, as_json) as session:
        session.show(session.api.get(path_of_environment(env)), text.environment)


@app.command(rich_help_panel=_TRAINING)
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
    with _session(url, key, as_json) as session:
        found = session.api.page("/v1/jobs", limit, status=status, env=env, algorithm=algorithm, sweep_id=sweep)
        session.show_page(found, text.jobs)


@app.command(rich_help_panel=_TRAINING)
def show(
    reference: Annotated[str, typer.Argument(metavar="ID", help="Any id, or a deployment's name.")],
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Show a job, policy, deployment, sweep or evaluation as it is now."""
    with _session(url, key, as_json) as session:
        session.show(session.api.get(path_of(reference)))


@app.command(rich_help_panel=_TRAINING)
def follow(work: WorkId, url: Url = None, key: Key = None, as_json: Json = False) -> None:
    """Follow a job, sweep or evaluation to its end."""
    with _session(url, key, as_json) as session:
        session.follow(session.api.get(path_of(work, "job", "sweep", "evaluation")))


@app.command(rich_help_panel=_TRAINING)
def logs(work: JobId, url: Url = None, key: Key = None, as_json: Json = False) -> None:
    """Print what a job's trainer and environment printed."""
    with _session(url, key, as_json) as session:
        printed = session.api.request("GET", f"{path_of(work, 'job', 'evaluation')}/logs").text
        session.show({"logs": printed}, lambda _: printed.expandtabs().splitlines())


@app.command(rich_help_panel=_TRAINING)
def cancel(work: WorkId, url: Url = None, key: Key = None, as_json: Json = False) -> None:
    """Stop a job, sweep or evaluation. A job keeps its checkpoint and best policy."""
    with _session(url, key, as_json) as session:
        session.show(session.api.send("POST", f"{path_of(work, 'job', 'sweep', 'evaluation')}/cancel"))


@app.command(rich_help_panel=_TRAINING)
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
    with _session(url, key, as_json) as session:
        _, budget = bodies.split(None, steps=steps, max_seconds=max_seconds, target_return=target_return)
        session.follow(session.api.send("POST", f"{path_of(job, 'job')}/resume", budget), detach=detach)


@app.command(rich_help_panel=_SERVING, **WITH_ANY_FIELD)
def deploy(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The deployment.")],
    words: Annotated[list[str], typer.Argument(metavar="POLICY", help="A policy, a job or another deployment.")],
    canary: Annotated[str | None, typer.Option(metavar="POLICY", help="A second one, for a share of requests.")] = None,
    share: Annotated[str, typer.Option(metavar="P", help="The canary's share.")] = "0.1",
    force: Annotated[bool, typer.Option("--force", help="Even if its spaces differ from those in use.")] = False,
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Serve a policy under a name.

    Options of act can be preset, as in --defaults.deterministic false.
    """
    with _session(url, key, as_json) as session:
        api, (policy, fields) = session.api, bodies.one_and_fields(words)
        second = canary and {"policy_id": api.policy_id(canary), "share": bodies.value_of(share, "--share")}
        revision = bodies.assign({}, fields, policy_id=policy and api.policy_id(policy), canary=second, force=force)
        session.show(api.send("PUT", path_of(name, "deployment"), revision))


@app.command(rich_help_panel=_SERVING)
def rollback(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The deployment.")],
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Take a deployment back one revision."""
    with _session(url, key, as_json) as session:
        session.show(session.api.send("POST", f"{path_of(name, 'deployment')}/rollback"))


@app.command(rich_help_panel=_SERVING)
def deployments(limit: Limit = 20, url: Url = None, key: Key = None, as_json: Json = False) -> None:
    """List deployments, newest first."""
    with _session(url, key, as_json) as session:
        session.show_page(session.api.page("/v1/deployments", limit), text.deployments)


@app.command(rich_help_panel=_SERVING, **WITH_ANY_FIELD)
def act(
    source: Annotated[str, typer.Argument(metavar="POLICY", help="A deployment, a policy or a job.")],
    words: Annotated[list[str] | None, typer.Argument(metavar="OBSERVATION", help="As JSON or YAML.")] = None,
    file: File = None,
    details: Annotated[bool, typer.Option("--details", help="Add probabilities, values and the like.")] = False,
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Ask a policy for an action.

    Every field of the request is an option too, such as --deterministic false or --action-mask '[1, 0]'.
    """
    with _session(url, key, as_json) as session:
        observation, fields = bodies.one_and_fields(words)
        observed = observation and bodies.value_of(observation, "observation")
        request = bodies.assign(bodies.read(file), fields, observation=observed, details=details or None)
        path = path_of(source if kind_of(source) == "deployment" else session.api.policy_id(source))
        session.show(session.api.send("POST", f"{path}/act", request), text.answer)


@app.command(rich_help_panel=_SERVING)
def download(
    source: Annotated[str, typer.Argument(metavar="POLICY", help="A policy, a job or a deployment.")],
    what: Annotated[Literal["onnx", "video", "metrics"], typer.Argument(help="What to fetch.")] = "onnx",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Where to save it.", show_default="named after its id")
    ] = None,
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Save a policy's ONNX file, a video of it, or its job's metrics as CSV."""
    with _session(url, key, as_json) as session:
        owner = session.api.job_id(source) if what == "metrics" else session.api.policy_id(source)
        route, suffix = {"onnx": ("onnx", "onnx"), "video": ("video", "webm"), "metrics": ("metrics.csv", "csv")}[what]
        content, file = session.api.request("GET", f"{path_of(owner)}/{route}").content, output or f"{owner}.{suffix}"
        try:
            Path(file).write_bytes(content)
        except OSError as error:
            raise ClientError(f"{file}: {error.strerror}.") from None
        session.show({"file": str(file), "bytes": len(content)}, lambda _: [str(file)])


@app.command(rich_help_panel=_COMPARING, **WITH_ANY_FIELD)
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
    with _session(url, key, as_json) as session:
        sources, fields = bodies.split(words, episodes=episodes)
        candidates: list[object] = [{"expert": True}] * expert
        candidates += [
            {"deployment": each} if kind_of(each) == "deployment" else {"policy_id": session.api.policy_id(each)}
            for each in sources
        ]
        request = bodies.assign(bodies.read(file), fields, candidates=candidates or None, env=env, name=name)
        session.follow(session.api.send("POST", "/v1/evaluations", request), detach=detach)


@app.command(rich_help_panel=_COMPARING, **WITH_ANY_FIELD)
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
    with _session(url, key, as_json) as session:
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


@app.command(rich_help_panel=_COMPARING)
def sweeps(limit: Limit = 20, url: Url = None, key: Key = None, as_json: Json = False) -> None:
    """List sweeps, newest first."""
    with _session(url, key, as_json) as session:
        session.show_page(session.api.page("/v1/sweeps", limit), text.sweeps)


@contextmanager
def _session(url: str | None, key: str | None, as_json: bool) -> Iterator["Session"]:
    """Whatever a user can get wrong ends the command with one line."""
    from service.client.session import Session

    try:
        with closing(Session(url, key, as_json)) as session:
            yield session
    except ClientError as error:
        text.say([f"rlyard: {error}"], err=True)
        raise typer.Exit(1) from None
