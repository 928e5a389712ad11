"""Everything random in a match: each draw is a hash of the seed and a label for its purpose."""

import hashlib
from collections.abc import Iterable
from typing import TypeVar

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
