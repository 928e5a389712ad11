"""Why a ticket expired: how near its dish had come, in the ticks for which it was open."""

from collections.abc import Sequence

from cogpit.games.kitchen.scenes import Scene, spoken
from cogpit_proto.games.kitchen.constants import BURNED, CHOP, CHOPPED_VEG, COOKER_OF, COOKERS, COOKING, READY


def why_expired(recipe: str, life: Sequence[Scene], served_meanwhile: bool) -> str:
    """`life` ends with its last tick. `served_meanwhile` says that its dish went to an older ticket."""
    last = life[-1]
    if recipe in last.hands:
        return "the dish was in a cog's hands, and did not reach the pass in time"
    if last.lies_about(recipe):
        return "the dish lay on a counter"
    name = COOKER_OF.get(recipe)
    if name and any(scene.station(name).phase == BURNED for scene in life):
        return f"the {name} had burned"
    if served_meanwhile:
        return "the kitchen was behind: what it made went to an older ticket"
    return _unmade_in(name, last) if name else _unmade_salad(life)


def _unmade_in(name: str, last: Scene) -> str:
    station = last.station(name)
    if station.phase == READY:
        return f"it was ready in the {name}, and nobody had plated it"
    if station.phase == COOKING:
        return f"the {name} was started too late"
    lacking = [spoken(item) for item in COOKERS[name].ingredients if item not in station.items]
    return f"the {name} lacked {' and '.join(lacking)}"


def _unmade_salad(life: Sequence[Scene]) -> str:
    if any(scene.station(CHOP).items == (CHOPPED_VEG,) for scene in life):
        return "chopped veg lay on the chop station, and nobody plated it"
    if any(CHOPPED_VEG in scene.hands or scene.lies_about(CHOPPED_VEG) for scene in life):
        return "no chopped veg was left on the chop station to be plated"
    return "no veg was chopped"
