"""This machine's store of compiled steps and exported graphs. It is safe to delete at any time."""

import functools
import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

import rl


def folder_for(architecture: str) -> Path:
    """Where the artefacts of an architecture belong. Other code, or another torch or CPU, gets another folder."""
    root = os.environ.get("RLYARD_CACHE_DIR") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "rlyard")
    return Path(root).expanduser() / hashlib.sha256((toolchain() + architecture).encode()).hexdigest()[:32]


@functools.cache
def toolchain() -> str:
    code = hashlib.sha256()
    for source in sorted(Path(rl.__file__).parent.rglob("*.py")):
        code.update(source.read_bytes())
    return f"{code.hexdigest()} {torch.__version__} {sorted(torch.cpu.get_capabilities().items())}"


@contextmanager
def creating(path: Path) -> Iterator[Path]:
    """Gives a draft to write, in a scratch folder, and then moves it to `path`, so that no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        yield draft
        draft.replace(path)


# Read now: a warm process must keep the key of the code that it imported, whatever is installed later.
toolchain()
