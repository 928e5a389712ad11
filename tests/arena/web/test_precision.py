"""A number is written with the same precision wherever it appears, and a whole count has no decimals."""

import re
from pathlib import Path

import pytest

import cogpit
from cogpit.formatting import Precision
from cogpit.stats.conduct import CAUSES, in_plain_words
from cogpit_referee.failures import Cause


def decimals_in(text):
    """The numbers of decimals that occur in the text, apart from dollars and what the players saw, did or said."""
    lines = [line for line in text.splitlines() if not re.match(r"  \S.*: ", line)]
    return {len(digits) for digits in re.findall(r"(?<![$\d])\d+\.(\d+)", "\n".join(lines))}


@pytest.mark.browser
@pytest.mark.parametrize(
    ("game", "players", "settings", "decimals", "one_score"),
    [
        ("bullwhip", ("novice", "relay"), {"weeks": 12}, 1, r"-?\d+\.\d"),
        ("firm", ("steady", "shrewd"), {"shifts": 4}, 3, r"-?\d+\.\d{3}"),
        ("collab-cooking", ("runner", "brigade"), {"ticks": 100}, 1, r"-?\d+"),
    ],
)
def test_compare_explain_and_the_page_write_scores_alike(page, game, players, settings, decimals, one_score):
    specs = [f"scripted:{name}" for name in players]
    duel = cogpit.compare(game, *specs, seeds=2, seed=1, settings=settings, out="duel", progress=False)
    compared, explained = str(duel), str(cogpit.explain(duel, player=players[0]))
    page.goto(Path("duel/standings.html").resolve().as_uri())
    page.locator(".matches td").first.wait_for()
    standings, bars = (page.inner_text(part) for part in (".standings", ".bars"))

    for text in (compared, explained, standings, bars):
        assert decimals_in(text) == {decimals}
    mean = next(row["mean"] for row in duel.to_dict()["standings"] if row["name"] == players[0])
    for text in (compared, explained, standings):
        assert Precision(decimals).mean(mean) in text
    scores = page.locator(".matches td:nth-child(n + 4)").all_inner_texts()
    assert scores and all(re.fullmatch(one_score, score) for score in scores)


def test_rounding_never_hides_that_a_number_is_not_zero():
    assert Precision(1).interval(0.001, 0.04) == "0.0 to 0.0 (above 0)"
    assert Precision(1).interval(-3, -0.04) == "-3.0 to 0.0 (below 0)"
    assert Precision(1).interval(-0.001, 0.04) == "0.0 to 0.0"
    assert Precision(1).size(-0.01) == "less than 0.1"
    assert Precision.fitting([0, 250, 0.000042]).mean(0.000042) == "0.000042"
    assert Precision.fitting([1e19, 2e-10]).mean(1e19).startswith("1" + "0" * 19)


def test_every_cause_of_a_fallback_is_explained():
    assert set(Cause) <= CAUSES.keys()
    assert in_plain_words("fell back on 12% of its decisions as Manager, most often by parse") == (
        "gave no usable answer in 12% of its decisions as Manager, "
        "most often because the reply contained no JSON object (parse)"
    )
