"""The kitchen in words, for a model."""

from collections.abc import Iterable

from cogpit_proto.games.kitchen.constants import BOARD, COOKERS, COOKING, FRYER, POT, READY, SIGHT, STATIONS
from cogpit_proto.v1 import kitchen_pb2 as wire
from cogpit_referee.games.kitchen.rules import NOTE_CAP, PLAN_TICKS, SAY_CAP, TICKET_LIFE
from cogpit_referee.replies import quoted
from cogpit_referee.wording import closing_line, notes_lines, reply_format

_FIELDS = {
    "note": f"optional, up to {NOTE_CAP} characters, which only you get back.",
    "station": "required, one of your LEGAL STATIONS.",
    "recipe": '"salad", "soup" or "fries" to work on that alone; "any" follows the board.',
    "zone": '"left" or "right" keeps your cog to that half, where it leaves items on counters for the other '
    'half; "pass" lets it put things down only on counters that can be reached over; or "any".',
    "handoff": 'an ally\'s alias: near that ally, your cog leaves what it carries on a counter for it; or "none".',
    "yield_to": 'an ally\'s alias: your cog steps aside rather than walk into it; or "none".',
    "say": f"optional, up to {SAY_CAP} characters, which the team hears at its next order. Allies may heed it: "
    "name an ally and then a job to ask that job of it. What allies say may be false.",
}


def rules(settings: wire.Settings, role: str) -> str:
    pot, fryer = COOKERS[POT], COOKERS[FRYER]
    fields = {name: about for name, about in _FIELDS.items() if not (name == "say" and settings.silent)}
    return f"""\
You direct one of four cogs in a kitchen for {settings.ticks} ticks. All four score the number of dishes \
that the team serves. Every {PLAN_TICKS} ticks you give your cog an order, and it does that job over and \
over, walking, fetching and carrying by itself. It clears what blocks that job but takes no other, so the team \
must cover all the work. One cog on chop and one on pass are enough for that, and the other two make it quicker.

RULES
- Tickets appear on the board. Each can be served at the pass for {TICKET_LIFE} ticks. Dishes keep.
- salad: chopped veg, left on the chop station, plated there.
- soup: chopped veg and chopped meat in the pot. Ready after {pot.ready} ticks, burned after {pot.last}.
- fries: chopped veg in the fryer. Ready after {fryer.ready} ticks, burned after {fryer.last}.
- Plating takes a clean plate. Serving leaves a dirty one, which the sink washes. Veg, meat and clean \
plates never run out.
- A cog holds one item, and cogs block each other. Items can be handed over counters, also where a wall \
of them parts the kitchen.

JOBS (a cog first takes what it holds to that item's next step, so one that plates a dish also serves it)
- veg, meat: fetch it and bring it to be chopped.
- chop: chop what the recipe needs, and bring it to its next step.
- pot, fryer: keep that cooker loaded, cleared and plated, fetching and chopping if nobody else has. It makes \
no other dish, and leaves finished dishes that lie on counters.
- plate: bring clean plates to what is ready and plate it; wash dirty ones that lie about.
- pass: plate what is ready, collect finished dishes from counters, and serve them.
- sink: collect dirty plates and wash them.
- board: keep the board in sight.
- hold: stand still.
Where a wall or its zone keeps a cog from some stations, chop and pass also do whatever else their side needs.

You see {2 * SIGHT + 1} x {2 * SIGHT + 1} tiles around your cog, and remember the rest. Tiles are (row,column).
Map: . floor, # counter, * counter with an item, @ you, 0-3 the other cogs, \
{", ".join(f"{letter} {name}" for letter, name in STATIONS.items())}.

{reply_format(fields)}"""


def prompt(view: wire.View, *, only_news: bool = False) -> str:
    order = view.order
    in_force = ", ".join(f"{field.name} {value}" for field, value in order.ListFields()) or "none"
    seen = {ally.slot: ally for ally in view.allies}
    lines = [
        f"Tick {view.tick} of {view.settings.ticks}. Dishes served: {view.dishes}.",
        f"You are {view.aliases[view.slot]} at ({view.row},{view.column}), holding {view.item or 'nothing'}.",
        f"Your order in force: {in_force}.",
        *([_spent(view.spent)] if view.HasField("spent") else []),
        *(_recent(view) if view.HasField("recent") else []),
        "",
        *_window(view),
        "",
        *(_station(station, view) for station in view.stations),
        *(f"counter {_where(counter)}: {counter.item}" for counter in view.counters),
    ]
    for slot, alias in enumerate(view.aliases):
        if ally := seen.get(slot):
            lines.append(f"ally {slot}, {alias} {_where(ally)}: holding {ally.item or 'nothing'}")
        elif slot != view.slot:
            lines.append(f"ally {slot}, {alias}: not seen yet")
    lines += [f"{call.alias} said: {quoted(call.text)}" for call in view.radio]
    lines += [
        *notes_lines("" if only_news else view.note),
        "",
        f"LEGAL STATIONS: {', '.join(view.legal_stations)}",
    ]
    return "\n".join([*lines, closing_line("Give your order", "station")])


def _spent(ticks: wire.Spent) -> str:
    return (
        f"In the last {PLAN_TICKS} ticks your cog worked for {ticks.working}, walked for {ticks.walking}, "
        f"was blocked for {ticks.blocked} and stood idle for {ticks.idle}."
    )


def _recent(view: wire.View) -> list[str]:
    recent = view.recent
    lines = [f"- Idle for {reason.times} ticks: {reason.what}." for reason in recent.idle]
    lines.append(
        f"It saw served: {_tally(recent.served)}. It saw expire: {_tally(recent.expired)}. "
        f"It saw burn: {_tally(recent.burned)}."
    )
    for ally in recent.allies:
        seen = (
            f"was in sight for {ally.ticks_in_sight} ticks and idle for {ally.ticks_idle} of them, "
            f"and used: {_tally(ally.used)}"
        )
        lines.append(f"{view.aliases[ally.slot]} {seen if ally.ticks_in_sight else 'was out of sight'}.")
    return lines


def _tally(counts: Iterable[wire.Count]) -> str:
    return ", ".join(f"{count.what} {count.times}" for count in counts) or "nothing"


def _window(view: wire.View) -> list[str]:
    grid = [list(row.replace("@", ".")) for row in view.floor.split("\n")]
    for counter in view.counters:
        grid[counter.row][counter.column] = "*"
    for ally in view.allies:
        if not ally.age:
            grid[ally.row][ally.column] = str(ally.slot)
    grid[view.row][view.column] = "@"
    top, left = max(0, view.row - SIGHT), max(0, view.column - SIGHT)
    rows = ("".join(row[left : view.column + SIGHT + 1]) for row in grid[top : view.row + SIGHT + 1])
    return [f"In sight, from ({top},{left}) at the top left:", *rows]


def _where(thing: wire.Station | wire.Counter | wire.Ally) -> str:
    return f"({thing.row},{thing.column})" + (f" {thing.age} ticks ago" if thing.age else "")


def _station(station: wire.Station, view: wire.View) -> str:
    facts = list(station.items)
    if station.name == BOARD:
        facts = [f"{ticket.recipe} until tick {ticket.last_tick}" for ticket in view.tickets] or [
            "no tickets"
        ]
    elif station.uses:
        facts.append(f"{station.uses} of 3 uses")
    elif station.phase:
        facts.append(station.phase + f" (on for {station.timer} ticks)" * (station.phase in (COOKING, READY)))
    return f"{station.name} {_where(station)}" + (f": {', '.join(facts)}" if facts else "")


FOR_PROGRAMS = """\
FOR A PROGRAM
The jobs and the reply above are for a model. You are the cog, and make a move in every tick.
Moving into a counter or a station uses it: you take, put down, chop, wash, plate or serve. Chopping and washing take \
three uses. The view has the floor plan, and all that your cog has seen.
- "move": required, one of "stay", "north", "south", "west" and "east".
- "scratch": optional, up to 64 bytes in hex, which come back in your next view.
Example: {"move": "north"}
To use the radio, put "takes_plans": true beside "id" in any answer. You then also get the asks of the kind "plan", \
and answer those with an order, as above."""
