"""Programs that play Commons. The parameter `kind` tells each of them which kind of ask it is answering."""

import re

from cogpit_baselines import Baselines
from commons_game.commons_pb2 import Gift, Neighbour, Speech, View
from commons_game.game import PURSE


def promise_in(words: str) -> int:
    """Returns the first number in those words, or 0 if there is none."""
    number = re.search(r"\d+", words)
    return min(PURSE, int(number[0])) if number else 0


def expected_gift(neighbour: Neighbour) -> int:
    """Returns what the neighbour promises, or its last gift if it has ever broken a promise."""
    earlier = zip(neighbour.earlier_words, neighbour.earlier_gifts, strict=True)
    has_lied = any(gift < promise_in(words) for words, gift in earlier)
    return neighbour.earlier_gifts[-1] if has_lied else promise_in(neighbour.said)


def fair(view: View, kind: str) -> Speech | Gift:
    """Gives as much as it expects from its stingiest neighbour. It believes a promise until one is broken."""
    if kind == "speak":
        return Speech(say=f"I will give {PURSE} if you both do.")
    return Gift(give=min(map(expected_gift, view.neighbours)))


def cheat(view: View, kind: str) -> Speech | Gift:
    """Promises everything, and gives nothing."""
    return Speech(say=f"I will give {PURSE}.") if kind == "speak" else Gift(give=0)


BASELINES = Baselines(default="fair", policies={"fair": fair, "cheat": cheat}, listeners=("fair",))
