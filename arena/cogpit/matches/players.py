"""The processes and containers that play a match's seats."""

import contextlib
from collections.abc import Collection, Sequence
from pathlib import Path

from cogpit.launch.launched import Launched
from cogpit.listener import Listener
from cogpit.matches.seat_kinds import kind_of
from cogpit_referee.seats.seat import Occupant, Seat


class Players:
    """Each is started when its slot first needs it, and runs until it is ended here."""

    def __init__(self, withheld: Collection[str], *, reused: bool = False) -> None:
        """None of them gets the variables in `withheld`.

        Reused players are not told to exit when a match ends, since they go on to the next.
        """
        self._withheld = withheld
        self._reused = reused
        self._occupants: Sequence[Occupant] = ()
        self._running: dict[int, tuple[Launched | None, contextlib.AsyncExitStack]] = {}

    def reseat(self, occupants: Sequence[Occupant]) -> None:
        """Before a match. A running player that has changed its slot swaps places with whoever had that."""
        before, self._occupants = list(self._occupants), occupants
        for new, occupant in enumerate(occupants):
            if kind_of(occupant).outside and occupant in before and before[new] != occupant:
                old = next(slot for slot, each in enumerate(before) if each == occupant != occupants[slot])
                swapped = {old: new, new: old}
                self._running = {swapped.get(slot, slot): each for slot, each in self._running.items()}
                before[old], before[new] = before[new], before[old]

    async def seat(self, slot: int, occupant: Occupant, log: Path, listener: Listener) -> Seat:
        kind = kind_of(occupant)
        launched = self._running[slot][0] if slot in self._running else None
        if launched and launched.can_play_on:
            launched.move_log_to(log)
        else:
            await self.end(slot)
            stack = contextlib.AsyncExitStack()
            launched = await stack.enter_async_context(kind.launch(occupant, log, listener, self._withheld))
            self._running[slot] = launched, stack
        if launched and self._reused:
            return launched.seat(occupant, dismiss=False)
        return kind.seat(occupant, launched, log)

    async def end(self, slot: int) -> None:
        if running := self._running.pop(slot, None):
            await running[1].aclose()

    async def aclose(self) -> None:
        async with contextlib.AsyncExitStack() as ending:
            for slot in self._running:
                ending.push_async_callback(self.end, slot)
