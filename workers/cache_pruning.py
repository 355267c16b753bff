"""Keeps the compile cache within its size. Each upgrade of rlyard or torch leaves all its entries unused."""

import contextlib
import re
import shutil
from pathlib import Path

from service import limits
from service.periodic import Periodic

# The operator chooses the folder, and may keep other things in it.
_ENTRY = re.compile(r"[0-9a-f]{32}")


def prune(cache: Path, most_bytes: int = limits.MAX_COMPILE_CACHE_BYTES) -> None:
    """Remove the entries that were read or written longest ago."""
    entries = []
    for entry in cache.glob("*/"):
        if _ENTRY.fullmatch(entry.name):
            with contextlib.suppress(FileNotFoundError):  # Another process is at work on it.
                files = [file.stat() for file in entry.rglob("*") if file.is_file()]
                used_at = max((max(file.st_atime, file.st_mtime) for file in files), default=entry.stat().st_mtime)
                entries.append((used_at, sum(file.st_size for file in files), entry))
    for _, size, entry in sorted(entries, reverse=True):
        if (most_bytes := most_bytes - size) < 0:
            shutil.rmtree(entry, ignore_errors=True)


def pruning(cache: Path) -> Periodic:
    return Periodic(lambda: prune(cache), seconds=600)
