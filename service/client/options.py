"""The options that several commands take.

Numbers are declared as text. They are read as in a file, so 3e4 is a count, and the service checks them.
"""

from pathlib import Path
from typing import Annotated, Any

import typer

WITH_ANY_FIELD: dict[str, Any] = {"context_settings": {"ignore_unknown_options": True}}


def _shared(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Connection and output", **settings)


Url = Annotated[str | None, _shared(help="The service.", envvar="RLYARD_URL", show_default="http://localhost:8000")]
Key = Annotated[str | None, _shared(help="One of its keys, if it has any.", envvar="RLYARD_KEY")]
Json = Annotated[bool, _shared("--json", help="Print the result as JSON.")]

File = Annotated[
    Path | None,
    typer.Option("--file", "-f", help="The request, as YAML or JSON; - is standard input. Options override it."),
]
Detach = Annotated[bool, typer.Option("--detach", "-d", help="Print the id, and do not wait.")]
Limit = Annotated[int, typer.Option(min=1, help="The most to list.")]
Name = Annotated[str | None, typer.Option(help="A label for people.")]
Steps = Annotated[str | None, typer.Option(metavar="N", help="Stop at this many steps.")]
MaxSeconds = Annotated[str | None, typer.Option(metavar="S", help="Stop at this much running time.")]
TargetReturn = Annotated[str | None, typer.Option(metavar="R", help="Stop once a policy averages this return.")]

EnvAndFields = Annotated[
    list[str] | None, typer.Argument(metavar="ENV", help="An environment's id, such as CartPole-v1.")
]
JobId = Annotated[str, typer.Argument(metavar="JOB", help="A job's id.")]
WorkId = Annotated[str, typer.Argument(metavar="ID", help="Of a job, a sweep or an evaluation.")]
