"""The executor's rules, and floors under the baselines' scores. benchmarks/dishes.py has the full figures."""

import random

import pytest

from cogpit_baselines.kitchen import brigade
from cogpit_proto.games.kitchen.constants import ITEMS, MOVES, RECIPES
from cogpit_proto.v1.kitchen_pb2 import Move
from cogpit_referee.games.kitchen.floor_plans import BUILT_IN, built_in_plan
from cogpit_referee.games.kitchen.game import PLAN
from cogpit_referee.games.kitchen.rules import EMPTY, Station
from dishes import dishes
from plan_generator import generate
from support.fake_clock import new_game
from support.simulating import step

READY_POT = Station(("chopped_veg", "chopped_meat"), 0, "ready", 10)


class Scene:
    """Cog 0 under an order. The others stand still unless they are given one."""

    def __init__(
        self, station, *, kitchen="open", at=None, held="", others=(), stations=None, lying=None, **order
    ):
        self.game = new_game("collab-cooking", kitchen=kitchen, tickets="cycle")
        self.kitchen = state = self.game.kitchen
        tile = state.layout.tile
        for slot, place in enumerate([at, *others]):
            state.tiles[slot] = tile(*place) if place else state.tiles[slot]
        state.hands[0] = held
        state.stations |= stations or {}
        state.counters |= {tile(*place): item for place, item in (lying or {}).items()}
        self.game.look()
        order = {
            key: self.game.aliases[value] if isinstance(value, int) else value for key, value in order.items()
        }
        self.game.step(PLAN, {0: self.game.accept(PLAN, 0, {"station": station, **order})})
        self.held, self.path, self.put = [held], [], []

    def run(self, ticks):
        for _ in range(ticks):
            before = set(self.kitchen.counters)
            step(self.game, ["brigade", *[lambda view: Move(move="stay")] * 3])
            self.path.append(self.place(self.kitchen.tiles[0]))
            self.put += [self.place(tile) for tile in set(self.kitchen.counters) - before]
            self.held.append(self.kitchen.hands[0])
        return self

    def place(self, tile):
        return divmod(tile, self.kitchen.layout.width)

    @property
    def carried(self):
        return [item for item in dict.fromkeys(self.held) if item]


@pytest.mark.parametrize("raw", ["veg", "meat"])
def test_veg_and_meat_bring_it_to_be_chopped(raw):
    scene = Scene(raw).run(60)
    assert scene.carried == [raw]
    assert scene.kitchen.stations["chop"] == Station((raw,), 1)


def test_chop_chops_what_the_recipe_needs_and_brings_it_on():
    scene = Scene("chop", recipe="soup").run(60)
    assert set(scene.carried) == {"veg", "meat", "chopped_veg", "chopped_meat"}
    assert scene.kitchen.stations["pot"].phase
    assert "meat" not in Scene("chop", recipe="fries").run(60).carried


@pytest.mark.parametrize(("cooker", "dish"), [("pot", "soup"), ("fryer", "fries")])
def test_a_cooker_is_kept_cleared_loaded_and_plated(cooker, dish):
    scene = Scene(
        cooker,
        kitchen="cramped",
        others=[(1, 1), (2, 1), (2, 2)],
        at=(2, 5),
        stations={cooker: Station(("chopped_veg",), 0, "burned", 24)},
    )
    assert set(scene.run(300).kitchen.served) == {dish}


def test_plate_plates_what_is_ready_and_washes_what_lies_about():
    scene = Scene(
        "plate",
        at=(5, 4),
        stations={"fryer": Station(("chopped_veg",), 0, "cooking", 0)},
        lying={(1, 0): "dirty_plate"},
    )
    assert {"clean_plate", "fries", "dirty_plate"} == set(scene.run(120).carried)
    assert "dirty_plate" not in scene.kitchen.counters.values()


def test_pass_collects_and_serves():
    scene = Scene("pass", lying={(0, 1): "soup"}).run(20)
    assert scene.carried[:2] == ["soup", "dirty_plate"]
    assert scene.kitchen.served == {"soup": 1}


def test_sink_collects_and_washes():
    scene = Scene("sink", lying={(0, 1): "dirty_plate", (0, 3): "soup"}).run(40)
    assert scene.carried == ["dirty_plate", "clean_plate"]


def test_board_keeps_the_board_in_sight():
    scene = Scene("board", at=(6, 11)).run(120)
    assert all(column <= 8 for _, column in scene.path[10:])
    assert scene.carried == []


def test_hold_stands_still_but_carries_a_dish_to_the_pass():
    assert set(Scene("hold", held="veg").run(30).path) == {(2, 2)}
    assert Scene("hold", held="soup").run(30).kitchen.served == {"soup": 1}


def test_what_it_holds_first_goes_to_its_next_step():
    assert Scene("sink", held="veg").run(20).kitchen.stations["chop"].items == ("veg",)


def test_with_nothing_to_do_it_waits_out_of_the_way_and_picks_no_other_job():
    scene = Scene("sink", at=(3, 1), stations={"pot": READY_POT}).run(60)
    layout = scene.kitchen.layout
    assert scene.carried == []
    assert not any(
        layout.beside[station] >> scene.kitchen.tiles[0] & 1 for station in layout.stations.values()
    )


def test_a_goal_outside_the_zone_becomes_a_counter_that_the_other_side_can_use():
    scene = Scene("chop", kitchen="crowded", zone="left", recipe="soup").run(80)
    assert max(column for _, column in scene.path) <= 6
    assert [column for _, column in scene.put[:2]] == [6, 6]
    assert scene.kitchen.stations["pot"] == EMPTY


def test_a_goal_out_of_reach_becomes_a_counter_too():
    assert [column for _, column in Scene("board", kitchen="forced", held="soup").run(10).put] == [6]


def test_the_pass_zone_puts_things_down_only_on_pass_counters():
    busy = {"chop": Station(("chopped_meat",))}
    confined, free = (
        Scene("board", kitchen="crowded", held="veg", stations=busy, zone=zone).run(15)
        for zone in ("pass", "any")
    )
    assert [column for _, column in confined.put] == [6]
    assert [column < 3 for _, column in free.put] == [True]


@pytest.mark.parametrize(("ally", "handed"), [((4, 6), True), ((5, 1), False)])
def test_handoff_uses_a_pass_counter_when_the_ally_is_near_and_leaves_the_item_alone(ally, handed):
    scene = Scene(
        "pass", kitchen="circuit", at=(2, 5), held="soup", others=[ally, (1, 13), (1, 12)], handoff=1
    ).run(45)
    if handed:
        assert scene.put[0] == (3, 5)
        assert scene.kitchen.counters[scene.kitchen.layout.tile(3, 5)] == "soup"
        assert scene.held.count("soup") == 1
    else:
        assert scene.path[3] != (2, 5)
        assert scene.held[4] == "soup"


@pytest.mark.parametrize(
    ("plan", "start", "ally", "held", "move"),
    [("crowded", (4, 5), (4, 6), "soup", "north"), ("ring", (1, 4), (1, 5), "veg", "stay")],
)
def test_yield_to_steps_aside_or_stays(plan, start, ally, held, move):
    def first_move(**order):
        scene = Scene("pass", kitchen=plan, at=start, held=held, others=[ally], **order)
        return brigade(scene.game.view(0)).move

    assert first_move() == "east"
    assert first_move(yield_to=1) == move


@pytest.mark.slow
@pytest.mark.parametrize("number", range(12))
def test_no_order_scratch_or_clutter_breaks_the_brain(number):
    game, dice = new_game("collab-cooking", floor=generate(number)), random.Random(number)
    kitchen = game.kitchen
    for tick in range(400):
        if tick % 20 == 0:
            orders = {
                slot: {
                    "station": dice.choice(game.legal[slot]),
                    "recipe": dice.choice([*RECIPES, "any"]),
                    "zone": dice.choice(["left", "right", "pass", "any"]),
                    "handoff": dice.choice(game.aliases),
                    "yield_to": dice.choice(game.aliases),
                }
                for slot in range(3)
            }
            game.step(PLAN, {slot: game.accept(PLAN, slot, order) for slot, order in orders.items()})
            kitchen.counters |= {
                tile: dice.choice(ITEMS[1:]) for tile in dice.sample(kitchen.layout.counters, 4)
            }
            kitchen.hands[dice.randrange(4)] = dice.choice(ITEMS)
            game.scratch[dice.randrange(4)] = dice.randbytes(len(game.scratch[0]) // 2).hex()
            game.look()
        moves, _ = step(game, ["brigade"] * 3 + [dice.choice(["brigade", "passer", "courier", "runner"])])
        assert all(move["move"] in MOVES for move in moves.values())


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILT_IN)
def test_brigade_serves_half_the_tickets_in_every_kitchen(name):
    assert dishes(built_in_plan(name), "brigade", 0)[0] >= 25


@pytest.mark.slow
@pytest.mark.parametrize("number", range(2000, 2012))
def test_brigade_cooks_to_the_end_in_kitchens_that_it_was_not_drawn_for(number):
    total, late = dishes(generate(number), "brigade", number, "shuffled")
    assert total >= 10
    assert late > 0


@pytest.mark.parametrize("name", ["forced", "circuit"])
def test_passer_cooks_and_never_crosses_the_midline(name):
    game = new_game("collab-cooking", kitchen=name, tickets="cycle")
    layout = game.kitchen.layout
    middle = layout.width // 2
    sides = [1 if spawn % layout.width > middle else -1 for spawn in layout.spawns]
    while game.turn < game.turns:
        step(game, ["passer"] * 4)
        assert all(
            (tile % layout.width - middle) * side >= 0
            for tile, side in zip(game.kitchen.tiles, sides, strict=True)
        )
    assert game.scores()[0] >= 25


@pytest.mark.slow
def test_courier_is_clearly_below_brigade():
    assert (
        dishes(built_in_plan("open"), "courier", 0)[0] < 0.75 * dishes(built_in_plan("open"), "brigade", 0)[0]
    )
