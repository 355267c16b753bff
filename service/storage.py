"""Files, behind any fsspec URL.

They are written whole under fresh keys and only then recorded in a row. Nothing is ever found by
listing a folder, so a writer that dies leaves at worst a file that no row names.
"""

import contextlib
import os
import posixpath
import secrets

import fsspec
from fsspec.implementations.local import LocalFileSystem

from rl import Files


class Storage:
    def __init__(self, url: str) -> None:
        self._files, self._root = fsspec.url_to_fs(url)
        self._is_local = isinstance(self._files, LocalFileSystem)

    def put(self, folder: str, files: Files) -> list[str]:
        """Returns the files' keys."""
        fresh = f"{folder}/{secrets.token_hex(8)}"
        if self._is_local:
            self._files.makedirs(self._path(fresh))
        for name, content in files.items():
            with self._files.open(self._path(f"{fresh}/{name}"), "wb") as file:
                file.write(content)
                if self._is_local:
                    # On disk before any row names it, or a power cut could leave a row without its file.
                    file.flush()
                    os.fsync(file.fileno())
        return [f"{fresh}/{name}" for name in files]

    def get(self, keys: list[str]) -> Files:
        return {posixpath.basename(key): self._files.cat_file(self._path(key)) for key in keys}

    def discard(self, keys: list[str]) -> None:
        """Remove what one `put` wrote."""
        if keys:
            self.remove_folder(posixpath.dirname(keys[0]))

    def remove_folder(self, folder: str) -> None:
        # Not `rm`, which takes brackets in the data directory's name for a pattern.
        with contextlib.suppress(FileNotFoundError):
            for parent, _, names in self._files.walk(self._path(folder), topdown=False):
                for name in names:
                    self._files.rm_file(f"{parent}/{name}")
                if self._is_local:
                    self._files.rmdir(parent)

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"
