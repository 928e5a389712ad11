"""Every page that is read on a phone fits its screen, whatever font the phone has."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.phones import PHONE
from support.running import cogpit
from support.studies import study, write_study
from support.teaching import teaching

pytestmark = pytest.mark.browser

# Each is a font, the extra space after a letter, and whether a student's tables must fit without scrolling too.
# The last two are wide on any machine, whatever it has installed.
FONTS = [
    ("'Liberation Sans', Arial, sans-serif", "0", True),
    ("'DejaVu Sans', Verdana, sans-serif", "0", True),
    ("'DejaVu Serif', Georgia, serif", "0", True),
    ("monospace", "0", False),
    ("'DejaVu Sans', Verdana, sans-serif", "0.08em", False),
]
LONG_NAME = "W" * 24

# Returns, by font, the elements whose content spills out sideways.
OVERFLOWS = """async (fonts) => {
    const [root, found] = [document.documentElement, {}];
    const style = root.appendChild(document.createElement("style"));
    for (const [family, spacing, tables] of fonts) {
        style.textContent = `* { font-family: ${family} !important; letter-spacing: ${spacing} !important }`;
        await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
        const spilling = [root, ...document.querySelectorAll("body *:not(svg *, .in-print *, .marks, .timeline)")]
            .filter((box) => box.clientWidth && box.scrollWidth > box.clientWidth + 1)
            .filter((box) => getComputedStyle(box).overflowX === "visible" || (tables && box.matches(".desk .scroll")))
            .map((box) => `${box.localName}.${box.className}: ${box.textContent.slice(0, 30)}`);
        if (spilling.length) found[`${family} ${spacing}`] = spilling;
    }
    style.remove();
    return found;
}"""


def assert_fits(page, awaited):
    """Waits until the page shows the selector `awaited`, and checks that it fits in every font."""
    page.locator(awaited).first.wait_for()
    overflows = page.evaluate(OVERFLOWS, FONTS)
    assert not overflows, f"{page.title()}: {overflows}"


@pytest.mark.parametrize("game", ["bullwhip", "firm", "collab-cooking"])
def test_a_class_fits_from_joining_to_playing(device, game):
    with teaching(game, 1) as lecture:
        assert_fits(device(lecture.address), "form")
        student, teacher = device(lecture.join(LONG_NAME).url), device(lecture.teacher.url)
        teacher.locator("summary").first.click()
        assert_fits(teacher, ".fields")
        assert_fits(student, ".status")
        lecture.teacher.do("start")
        assert_fits(student, ".move :is(form, button)")
        assert_fits(teacher, ".when")


def test_every_slide_of_a_debrief_fits(device):
    with teaching("bullwhip", 1, weeks=4) as lecture:
        student = lecture.seated(LONG_NAME, 0, "Factory")
        phone, teacher = device(student.url), device(lecture.teacher.url)
        lecture.teacher.do("name_team", team=0, name=LONG_NAME)
        lecture.teacher.do("start")
        for week in range(4):
            student.play(week, order=9)
        assert_fits(phone, ".drawable svg")
        steps = lecture.teacher.debrief()["steps"]
        for step in range(steps):
            lecture.teacher.do("step", to=step)
            expect(teacher.locator(".stepper span")).to_have_text(f"{step + 1} of {steps}")
            assert_fits(teacher, ".slide")
        assert_fits(phone, ".of-team")
    assert_fits(device(Path("class/debrief.html").resolve().as_uri()), "main .slide")


def test_firms_dollars_and_cents_fit(device):
    with teaching("firm", 1, shifts=4) as lecture:
        manager, worker = lecture.seated("Ada", 0, "Manager"), lecture.seated("Ben", 0, "Worker 1")
        phones = [device(student.url) for student in (manager, worker)]
        lecture.teacher.do("start")
        for shift in range(4):
            manager.play(shift, payroll=45)
            worker.play(shift, run=7, maint=3)
        lecture.debrief()
        for phone in phones:
            assert_fits(phone, ".of-team")


@pytest.mark.parametrize("game", ["bullwhip", "firm", "collab-cooking"])
def test_a_replay_fits(device, game):
    cogpit("play", game, "--in-process", "--seed=1", "--out=match")
    assert_fits(device(f"{Path('match/replay.html').resolve().as_uri()}#turn=5"), ".seat")


def test_a_comparison_and_a_study_fit(page):
    page.set_viewport_size(PHONE)
    cogpit("compare", "bullwhip", "scripted:novice", "scripted:textbook", "--seeds=2", "--out=duel")
    page.goto(Path("duel/standings.html").resolve().as_uri())
    assert_fits(page, ".bar")
    write_study('[seats]\nall = "scripted:textbook"\n[factors]\nshare = ["none", "demand"]', seeds=2)
    study()
    page.goto(Path("lab/study.html").resolve().as_uri())
    assert_fits(page, "figure svg")
