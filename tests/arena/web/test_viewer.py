"""The pages, in headless Chromium."""

import json
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect

from cogpit_referee.registry import find_game, game_names
from support.browsing import ATTACK, fetch, fits_a_phone, shown_scores
from support.running import (
    COGPIT,
    flags,
    link_from,
    play,
    rogue,
    started,
    turns,
    wait_for,
)

pytestmark = pytest.mark.browser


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
        "n => { while (n--) document.querySelector('[title^=\"Next turn\"]').click() }", results["turns"]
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
    assert "no usable answer (illegal) in week 0 to 11" in page.locator(".mark").get_attribute("title")
    page.get_by_label("Speed").select_option("8")
    page.get_by_text("Play", exact=True).click()
    expect(counter).to_have_text("week 12 / 12")
    expect(page.locator(".seat[data-slot='0']")).to_contain_text("fallbacks in 100% of decisions: illegal 12")


def test_the_kitchen_shows_orders_one_seats_sight_and_collisions(page, model):
    seat = 'prompt:{"station": "chop", "recipe": "soup"}'
    play("collab-cooking", seat, ticks=300, clock="lockstep", kitchen="ring", more=["--in-process"])
    open_replay(page, "#turn=300")
    expect(page.locator(".floor .card").first).to_contain_text("job: chop, recipe soup")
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
    assert page.locator("img").count() == 0
    assert page.title() != "owned"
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
