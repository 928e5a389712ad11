"""A player's log, which cannot fill the disk."""

import contextlib
import io
import os
import select
import threading
import time
from pathlib import Path

LOG_CAP = 1024 * 1024


class CappedLog:
    def __init__(self, path: Path) -> None:
        self.path, self._room = path, LOG_CAP
        self._output: io.BufferedReader | None = None
        self._lock = threading.RLock()

    def move_to(self, path: Path) -> None:
        """For a player that goes on to another match. What it has printed so far stays with the last one."""
        with self._lock:
            while self._output and not self.was_cut and _is_ready(self._output, 0) and self._copy_a_chunk():
                pass
            self.path, self._room = path, LOG_CAP

    @property
    def was_cut(self) -> bool:
        return self._room <= 0

    def copy(self, output: io.BufferedReader) -> None:
        """Until the output ends."""
        self._output = output
        with output:
            while self._output and _is_ready(output, None):
                with self._lock:
                    if _is_ready(output, 0) and not self._copy_a_chunk():
                        self._output = None
                if self.was_cut:
                    time.sleep(0.001)  # draining an endless log must not occupy the referee

    def _copy_a_chunk(self) -> bool:
        """False at the end of the output."""
        assert self._output
        if chunk := os.read(self._output.fileno(), 65536):
            self.write(chunk)
        return bool(chunk)

    def write(self, chunk: bytes) -> None:
        with self._lock:
            room = self._room
            self._room -= len(chunk)
        if room <= 0:
            return
        # A full disk is the referee's to report, and a pipe must be drained all the same.
        with contextlib.suppress(OSError), self.path.open("ab") as file:
            file.write(chunk[:room])
            if len(chunk) >= room:
                file.write(b"\n[the log is cut here, at 1 MiB]\n")


def _is_ready(output: io.BufferedReader, milliseconds: int | None) -> bool:
    """Whether a read would return at once. With None it waits until that is so."""
    poll = select.poll()
    poll.register(output, select.POLLIN)
    return bool(poll.poll(milliseconds))
