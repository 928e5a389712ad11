"""Standings, explanations and transcripts, in headless Chromium."""

import datetime
import json
import re
import urllib.error
from pathlib import Path

import pytest
from playwright.sync_api import expect

import cogpit
from cogpit.formatting import Precision
from cogpit_referee.registry import find_game, game_names
from support import running
from support.browsing import ATTACK, fetch, fits_a_phone, viewing
from support.leagues import write_league
from support.running import play_here

pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore::UserWarning:cogpit")]

PRIVATE = ("SECRET-ORDERS", "SECRET-THOUGHT", "SECRET-PROSE")


def answer(request):
    """It panics in week 5, and needs a second try in week 2."""
    prompt = request["messages"][0]["content"]
    week = int(re.search(r"Week (\d+):", prompt)[1])
    if week == 2 and "no JSON" not in prompt:
        return "Hmm."
    order = json.dumps({"order": 90 if week == 5 else 4})
    return f"<think>SECRET-THOUGHT {week}</think>SECRET-PROSE {ATTACK} {order}"


@pytest.fixture
def duel(service):
    service.answer = answer
    terms = {"seeds": 2, "seed": 1, "settings": {"weeks": 12}, "out": "duel"}
    return cogpit.compare("bullwhip", "mine=prompt:SECRET-ORDERS", "scripted:mirror", **terms)


def test_from_a_comparison_the_reply_behind_its_worst_decision_is_one_click_away(page, duel):
    with viewing("duel") as (private, _):
        page.goto(private)
        overall = duel.to_dict()["difference"]
        expect(page.locator("main > .panel").first).to_contain_text(
            "mirror is better. The matches covered only 2 of the 30 possible paths of demand"
        )
        expect(page.locator(".bar").first).to_contain_text(
            Precision(1).interval(overall["low"], overall["high"])
        )
        expect(page.locator("header")).to_contain_text(
            re.compile(f"mine against mirror.*{datetime.date.today().year}-.*weeks 12")
        )
        expect(page.get_by_label("Score against cost")).to_be_visible()
        page.locator(".decision.costly a").first.press("Enter")
        expect(page.locator(".transcript .reply")).to_contain_text(f'{ATTACK} {{"order": 90}}')
        expect(page.locator(".transcript .thought")).to_have_text("SECRET-THOUGHT 5")
        expect(page.locator(".transcript")).to_contain_text(
            re.compile(r"mine, week 5.*lost.* s · \$0\.0.*Week 5:", re.DOTALL)
        )
        assert page.locator("img").count() == 0
        assert page.locator(".flag").first.get_attribute("title")[:12] == "Week 5: lost"
        for _ in range(3):
            page.keyboard.press("ArrowLeft")
        expect(page.locator(".transcript .reply").first).to_have_text("Hmm.")
        page.reload()
        expect(page.locator(".transcript .hint")).to_contain_text("no JSON")
        page.keyboard.press("Escape")
        expect(page.locator(".transcript")).to_be_hidden()
        assert fits_a_phone(page)


def test_matches_sort_worst_first_and_open_side_by_side_where_they_part(page, duel):
    with viewing("duel") as (_, public):
        page.goto(public)

        def column(place):
            return [float(text) for text in page.locator(f".matches td:nth-child({place})").all_inner_texts()]

        page.wait_for_selector(".decision")
        assert len(column(6)) == 16
        assert column(6) == sorted(column(6))
        assert [own - other for own, other in zip(column(4), column(5), strict=True)] == column(6)
        for _ in range(2):
            page.get_by_role("button", name="mine").press("Enter")
        assert column(4) == sorted(column(4), reverse=True)
        assert fits_a_phone(page)
        row = page.locator(".matches tr", has_text="Factory").first
        scores = row.locator("a").all_inner_texts()[:2]
        row.locator("a").last.press("Enter")
        expect(page.locator(".deeds .now")).to_contain_text(re.compile("first difference.*ordered.*ordered"))
        orders = [
            each.split()[-1]
            for each in page.locator(".deeds tr:has(+ .now) a, .deeds .now a").all_inner_texts()
        ]
        assert orders[0] == orders[1]
        assert orders[2] != orders[3]
        page.keyboard.press("End")
        one, other = (side.locator(".tick.end").all_text_contents() for side in page.locator(".stage").all())
        assert one == other != []
        assert list(map(float, page.locator("output").all_inner_texts())) == list(map(float, scores))
        assert fits_a_phone(page)
        page.goto(public)
        page.get_by_label("Player").select_option("mirror")
        page.locator(".matches a").first.click()
        page.go_back()
        expect(page.locator(".why")).to_contain_text("mirror scored")
        assert fits_a_phone(page)


def test_nothing_private_is_in_a_published_file_or_behind_the_other_link(duel):
    cogpit.play("bullwhip", "prompt:SECRET-ORDERS", settings={"weeks": 4}, out="shown", in_process=True)
    files = [path for path in Path().rglob("*") if path.is_file() and "private" not in path.parts]
    texts = [path.read_text() for path in files if path.suffix in (".html", ".csv", ".json", ".jsonl")]
    worst = cogpit.explain(duel).to_dict()["worst_matches"][0]
    seat = f"match={worst['match']}&slot={worst['slot']}"
    with viewing("duel") as (private, public):
        routes = ["", worst["match"], f"explanation?{seat}", f"pair?{seat}&beside={worst['match']}"]
        texts += [fetch(link + route) for route in routes for link in (private, public)]
        assert all(secret in fetch(f"{private}transcript?{seat}") for secret in PRIVATE)
        for refused in (
            f"{public}transcript?{seat}",
            f"{private}transcript?match=..&slot=0",
            f"{private}transcript?{seat}9",
        ):
            with pytest.raises(urllib.error.HTTPError, match="404"):
                fetch(refused)
    assert [secret for secret in PRIVATE if secret in "".join(texts)] == []


def test_a_click_on_a_fallback_shows_its_attempts_and_the_feed_counts_them(page, model):
    model.script = lambda request: (
        "No." if re.search("Week [3-7]:", request["messages"][0]["content"]) else '{"order": 4}'
    )
    results = play_here("bullwhip", "Ada=prompt:Go.", weeks=10)
    with viewing("match") as (private, _):
        page.goto(private + "#turn=10")
        expect(page.locator(".feed .fallback")).to_have_text(
            f"3{results['seats'][0]['alias']} gave no usable answer 5 times in a row (parse 5)"
        )
        roles = [text.split()[0] for text in page.locator(".seat small:first-of-type").all_inner_texts()]
        assert roles == list(find_game("bullwhip").role_names) != [seat["role"] for seat in results["seats"]]
        expect(page.get_by_text("Cost so far")).to_be_visible()
        page.locator(".mark").click()
        expect(page.locator(".transcript")).to_contain_text(
            re.compile(r"week 3.*was a fallback.*\(parse\).*attempt 2 of 2", re.DOTALL)
        )


@pytest.mark.parametrize("name", game_names())
def test_a_decision_has_one_number_in_the_log_the_prompt_the_feed_and_the_transcript(page, model, name):
    game = find_game(name)
    turn = 51 if "cook" in name else 2
    when = f"{game.turn_name} {turn}"
    legal = json.dumps({"order": 4, "payroll": 9, "run": 1, "station": "hold"})
    model.script = lambda request: (
        "No." if re.search(rf"(?im)^{when}\b", request["messages"][0]["content"]) else legal
    )
    settings = {**game.trial_settings, **({"clock": "lockstep"} if "cook" in name else {})}
    with pytest.warns(UserWarning, match=f"fell back in {when}:"):
        cogpit.play(name, "prompt:Go.", settings=settings, out="match", in_process=True)
    with viewing("match") as (private, _):
        page.goto(private + "#turn=99")
        expect(page.locator(".feed .fallback time")).to_have_text(str(turn))
        page.locator(".feed .fallback button").press("Enter")
        expect(page.locator(".counter")).to_contain_text(f"{when} / ")
        expect(page.locator(".transcript h2")).to_contain_text(when)
        expect(page.locator(".transcript .prompt").first).to_contain_text(when.capitalize())


def test_a_kitchens_page_says_why_a_cog_was_idle_and_a_late_tick_keeps_to_one_line(page, model):
    play_here(
        "collab-cooking", 'prompt:{"station": "sink"}', *["scripted:chopper"] * 3, ticks=100, clock="lockstep"
    )
    with viewing("match") as (private, _):
        page.goto(private + "#slot=0&decision=70")
        expect(page.locator(".report tr", has_text="there was nothing to wash")).to_contain_text("sink")
        expect(page.locator(".transcript")).to_contain_text("The player's last plan was in tick 51.")
        time = page.locator(".feed time").first
        time.evaluate("time => { time.textContent = 9990 }")
        assert (
            time.evaluate("time => time.scrollWidth <= time.clientWidth && getComputedStyle(time).whiteSpace")
            == "nowrap"
        )
        assert fits_a_phone(page)


def test_a_league_of_one_seed_says_so_in_the_singular(page):
    write_league({"one": "scripted:novice", "other": "scripted:relay"}, seeds=1)
    running.cogpit("league", "cup.toml")
    page.goto(Path("leagues/cup/standings.html").resolve().as_uri())
    expect(page.get_by_text("1 seed", exact=True)).to_be_visible()


def test_the_page_has_the_terminals_figures_whatever_the_names(page):
    assert Precision(1).mean(-117.25) == "-117.3"
    assert Precision(3).mean(0.0625) == "0.063"
    assert Precision(3).mean(-0.0) == "0.000"
    hebrew = "\u05d3\u05e0\u05d4"
    write_league(
        {hebrew: "scripted:base-stock", ATTACK: "scripted:planner"}, title=ATTACK, settings="weeks = 16"
    )
    shown = running.cogpit("league", "cup.toml").stdout
    page.goto(Path("leagues/cup/standings.html").resolve().as_uri())
    expect(page.locator("h1")).to_have_text(ATTACK)
    for row, line in zip(
        page.locator(".standings tr").all_inner_texts()[1:], shown.splitlines()[1:], strict=False
    ):
        assert row.split() == line.split()
    written = page.evaluate("import('cogpit/dom').then(dom => [-117.25, -0.01, 4].map(dom.scoreText))")
    assert written == ["-117.3", "0.0", "4.0"]
    minus_comes_first = """figure => {
        const [sign, digit] = [0, 1].map(place => {
            const text = new Range();
            text.setStart(figure.firstChild, place);
            text.setEnd(figure.firstChild, place + 1);
            return text.getBoundingClientRect().left;
        });
        return figure.textContent[0] === "-" && sign < digit;
    }"""
    assert page.locator(".bar", has_text=hebrew).locator("b").evaluate(minus_comes_first)
    assert page.locator("img, a").count() == 0
    assert fits_a_phone(page)
