"""A person's seat in a single match, in a real browser."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.browsing import ATTACK, fetch, fits_a_phone
from support.fake_clock import new_game
from support.phones import PHONE, order, press, reading
from support.running import COGPIT, actions, flags, link_from, started, wait_for

pytestmark = pytest.mark.browser


def own_result(slot=0):
    wait_for(Path("match/results.json").exists)
    return json.loads(Path("match/results.json").read_text())["seats"][slot]


def ends_with_own_score(page):
    score, seat = float(page.locator("output").get_attribute("data-score")), own_result()
    assert seat["score"] == score
    assert seat["fallbacks"] == {}
    assert seat["kind"] == "human"
    expect(page.locator(".debrief")).to_contain_text("Your own play")
    return score


def test_a_person_plays_bullwhip_learns_nothing_hidden_and_keeps_the_final_state(page):
    seed, heard = 4503599627370441, []
    seats = flags("Ada=human", "rival=scripted:mirror", weeks=4)
    page.set_viewport_size(PHONE)
    with started(*COGPIT, "play", "bullwhip", f"--seed={seed}", "--out=match", "--json", *seats) as referee:
        page.goto(link := link_from(referee.stderr))
        for week in range(4):
            form = page.locator(f"form[data-ask='{week + 1}']")
            form.wait_for()
            if week == 2:
                page.reload()
                # 4 are still to come from before the game, and both of its own orders.
                expect(reading(page, "On order")).to_have_text(str(10 + 11))
            heard += [fetch(link + path) for path in ("", "state", "lines", "results.json")]
            form.get_by_label("Units to order").fill(str(10 + week))
            form.get_by_label("Say to").fill(ATTACK)
            assert fits_a_phone(page)
            sizes = page.eval_on_selector_all(
                "main *", "all => all.map(each => parseFloat(getComputedStyle(each).fontSize))"
            )
            incoming = page.locator(".led b").first
            assert incoming.evaluate("each => parseFloat(getComputedStyle(each).fontSize)") == max(sizes)
            assert incoming.bounding_box()["y"] < form.bounding_box()["y"]
            expect(page.locator(".rules")).not_to_contain_text("JSON")
            form.get_by_text("Send").click()
        for _ in range(2):
            score = ends_with_own_score(page)
            expect(page.locator("header")).to_contain_text("Ada")
            expect(page.locator("header")).to_contain_text("all 4 weeks played")
            expect(reading(page, "Your total cost")).to_have_text(f"{-score:.1f}")
            page.reload()
        assert json.load(referee.stdout)["seats"][0]["score"] == score
        assert referee.wait() == 0
    assert [(action["order"], action["say"]) for action in actions(0)] == [
        (10 + week, ATTACK) for week in range(4)
    ]
    assert [
        word for word in (str(seed), "rival", "mirror", "step_", '"stages"') if word in "".join(heard)
    ] == []
    assert Path("match/debrief.html").exists()


def test_a_persons_page_and_the_replay_follow_the_settings(page):
    terms = {
        "share": "all",
        "tell_weeks": "false",
        "order_budget": 25,
        "shipping_delay": "6,5,1,2",
        "order_delay": 4,
    }
    settings = flags(weeks=4, demand="4,9", holding_cost="0.1,2,1,1", **terms)
    page.set_viewport_size(PHONE)
    with started(
        *COGPIT, "play", "bullwhip", "--as=Wholesaler=human", "--in-process", "--out=match", *settings
    ) as referee:
        page.goto(link_from(referee.stderr))
        expect(page.locator(".rules")).to_contain_text("You are not told when it ends.")
        expect(page.locator(".rules")).to_contain_text("Each unit left in stock costs you 2 a week")
        order(page, 0, 20)
        expect(page.locator("header")).not_to_contain_text(re.compile("to come|the last"))
        expect(reading(page, "The customers want")).to_have_text("9")
        expect(reading(page, "You may still order")).to_have_text("5")
        expect(reading(page, "On order")).to_have_text(str(4 * 8 - 4 + 20))
        expect(page.locator("tr", has_text="Wholesaler").locator("td")).to_have_text(
            ["Wholesaler", "12", "0", "20"]
        )
        assert fits_a_phone(page)
        for week in (1, 2, 3):
            order(page, week, 80)
        assert "complete after 4" in referee.stdout.readline() + "".join(
            referee.stdout.readline() for _ in range(5)
        )
        page.goto(Path("match/replay.html").resolve().as_uri())
    page.keyboard.press("End")
    expect(page.locator(".card", has_text="Wholesaler")).to_contain_text(
        re.compile("order 0.*cut from 80.*0, 0, 5 in the mail")
    )


@pytest.mark.parametrize("seed", [0, 2])
def test_a_person_plays_firm_with_a_true_preview_and_a_slip_costs_nothing(page, seed):
    with started(
        *COGPIT, "play", "firm", f"--seed={seed}", "--out=match", *flags("human", shifts=4)
    ) as referee:
        page.goto(link := link_from(referee.stderr))
        previews = []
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
                form.get_by_label("Line").select_option("AB"[shift % 2])
            previews.append(form.locator(".preview").inner_text())
            assert fits_a_phone(page)
            form.get_by_text("Send").click()
        score = ends_with_own_score(page)
        expect(page.locator(".numbers")).to_contain_text(f"Your score is {score:.3f}. ")
        view = json.loads(fetch(link + "state"))["view"]
    assert bool(managing) == (new_game("firm", seed).manager == 0)
    assert {action["payroll" if managing else "run"] for action in actions(0)} == {45 if managing else 5}
    figures = [float(each) for each in re.findall(r"\d+(?:\.\d+)?", previews[2])]
    if managing:
        revenue = view["office"]["ledger"][1]["revenue"]
        assert figures == pytest.approx([revenue, *[revenue * 0.45 / 4] * 4, revenue * 0.55], abs=0.01)
    else:
        before, stint, after = view["bench"]["history"][1:]
        pay = before["pay"] * stint["payroll"] * stint["share"] / (before["payroll"] * before["share"])
        assert figures[:4] == pytest.approx(
            [stint["units"], after["condition"], stint["toil"], pay], abs=0.01
        )


def test_a_person_reads_the_recipes_and_then_cooks_with_the_arrow_keys(page):
    seats = flags("human", ticks=100, tick_timeout=20)
    with started(*COGPIT, "play", "collab-cooking", "--out=match", *seats) as referee:
        page.goto(link_from(referee.stderr))
        expect(page.locator(".status")).to_contain_text("Starting in")
        assert actions(0) == []
        for recipe in ("Salad:", "Soup:", "Fries:"):
            expect(page.locator(".rules")).to_contain_text(recipe)
        press(page, "I am ready")
        expect(page.locator(".sight")).to_contain_text(re.compile("board"))
        page.keyboard.press("ArrowUp")
        wait_for(lambda: any(action["move"] == "north" for action in actions(0)))
        page.reload()
        page.get_by_label("west").click()
        assert fits_a_phone(page)
        ends_with_own_score(page)
    assert [action["move"] for action in actions(0) if action["move"] != "stay"] == ["north", "west"]
