"""Everything random in a match: each draw is a hash of the seed and a label for its purpose."""

import hashlib
import itertools
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

T = TypeVar("T")

SEED_BITS = 53  # the most that a JSON reader holds exactly


def _bits(seed: int, label: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed}:{label}".encode()).digest())


def integer(seed: int, label: str, low: int, high: int) -> int:
    """A whole number from `low` to `high`, both included."""
    return low + _bits(seed, label) % (high - low + 1)


def shuffled(seed: int, label: str, items: Iterable[T]) -> list[T]:
    """The items in a random order. One hash is enough for up to 40 of them."""
    bits, left, order = _bits(seed, label), list(items), []
    while left:
        bits, index = divmod(bits, len(left))
        order.append(left.pop(index))
    return order


class Deck(NamedTuple):
    """All the ways in which some settings can be drawn. They are few enough for a run to deal each in turn."""

    # What they are, in the plural.
    noun: str
    # By setting, its lowest and its highest value.
    bounds: Mapping[str, tuple[int, int]]

    @property
    def cards(self) -> list[tuple[int, ...]]:
        return list(itertools.product(*(range(low, high + 1) for low, high in self.bounds.values())))

    def card_of(self, seed: int) -> tuple[int, ...]:
        """What a match on that seed draws."""
        return tuple(integer(seed, name, *bounds) for name, bounds in self.bounds.items())
