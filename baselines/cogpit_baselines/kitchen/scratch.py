"""What the brain remembers from tick to tick. It travels in the move, and comes back in the view."""

import struct
from dataclasses import dataclass, fields
from operator import attrgetter

# The three lists, the four tiles, and a byte for each other field.
_PACKING = struct.Struct("<3H4H4B4H12B")


@dataclass(slots=True)
class Scratch:
    """Tile 0 is a corner, and so stands for none."""

    # By recipe, the tick on which the pass last turned it down.
    refused: list[int]
    # By slot, a cog's tile and item in one number, and for how long that has not changed.
    marks: list[int]
    still: list[int]
    last_tile: int
    # The tile that the last move went into or used.
    aimed_at: int
    # The counter chosen for a hand-off, and the one on which an item was left for someone else.
    handing_at: int
    left_at: int
    # Whether that was a hand-off.
    handed: int
    # Counts, which stop at 255.
    since_left: int
    since_use: int
    bumps: int
    stall: int
    jams: int
    backing_off: int
    detouring: int
    since_dish: int
    # The last byte of the team's score.
    dishes: int
    # The last two moves, as places in MOVES.
    last_move: int
    move_before: int

    @classmethod
    def unpack(cls, packed: bytes) -> "Scratch":
        """Another player's scratch reads as none, or as odd memories that soon fade."""
        numbers = list(_PACKING.unpack(packed if len(packed) == _PACKING.size else bytes(_PACKING.size)))
        return cls(numbers[:3], numbers[3:7], numbers[7:11], *numbers[11:])

    def leave(self, counter: int, *, handed: bool) -> None:
        self.left_at, self.handed, self.since_left = counter, handed, 0

    def pack(self) -> bytes:
        refused, marks, still, *rest = _values(self)
        tiles, counts = rest[:4], rest[4:]
        if max(counts) > 255:
            counts = [min(count, 255) for count in counts]
        return _PACKING.pack(*refused, *marks, *still, *tiles, *counts)


_values = attrgetter(*(field.name for field in fields(Scratch)))
