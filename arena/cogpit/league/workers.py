"""Where jobs run: processes on this machine, and a Dask cluster if there is one."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, Self

from cogpit.league.jobs import Job, play_batch, play_batch_afar
from cogpit_referee.mistakes import Mistake
from cogpit_referee.records import PRIVATE, RESULTS, write_whole


def _follow_the_league() -> None:
    """A worker must not outlive its league, or a resumed run would play its match a second time."""

    def watch() -> None:
        if league := multiprocessing.parent_process():
            league.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class Workers:
    def __init__(self, folder: Path, count: int, scheduler: str | None, max_spend: float | None) -> None:
        self.count = count
        self._folder = folder.resolve()
        self._scheduler = scheduler
        self._max_spend = max_spend
        self._cluster: Any = None

    def __enter__(self) -> Self:
        if self._scheduler:
            from distributed import Client

            try:
                client: Any = Client(self._scheduler, timeout=15, set_as_default=False)  # type: ignore[no-untyped-call]
            except (OSError, ValueError) as error:
                raise Mistake(f"cannot reach the scheduler {self._scheduler}: {error}") from None
            self._client, self._cluster = client, client.get_executor(pure=False)
        self._pool = self._new_pool()
        return self

    def __exit__(self, *_: object) -> None:
        for worker in multiprocessing.active_children():
            worker.kill()
        self._pool.shutdown(cancel_futures=True)
        if self._cluster:
            self._cluster.shutdown(wait=False)
            self._client.close()

    def _new_pool(self) -> ProcessPoolExecutor:
        # gRPC does not survive a fork.
        return ProcessPoolExecutor(self.count, multiprocessing.get_context("spawn"), _follow_the_league)

    def capacity(self) -> int:
        """How many batches to have out, so that no worker waits for its next."""
        return 2 * (self.count + (sum(self._client.nthreads().values()) if self._cluster else 0))

    def submit(self, batch: Sequence[Job]) -> Future[Any]:
        if self._cluster and batch[0].can_travel:
            afar: Future[Any] = self._cluster.submit(play_batch_afar, batch)
            return afar
        call = (batch, self._folder, self._max_spend)
        with contextlib.suppress(BrokenProcessPool):
            return self._pool.submit(play_batch, *call)
        self._pool.shutdown()
        self._pool = self._new_pool()
        return self._pool.submit(play_batch, *call)

    def collect(self, future: Future[Any]) -> None:
        """Raises what stopped a batch, or brings home the files of one that was played afar."""
        files: dict[Path, bytes] = future.result() or {}
        for path in sorted(files, key=lambda path: path.name == RESULTS):
            here = self._folder / path
            here.parent.mkdir(0o700 if here.parent.name == PRIVATE else 0o777, parents=True, exist_ok=True)
            if path.name == RESULTS:
                write_whole(here, [files[path].decode()])
            else:
                here.write_bytes(files[path])
