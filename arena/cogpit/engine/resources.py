"""What a run has only one of, however many stores it plays for."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any, NamedTuple

from cogpit.engine.pool import Pool
from cogpit.engine.runner import Host
from cogpit.machine import cores
from cogpit_referee.models import ModelService


class Resources:
    """The model service and the workers. A served competition has stores for each upload, which all share these."""

    def __init__(self, service: ModelService) -> None:
        self.service = service
        # Most matches share a worker for each core. Those of a `python:` seat, which may block, have workers apart.
        self.shared_workers, self.workers_apart = Pool(self), Pool(self)
        # By its store's folder, each engine that is at work.
        self._hosts: dict[Path, Host] = {}

    async def aclose(self) -> None:
        await self.service.__aexit__()

    @contextlib.asynccontextmanager
    async def lent_to(self, host: Host, folder: Path) -> AsyncIterator[None]:
        self._hosts[folder] = host
        try:
            yield
        finally:
            del self._hosts[folder]
            await self.end_workers_unless_needed()

    def cores_for_each(self) -> int:
        return max(1, cores() // max(1, len(self._hosts)))

    async def end_workers_unless_needed(self, but_by: Host | None = None) -> None:
        if all(host is but_by for host in self._hosts.values()):
            await asyncio.gather(self.shared_workers.aclose(), self.workers_apart.aclose())

    # What a worker calls. Each is passed on to the host of that folder.

    async def ask_host(self, folder: Path, method: str, *arguments: object) -> Any:
        return await getattr(self._hosts.get(folder, Host()), method)(*arguments)

    def tell_host(self, folder: Path, method: str, *arguments: object) -> None:
        getattr(self._hosts.get(folder, Host()), method)(*arguments)


class Share(NamedTuple):
    """One store's use of resources that others use too."""

    resources: Resources
    # Once this is true, no further match is begun.
    is_over: Callable[[], bool] = lambda: False
