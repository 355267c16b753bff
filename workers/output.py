"""Collects what a trainer prints, for the job's log."""

import codecs
import os
from multiprocessing.connection import Connection

from service import limits

_TAIL_BYTES = 16_384


class Output:
    """A chatty environment fills the log's limit. After that only the end is kept, where any traceback is."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        os.set_blocking(pipe.fileno(), False)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._room = limits.MAX_LOG_BYTES_PER_ATTEMPT - _TAIL_BYTES
        self._unsent = self._tail = b""
        self._overflow = 0

    def read(self) -> None:
        try:
            data = os.read(self._pipe.fileno(), 2**20)
        except BlockingIOError:
            return
        kept, extra = data[: self._room], data[self._room :]
        self._unsent += kept
        self._room -= len(kept)
        self._tail = (self._tail + extra)[-_TAIL_BYTES:]
        self._overflow += len(extra)

    def take(self, *, is_last: bool = False) -> str:
        """The text that has not been taken yet."""
        data, self._unsent = self._unsent, b""
        if is_last:
            dropped = self._overflow - len(self._tail)
            data += (f"\n[{dropped:,} bytes left out]\n".encode() if dropped else b"") + self._tail
        return self._decoder.decode(data, final=is_last)
