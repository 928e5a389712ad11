import random
from collections import Counter
from pathlib import Path

import pytest

from cogpit_proto.games.kitchen.constants import ITEMS, MOVES, STATIONS
from cogpit_proto.games.kitchen.layout import layout_of
from cogpit_proto.v1.kitchen_pb2 import Move
from cogpit_referee.games.kitchen.floor_plans import BUILT_IN, built_in_plan
from cogpit_referee.games.kitchen.rules import EMPTY, Station, use
from cogpit_referee.mistakes import Mistake
from plan_generator import generate
from support.fake_clock import new_game
from support.simulating import step

STAY = ["stay"] * 4
POT = ("chopped_veg", "chopped_meat")


def station_table():
    """Each row of the rules' table: (station, its state, held) to (its state, held)."""
    rows = {
        (name, EMPTY, ""): (EMPTY, item)
        for name, item in [("veg", "veg"), ("meat", "meat"), ("plate", "clean_plate")]
    }
    for bench, raw, done in [
        ("chop", "veg", "chopped_veg"),
        ("chop", "meat", "chopped_meat"),
        ("sink", "dirty_plate", "clean_plate"),
    ]:
        rows[bench, EMPTY, raw] = Station((raw,), 1), ""
        rows |= {(bench, Station((raw,), 1), held): (Station((raw,), 2), held) for held in ITEMS}
        rows[bench, Station((raw,), 2), ""] = EMPTY, done
    for item, other in (POT, POT[::-1]):
        rows["chop", EMPTY, item] = Station((item,)), ""
        rows["chop", Station((item,)), ""] = EMPTY, item
        rows["pot", EMPTY, item] = Station((item,)), ""
        rows["pot", Station((other,)), item] = Station((other, item), 0, "cooking"), ""
    rows["chop", Station(("chopped_veg",)), "clean_plate"] = EMPTY, "salad"
    rows["fryer", EMPTY, "chopped_veg"] = Station(POT[:1], 0, "cooking"), ""
    for cooker, items, dish in [("pot", POT, "soup"), ("fryer", POT[:1], "fries")]:
        rows[cooker, Station(items, 0, "ready", 12), "clean_plate"] = EMPTY, dish
        rows |= {(cooker, Station(items, 0, "burned", 24), held): (EMPTY, held) for held in ITEMS}
    return rows


def test_each_row_of_the_station_table_and_that_every_other_use_does_nothing():
    table = station_table()
    states = {(name, state) for name, state, _ in table} | {
        (name, after) for (name, _, _), (after, _) in table.items()
    }
    for name, state in states | {("board", EMPTY)}:
        for held in ITEMS:
            assert use(name, state, held) == table.get((name, state, held), (state, held)), (
                name,
                state,
                held,
            )


def kitchen_with_cog_at(row, column, held="", **settings):
    kitchen = new_game("collab-cooking", **settings).kitchen
    kitchen.tiles[0], kitchen.hands[0] = kitchen.layout.tile(row, column), held
    return kitchen


def act(kitchen, move):
    kitchen.advance([move, *STAY[1:]])
    return kitchen.hands[0]


def wait_until(kitchen, tick):
    while kitchen.tick < tick:
        kitchen.advance(STAY)


def test_a_counter_holds_one_item():
    kitchen = kitchen_with_cog_at(1, 1, "veg")
    assert act(kitchen, "north") == ""
    assert kitchen.counters == {1: "veg"}
    kitchen.hands[0] = "meat"
    assert act(kitchen, "north") == "meat"
    assert act(kitchen, "west") == ""
    assert act(kitchen, "north") == "veg"
    assert kitchen.tiles[0] == kitchen.layout.tile(1, 1)


@pytest.mark.parametrize(
    ("tile", "move", "dish", "first", "last"),
    [((4, 11), "east", "soup", 10, 23), ((6, 8), "south", "fries", 8, 18)],
)
def test_the_timers_to_the_tick(tile, move, dish, first, last):
    for delay in range(1, last + 3):
        kitchen = kitchen_with_cog_at(*tile, "chopped_veg")
        kitchen.stations["pot"] = Station(("chopped_meat",))
        act(kitchen, move)
        wait_until(kitchen, delay)
        kitchen.hands[0] = "clean_plate"
        assert act(kitchen, move) == (dish if first <= delay <= last else "clean_plate"), delay
        assert kitchen.burns == (delay >= last + 1)


@pytest.mark.parametrize(("tick", "served"), [(18, False), (19, True), (68, True), (69, False)])
def test_a_ticket_can_be_served_on_the_fifty_ticks_after_it_arrives(tick, served):
    kitchen = kitchen_with_cog_at(6, 4, "salad", tickets="cycle")
    wait_until(kitchen, tick - 1)
    assert act(kitchen, "south") == ("dirty_plate" if served else "salad")


def test_the_oldest_ticket_is_served():
    kitchen = kitchen_with_cog_at(6, 4, "soup", tickets="cycle")
    wait_until(kitchen, 40)
    act(kitchen, "south")
    assert kitchen.tickets == (("salad", 68), ("soup", 86))


def test_a_match_has_fifty_tickets_in_shuffled_blocks_of_five():
    kitchen = new_game("collab-cooking").kitchen
    expired = [event["recipe"] for _ in range(900) for event in kitchen.advance(STAY)]
    recipes = expired + [ticket.recipe for ticket in kitchen.tickets]
    blocks = [tuple(recipes[start : start + 5]) for start in range(0, 50, 5)]
    assert len(recipes) == 50
    assert kitchen.arrived == 50
    assert kitchen.expired == 48
    assert all(Counter(block) == {"soup": 2, "salad": 2, "fries": 1} for block in blocks)
    assert len(set(blocks)) > 3


def test_two_cogs_never_swap_and_either_may_win_a_tile():
    winners = set()
    for seed in range(12):
        kitchen = kitchen_with_cog_at(1, 1, seed=seed)
        first = kitchen.tiles[0]
        kitchen.tiles[1] = first + 2
        for _ in range(2):
            kitchen.advance(["east", "west", "stay", "stay"])
        assert kitchen.tiles[1] - kitchen.tiles[0] == 1
        assert sum(kitchen.blocked) == 3
        winners.add(kitchen.tiles[0] - first)
    assert winners == {0, 1}


PARTS = {"salad": "vp", "soup": "vmp", "fries": "vp", "clean_plate": "p", "dirty_plate": "p", "": ""}
PARTS |= {"veg": "v", "chopped_veg": "v", "meat": "m", "chopped_meat": "m"}


@pytest.mark.parametrize("name", ["cramped", "forced"])
def test_no_item_is_duplicated_or_lost(name):
    game, dice = new_game("collab-cooking", kitchen=name), random.Random(1)
    kitchen, layout = game.kitchen, game.kitchen.layout

    def matter():
        inside = (item for station in kitchen.stations.values() for item in station.items)
        return Counter("".join(PARTS[item] for item in (*kitchen.hands, *kitchen.counters.values(), *inside)))

    while game.turn < game.turns:
        expected, hands, stations = matter(), list(kitchen.hands), dict(kitchen.stations)
        tiles = list(kitchen.tiles)
        policies = [
            "brigade" if dice.random() < 0.8 else lambda view: Move(move=dice.choice(MOVES)) for _ in range(4)
        ]
        moves, events = step(game, policies)
        used = [
            STATIONS.get(layout.cells[tile + layout.offsets[moves[slot]["move"]]])
            for slot, tile in enumerate(tiles)
        ]
        expected.update(
            name[0]
            for name, held in zip(used, hands, strict=True)
            if name in ("veg", "meat", "plate") and not held
        )
        for event in events:
            if event["type"] == "serve":
                expected.subtract(PARTS[event["recipe"]][:-1])
        for cooker in {"pot", "fryer"} & set(used):
            if stations[cooker].phase == "burned":
                expected.subtract("".join(PARTS[item] for item in stations[cooker].items))
        assert matter() == expected
    assert game.scores()[0] > 10


def test_a_cog_remembers_what_it_saw_and_when():
    game = new_game("collab-cooking")
    game.kitchen.counters[1] = "meat"
    for _ in range(9):
        step(game, [lambda view: Move(move="east" if view.slot == 0 else "stay")] * 4)
    del game.kitchen.counters[1]
    view = game.view(0)
    assert view.row == 2
    assert view.column == 9
    assert [(counter.item, counter.age) for counter in view.counters] == [("meat", 4)]
    prompt = game.prompt_text(view)
    assert "board (0,2) 3 ticks ago" in prompt
    assert "\n##M#V#####\n" in prompt
    assert "##B" not in prompt + game.rules_text(view.settings, "Cog")


def test_a_left_cog_in_forced_is_offered_nothing_on_the_right():
    game = new_game("collab-cooking", kitchen="forced")
    assert "LEGAL STATIONS: veg, meat, plate, chop, sink, board, hold\n" in game.prompt_text(game.view(0))
    assert game.view(1).legal_stations == ["pot", "fryer", "pass", "board", "hold"]


def test_pass_counters_can_be_reached_over():
    layout = layout_of(built_in_plan("forced"))
    assert sorted(divmod(tile, layout.width) for tile in layout.pass_counters) == [
        (1, 6),
        (2, 6),
        (3, 6),
        (5, 6),
    ]


def test_built_in_and_generated_plans_are_valid_and_differ():
    plans = [new_game("collab-cooking", kitchen=name).settings.floor for name in BUILT_IN]
    assert len({*plans, *map(generate, range(200))}) == 208


GOOD = built_in_plan("cramped")


def test_a_plan_file_may_be_saved_in_any_usual_way():
    Path("mine.txt").write_bytes(b"\xef\xbb\xbf\r\n" + GOOD.replace("\n", "  \r\n").encode() + b"\r\n")
    settings = new_game("collab-cooking", kitchen="mine.txt").settings
    assert settings.kitchen == "mine.txt"
    assert settings.floor == GOOD.strip()


@pytest.mark.parametrize(
    ("plan", "named"),
    [
        (GOOD.replace("#..#..#", "#..#.#"), "rows differ in length at row 2, column 6"),
        (GOOD.replace("#..#..#", "...#..#"), "gap in the border at row 2, column 0"),
        ("\n" + GOOD.replace("X", "x"), r"unknown character 'x' at row 1, column 6 \(line 3, character 7\)"),
        (GOOD.replace("F", "#"), r"fryer \(F\) is missing"),
        (GOOD.replace("#..#..#", "#..O..#"), r"second pot \(O\) at row 3, column 6"),
        (GOOD.replace("#..#..#", "#@.#..#"), "has 5, the last at row 3, column 5"),
        (GOOD.replace("##M#V##", "M###V##"), r"no cog can use the meat \(M\) at row 0, column 0"),
        ("#" * 65, "64 x 64 at most"),
        ("\n", "empty"),
    ],
    ids=lambda value: "" if "#" in value else value[:12],
)
def test_a_bad_plan_is_refused_with_the_place(plan, named):
    Path("mine.txt").write_text(plan)
    with pytest.raises(Mistake, match=named):
        new_game("collab-cooking", kitchen="mine.txt")
