"""The flags that say how a league or a comparison is run."""

from pathlib import Path
from typing import NamedTuple

from cogpit.limits import require_dollars, require_extra, require_whole_number


class LeagueOptions(NamedTuple):
    out: Path | None = None
    workers: int | None = None
    scheduler: str | None = None
    max_spend: float | None = None
    # A changed entrant, or a study's changed cell, is played anew, and not refused.
    replace: bool = False
    # For a league: if its latest round is finished, another is begun.
    new_round: bool = False

    def check(self) -> None:
        require_dollars(self.max_spend)
        if self.workers is not None:
            require_whole_number("--workers", self.workers, 1)
        if self.scheduler:
            require_extra("dask", "distributed", "--scheduler needs Dask")
