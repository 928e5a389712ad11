"""The kitchen at one tick, as the events of a replay give it."""

from typing import NamedTuple

from cogpit_referee.game import Event
from cogpit_referee.games.kitchen.rules import EMPTY, Station

Tile = tuple[int, int]


class Scene(NamedTuple):
    # These two are by slot.
    places: list[Tile]
    hands: list[str]
    counters: dict[Tile, str]
    # Only those that are in use.
    stations: dict[str, Station]
    # The recipes of the open tickets.
    wanted: list[str]

    @classmethod
    def of(cls, event: Event) -> "Scene":
        return cls(
            [(row, column) for row, column, _ in event["cogs"]],
            [item for _, _, item in event["cogs"]],
            {(row, column): item for row, column, item in event["counters"]},
            {name: Station(tuple(items), *rest) for name, (items, *rest) in event["stations"].items()},
            [recipe for recipe, _ in event["tickets"]],
        )

    def station(self, name: str) -> Station:
        return self.stations.get(name, EMPTY)

    def lies_about(self, item: str) -> bool:
        return item in self.counters.values()


def spoken(item: str) -> str:
    return item.replace("_", " ")
