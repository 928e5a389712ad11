"""The kitchen's names and constants, which the rules and the brain share."""

from typing import NamedTuple

VEG, MEAT, CHOPPED_VEG, CHOPPED_MEAT = "veg", "meat", "chopped_veg", "chopped_meat"
CLEAN_PLATE, DIRTY_PLATE = "clean_plate", "dirty_plate"
SALAD, SOUP, FRIES = RECIPES = ("salad", "soup", "fries")
ITEMS = ("", VEG, MEAT, CHOPPED_VEG, CHOPPED_MEAT, CLEAN_PLATE, DIRTY_PLATE, *RECIPES)
CHOPPED = {VEG: CHOPPED_VEG, MEAT: CHOPPED_MEAT}

PLATE, CHOP, POT, FRYER, PASS, SINK, BOARD = "plate", "chop", "pot", "fryer", "pass", "sink", "board"
STATIONS = {
    "V": VEG,
    "M": MEAT,
    "L": PLATE,
    "X": CHOP,
    "O": POT,
    "F": FRYER,
    "S": PASS,
    "W": SINK,
    "B": BOARD,
}
SUPPLIES = {VEG: VEG, MEAT: MEAT, PLATE: CLEAN_PLATE}
HOLD = "hold"

COOKING, READY, BURNED = "cooking", "ready", "burned"
MOVES = ("stay", "north", "south", "west", "east")
COGS = 4
SIGHT = 6


class Cooker(NamedTuple):
    ingredients: tuple[str, ...]
    dish: str
    # Started on tick t, it can be plated on ticks t + ready to t + last.
    ready: int
    last: int


COOKERS = {
    POT: Cooker((CHOPPED_VEG, CHOPPED_MEAT), SOUP, 10, 23),
    FRYER: Cooker((CHOPPED_VEG,), FRIES, 8, 18),
}
COOKER_OF = {cooker.dish: name for name, cooker in COOKERS.items()}
