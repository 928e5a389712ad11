"""A player's log, which cannot fill the disk."""

import contextlib
import io
import time
from pathlib import Path

LOG_CAP = 1024 * 1024


class CappedLog:
    def __init__(self, path: Path) -> None:
        self.move_to(path)

    def move_to(self, path: Path) -> None:
        """For a player that goes on to another match."""
        self.path, self._room = path, LOG_CAP

    @property
    def was_cut(self) -> bool:
        return self._room <= 0

    def copy(self, output: io.BufferedReader) -> None:
        """Until the output ends."""
        with output:
            while chunk := output.read1(65536):
                if self.was_cut:
                    time.sleep(0.001)  # draining an endless log must not occupy the referee
                else:
                    self.write(chunk)

    def write(self, chunk: bytes) -> None:
        room = self._room
        if room <= 0:
            return
        self._room -= len(chunk)
        # A full disk is the referee's to report, and a pipe must be drained all the same.
        with contextlib.suppress(OSError), self.path.open("ab") as file:
            file.write(chunk[:room])
            if len(chunk) >= room:
                file.write(b"\n[the log is cut here, at 1 MiB]\n")
