"""Files, behind any fsspec URL.

They are written whole under fresh keys and only then recorded in a row. Nothing is ever found by listing a folder.
"""

import contextlib
import errno
import os
import posixpath
from collections.abc import Iterator
from typing import Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from rl import Files
from rl.errors import cause
from service.errors import UnavailableError

# Callers do the waiting, so a request should fail within seconds.
_S3_OPTIONS: dict[str, Any] = {
    "use_listings_cache": False,
    "config_kwargs": {"connect_timeout": 3, "read_timeout": 20, "retries": {"total_max_attempts": 1}},
}


class StorageError(UnavailableError):
    pass


class StorageOutageError(StorageError):
    """Trying again later may help."""


class MissingFileError(StorageError):
    pass


class Storage:
    def __init__(self, url: str) -> None:
        self._files, self._root = fsspec.url_to_fs(url, **(_S3_OPTIONS if url.startswith("s3://") else {}))
        self._is_local = isinstance(self._files, LocalFileSystem)

    def prepare(self) -> None:
        """Create the folder or the bucket, if it is missing."""
        with _explained():
            self._files.makedirs(self._root, exist_ok=True)

    def write(self, folder: str, files: Files) -> list[str]:
        """Returns the files' keys."""
        with _explained():
            if self._is_local:
                self._files.makedirs(self._path(folder), exist_ok=True)
            for name, content in files.items():
                with self._files.open(self._path(f"{folder}/{name}"), "wb") as file:
                    file.write(content)
                    if self._is_local:
                        # On disk before any row names it, or a power cut could leave a row without its file.
                        file.flush()
                        os.fsync(file.fileno())
        return [f"{folder}/{name}" for name in files]

    def get(self, keys: list[str]) -> Files:
        files = {}
        for key in keys:
            with _explained():
                try:
                    files[posixpath.basename(key)] = self._files.cat_file(self._path(key))
                except FileNotFoundError:
                    raise MissingFileError(f"The file {key} is missing from storage.") from None
        return files

    def remove_folder(self, folder: str) -> None:
        # Not `rm`, which takes brackets in the data directory's name for a pattern.
        with _explained(), contextlib.suppress(FileNotFoundError):
            for parent, _, names in self._files.walk(self._path(folder), topdown=False, on_error="raise"):
                for name in names:
                    self._files.rm_file(f"{parent}/{name}")
                if self._is_local:
                    self._files.rmdir(parent)

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"


def folder_of(keys: list[str]) -> str:
    """The folder that one `write` filled."""
    return posixpath.dirname(keys[0])


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    """Each file system has exceptions of its own, and not all are an OSError."""
    try:
        yield
    except StorageError:
        raise
    except Exception as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise StorageError("The storage's disk is full.") from error
        raise StorageOutageError(f"The storage is not available ({cause(error)}).") from error
