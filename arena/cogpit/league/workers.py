"""Where jobs run: processes on this machine, and a Dask cluster if there is one."""

import contextlib
import json
import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, Self

from cogpit.league.jobs import Job, play_job, play_job_afar
from cogpit.league.store import MATCHES
from cogpit_referee.formats import Results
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
        """How many jobs to have out, so that no worker waits for its next."""
        return 4 * (self.count + (sum(self._client.nthreads().values()) if self._cluster else 0))

    def folder_of(self, match: str) -> Path:
        return self._folder / MATCHES / match

    def submit(self, job: Job) -> Future[Any]:
        if self._cluster and job.can_travel:
            afar: Future[Any] = self._cluster.submit(play_job_afar, job)
            return afar
        call = (job, self.folder_of(job.match), self._folder, self._max_spend)
        with contextlib.suppress(BrokenProcessPool):
            return self._pool.submit(play_job, *call)
        self._pool.shutdown()
        self._pool = self._new_pool()
        return self._pool.submit(play_job, *call)

    def collect(self, job: Job, future: Future[Any]) -> Results:
        """The job's results, once its files are in its folder here."""
        results: Results = future.result()
        if self._cluster and job.can_travel:
            files, folder = future.result(), self.folder_of(job.match)
            (folder / PRIVATE).mkdir(mode=0o700, parents=True)
            for name in files.keys() - {RESULTS}:
                (folder / name).write_bytes(files[name])
            write_whole(folder / RESULTS, [files[RESULTS].decode()])
            results = json.loads(files[RESULTS])
        return results
