"""The `rlyard` command. Each command imports what it needs, so that `--help` is instant."""

import os
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from service.client.commands import comparing, serving, training
from service.companion import command_for

if TYPE_CHECKING:
    from service.backends import Backends

app = typer.Typer(
    help="Train reinforcement-learning policies and serve them. Each option is also a variable, such as RLYARD_PORT.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (training, serving, comparing):
    app.add_typer(commands.app)

Host = Annotated[
    str | None,
    typer.Option(help="Address to listen on. Beyond loopback it needs RLYARD_API_KEYS.", show_default="127.0.0.1"),
]
Port = Annotated[int | None, typer.Option(help="Port to listen on.", show_default="8000")]
ApiProcesses = Annotated[int | None, typer.Option(help="API processes that share the port.", show_default="1")]
DataDir = Annotated[Path | None, typer.Option(help="Where jobs and policies are kept.", show_default="./rlyard-data")]
Slots = Annotated[int | None, typer.Option(help="Jobs that train at once.", show_default="one per core")]
EnvModules = Annotated[
    list[str] | None,
    typer.Option("--env-module", help="A module or .py file that calls gymnasium.register. May be repeated."),
]
AllowEnvUploads = Annotated[
    bool | None, typer.Option("--allow-env-uploads", help="Run Python source that callers upload. This is no sandbox.")
]
Queues = Annotated[
    list[str] | None,
    typer.Option("--queue", help="A queue to take work from. May be repeated.", show_default="default"),
]


@app.command()
def up(
    host: Host = None,
    port: Port = None,
    api_processes: ApiProcesses = None,
    data_dir: DataDir = None,
    slots: Slots = None,
    queues: Queues = None,
    env_modules: EnvModules = None,
    allow_env_uploads: AllowEnvUploads = None,
) -> None:
    """Migrate, then run the API and a worker. No other server is needed."""
    with _backends(**locals()) as backends:
        from service.server import serve

        serve(backends, with_worker=True)


@app.command()
def api(
    host: Host = None,
    port: Port = None,
    api_processes: ApiProcesses = None,
    data_dir: DataDir = None,
    env_modules: EnvModules = None,
    allow_env_uploads: AllowEnvUploads = None,
) -> None:
    """Migrate, then run the API alone."""
    with _backends(**locals()) as backends:
        from service.server import serve

        serve(backends, with_worker=False)


@app.command()
def worker(
    data_dir: DataDir = None,
    slots: Slots = None,
    queues: Queues = None,
    env_modules: EnvModules = None,
    allow_env_uploads: AllowEnvUploads = None,
) -> None:
    """Migrate, then run a worker alone."""
    with _backends(**locals()) as backends:
        environment = os.environ | backends.settings.as_environment()
    command = command_for("workers")
    os.execve(command[0], command, environment)  # noqa: S606 (our own command)


@app.command()
def migrate(data_dir: DataDir = None) -> None:
    """Create the database, or bring it up to date."""
    with _backends(data_dir=data_dir):
        typer.echo("The database is up to date.")


@app.command()
def backup(folder: Annotated[Path, typer.Argument(help="A new folder.")], data_dir: DataDir = None) -> None:
    """Copy the database and all files into a folder, even while the service runs."""
    with _backends(data_dir=data_dir, migrates=False) as service, _backends(data_dir=folder) as saved:
        from service.backup import copy

        typer.echo(f"Saved {copy(service, saved):,} jobs, and all else, in {folder}.")


@app.command()
def restore(
    folder: Annotated[Path, typer.Argument(help="A backup or a data directory.")], data_dir: DataDir = None
) -> None:
    """Copy a backup into an empty database and its storage."""
    if not (folder / "rlyard.sqlite").is_file():
        raise typer.BadParameter(f"{folder} holds no rlyard.sqlite.", param_hint="FOLDER")
    with _backends(data_dir=data_dir) as service, tempfile.TemporaryDirectory() as scratch:
        from service.backup import copy

        for file in folder.glob("rlyard.sqlite*"):  # Migrating the backup itself would spoil it for its own version.
            shutil.copyfile(file, Path(scratch, file.name))
        with _backends(data_dir=scratch, storage_url=str(folder.resolve() / "files")) as saved:
            typer.echo(f"Restored {copy(saved, service):,} jobs, and all else.")


@app.command(hidden=True)
def check_worker(data_dir: DataDir = None) -> None:
    """A container's health check: succeeds if a worker on this host is sending heartbeats."""
    with _backends(data_dir=data_dir, migrates=False) as backends, backends.database.read() as session:
        from service.fleet.logic import Fleet

        raise typer.Exit(socket.gethostname() not in [each.host for each in Fleet(session).workers])


@contextmanager
def _backends(*, migrates: bool = True, **options: Any) -> Iterator["Backends"]:
    """Back ends that are up to date. Whatever an operator can get wrong ends the command with one line.

    Only a command's first call sees the URLs in the environment, so a second opens a plain data directory.
    """
    # Before NumPy is imported, and inherited by every child. A job that asks for more threads sets them itself.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    os.environ["PYTHONSAFEPATH"] = "1"  # Or a service.py in the working directory would shadow ours.

    from pydantic import ValidationError

    from rl.errors import cause, explain
    from service import migrate as migration
    from service.backends import Backends
    from service.errors import ServiceError
    from service.logs import configure_logging
    from service.settings import load_settings

    configure_logging()
    try:
        settings = load_settings(**{name: value for name, value in options.items() if value is not None})
        try:
            backends = Backends(settings)
            (migration.migrate if migrates else migration.check_is_current)(backends)
        except ServiceError:
            raise
        except Exception as error:  # Each driver has exceptions of its own.
            raise ServiceError(f"The database, broker or storage could not be opened ({cause(error)}).") from None
        try:
            yield backends
        finally:
            backends.close()
    except (ValidationError, ServiceError) as error:
        typer.echo(f"rlyard: {explain(error.errors()) if isinstance(error, ValidationError) else error}", err=True)
        raise typer.Exit(2) from None
