"""Commands that deploy policies and use them."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from service.client import bodies, text
from service.client.connecting import connected
from service.client.errors import ClientError
from service.client.options import (
    WITH_ANY_FIELD,
    File,
    Json,
    Key,
    Limit,
    Url,
)
from service.client.references import kind_of, path_of

app = typer.Typer()

_PANEL = "Serving"


@app.command(rich_help_panel=_PANEL, **WITH_ANY_FIELD)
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
    with connected(url, key, as_json) as session:
        api, (policy, fields) = session.api, bodies.one_and_fields(words)
        second = canary and {"policy_id": api.policy_id(canary), "share": bodies.value_of(share, "--share")}
        revision = bodies.assign({}, fields, policy_id=policy and api.policy_id(policy), canary=second, force=force)
        session.show(api.send("PUT", path_of(name, "deployment"), revision))


@app.command(rich_help_panel=_PANEL)
def rollback(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The deployment.")],
    url: Url = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Take a deployment back one revision."""
    with connected(url, key, as_json) as session:
        session.show(session.api.send("POST", f"{path_of(name, 'deployment')}/rollback"))


@app.command(rich_help_panel=_PANEL)
def deployments(limit: Limit = 20, url: Url = None, key: Key = None, as_json: Json = False) -> None:
    """List deployments, newest first."""
    with connected(url, key, as_json) as session:
        session.show_page(session.api.page("/v1/deployments", limit), text.deployments)


@app.command(rich_help_panel=_PANEL, **WITH_ANY_FIELD)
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
    with connected(url, key, as_json) as session:
        observation, fields = bodies.one_and_fields(words)
        observed = observation and bodies.value_of(observation, "observation")
        request = bodies.assign(bodies.read(file), fields, observation=observed, details=details or None)
        path = path_of(source if kind_of(source) == "deployment" else session.api.policy_id(source))
        session.show(session.api.send("POST", f"{path}/act", request), text.answer)


@app.command(rich_help_panel=_PANEL)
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
    with connected(url, key, as_json) as session:
        owner = session.api.job_id(source) if what == "metrics" else session.api.policy_id(source)
        route, suffix = {"onnx": ("onnx", "onnx"), "video": ("video", "webm"), "metrics": ("metrics.csv", "csv")}[what]
        content, file = session.api.request("GET", f"{path_of(owner)}/{route}").content, output or f"{owner}.{suffix}"
        try:
            Path(file).write_bytes(content)
        except OSError as error:
            raise ClientError(f"{file}: {error.strerror}.") from None
        session.show({"file": str(file), "bytes": len(content)}, lambda _: [str(file)])
