"""The pages, in headless Chromium."""

import json
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect

from cogpit_referee.registry import find_game, game_names
from support.browsing import ATTACK, fetch, fits_a_phone
from support.fake_clock import new_game
from support.running import (
    COGPIT,
    actions,
    flags,
    link_from,
    play,
    rogue,
    started,
    turns,
    wait_for,
)

pytestmark = pytest.mark.browser


def shown_scores(page):
    """By slot."""
    rows = sorted(page.locator(".seat").all(), key=lambda row: row.get_attribute("data-slot"))
    return [float(row.get_attribute("data-score")) for row in rows]


def final_scores():
    return [seat["score"] for seat in json.loads(Path("match/results.json").read_text())["seats"]]


def open_replay(page, anchor="#turn=0"):
    page.goto(Path("match/replay.html").resolve().as_uri() + anchor)
    page.wait_for_selector(".seat")


@pytest.mark.parametrize("name", game_names())
def test_every_frame_draws_and_the_last_equals_the_results(page, name):
    results = play(name, more=["--in-process"])
    assert Path("match/replay.html").stat().st_size < 2_000_000
    open_replay(page)
    page.evaluate(
        "n => { while (n--) document.querySelector('[title^=\"On a turn\"]').click() }", results["turns"]
    )
    assert shown_scores(page) == final_scores()
    for chip in page.locator(".chip.summary").all_inner_texts():
        key, _, value = chip.rpartition(" ")
        assert float(value) == pytest.approx(results["summary"][key.replace(" ", "_")], abs=0.05)
    assert page.locator(".chip.summary").count() > 0
    assert fits_a_phone(page)


def test_the_controls_and_the_marks_of_fallbacks(page):
    play("bullwhip", rogue("illegal"), weeks=12, more=["--in-process"])
    open_replay(page, "#turn=5")
    counter = page.locator(".counter")
    for key, turn in [
        ("ArrowRight", 6),
        ("ArrowLeft", 5),
        ("End", 12),
        ("Home", 0),
        ("Shift+ArrowRight", 10),
    ]:
        page.keyboard.press(key)
        expect(counter).to_have_text(f"week {turn} / 12")
    assert page.url.endswith("#turn=10")
    page.get_by_label("Turn", exact=True).fill("3")
    assert shown_scores(page) == turns()[2]["scores"]
    assert "fell back: illegal, at week 0 to 11" in page.locator(".mark").get_attribute("title")
    page.get_by_label("Speed").select_option("8")
    page.get_by_text("Play", exact=True).click()
    expect(counter).to_have_text("week 12 / 12")
    expect(page.locator(".seat[data-slot='0']")).to_contain_text("fell back 100%: illegal 12")


def test_the_kitchen_shows_orders_one_seats_sight_and_collisions(page, model):
    seat = 'prompt:{"station": "chop", "recipe": "soup"}'
    play("collab-cooking", seat, ticks=300, clock="lockstep", kitchen="ring", more=["--in-process"])
    open_replay(page, "#turn=300")
    expect(page.locator(".floor .card").first).to_contain_text("ordered to chop, recipe soup")
    page.get_by_label("Collisions").check()
    tiles = {
        tuple(event["tile"]) for turn in turns() for event in turn["events"] if event["type"] == "blocked"
    }
    assert page.locator(".heat").count() == len(tiles) > 0
    open_replay(page, "#turn=0")
    page.get_by_label("Whose view").select_option("0")
    assert page.locator(".fog").count() == 2 * 7


@pytest.mark.parametrize("name", game_names())
def test_a_players_text_stays_text(page, model, name):
    words = dict.fromkeys(("say", "notes", "report", "directive"), ATTACK)
    model.script = lambda request: json.dumps({"order": 4, "payroll": 9, "run": 1, "station": "veg", **words})
    seats = [f"{ATTACK}=prompt:Go."] * len(find_game(name).role_names)
    settings = {**find_game(name).trial_settings, **({"clock": "lockstep"} if "cook" in name else {})}
    play(name, *seats, more=["--in-process"], **settings)
    open_replay(page, "#turn=3")
    for place in (".seat .name", ".feed .say", *([] if "cook" in name else [".feed .notes"])):
        expect(page.locator(place).first).to_contain_text(ATTACK)
    assert (page.locator("img").count(), page.title() == "owned") == (0, False)
    assert fits_a_phone(page)


def test_view_opens_a_cut_off_replay_and_says_so(page):
    play("firm", out="whole", more=["--in-process"])
    Path("match").mkdir()
    whole = Path("whole/replay.jsonl").read_text().replace('"rules_version":1', '"rules_version":0')
    Path("match/replay.jsonl").write_text(whole[: whole.index('{"turn":5') + 40])
    with started(*COGPIT, "view", "match") as server:
        page.goto(link_from(server.stdout) + "#turn=99")
        assert "cut off" in server.stderr.readline()
        expect(page.locator("header")).to_contain_text("cut off after 5 of 8 shifts")
        assert shown_scores(page) == turns("whole")[4]["scores"]


def test_a_live_page_follows_a_match_and_needs_its_token(page):
    with started(*COGPIT, "play", "bullwhip", "--watch", "--out=match", *flags("human", weeks=4)) as referee:
        seat, watch = link_from(referee.stderr), link_from(referee.stderr)
        assert watch.startswith("http://127.0.0.1:")
        with pytest.raises(urllib.error.HTTPError, match="404"):
            fetch(watch[:-2] + "/lines")
        page.goto(watch)
        for week in range(4):
            wait_for(lambda week=week: json.loads(fetch(seat + "state")).get("ask") == week + 1)
            expect(page.locator(".counter")).to_have_text(f"week {week} / 4")
            expect(page.locator("header")).to_contain_text("live")
            fetch(f"{seat}answer?ask={week + 1}", {"order": 4})
        expect(page.locator(".counter")).to_have_text("week 4 / 4")
        assert referee.wait() == 0
    assert shown_scores(page) == final_scores()


def ends_with_own_score(page, referee, slot=0):
    score = float(page.locator("output").get_attribute("data-score"))
    assert referee.wait() == 0
    seat = json.loads(Path("match/results.json").read_text())["seats"][slot]
    assert (seat["score"], seat["fallbacks"], seat["kind"]) == (score, {}, "human")


def test_a_person_plays_bullwhip_and_learns_nothing_hidden(page):
    seed, heard = 4503599627370441, []
    seats = flags("Ada=human", "rival=scripted:mirror", weeks=4)
    with started(*COGPIT, "play", "bullwhip", f"--seed={seed}", "--out=match", *seats) as referee:
        page.goto(link := link_from(referee.stderr))
        for week in range(4):
            form = page.locator(f"form[data-ask='{week + 1}']")
            form.wait_for()
            if week == 2:
                page.reload()
            heard += [fetch(link + path) for path in ("", "state", "lines", "results.json")]
            form.get_by_label("Units to order").fill(str(10 + week))
            form.get_by_label("Say to").fill(ATTACK)
            assert fits_a_phone(page)
            form.get_by_text("Send").click()
        ends_with_own_score(page, referee)
    assert [(action["order"], action["say"]) for action in actions(0)] == [
        (10 + week, ATTACK) for week in range(4)
    ]
    assert [
        word for word in (str(seed), "rival", "mirror", "step_", '"stages"') if word in "".join(heard)
    ] == []


@pytest.mark.parametrize("seed", [0, 2])
def test_a_person_plays_firm_and_a_slip_costs_nothing(page, seed):
    with started(
        *COGPIT, "play", "firm", f"--seed={seed}", "--out=match", *flags("human", shifts=4)
    ) as referee:
        page.goto(link_from(referee.stderr))
        for shift in range(4):
            form = page.locator(f"form[data-ask='{shift + 1}']")
            form.wait_for()
            if shift == 1:
                page.reload()
                form.wait_for()
            if managing := form.get_by_label("Payroll").count():
                form.get_by_label("Payroll").fill("45")
            else:
                form.get_by_label("Hours running").fill("9")
                form.get_by_text("Send").click()
                expect(page.get_by_role("alert")).to_contain_text("10 hours together")
                form.get_by_label("Hours running").fill("5")
            assert fits_a_phone(page)
            form.get_by_text("Send").click()
        ends_with_own_score(page, referee)
    assert bool(managing) == (new_game("firm", seed).manager == 0)
    assert {action["payroll" if managing else "run"] for action in actions(0)} == {45 if managing else 5}


def test_a_person_cooks_with_the_arrow_keys_and_no_key_is_a_stay(page):
    with started(
        *COGPIT, "play", "collab-cooking", "--out=match", *flags("human", ticks=150, tick_timeout=20)
    ) as referee:
        page.goto(link_from(referee.stderr))
        page.wait_for_selector(".room")
        page.keyboard.press("ArrowUp")
        wait_for(lambda: any(action["move"] == "north" for action in actions(0)))
        page.reload()
        page.get_by_label("west").click()
        assert fits_a_phone(page)
        ends_with_own_score(page, referee)
    assert [action["move"] for action in actions(0) if action["move"] != "stay"] == ["north", "west"]
