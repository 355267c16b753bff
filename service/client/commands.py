"""The client's part of the `rlyard` command."""

import typer

app = typer.Typer()
