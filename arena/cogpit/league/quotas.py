"""What one entrant may use in a whole league: dollars, and the disk that its logs and transcripts take."""

import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from cogpit.engine import Job
from cogpit_referee.formats import Results
from cogpit_referee.records import journal_path, log_path


class Quota(NamedTuple):
    dollars: float = math.inf
    log_mebibytes: float = math.inf


class QuotaKeeper:
    """Counts each finished match. Past its disk, an entrant plays on, and only its logs and transcripts are lost."""

    def __init__(self, quota: Quota, entrants: set[str]) -> None:
        """The entrants are given by their keys."""
        self._quota = quota
        self._entrants = entrants
        self._dollars: dict[str, float] = defaultdict(float)
        self._bytes: dict[str, int] = defaultdict(int)

    def charge(self, job: Job, results: Results, folder: Path) -> None:
        for slot, key in enumerate(job.lineup):
            if key in self._entrants:
                self._dollars[key] += results["seats"][slot]["model"]["cost_usd"] or 0
                if self._quota.log_mebibytes < math.inf:
                    self._keep_or_drop_logs(key, folder, slot)

    def why_stopped(self, key: str) -> str:
        """Why it may play no more, or "". It completes "it ..."."""
        return f"used up its ${self._quota.dollars:g}" if self._dollars[key] > self._quota.dollars else ""

    def _keep_or_drop_logs(self, key: str, folder: Path, slot: int) -> None:
        log, journal, most = log_path(folder, slot), journal_path(folder, slot), self._quota.log_mebibytes
        self._bytes[key] += sum(path.stat().st_size for path in (log, journal) if path.exists())
        if self._bytes[key] > most * 2**20:
            journal.unlink(missing_ok=True)
            log.write_text(f"[not kept, since this entrant's logs and transcripts are over {most:g} MiB]\n")
