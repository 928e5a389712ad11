"""The source of everything random in a match.

Each draw is a hash of the match's seed and a label that names its purpose, such as "demand week 3". The same seed and
label always give the same result, whatever else has been drawn. So give each draw a label of its own.
"""

import hashlib
import itertools
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

T = TypeVar("T")

SEED_BITS = 53  # the most that a JSON reader holds exactly


def _bits(seed: int, label: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{seed}:{label}".encode()).digest())


def integer(seed: int, label: str, low: int, high: int) -> int:
    """Returns a random whole number from `low` to `high`, both included. The seed and the label decide it."""
    return low + _bits(seed, label) % (high - low + 1)


def shuffled(seed: int, label: str, items: Iterable[T]) -> list[T]:
    """Returns the items as a shuffled list. The seed and the label decide the sequence.

    Give at most 40 items, because the shuffle takes all its randomness from one hash.
    """
    bits, left, order = _bits(seed, label), list(items), []
    while left:
        bits, index = divmod(bits, len(left))
        order.append(left.pop(index))
    return order


class Deck(NamedTuple):
    """Every combination of values for a few settings that are drawn from the seed. Each combination is a card.

    A league or a study chooses its seeds so that each card comes up in turn, which makes its results less noisy.

    Attributes:
        noun: What reports call the cards, in the plural, such as "paths of demand".
        bounds: The lowest and the highest value of each setting, by the setting's name.
    """

    noun: str
    bounds: Mapping[str, tuple[int, int]]

    @property
    def cards(self) -> list[tuple[int, ...]]:
        """Every combination, as a tuple with one value for each setting in `bounds`."""
        return list(itertools.product(*(range(low, high + 1) for low, high in self.bounds.values())))

    def card_of(self, seed: int) -> tuple[int, ...]:
        """Returns the combination that a match on that seed draws."""
        return tuple(integer(seed, name, *bounds) for name, bounds in self.bounds.items())
