"""For each game, what its rules hide from a seat and what they show it.

A function takes a game and a slot, and yields (visible, name, change). `change` alters that one
thing in a copy of the game.
"""

from cogpit_referee.games.firm import rules as firm_rules
from cogpit_referee.games.kitchen.rules import Station, Ticket


def assign(path, value):
    """Sets, for example, `chain.now.2`. A named tuple on the way is replaced."""

    def put(holder, steps):
        step, *rest = steps
        key = int(step) if step.isdigit() else step
        indexed = isinstance(key, int) or isinstance(holder, dict)
        new = put(holder[key] if indexed else getattr(holder, key), rest) if rest else value
        if hasattr(holder, "_replace"):
            return holder._replace(**{key: new})
        if hasattr(holder, "model_copy"):
            return holder.model_copy(update={key: new})
        if indexed:
            holder[key] = new
        else:
            setattr(holder, key, new)
        return holder

    return path, lambda game: put(game, path.split("."))


def bullwhip(game, slot):
    own, settings = game.stage_of[slot], game.settings
    for path in ("settings.step_week", "settings.step_level"):
        yield False, *assign(path, 99)
    yield False, "later demand", lambda game: _set_demand(game, game.turn + 1)
    yield settings.share != "none", "this week's demand", lambda game: _set_demand(game, game.turn)
    if not settings.tell_demand:
        yield False, *assign("settings.demand", "4,99")
    if not settings.tell_weeks:
        yield False, *assign("settings.weeks", settings.weeks + 1)
    for stage in range(4):
        yield (
            stage == own,
            f"history {stage}",
            lambda game, s=stage: setattr(game.ledgers[s].history[-1], "backlog", 99_999),
        )
        yield stage == own, *assign(f"notes.{stage}", "changed")
        yield abs(stage - own) == 1, *assign(f"said.{stage}", "changed")
        yield False, *assign(f"chain.belts.{stage}.0", 99_999)
        if stage != own:
            yield settings.share == "all", *assign(f"chain.now.{stage}.inventory", 99_999)
            yield False, *assign(f"chain.costs.{stage}", 99_999)


def _set_demand(game, week):
    chain = game.chain
    chain.demand_path = [999 if each == week else chain.demand(each) for each in range(game.turns + 2)]


def firm(game, slot):
    managing = slot == game.manager
    yield managing, *assign("floor.high", 99)
    yield False, *assign("settings.switch_shift", 99)
    if game.floor.switch_shift > game.turn + 1:
        yield False, *assign("floor.switch_shift", 99)
    yield True, *assign("floor.memo.payroll", 59)
    yield True, *assign("floor.memo.directive", "changed")
    for other in game.slots:
        yield other == slot, *assign(f"notes.{other}", "changed")
    last = f"floor.ledger.{game.turn - 1}"
    if game.turn:
        yield managing, *assign(f"{last}.revenue", 9999)
        yield managing, *assign(f"{last}.sold.0", 99)
    for machine in firm_rules.MACHINES:
        own = slot == game.workers[machine]
        yield own, *assign(f"floor.conditions.{machine}", 1)
        yield managing, *assign(f"reports.{machine}", "changed")
        if game.turn:
            for hidden in ("work.run", "work.maint", "hours", "toil", "condition"):
                yield own, *assign(f"{last}.outputs.{machine}.{hidden}", 999)
            yield True, *assign(f"{last}.outputs.{machine}.units", 99)
            yield own or managing, *assign(f"{last}.pay.{machine}", 999)


def kitchen(game, slot):
    state, layout = game.kitchen, game.kitchen.layout

    def in_sight(tile):
        return layout.gap(tile, state.tiles[slot]) <= 6

    def unseen(visible, path, value):
        """A change in the kitchen, after which everyone looks again."""
        return visible, path, lambda game: (assign(path, value)[1](game), game.look())

    for path in ("kitchen.seed", "kitchen.ticket_interval", "settings.ticket_interval"):
        yield False, *assign(path, 99)
    yield False, *assign("settings.tickets", "cycle")
    yield unseen(in_sight(layout.stations["board"]), "kitchen.tickets", (Ticket("fries", 9999),))
    for name in ("pot", "fryer", "chop", "sink"):
        yield unseen(in_sight(layout.stations[name]), f"kitchen.stations.{name}", Station(("meat", "meat")))
    for tile in layout.counters[::3]:
        yield unseen(
            in_sight(tile),
            f"kitchen.counters.{tile}",
            "soup" if state.counters.get(tile) != "soup" else "veg",
        )
    for other in game.slots:
        held = "soup" if state.hands[other] != "soup" else "veg"
        yield unseen(in_sight(state.tiles[other]), f"kitchen.hands.{other}", held)
        yield other == slot, *assign(f"orders.{other}", {"station": "sink"})
        yield other == slot, *assign(f"notes.{other}", "changed")
        yield other == slot, *assign(f"scratch.{other}", "abcd")
        yield other != slot, *assign(f"radio.{other}", "changed")
        yield False, *assign(f"said.{other}", "changed")


SECRETS = {"bullwhip": bullwhip, "firm": firm, "collab-cooking": kitchen}
