"""`explain` puts a loss where it was made, and names the habit behind it."""

import json
import math
import random
import re
from pathlib import Path

import pytest

import cogpit
from cogpit.games.kitchen.timesheet import Frame, Scene, why_expired
from cogpit_baselines import baseline
from cogpit_baselines.registry import baselines_of
from cogpit_proto.games.bullwhip.books import Books
from cogpit_referee.games.kitchen.rules import Station
from support import running
from support.running import ROOT, play_here, turns

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:cogpit")

planner, relay = baseline("bullwhip", "planner"), baseline("bullwhip", "relay")
shrewd = baseline("firm", "shrewd")


def slips_in_week_9(view):
    return {"order": 90, "notes": "Panic."} if view.week == 9 else planner(view)


def fails_now_and_then(view):
    return {"order": -1} if view.week % 5 == 2 else relay(view)


def play(game, *seats, out="match", seed=3, **settings):
    return cogpit.play(game, seats, seed=seed, settings=settings, out=out, in_process=True, progress=False)


def score_of(result):
    return result.to_dict()["seats"][0]["score"]


def losses(explained):
    return {each["turn"]: each["loss"] for each in explained["decisions"] if each["loss"]}


def test_one_slip_has_all_the_loss_and_the_others_react():
    others = ["scripted:relay", "scripted:mirror"]
    slipped = play("bullwhip", slips_in_week_9, *others)
    clean = play("bullwhip", "scripted:planner", *others, out="clean")
    explained = json.loads(running.cogpit("explain", "match", "--json").stdout)
    assert explained == cogpit.explain(slipped).to_dict()
    assert explained["score"] == score_of(slipped)
    assert explained["reference_score"] == score_of(clean)
    assert losses(explained) == {9: score_of(clean) - score_of(slipped)}
    assert explained["repeating"] == []
    slip = explained["decisions"][9]
    assert slip["action"]["order"] == 90
    assert slip["reference_action"] == running.actions(0, "clean")[9]
    shown = running.cogpit("explain", "match").stdout
    assert all(text in shown for text in ("Week 9: lost", "ordered 90", 'noted: "Panic."', "on order"))


def test_there_is_no_loss_beside_a_seat_that_might_have_reacted():
    explained = cogpit.explain(play("bullwhip", slips_in_week_9, fails_now_and_then))
    data = explained.to_dict()
    assert {data["reference_score"], *(each["loss"] for each in data["decisions"])} == {None}
    assert data["repeating"] == [1]
    assert "only baselines. It cannot simulate fails_now_and_then in slot 1" in str(explained)
    assert "ordered 90" in str(explained)


def test_over_a_league_habits_are_then_ranked_by_their_share():
    terms = {"seeds": 2, "seed": 1, "partners": lambda view: shrewd(view), "progress": False}
    data = cogpit.explain(
        cogpit.compare("firm", careless, "scripted:steady", **terms), player="careless"
    ).to_dict()
    assert {data[key] for key in ("loss", "reference_score", "by_role", "by_turn")} == {None}
    assert data["habits"][0]["name"].startswith("skips maintenance")
    assert {habit["loss"] for habit in data["habits"]} == {None}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("game", "reference"), [("bullwhip", "planner"), ("firm", "shrewd")])
def test_any_loss_that_is_given_is_what_seating_the_reference_gives(game, reference, seed):
    """Half the tables have a partner that reacts as a baseline does, and cannot be told to be one."""
    dice, names = random.Random(seed), sorted(set(baselines_of(game).policies) - {"optimum"})
    own, *partners = (f"scripted:{dice.choice(names)}" for _ in range(4))
    if seed % 2:
        partners[0] = lambda view: baseline(game, reference)(view)
    short = {"weeks": 12} if game == "bullwhip" else {}
    explained = cogpit.explain(play(game, own, *partners, seed=seed, **short), slot=0).to_dict()
    seated = score_of(play(game, f"scripted:{reference}", *partners, seed=seed, out="seated", **short))
    assert explained["reference_score"] in ([seated, None] if seed % 2 else [seated])


@pytest.mark.slow
def test_only_habits_that_clearly_lose_are_listed_each_with_its_example():
    terms = {"seeds": 5, "seed": 1, "panel": "wide", "settings": {"weeks": 20}, "progress": False}
    explained = cogpit.explain(
        cogpit.compare("bullwhip", "scripted:sterman", "scripted:planner", **terms), player="sterman"
    )
    data, shown = explained.to_dict(), str(explained)
    assert all(habit["loss"]["low"] > 0 for habit in data["habits"])
    assert re.findall("habit: (.*)", shown) == [
        each["name"] for each in data["habits"] if "forgets" not in each["name"]
    ]
    assert all(f"{habit['name']} (" in shown for habit in data["other_habits"])
    assert data["other_habits"]


def test_nor_is_there_in_a_fork_where_a_baseline_took_over_from_another():
    play("bullwhip", slips_in_week_9, "scripted:novice")
    seats = running.flags("scripted:planner", "scripted:mirror")
    running.cogpit("fork", "match", "--at=15", "--out=fork", "--in-process", *seats)
    explained = cogpit.explain("fork", slot=0)
    assert list(losses(explained.to_dict())) == []
    assert explained.to_dict()["repeating"] == [1]
    assert "Before week 15, slips_in_week_9 had the seat" in str(explained)


@pytest.mark.parametrize("seed", [0, 2])
def test_so_it_does_in_either_role_of_firm(seed):
    def slips(view):
        return {"run": 0, "payroll": 60} if view.shift == 2 else shrewd(view)

    assert list(losses(cogpit.explain(play("firm", slips, seed=seed)).to_dict())) == [2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "player", "against"), [("bullwhip", "novice", "Relay"), ("firm", "taskmaster", "steady")]
)
def test_each_loss_is_what_two_forks_differ_by_and_they_add_up(game, player, against):
    played = play(game, f"scripted:{player}")
    explained = cogpit.explain(played, against=against).to_dict()
    whole = score_of(play(game, f"scripted:{against}", out="whole"))
    assert math.fsum(losses(explained).values()) == pytest.approx(whole - score_of(played), abs=1e-12)
    values = []
    for turn in (5, 6):
        flags = [f"--at={turn}", f"--out={turn}", "--in-process", "--json", f"--seat=scripted:{against}"]
        values.append(json.loads(running.cogpit("fork", "match", *flags).stdout)["seats"][0]["score"])
    assert explained["decisions"][5]["loss"] == values[0] - values[1] != 0


def test_a_player_that_beats_the_reference_is_not_blamed():
    shown = str(cogpit.explain(play("bullwhip", "scripted:planner"), against="base-stock"))
    assert "beats base-stock" in shown
    assert not any(word in shown for word in ("mistake", "costliest", "lost"))


def test_a_cut_off_or_an_old_replay_is_explained_and_a_forged_one_is_not():
    play("bullwhip", slips_in_week_9)
    lines = Path("match/replay.jsonl").read_text().splitlines(keepends=True)
    Path("cut.jsonl").write_text("".join(lines[:21]))
    with pytest.warns(UserWarning, match="cut off"):
        explained = cogpit.explain("cut.jsonl").to_dict()
    assert len(explained["decisions"]) == 20
    assert list(losses(explained)) == [9]
    Path("forged.jsonl").write_text("".join(lines).replace('"order":90', '"order":9'))
    assert "does not verify" in running.cogpit("explain", "forged.jsonl", status=2).stderr
    for replay in ROOT.glob("tests/data/format-1/*/replay.jsonl"):
        assert "score" in cogpit.explain(replay).to_dict()


@pytest.mark.parametrize(
    ("keywords", "named"),
    [
        ({"slot": 4}, "--slot must be from 0 to 3"),
        ({"slot": 0, "player": "x"}, "not both"),
        ({"player": "nobody"}, "choose from mirror, base-stock"),
        ({"player": "BASE-stock"}, "has slots 1, 2, 3"),
        ({"against": "plan"}, "unknown baseline 'plan'"),
        ({"against": 3}, "against must be a str"),
    ],
)
def test_what_cannot_be_explained_is_named(keywords, named):
    with pytest.raises(cogpit.Mistake, match=named):
        cogpit.explain(play("bullwhip", "scripted:mirror", weeks=4), **keywords)


def forgetful(view):
    books = Books(view)
    return {"order": books.legal_order(books.incoming[-1] + 0.5 * (12 - books.net_stock))}


def jumpy(view):
    incoming, action = Books(view).incoming[-4:], planner(view)
    action.order += 8 * (max(incoming) >= incoming[0] + 3)
    return action


def careless(view):
    action = shrewd(view)
    action.maint = 0
    return action


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "bot", "reference", "habit"),
    [
        ("bullwhip", forgetful, "planner", "forgets its supply line: it counts 0%"),
        ("bullwhip", "scripted:novice", "planner", "forgets its supply line: it counts 3"),
        ("bullwhip", jumpy, "planner", "over-orders in the weeks after a rise"),
        ("firm", careless, "shrewd", "skips maintenance"),
    ],
)
def test_a_planted_habit_is_named_first_and_the_reference_has_none(game, bot, reference, habit):
    # Beside shrewd, skipping maintenance does not lose.
    partners = ["scripted:steady"] if game == "firm" else []
    duel = cogpit.compare(
        game, bot, f"scripted:{reference}", seeds=4, seed=1, partners=partners, progress=False
    )
    explained = cogpit.explain(duel).to_dict()
    assert explained["habits"][0]["name"].startswith(habit)
    difference = duel.to_dict()["difference"]
    assert explained["loss"]["mean"] == pytest.approx(-difference["mean"]) == sum(explained["by_turn"])
    for part in ("by_role", "by_partner"):
        assert {key: -loss["mean"] for key, loss in explained[part].items()} == pytest.approx(
            {key: each["mean"] for key, each in difference[part].items()}
        )
    assert cogpit.explain(duel, player=reference).to_dict()["habits"] == []


@pytest.mark.slow
@pytest.mark.processes
def test_workers_explain_a_large_league_by_team_and_leave_out_a_damaged_match():
    terms = {"seeds": 4, "seed": 1, "panel": "wide", "rank_by": "team", "settings": {"weeks": 10}}
    duel = cogpit.compare("bullwhip", "scripted:mirror", "scripted:planner", out="tampered", **terms)
    explained = cogpit.explain(duel, player="mirror").to_dict()
    assert explained["matches"] == 48
    assert explained["loss"]["mean"] == pytest.approx(-duel.to_dict()["difference"]["mean"])
    worst = max(explained["worst_matches"], key=lambda match: match["slot"])
    alone = cogpit.explain(Path("tampered/matches", worst["match"])).to_dict()
    assert alone["slot"] == worst["slot"]
    assert alone["reference_score"] - alone["score"] == worst["loss"]
    Path("tampered/matches", worst["match"], "replay.jsonl").write_text("{")
    done = running.cogpit("explain", "tampered", "--player=mirror")
    assert "1 of 48 matches are left out" in done.stderr
    assert "The team of mirror" in done.stdout


def test_a_cog_ordered_to_a_sink_with_nothing_to_wash_is_idle_for_that_reason(model):
    seats = ['prompt:{"station": "sink"}', *['prompt:{"station": "hold"}'] * 2, "scripted:chopper"]
    results = play_here("collab-cooking", *seats, ticks=200, clock="lockstep")
    explained = cogpit.explain("match").to_dict()
    washer, holder, _, chopper = explained["cogs"]
    assert [sum(cog["ticks"].values()) for cog in explained["cogs"]] == [200] * 4
    assert washer["idle"] == [
        {"order": "sink", "why": "there was nothing to wash", "ticks": washer["ticks"]["idle"]}
    ]
    assert washer["ticks"]["idle"] > 150
    assert holder["ticks"]["idle"] == 200
    assert chopper["ticks"]["working"] > 5
    assert len(explained["expired"]) == results["summary"]["tickets_expired"]
    assert "there was nothing to wash" in str(cogpit.explain("match"))
    with pytest.raises(cogpit.Mistake, match="too chaotic"):
        cogpit.explain("match", against="brigade")


def test_a_kitchens_ticks_agree_with_its_record_and_a_league_pools_them():
    results = play_here("collab-cooking", ticks=200, kitchen="ring")
    for cog, seat in zip(cogpit.explain("match").to_dict()["cogs"], results["seats"], strict=True):
        places = [turn["events"][-1]["cogs"][seat["slot"]][:2] for turn in turns()]
        steps = sum(one != other for one, other in zip(places[1:], places, strict=False))
        assert cog["ticks"]["blocked"] == seat["stats"]["blocked_moves"]
        assert cog["ticks"]["walking"] + cog["ticks"]["carrying"] in (steps, steps + 1)
    duel = cogpit.compare(
        "collab-cooking", lambda view: {"move": "stay"}, "scripted:brigade", seeds=1, settings={"ticks": 60}
    )
    pooled = cogpit.explain(duel).to_dict()
    assert pooled["matches"] == 4
    assert pooled["ticks"]["idle"] == 60


@pytest.mark.parametrize(
    ("recipe", "state", "why"),
    [
        ("soup", {"hands": ["soup"]}, "in a cog's hands"),
        ("soup", {"lying": ["soup"]}, "lay on a counter"),
        ("soup", {"stations": {"pot": Station(phase="burned")}}, "the pot had burned"),
        ("fries", {"stations": {"fryer": Station(phase="ready")}}, "ready in the fryer"),
        ("fries", {"stations": {"fryer": Station(phase="cooking")}}, "started too late"),
        ("soup", {"stations": {"pot": Station(("chopped_veg",))}}, "the pot lacked chopped meat"),
        ("salad", {"stations": {"chop": Station(("chopped_veg",))}}, "nobody plated it"),
        ("salad", {}, "no veg was chopped"),
    ],
)
def test_why_a_ticket_expired(recipe, state, why):
    scene = Scene(state.get("lying", []), state.get("stations", {}), [recipe])
    assert why in why_expired(recipe, [Frame([], state.get("hands", []), scene)], served_meanwhile=False)
