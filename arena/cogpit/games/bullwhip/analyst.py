"""Describes Bullwhip's decisions in words, and finds the habits that players of the beer game are known for."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, median

from cogpit.coaching import Choice, LossAnalyst
from cogpit_proto.games.bullwhip import has_guardrail
from cogpit_proto.games.bullwhip.books import Books
from cogpit_proto.v1.bullwhip_pb2 import View
from cogpit_referee.game import Action
from cogpit_referee.replies import in_quotes

# Incoming orders jump when they move JUMP units from their recent mean. A jump is recent for RECENT weeks.
JUMP, RECENT = 3, 4
# The figures from which a player's orders are fitted. The last two are the ones of interest.
_FITTED = ("incoming", "quick forecast", "slow forecast", "unmoved", "net stock", "on order")
# A fit needs FEWEST_ORDERS orders. It is used only if a unit of stock lowers the order by more than MINDS_STOCK.
FEWEST_ORDERS, MINDS_STOCK = 30, 0.05
# A player that counts less than this part of its supply line is said to forget it. Sterman's people counted 0.34.
FORGETFUL = 0.6


class BullwhipAnalyst(LossAnalyst):
    def situation(self, view: View) -> str:
        books, now = Books(view), view.history[-1]
        stock = f"a backlog of {now.backlog}" if now.backlog else f"{now.inventory} in stock"
        latest = ", ".join(map(str, books.incoming[-RECENT:]))
        heard = "".join(
            f"; its {who} said {in_quotes(neighbour.said)}"
            for who, neighbour in (("customer", view.downstream), ("supplier", view.upstream))
            if neighbour.said
        )
        seen = f"incoming orders of {latest} (oldest first), {stock}, and {books.on_order} on order"
        if view.stage and view.demand:
            seen += f"; the customers wanted {', '.join(map(str, view.demand[-RECENT:]))}"
        if has_guardrail(view.settings):
            seen += f"; orders are capped at {books.most_order}"
        return seen + heard

    def deed(self, action: Action) -> str:
        return f"ordered {action['order']}"

    def figures(self, view: View) -> dict[str, float]:
        books = Books(view)
        return {
            "stage": view.stage,
            "incoming": books.incoming[-1],
            "quick forecast": books.forecast(0.4),
            "slow forecast": books.forecast(0.1),
            "unmoved": books.least_incoming == books.most_incoming,
            "net stock": books.net_stock,
            "on order": books.on_order,
            "most": books.most_order,
            "jump": _recent_jump(books.incoming),
        }

    def habits(self, choices: Sequence[Choice]) -> list[str]:
        return list(map(self._habit, choices))

    def cause(self, choices: Sequence[Choice]) -> tuple[str, list[Choice]]:
        counted = _supply_line_counted(choices)
        differing = [choice for choice in choices if _placed(choice) != choice.both[1]["order"]]
        name = f"forgets its supply line: it counts {max(0, counted):.0%} of what is on order"
        return name, differing if counted < FORGETFUL else []

    def _habit(self, choice: Choice) -> str:
        (action, instead), figures = choice.both, choice.figures
        excess = _placed(choice) - instead["order"]
        if not excess and action["say"] == instead["say"]:
            return ""
        if not excess:
            return (
                f"says other things than {self.reference}"
                if action["say"]
                else "tells its neighbours nothing"
            )
        verb = "over-orders" if excess > 0 else "under-orders"
        if figures["jump"]:
            return f"{verb} in the weeks after a {'rise' if figures['jump'] > 0 else 'fall'}"
        if figures["unmoved"]:
            return f"{verb} before its incoming orders first move"
        return f"{verb} while it has {'a backlog' if figures['net stock'] < 0 else 'stock in hand'}"


def _placed(choice: Choice) -> float:
    """Returns the order that the player placed, after it was cut to the largest order allowed."""
    return float(min(choice.both[0]["order"], choice.figures["most"]))


def _recent_jump(incoming: Sequence[int]) -> int:
    """Returns 1 if incoming orders rose sharply in recent weeks, otherwise -1 if they fell sharply, otherwise 0."""
    jumps = set()
    for week in range(max(1, len(incoming) - RECENT), len(incoming)):
        change = incoming[week] - fmean(incoming[max(0, week - RECENT) : week])
        if abs(change) >= JUMP and change * (incoming[week] - incoming[week - 1]) > 0:
            jumps.add(1 if change > 0 else -1)
    return max(jumps, default=0)


def _supply_line_counted(choices: Sequence[Choice]) -> float:
    """Estimates what fraction of its outstanding orders a player takes into account (Sterman's beta).

    That is the effect of a unit on order on the player's next order, divided by the effect of a unit in stock. The
    result is the median over the supply chain's stages of a least-squares fit, or 1 if the data are too few. The fit
    leaves out orders of zero, orders of the maximum, and orders soon after a jump in demand.
    """
    import numpy as np

    by_stage = defaultdict(list)
    for choice in choices:
        if 0 < choice.both[0]["order"] < choice.figures["most"] and not choice.figures["jump"]:
            by_stage[choice.figures["stage"]].append(choice)
    betas = []
    for sample in (stage for stage in by_stage.values() if len(stage) >= FEWEST_ORDERS):
        inputs = np.array([[1, *(choice.figures[name] for name in _FITTED)] for choice in sample])
        orders = np.array([choice.both[0]["order"] for choice in sample])
        *_, by_stock, by_line = np.linalg.lstsq(inputs, orders, rcond=None)[0]
        betas.append(float(by_line / by_stock) if by_stock < -MINDS_STOCK else 1)
    return median(betas or [1])
