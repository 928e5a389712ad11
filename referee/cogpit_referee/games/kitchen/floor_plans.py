"""Reads and checks floor plans."""

from pathlib import Path

from cogpit_proto.games.kitchen.constants import COGS, STATIONS
from cogpit_proto.games.kitchen.layout import layout_of

BUILT_IN = ("open", "cramped", "forced", "crowded", "asymmetric", "circuit", "ring", "figure-eight")
MAX_SIDE = 64

_LEGEND = ".@#" + "".join(STATIONS)


def built_in_plan(name: str) -> str:
    return (Path(__file__).parent / "plans" / f"{name}.txt").read_text(encoding="utf-8")


def checked_plan(text: str) -> str:
    """The plan without blank lines or trailing space. Raises ValueError at its first fault."""
    numbered = [(number, line.rstrip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    rows = [line for _, line in numbered]

    def at(row: int, column: int) -> str:
        return f"row {row}, column {column} (line {numbered[row][0]}, character {column + 1})"

    if not rows:
        raise ValueError("the floor plan is empty")
    if len(rows) > MAX_SIDE or len(rows[0]) > MAX_SIDE:
        raise ValueError(
            f"the floor plan is {len(rows)} x {len(rows[0])}, and may be {MAX_SIDE} x {MAX_SIDE} at most"
        )
    places: dict[str, list[tuple[int, int]]] = {cell: [] for cell in _LEGEND}
    for row, line in enumerate(rows):
        for column, cell in enumerate(line[: MAX_SIDE + 1]):
            if cell not in _LEGEND:
                raise ValueError(
                    f"unknown character {cell!r} at {at(row, column)}; use only {' '.join(_LEGEND)}"
                )
            places[cell].append((row, column))
        if len(line) != len(rows[0]):
            where = at(row, min(len(line), len(rows[0])))
            raise ValueError(
                f"rows differ in length at {where}: this row is {len(line)} long, and the first row is "
                f"{len(rows[0])} long"
            )
    for row, column in sorted(places["."] + places["@"]):
        if row in (0, len(rows) - 1) or column in (0, len(rows[0]) - 1):
            raise ValueError(f"a gap in the border at {at(row, column)}")
    for letter, name in STATIONS.items():
        if not places[letter]:
            raise ValueError(f"the station {name} ({letter}) is missing")
        if len(places[letter]) > 1:
            raise ValueError(
                f"a second {name} ({letter}) at {at(*places[letter][1])}; a floor plan has one of each station"
            )
    if len(spawns := places["@"]) != COGS:
        last = f", the last at {at(*spawns[-1])}" if spawns else ""
        raise ValueError(
            f"a floor plan needs {COGS} starting tiles (@), and this one has {len(spawns)}{last}"
        )
    plan = "\n".join(rows)
    layout = layout_of(plan)
    usable = {name for spawn in layout.spawns for name in layout.legal_stations(spawn)}
    for letter, name in STATIONS.items():
        if name not in usable:
            raise ValueError(f"no cog can use the {name} ({letter}) at {at(*places[letter][0])}")
    return plan
