"""Asks the coach for new orders, and asks again, a few times, where its answer cannot be used."""

import re
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from cogpit.matches.local_prompt import answer_in
from cogpit_proto.v1.seat_pb2 import ModelText
from cogpit_referee.model_text import without_thoughts
from cogpit_referee.models import Outcome
from cogpit_referee.replies import cut

TRIES = 3
# Of an answer that is sent back to the coach.
RETURNED_CAP = 12_000
_FENCE = re.compile(r"\s*(?P<marks>`{3,}|~{3,})(?P<language>[^`]*)")
# The orders are left in a file that the user may print in a terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

Consult = Callable[[Sequence[Mapping[str, str]]], Awaitable[tuple[Outcome, float]]]


class Answer(NamedTuple):
    # None if every try failed, and then `trouble` says how the last did.
    orders: str | None
    trouble: str
    dollars: float


async def ask_coach(consult: Consult, briefing: str, cap: int, known: Collection[str]) -> Answer:
    """Orders that are too long go back to be shortened, and are never cut. Those in `known` are no proposal."""
    messages, dollars, trouble = [{"role": "user", "content": briefing}], 0.0, ""
    for number in range(1, TRIES + 1):
        outcome, cost = await consult(messages)
        dollars += cost
        text, trouble = _text_of(outcome)
        orders = orders_in(text, known)
        if not (trouble := trouble or _fault_in(orders, cap, known)):
            return Answer(orders, "", dollars)
        again = f"Answer {number} cannot be used: {trouble}. Give new standing orders in one fenced block."
        returned = cut(text, RETURNED_CAP).strip() or "(nothing)"
        messages = [
            messages[0],
            {"role": "assistant", "content": returned},
            {"role": "user", "content": again},
        ]
    return Answer(None, trouble, dollars)


def _text_of(outcome: Outcome) -> tuple[str, str]:
    """The text, and what is wrong with it as a whole, if anything."""
    if outcome.status != 200:
        return "", "the model service rejected the request"
    answer = answer_in(outcome.body)
    if not isinstance(answer, ModelText):
        return "", "it was a refusal"
    return answer.text, "it ran out of tokens, so say less" if answer.truncated else ""


def _is_among(orders: str, known: Collection[str]) -> bool:
    return orders.split() in [each.split() for each in known]


def _fault_in(orders: str | None, cap: int, known: Collection[str]) -> str:
    if orders is None:
        return "it had several fenced blocks, or an open one. If the orders hold a fence, put them in four backticks"
    if not orders:
        return "it had no fenced block with orders in it"
    if len(orders) > cap:
        return f"the orders have {len(orders)} characters, so shorten them to {cap} or fewer"
    if _CONTROL.search(orders):
        return "the orders held a control character"
    if _is_among(orders, known):
        return "those orders have been tried already, so change something that the findings point to"
    return ""


def fenced_blocks(text: str) -> list[str] | None:
    """None if one is never closed. A block may hold blocks that name their language, or that have shorter fences."""
    blocks, lines, open_fences = [], list[str](), list[str]()
    for line in text.replace("\r\n", "\n").split("\n"):
        fence = _FENCE.fullmatch(line)
        closes = bool(
            fence
            and open_fences
            and fence["marks"].startswith(open_fences[-1])
            and not fence["language"].strip()
        )
        if closes:
            open_fences.pop()
        if open_fences:
            lines.append(line)
        elif closes:
            blocks.append("\n".join(lines).strip())
            lines = []
        if fence and not closes:
            open_fences.append(fence["marks"])
    return None if open_fences else blocks


def orders_in(text: str, known: Collection[str]) -> str | None:
    """The one block outside its thoughts, but for any that quotes known orders. None if there is no telling which."""
    if (blocks := fenced_blocks(without_thoughts(text))) is None:
        return None
    new = [block for block in dict.fromkeys(blocks) if not _is_among(block, known)]
    return None if len(new) > 1 else "".join(new or blocks[-1:])
