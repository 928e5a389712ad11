"""Says why a cog stands idle. A prompt gives the reason from what the cog knows, and `explain` from the true state."""

from typing import NamedTuple

from cogpit_proto.games.kitchen.constants import (
    BOARD,
    CHOP,
    CHOPPED,
    CHOPPED_VEG,
    CLEAN_PLATE,
    COOKERS,
    COOKING,
    DIRTY_PLATE,
    HOLD,
    PASS,
    PLATE,
    READY,
    RECIPES,
    SINK,
)
from cogpit_referee.games.kitchen.rules import EMPTY, Station


class Scene(NamedTuple):
    """The kitchen at one tick, as it is or as one cog remembers it."""

    # The items that lie on counters.
    lying: list[str]
    stations: dict[str, Station]
    # The recipes of the open tickets.
    wanted: list[str]

    def station(self, name: str) -> Station:
        return self.stations.get(name, EMPTY)

    @property
    def can_plate(self) -> bool:
        is_ready = any(self.station(name).phase == READY for name in COOKERS)
        return is_ready or self.station(CHOP).items == (CHOPPED_VEG,)


def spoken(item: str) -> str:
    return item.replace("_", " ")


def why_idle(scene: Scene, held: str, order: str) -> str:
    """Returns a phrase that says why a cog that held that item stood still. `order` is its job, or ""."""
    if order == HOLD and held not in RECIPES:
        return "it was told to stand still"
    return _with_full_hands(scene, held) if held else _with_empty_hands(scene, order)


def _with_full_hands(scene: Scene, held: str) -> str:
    if held in RECIPES and held not in scene.wanted:
        return f"it held {held}, which no ticket wanted"
    if held == CLEAN_PLATE and not scene.can_plate:
        return "it held a plate, with nothing ready to plate"
    if held in CHOPPED and scene.station(CHOP) != EMPTY:
        return f"it held {held}, and {_on_the_chop_station(scene)}"
    return f"it held {'a ' * held.endswith(PLATE)}{spoken(held)}, and waited for room or for its next station"


def _with_empty_hands(scene: Scene, order: str) -> str:
    if order == SINK:
        is_dirty = DIRTY_PLATE in scene.lying or scene.station(SINK) != EMPTY
        return "it left a dirty plate unwashed" if is_dirty else "there was nothing to wash"
    if order == BOARD:
        return "it was watching the board"
    if order in (PLATE, PASS):
        can_serve = order == PASS and any(recipe in scene.lying for recipe in scene.wanted)
        return (
            "food was ready, but it left that to an ally or could not get it"
            if can_serve or scene.can_plate
            else "nothing was ready to plate or serve"
        )
    if order in COOKERS and scene.station(order).phase == COOKING:
        return f"it was waiting for the {order} to cook"
    if order in COOKERS and COOKERS[order].dish in scene.lying:
        return f"{COOKERS[order].dish} lay on a counter, and only a cog on pass collects that"
    if order in (CHOP, *CHOPPED) and scene.station(CHOP) != EMPTY:
        return _on_the_chop_station(scene)
    if not scene.wanted:
        return "no ticket was open"
    if order in (CHOP, *CHOPPED) and any(item in scene.lying for item in (*CHOPPED, *CHOPPED.values())):
        return "ingredients already lay waiting"
    return "it took no job, though tickets were open"


def _on_the_chop_station(scene: Scene) -> str:
    chop = scene.station(CHOP)
    if chop.uses:
        return "the chop station was in use"
    return f"{spoken(chop.items[0])} lay on the chop station" + ", waiting for a plate" * (
        CHOPPED_VEG in chop.items
    )
