"""The dollars that all runs and workers of a league share."""

from pathlib import Path

from cogpit.league.store import connect


class LeaguePurse:
    """A call is booked at its worst before it is made, so a kill loses nothing."""

    def __init__(self, folder: Path, limit: float | None) -> None:
        self.limit = limit
        self._db = connect(folder)
        self._reserved: list[float] = []

    def close(self) -> None:
        self._db.close()

    def reserve(self, usd: float) -> int | None:
        booking = "UPDATE purse SET spent = spent + :usd WHERE :most IS NULL OR spent + :usd <= :most"
        if not self._db.execute(booking, {"usd": usd, "most": self.limit}).rowcount:
            return None
        self._reserved.append(usd)
        return len(self._reserved) - 1

    def settle(self, ticket: int, usd: float) -> None:
        self._db.execute("UPDATE purse SET spent = spent + ?", (usd - self._reserved[ticket],))
