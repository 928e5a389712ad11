"""A class in a real browser: phones, the teacher's page and the projector."""

import itertools
import math
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from cogpit_baselines.bullwhip.order_up_to import textbook
from support.browsing import fetch, fits_a_phone, is_cut_off_on_a_phone, viewing, with_retried_loads
from support.phones import LAPTOP, PROJECTOR, fits_the_screen, joined, order, press, reading
from support.running import actions, cogpit, fallbacks, turns
from support.teaching import ROLES, names_in, play_weeks, teaching

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=a()>"


def step_on(page):
    """By the arrow key. It gives the new slide's title."""
    counter = page.locator(".stepper span")
    step, steps = map(int, counter.inner_text().split(" of "))
    page.keyboard.press("ArrowRight")
    expect(counter).to_have_text(f"{step + 1} of {steps}")
    return page.locator("main .slide h2").inner_text()


def test_two_rounds_with_a_kill_between_them_and_one_in_each(device, page):
    with teaching(weeks=5) as lecture:
        teacher, projector = device(lecture.teacher.url, LAPTOP), device(lecture.projector.url, PROJECTOR)
        expect(projector.locator(".code")).to_have_text(lecture.code)
        ada = device(lecture.address)
        ada.get_by_label("The code").fill("wrong")
        ada.get_by_label("Your name").fill("Ada")
        ada.get_by_role("button", name="Join").dblclick()
        expect(ada.get_by_role("alert")).to_contain_text("not the code")
        joined(ada, "Ada", lecture.code.lower())
        ben, cy = (joined(device(lecture.door.url), name) for name in ("Ben", MARKUP))
        for name, seat in (
            ("Ada", "Retailer, Team 1"),
            ("Ben", "Factory, Team 1"),
            (MARKUP, "Retailer, Team 2"),
        ):
            press(teacher, f"Seat {name}")
            press(teacher, f"Here: {seat}")
        expect(ada.locator(".rules")).to_contain_text("You are the Retailer")
        expect(projector.locator(".team").last).to_contain_text(MARKUP)
        teacher.get_by_label("Play").select_option("The classic board game")
        press(teacher, "Show the briefing")
        expect(projector.locator(".briefing")).to_contain_text(
            re.compile("Customers.*Factory.*not told when it ends")
        )
        assert fits_the_screen(projector)
        press(teacher, "Fill all")
        expect(teacher.locator(".team").first).to_contain_text("base-stock")
        press(teacher, "Start")

        for phone in (ada, ben, cy):
            order(phone, 0, 6)
        order(ada, 1, 6)
        expect(ada.locator(".status")).to_contain_text("Waiting for Ben")
        expect(reading(ada, "On order")).to_have_count(0)
        expect(teacher.locator(".team .status").first).to_have_text(re.compile(r"Waiting \d+:\d\d for Ben"))
        expect(teacher.locator(".plot")).to_have_count(0)
        teacher.get_by_label("Show me each team's play").check()
        expect(teacher.locator(".plot svg")).to_have_count(2)
        browser = ben.context
        ben.close()
        press(teacher, "Use stand-in: Factory, Team 1")
        order(ada, 2, 6)
        ada.locator("form[data-ask='4']").wait_for()
        ben = browser.new_page()
        ben.goto(lecture.door.url)
        press(ben, "Take my seat back")
        ben.locator("form[data-ask='4']").get_by_label("Units to order").fill("9")

        di = joined(device(lecture.door.url), "Di")
        expect(di.locator(".status")).to_contain_text("The class has started")
        press(teacher, "Seat Di")
        press(teacher, "Here: Retailer, Team 2")
        expect(cy.locator(".status")).to_contain_text("waiting list")
        order(di, 1, 7)
        di.locator("form[data-ask='3']").wait_for()
    expect(ada.locator(".trouble")).to_contain_text("No connection")
    with teaching(weeks=5) as lecture:
        expect(ben.locator(".trouble")).to_be_hidden()
        for week in (3, 4):
            order(ada, week, 6)
            order(ben, week, 9)
        expect(ada.locator(".status")).to_contain_text("when every team has finished")
        for week in (2, 3, 4):
            order(di, week, 7)

        expect(ada.locator(".question")).to_contain_text("Do not tell them the answer")
        pad = ben.locator(".drawable svg").bounding_box()
        ben.mouse.move(pad["x"] + 1, pad["y"] + pad["height"] - 1)
        ben.mouse.down()
        ben.mouse.move(pad["x"] + pad["width"] - 1, pad["y"] + 1)
        ben.mouse.up()
        expect(ben.get_by_label("Or type")).to_have_value("0 5 10 15 20")
        ben.get_by_label("Or type").fill("3, 9")
        press(ben, "Send my guess")
        expect(projector.locator(".slide")).to_contain_text("1 of 1 guesses are in")
        step_on(projector)
        expect(projector.locator(".slide")).to_contain_text("guess at the peak was 9. The true peak was 8.")
        expect(ben.locator(".debrief")).to_contain_text("You played 3 of the 5 weeks")
        assert fetch(lecture.teacher.url + "debrief.csv").count("stand-in") == 2
        slots = [lecture.where(*seat)[1] for seat in ((0, "Factory"), (1, "Retailer"))]
    expect(teacher.locator(".trouble")).to_contain_text("No connection")
    with teaching(weeks=5) as lecture:
        lecture.teacher.when(lambda state: state["closed"])
        expect(teacher.locator(".trouble")).to_be_hidden()
        teacher.get_by_label("What changes").select_option("Shared demand")
        teacher.get_by_label("Everyone moves on").check()
        press(teacher, "Play again")
        expect(projector.locator(".news")).to_contain_text("demand")
        expect(ada.locator(".rules")).to_contain_text("You are the Wholesaler")
        press(teacher, "Start")
        for week, phone in itertools.product((0, 1), (ada, ben, di)):
            order(phone, week, 5)
        expect(reading(ada, "The customers want")).to_have_text("4")
        for phone in (ada, di):
            phone.locator("form[data-ask='3']").wait_for()
    with teaching(weeks=5) as lecture:
        for phone in (ada, ben, di):
            expect(phone.locator(".trouble")).to_be_hidden()
        for week, phone in itertools.product((2, 3, 4), (ada, ben, di)):
            order(phone, week, 5)
        expect(projector.locator(".slide h2")).to_contain_text("Round 2")
        while step_on(teacher) != "Round 2 · What changed":
            pass
        for tab in (ada, ben, cy, di, projector):
            expect(tab.locator("main")).to_contain_text(
                "this round had shared demand, new roles, and new demand."
            )
        expect(di.locator(".debrief")).to_contain_text(f"{MARKUP} then Di")
        assert [tab.locator("img").count() for tab in (ada, di, teacher)] == [0, 0, 0]
        assert not is_cut_off_on_a_phone(di)
        assert fits_a_phone(teacher)
    assert fallbacks(slots[0], "class/team-1") == {1: "away", 2: "away"}
    assert [action["order"] for action in actions(slots[1], "class/team-2")] == [6, 7, 7, 7, 7]
    assert "verified: all 5 turns" in cogpit("verify", "class/round-2/team-1").stdout

    with viewing("class") as (link, _):
        for address in (Path("class/debrief.html").resolve().as_uri(), link):
            page.goto(address)
            while "Teams by" not in step_on(page):
                pass
            page.get_by_label("Student").select_option(index=1)
            expect(page.locator("main")).to_contain_text("your team's chain cost was")
            with page.expect_popup() as replay:
                page.get_by_role("link", name="Team 1").click()
            expect(replay.value.locator(".seat .name").first).to_have_text("Ada")
            expect(replay.value.locator(".seat").last).to_contain_text("Ben")
            replay.value.keyboard.press("End")
            expect(replay.value.locator(".seat").last).to_contain_text("turns played by a stand-in: 2")


def test_the_projector_has_25_teams_on_one_screen_from_the_lobby_to_the_last_slide(device):
    with teaching("bullwhip", 25, weeks=8) as lecture:
        projector = device(lecture.projector.url, PROJECTOR)
        students = [lecture.seated(f"Wilhelmina Wolfeschle {team}", team, "Wholesaler") for team in range(25)]
        expect(projector.locator(".team").last).to_contain_text("Wilhelmina")
        assert fits_the_screen(projector)
        lecture.teacher.do("start")
        expect(projector.locator(".team .status").last).to_contain_text("Wilhelmina")
        assert fits_the_screen(projector)
        play_weeks(dict.fromkeys(students, textbook), range(8))
        titles = [projector.locator(".slide h2").inner_text()]
        while titles[-1] != "One team":
            assert fits_the_screen(projector), titles[-1]
            if "Teams by" in titles[-1]:
                expect(projector.get_by_role("link")).to_have_count(25)
            titles.append(step_on(projector))
        projector.keyboard.press("ArrowLeft")
        press(projector, "Team 17")
        expect(projector.locator(".players")).to_contain_text("Wolfeschle 16")
        assert fits_the_screen(projector)
    assert [title.split()[-1] for title in titles] == [
        "week?",
        "week?",
        "average",
        "role",
        "happened",
        "first",
        "team",
        "team",
    ]


def test_a_slip_of_the_finger_plays_nothing_and_the_page_says_what_was_played(device):
    with teaching("bullwhip", 1, weeks=6) as lecture:
        ada = device(lecture.seated("Ada", 0, "Retailer").url, LAPTOP)
        ben = lecture.seated("Ben", 0, "Factory")
        lecture.teacher.do("start")
        units = ada.get_by_label("Units to order")
        units.fill("80")
        ada.get_by_role("button", name="Send").dblclick()
        expect(ada.locator(".doubt")).to_contain_text("You typed 80. Your customer ordered 4.")
        assert lecture.seat_of("Ada")["awaited"]
        press(ada, "Yes, send it")
        expect(ada.locator(".status")).to_contain_text("You sent: an order of 80. You can change it")
        units.fill("12")
        units.hover()
        for _ in range(3):
            ada.mouse.wheel(0, 100)
        press(ada, "Change it")
        expect(ada.locator(".status")).to_contain_text("an order of 12")
        ben.play(0, order=4)

        ada.locator("form[data-ask='2']").get_by_label("Units to order").fill("7")
        ben.play(1, order=4)
        lecture.teacher.do("clock", seconds=2)
        ben.when(lambda state: state["view"]["week"] == 2)
        lecture.teacher.do("clock", seconds=0)
        played = [action["order"] for action in actions(lecture.where(0, "Retailer")[1], "class/team-1")]
        assert played[0] == 12
        expect(ada.locator(".missed")).to_have_text(
            f"Time ran out in week 1, so a stand-in program sent this for you: an order of {played[1]}."
        )


def test_a_double_tap_in_firm_plays_one_shift_and_a_refusal_is_in_the_forms_words(device):
    with teaching("firm", 1, shifts=4) as lecture:
        ada = device(lecture.seated("Ada", 0, "Worker 1").url)
        lecture.teacher.do("start")
        ada.get_by_label("Hours running").fill("9")
        press(ada, "Send")
        expect(ada.get_by_role("alert")).to_contain_text("“Hours running” and “Hours maintaining”")
        ada.get_by_label("Hours running").fill("5")
        # Both taps come from the page's own clock, however slow the machine is.
        ada.evaluate(
            """async () => {
                const tap = () => document.querySelector("form .primary").click();
                tap();
                await new Promise((resolve) => setTimeout(resolve, 300));
                tap();
            }"""
        )
        expect(ada.locator("form[data-ask='2'] .primary")).to_be_enabled()
        assert len(turns("class/team-1")) == 1
        lecture.teacher.do("end")
        strokes = colours(ada, ".of-team .key path.series", "stroke")
        assert len(set(strokes)) == 2
        assert strokes[0] == strokes[1]
        assert strokes[2] == strokes[3]


def test_ending_uneven_teams_asks_the_teacher_which_weeks_count(device):
    with teaching("bullwhip", 3, weeks=20) as lecture:
        students = [lecture.seated(name, team, "Retailer") for team, name in enumerate("ABC")]
        teacher = device(lecture.teacher.url, LAPTOP)
        teacher.get_by_text("Every setting").click()
        teacher.get_by_label("backlog cost").fill("3")
        press(teacher, "Start")
        expect(teacher.get_by_role("alert")).to_contain_text("Save the settings")
        press(teacher, "Save")
        expect(teacher.locator(".in-force")).to_contain_text("a unit owed costs 3")
        press(teacher, "Rename Team 3")
        teacher.get_by_label("The team's new name").fill("Hops")
        teacher.keyboard.press("Enter")
        press(teacher, "Start")
        for student, weeks in zip(students, (12, 12, 7), strict=True):
            play_weeks({student: textbook}, range(weeks))
        expect(teacher.locator(".when small")).to_have_text(
            [f"{weeks} of 20 played" for weeks in (12, 12, 7)]
        )
        press(teacher, "End now")
        expect(teacher.locator("dialog label")).to_have_text(
            [
                "Rank on the first 7 weeks. Every team is ranked.",
                "Rank on the first 12 weeks. Not ranked: Hops.",
            ]
        )
        teacher.get_by_label("first 12 weeks").check()
        press(teacher, "End the round")
        expect(teacher.locator(".slide h2")).to_be_visible()
        while "Teams by" not in step_on(teacher):
            pass
        expect(teacher.locator(".footnotes")).to_contain_text("the first 12 weeks. Hops finished only 7")


def test_someone_who_joins_as_someone_else_leaves_no_name_behind(device):
    with teaching("bullwhip", 1) as lecture:
        phone = joined(device(lecture.door.url), "Adda")
        lecture.teacher.do("deal")
        press(phone, "Join as someone else")
        joined(phone, "Ada", lecture.code)
        lecture.teacher.do("start")
        assert names_in(lecture.teacher.state()) == [["Ada", "", "", ""]]


def test_names_keep_their_order_and_their_boxes(device):
    names = ["W" * 24, "محمد", "فاطمة", "Bo"]
    with teaching("bullwhip", 1) as lecture:
        students = [lecture.seated(name, 0, role) for name, role in zip(names, ROLES, strict=True)]
        lecture.teacher.do("start")
        phone = device(students[3].url)
        order(phone, 0, 4)
        boxes = [each.bounding_box() for each in phone.locator(".status > bdi").all()]
        places = [(round(box["y"] / 15), box["x"]) for box in boxes]
        assert len(places) == 3
        assert places[1:] == sorted(places[1:])
        for page in (phone, device(students[0].url), device(lecture.teacher.url)):
            page.locator(".links, .team").wait_for()
            assert fits_a_phone(page)
        assert phone.eval_on_selector_all(
            ".links li", "all => all.every(each => each.scrollWidth <= each.clientWidth + 1)"
        )


# How each of red, green and blue looks to a deuteranope (Machado, Oliveira and Fernandes, 2009), and then as XYZ.
DEUTERANOPIA = [(0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)]
TO_XYZ = [(0.434, 0.376, 0.190), (0.213, 0.715, 0.072), (0.018, 0.109, 0.873)]


def as_a_deuteranope_sees(css_colour):
    """In CIELAB, where a distance of about 2 can just be seen."""
    channels = [int(each) / 255 for each in re.findall(r"\d+", css_colour)]
    light = [((each + 0.055) / 1.055) ** 2.4 for each in channels]
    for matrix in (DEUTERANOPIA, TO_XYZ):
        light = [
            max(0, sum(weight * each for weight, each in zip(row, light, strict=True))) for row in matrix
        ]
    x, y, z = (each ** (1 / 3) for each in light)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def colours(page, selector, of):
    """They are found and read in one step, since a replay that is playing draws them anew."""
    page.locator(selector).first.wait_for(state="attached")
    read = (
        "([selector, of]) => [...document.querySelectorAll(selector)].map(each => getComputedStyle(each)[of])"
    )
    return page.evaluate(read, [selector, of])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_role_has_one_safe_colour_on_every_page_and_print_is_light(device, scheme):
    with teaching("bullwhip", 1, weeks=4) as lecture:
        ada = lecture.seated("Ada", 0, "Wholesaler")
        assert [lecture.where(0, role)[1] for role in ROLES] != [0, 1, 2, 3]
        lecture.teacher.do("start")
        play_weeks({ada: textbook}, range(4))
        lecture.debrief()
        phone = device(ada.url, color_scheme=scheme)
        in_debrief = colours(phone, ".of-team .key path.series", "stroke")[:4]
        assert colours(phone, ".links li", "borderTopColor") == in_debrief
        assert colours(phone, ".stage polyline.series", "stroke")[0] == in_debrief[1]
        replay = device(lecture.teacher.url + "team-1/replay.html", color_scheme=scheme)
        assert colours(replay, ".seat b", "color") == in_debrief
    for one, other in itertools.combinations(in_debrief, 2):
        assert math.dist(as_a_deuteranope_sees(one), as_a_deuteranope_sees(other)) > 25
    lightness = as_a_deuteranope_sees(colours(replay, "body", "backgroundColor")[0])[0]
    assert (lightness > 50) == (scheme == "light")
    replay.emulate_media(media="print")
    assert colours(replay, "body", "backgroundColor") == ["rgb(255, 255, 255)"]


def test_eight_pages_in_one_browser_hold_up_no_request_and_a_translated_option_keeps_its_value(device):
    with teaching("firm", 1, shifts=4) as lecture:
        ada = lecture.seated("Ada", 0, "Worker 1")
        teacher = device(lecture.teacher.url, LAPTOP)
        polls = []
        teacher.context.on(
            "request", lambda request: "state?after=" in request.url and polls.append(request.url)
        )
        tabs = [with_retried_loads(teacher.context.new_page()) for _ in range(7)]
        for tab, url in zip(tabs, [lecture.projector.url] * 6 + [ada.url], strict=True):
            tab.goto(url)
            tab.locator("main").wait_for()
        press(teacher, "Start")
        line = tabs[-1].locator("form select[name=line]")
        line.evaluate("(select) => { select.options[0].textContent = 'UN'; select.selectedIndex = 0; }")
        assert line.input_value() == "A"
    # Only a request that is answered at once has used one of the browser's six connections.
    assert {url.rpartition("=")[2] for url in polls} == {"0"}


def test_the_projector_shows_each_kitchen_in_play_but_none_of_its_tickets(device):
    with teaching("collab-cooking", 2, tick_seconds=0.5) as lecture:
        for team, name in enumerate(["Ada", "Ben"]):
            lecture.seated(name, team, "Cog 1")
        projector = device(lecture.projector.url, PROJECTOR)
        lecture.teacher.do("start")
        expect(projector.locator(".team .room")).to_have_count(2)
        expect(projector.locator(".room").last).to_contain_text("Ben")
        assert fits_the_screen(projector)
        assert "tickets" not in str(lecture.projector.state())
