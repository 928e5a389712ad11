"""Why a cog stood idle: what, in the kitchen as it really was, left it nothing to do under its order."""

from cogpit.games.kitchen.scenes import Scene, spoken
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
from cogpit_referee.games.kitchen.rules import EMPTY


def why_idle(scene: Scene, slot: int, order: str) -> str:
    """`order` is the station that the cog is ordered to, or ""."""
    held = scene.hands[slot]
    if order == HOLD and held not in RECIPES:
        return "it was told to stand still"
    return _with_full_hands(scene, held) if held else _with_empty_hands(scene, order)


def _with_full_hands(scene: Scene, held: str) -> str:
    if held in RECIPES and held not in scene.wanted:
        return f"it held {held}, which no ticket wanted"
    if held == CLEAN_PLATE and not _can_plate(scene):
        return "it held a plate, with nothing ready to plate"
    if held in CHOPPED and scene.station(CHOP) != EMPTY:
        return f"it held {held}, and the chop station was in use"
    return f"it held {spoken(held)}, and did not take it on"


def _with_empty_hands(scene: Scene, order: str) -> str:
    if order == SINK:
        is_dirty = scene.lies_about(DIRTY_PLATE) or scene.station(SINK) != EMPTY
        return "it left a dirty plate unwashed" if is_dirty else "there was nothing to wash"
    if order == BOARD:
        return "it was watching the board"
    if order in (PLATE, PASS):
        can_serve = order == PASS and any(map(scene.lies_about, scene.wanted))
        return (
            "it left food waiting"
            if can_serve or _can_plate(scene)
            else "nothing was ready to plate or serve"
        )
    if order in COOKERS and scene.station(order).phase == COOKING:
        return f"it was waiting for the {order} to cook"
    if order in (CHOP, *CHOPPED) and scene.station(CHOP) != EMPTY:
        return "the chop station was in use"
    if not scene.wanted:
        return "no ticket was open"
    if order in (CHOP, *CHOPPED) and any(map(scene.lies_about, (*CHOPPED, *CHOPPED.values()))):
        return "ingredients already lay waiting"
    return "it took no job, though tickets were open"


def _can_plate(scene: Scene) -> bool:
    chop = scene.station(CHOP)
    return chop.items == (CHOPPED_VEG,) or any(scene.station(name).phase == READY for name in COOKERS)
