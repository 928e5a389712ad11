"""The figures that papers on the beer game report, and charts that can be read whatever they are given."""

import csv
import re
import statistics
from pathlib import Path

import pytest

from cogpit.games.bullwhip.papers import sterman_fit
from cogpit.match.simulate import play_out, policy_of
from cogpit_baselines.bullwhip.people import Person
from cogpit_baselines.registry import baselines_of, taking_kind
from cogpit_referee.registry import find_game, game_names
from support.fake_clock import new_game
from support.studies import study, table, write_study

# Returns the text of each label that reaches beyond its chart.
CUT_OFF = """() => {
  const frame = document.documentElement.getBoundingClientRect();
  return [...document.querySelectorAll("text")].filter((text) => {
    const box = text.getBoundingClientRect();
    return box.width && (box.left < 0 || box.top < 0 || box.right > frame.right || box.bottom > frame.bottom);
  }).map((text) => text.textContent);
}"""


@pytest.mark.parametrize(
    "person", [Person(0.36, 0.26, 0.34, 17), Person(0.1, 0.6, 0.05, 12), Person(0.8, 0.3, 0.9, 25)]
)
def test_stermans_fit_recovers_a_planted_rule(person, monkeypatch):
    monkeypatch.setattr("cogpit_baselines.bullwhip.people.PRACTICE_WEEKS", 0)
    games = [find_game("bullwhip")(seed, new_game("bullwhip", demand="any").settings) for seed in range(6)]
    for game in games:
        play_out(game, [taking_kind(person)] * 4)
    for row in sterman_fit(games).rows:
        assert [row["theta"], row["alpha"], row["beta"]] == pytest.approx(person[:3], abs=0.06)
        assert row["r_squared"] > 0.95


def test_the_variance_of_orders_is_across_the_repeats_of_each_seed():
    write_study('[seats]\nall = "scripted:crowd"', seeds=2, repeats=3, settings="weeks = 10")
    study()
    orders = [row for row in table("turns") if (row["role"], row["turn"]) == ("Wholesaler", 8)]
    by_seed = [
        statistics.variance(row["placed"] for row in orders if row["seed_index"] == seed) for seed in (0, 1)
    ]
    rows = list(csv.DictReader(Path("lab/order-variance.csv").read_text().splitlines()))
    (found,) = (float(row["variance"]) for row in rows if (row["stage"], row["week"]) == ("Wholesaler", "8"))
    assert found == pytest.approx(statistics.fmean(by_seed))
    assert found > 0
    assert len(rows) == 4 * 10


@pytest.mark.slow
@pytest.mark.parametrize("name", game_names())
def test_each_baseline_whose_play_goes_by_the_aliases_says_so(name):
    def ending(baseline, draw):
        short = {"bullwhip": {"weeks": 12}, "collab-cooking": {"ticks": 100}}.get(name, {})
        game = new_game(name, alias_draw=draw, **short)
        play_out(game, [policy_of(name, baseline)] * len(game.slots))
        return repr([game.scores(), *map(game.stats, game.slots)])

    baselines = baselines_of(name)
    fit = [baseline for baseline in baselines.policies if baseline not in baselines.conditions]
    varying = {baseline for baseline in fit if len({ending(baseline, draw) for draw in range(4)}) > 1}
    assert varying == set(baselines.going_by_aliases)


@pytest.mark.parametrize("costs", ["[1e-13, 2e-13]", "[0, 5e-324]", "[1000, 999.9999999999]"])
def test_figures_of_any_size_have_a_chart(costs):
    write_study(f"[factors]\nholding_cost = {costs}", seeds=2, measure="chain_cost")
    study()
    assert "<circle" in Path("lab/charts/cells.svg").read_text()


@pytest.mark.slow
def test_one_erratic_cell_flattens_no_other_chart():
    Path("wild.py").write_text("def wild(view):\n    return {'order': 500 if view.alias < 'F' else 4}")
    levels = {name: f"scripted:{name}" for name in ("crowd", "sterman", "novice")} | {
        "wild": "python:wild.py:wild"
    }
    tables = "\n".join(f'{name} = {{ seats = {{ Retailer = "{spec}" }} }}' for name, spec in levels.items())
    write_study(f"[factors.who]\n{tables}", seeds=9, settings="weeks = 16", measure="chain_cost")
    *calm, wild = study()["cells"]
    assert wild["median"] < wild["mean"] / 5
    assert wild["low"] >= 0

    def highest_tick(chart):
        texts = re.findall(r">([\d,]+)</text>", Path(f"lab/charts/{chart}.svg").read_text())
        return max(int(text.replace(",", "")) for text in texts)

    assert highest_tick("cells") < 2 * max(wild["median"], *(cell["high"] for cell in calm))
    assert f"who wild: {wild['mean']:.1f}" in Path("lab/charts/cells.svg").read_text()
    assert "a scale of its own" in Path("lab/charts/cell-4.svg").read_text()
    assert ">500</text>" not in Path("lab/charts/cell-1.svg").read_text()


@pytest.mark.browser
def test_nothing_is_cut_off_in_a_saved_chart(page):
    long, wide = "a level whose name goes on, as names do, " * 4, "W" * 60 + "供应链" * 20
    tables = f"""
    [factors]
    backlog_cost = [1, 1000]
    [factors."{"M" * 64}"]
    "{long}" = {{ seats = {{ all = "scripted:crowd" }} }}
    "{wide}" = {{ seats = {{ all = "scripted:novice" }} }}
    """
    write_study(
        tables,
        seeds=2,
        repeats=2,
        settings="weeks = 24\nopening_flow = 90",
        measure=["chain_cost", "Factory.cost"],
    )
    study()
    charts = sorted(Path("lab/charts").iterdir())
    assert len(charts) == 3 + 3 + 4 + 1
    for chart in charts:
        page.goto(chart.resolve().as_uri())
        for font in ("Helvetica", "DejaVu Sans"):
            page.evaluate("(font) => document.documentElement.setAttribute('font-family', font)", font)
            assert page.evaluate(CUT_OFF) == [], chart.name
        assert "…" not in chart.read_text()
