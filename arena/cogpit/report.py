"""What the terminal shows of a match."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cogpit.terminal import dollars, figure, print_table, printable, progress_bar, share, tell
from cogpit_referee.formats import Header, Results, SeatResult, Turn
from cogpit_referee.gateway.credentials import HOW_TO_SET, credentials_from_environment
from cogpit_referee.match import Spectator
from cogpit_referee.records import log_path
from cogpit_referee.seats.seat import Seat

if TYPE_CHECKING:
    from rich.progress import Progress


class Commentary(Spectator):
    """A progress bar in a terminal, and a line for each quarter of the match elsewhere."""

    def __init__(self) -> None:
        self._bar: Progress | None = None

    def begin(self, header: Header, seats: Sequence[Seat]) -> None:
        self._header = header
        tell(
            f"{header['game']}: " + ", ".join(f"{card['name']} as {card['role']}" for card in header["seats"])
        )
        for slot, seat in enumerate(seats):
            if seat.consults_model and credentials_from_environment() is None:
                tell(f"warning: seat {slot} has no model, so a baseline will play for it. {HOW_TO_SET}")
            if seat.away:
                tell(f"warning: seat {slot} is not here, so a baseline plays for it until it comes")
        if sys.stderr.isatty():
            self._bar = progress_bar(f"{header['turn_name']}s")
            self._task = self._bar.add_task("", total=header["planned_turns"])
            self._bar.start()

    def turn(self, turn: Turn) -> None:
        played, planned = turn["turn"] + 1, self._header["planned_turns"]
        if self._bar:
            self._bar.update(self._task, completed=played)
        elif played * 4 // planned > (played - 1) * 4 // planned:
            tell(f"{played} of {planned} {self._header['turn_name']}s played")

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


def fallback_share(seat: SeatResult) -> float:
    return sum(seat["fallbacks"].values()) / max(1, seat["decisions"])


def print_scores(results: Results) -> None:
    modelled = any(seat["model"]["id"] for seat in results["seats"])
    rows = []
    for seat in results["seats"]:
        causes = ", ".join(f"{cause} {count}" for cause, count in seat["fallbacks"].items())
        fell_back = share(fallback_share(seat)) + (f" ({causes})" if causes else "")
        row = [seat["slot"], seat["name"], seat["alias"], seat["role"], figure(seat["score"]), fell_back]
        usage = seat["model"]
        rows.append(
            [*row, usage["id"] or "", usage["requests"], dollars(usage["cost_usd"])] if modelled else row
        )
    headings = ["slot", "player", "alias", "role", "score", "fell back"]
    print_table(headings + ["model", "calls", "cost"] * modelled, rows, right=("score", "calls", "cost"))
    figures = [
        f"{key} {value:g}" for key, value in results["summary"].items() if isinstance(value, int | float)
    ]
    print(printable(", ".join([f"{results['reason']} after {results['turns']} turns", *figures])), flush=True)


def announce(results: Results, folder: Path) -> None:
    """What the reader of the scores must not miss."""
    for seat in results["seats"]:
        who = f"seat {seat['slot']} ({seat['name']})"
        if "disabled" in seat["fallbacks"]:
            tell(f"warning: {who} had no model, so its score is a baseline's. {HOW_TO_SET}")
        elif seat["model"]["id"] and not seat["model"]["requests"]:
            tell(f"warning: {who} says that it consults a model, but no call of its own reached one")
        if unmetered := seat["model"]["unmetered_requests"]:
            tell(
                f"warning: the cost of {who} leaves out {unmetered} calls that ended before their usage came"
            )
        for fault in seat["faults"]:
            tell(f"warning: {who}: {fault}")
        if (seat["faults"] or "error" in seat["fallbacks"]) and (
            log := log_path(folder, seat["slot"])
        ).exists():
            tell(f"the log of {who} is {log}")
    tell(f"seed {results['seed']}; the match is in {folder}")
