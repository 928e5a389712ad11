"""Charts: the ticks of both renderers, and the files that a study writes."""

import random
from pathlib import Path
from xml.etree import ElementTree

import pytest

from cogpit.formatting import Precision
from cogpit.stats.intervals import Estimate
from cogpit.web.chart import Bar, Panel, Pen, interval_chart, line_chart, round_ticks
from cogpit.web.pages import page as page_text


def texts_of(drawing):
    return [text.text for text in ElementTree.fromstring(drawing).findall(".//{*}text")]


@pytest.mark.browser
def test_a_page_and_a_file_get_the_same_ticks(page):
    draw = random.Random(1)
    cases = [[[0, 0], 4], [[7, 7], 4], [[-3, -3], 2], [[0, 0.3], 3], [[0, 1000], 4]]
    for _ in range(300):
        size = 10 ** draw.randint(-4, 7)
        cases.append([[draw.uniform(-size, size) for _ in range(3)], draw.randint(2, 8)])
    Path("page.html").write_text(page_text("chart", "bullwhip"))
    page.goto(Path("page.html").resolve().as_uri())
    in_browser = page.evaluate(
        """async (cases) => {
            const { roundTicks } = await import("cogpit/chart");
            return cases.map(([values, count]) => roundTicks(values, count));
        }""",
        cases,
    )
    for (values, count), ticks in zip(cases, in_browser, strict=True):
        assert ticks == pytest.approx(round_ticks(values, count))
        assert ticks[0] <= min(values) <= max(values) <= ticks[-1]


def test_neighbouring_panels_with_the_same_ticks_share_their_labels():
    first = Panel("first", 1, [0, 50], [([0, 40], Pen("red"))])
    texts = texts_of(line_chart("title", [first, first, first._replace(y_ticks=[0, 70])], []))
    assert texts.count("50") == 1
    assert texts.count("70") == 1


def test_an_interval_chart_keeps_markup_as_text_and_takes_a_mean_with_no_interval():
    bars = [Bar("<b>&", Estimate(3, None, None), True)]
    texts = texts_of(interval_chart("title", bars, Precision(1), marks_zero=True))
    assert "<b>&" in texts
    assert "0" in texts
