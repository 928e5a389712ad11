"""The prompt writer's loop: `previous`, the history, commands with no folder, and the gate."""

import json
import re
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect

import cogpit as library
from cogpit.formatting import Precision
from support import coaching
from support.browsing import ATTACK, fits_a_phone
from support.running import COGPIT, ROOT, cogpit, link_from, started

TERMS = [
    "--set=weeks=7",
    "--seeds=6",
    "--role=Factory",
    "--partners=scripted:mirror",
    "--set=demand=uniform",
]


@pytest.fixture(autouse=True)
def _model(service, monkeypatch):
    """It orders what came in, plus the `extra` of its orders. More is worse."""
    service.answer = coaching.player
    monkeypatch.setattr("cogpit.runs.design.pick_seed", lambda seed: 5)


def compare(extra, other="scripted:mirror", *more, status=0, words="Order"):
    Path("orders.txt").write_text(f"{words} extra={extra}")
    return cogpit("compare", "bullwhip", "prompt:@orders.txt", other, *TERMS, *more, status=status)


def versions():
    return json.loads(cogpit("history", "--json").stdout)["versions"]


def test_previous_is_the_last_different_text_and_is_not_bought_again(service):
    compare(40)
    compare(20)
    calls = service.calls
    said = compare(20, "previous").stdout
    assert service.calls == calls
    assert "orders is better" in said
    assert 'Changes from previous to orders: "extra=40" became "extra=20"' in said
    assert "the last version" not in said
    first, second = versions()
    assert [(each["name"], each["orders"]) for each in (first, second)] == [
        ("orders", "Order extra=40"),
        ("orders", "Order extra=20"),
    ]
    assert first["high"] < second["low"] < second["mean"] < second["high"]
    assert second["settings"] == {"weeks": 7, "demand": "uniform"}
    assert library.load(second["folder"]).to_dict()["standings"][0]["mean"] == second["mean"]
    assert (
        f"the last version of orders.txt scored {Precision(1).mean(second['mean'])}, " in compare(10).stdout
    )


def test_with_no_earlier_version_previous_is_refused():
    assert "no other version of orders.txt" in compare(1, "previous", status=2).stderr
    compare(1)
    assert "no other version of orders.txt" in compare(1, "Previous", status=2).stderr
    shutil.copy("orders.txt", "other.txt")
    for game, spec in [("bullwhip", "prompt:@other.txt"), ("firm", "prompt:@orders.txt")]:
        Path("orders.txt").write_text("Another.")
        assert "no other version" in cogpit("compare", game, spec, "previous", status=2).stderr
    assert "must be prompt:@FILE" in cogpit("compare", "firm", "prompt:Go.", "previous", status=2).stderr
    assert "must be the second player" in cogpit("compare", "firm", "previous", "prompt:Go.", status=2).stderr


def test_an_edit_under_the_same_out_is_shown_beside_the_earlier_score():
    compare(40, "scripted:mirror", "--out=duel")
    said = compare(20, "scripted:mirror", "--out=duel").stdout
    old, new = map(
        float, re.search(r"version of orders.txt scored (\S+), and this one scores (\S+)\. ", said).groups()
    )
    assert [old, new] == pytest.approx([each["mean"] for each in versions()], abs=0.06)


def test_only_versions_on_the_same_terms_are_one_series():
    compare(40)
    assert "last version" not in compare(20, "scripted:mirror", "--set=holding_cost=2").stdout
    compare(10)
    one, two = cogpit("history", "bullwhip").stdout.split("Series ")[1:]
    assert re.findall(r"version (\d)", one) == ["1", "3"]
    assert re.findall(r"version (\d)", two) == ["2"]
    assert "No prompt has been compared" in cogpit("history", "firm").stdout


def test_a_stored_history_opens_whatever_else_is_in_its_file():
    Path(".cogpit/private").mkdir(parents=True)
    stored = (ROOT / "tests/data/history-1.jsonl").read_bytes()
    Path(".cogpit/private/history.jsonl").write_bytes(b'\xff\n{"format": 2}' + stored + b'\n{"name": "cut of')
    assert [each["orders"] for each in versions()] == ["Order extra=40", "Order extra=20"]
    assert '"extra=20" became "extra=0"' in compare(0, "previous").stdout
    assert "Order extra=0" in [each["orders"] for each in versions()]


def test_explain_needs_no_folder_and_its_folders_can_be_pasted():
    assert "nothing has been played from this folder" in cogpit("explain", status=2).stderr
    compare(40)
    said = cogpit("explain").stdout
    assert said == cogpit("explain", versions()[0]["folder"]).stdout
    assert "The costliest decisions" in cogpit("explain", re.search(r"leagues/\S+", said)[0]).stdout
    cogpit("play", "firm", "--in-process", "--out=match", "--set=shifts=4")
    assert cogpit("explain").stdout == cogpit("explain", "match").stdout
    shutil.rmtree("match")
    assert "which no longer exists" in cogpit("explain", status=2).stderr


@pytest.mark.parametrize(
    ("extra", "words", "worse", "not_better"),
    [(10, "Order", 0, 0), (20, "Do order", 0, 1), (40, "Order", 1, 1)],
)
def test_the_gate(extra, words, worse, not_better):
    for gate, status in [("worse", worse), ("not-better", not_better)]:
        said = compare(
            extra, "old=prompt:Order extra=20", f"--fail-if={gate}", status=status, words=words
        ).stdout
        assert (f"The check --fail-if {gate} failed" in said) == bool(status)


def test_nothing_doubtful_passes_the_gate(service):
    gate = ["scripted:mirror", "--fail-if=worse"]
    assert "too few seeds" in compare(40, *gate, "--seeds=1", status=1).stdout
    assert "is unfinished" in compare(0, *gate, "--max-spend=0.001", status=1).stdout
    assert versions()[-1]["mean"] is None
    assert "cannot go with --fail-if" in compare(0, *gate, "--dry-run", status=2).stderr
    assert "must be worse or not-better" in compare(0, gate[0], "--fail-if=bad", status=2).stderr
    service.answer = lambda request: "No idea."
    assert "failed: orders is unranked" in compare(1, *gate, status=1).stdout


def test_in_markdown_a_players_text_stays_text():
    name = "<b>|[a](http://b) *c* `d`"
    said = compare(40, f"{name}=prompt:{ATTACK} extra=20", "--markdown").stdout
    html = MarkdownIt("commonmark").enable("table").render(said)
    assert set(re.findall(r"<(\w+)", html)) == {"table", "thead", "tbody", "tr", "th", "td", "p"}
    assert f"<td>{name.replace('<', '&lt;').replace('>', '&gt;')}</td>" in html
    assert "not both" in compare(40, "scripted:mirror", "--markdown", "--json", status=2).stderr


@pytest.mark.browser
def test_view_with_no_folder_shows_each_versions_score_and_changes(page):
    assert "no prompt has been compared" in cogpit("view", status=2).stderr
    compare(40)
    with started(*COGPIT, "view") as server:
        page.goto(link_from(server.stdout))
        expect(page.locator("details")).to_have_count(1)
        compare(20, words=ATTACK)
        page.reload()
        expect(page.locator("details[open] del").last).to_have_text("extra=40")
        expect(page.locator("details[open] pre")).to_contain_text("extra=20")
        expect(page.locator("table")).to_contain_text(Precision(1).mean(versions()[0]["mean"]))
        assert page.locator("img").count() == 0
        assert fits_a_phone(page)


def test_after_a_good_edit_explain_is_of_the_new_version():
    compare(40)
    compare(0, "previous")
    assert "explaining the player orders" in cogpit("explain").stderr


def test_an_edit_after_an_undone_one_is_shown_against_the_text_that_was_edited():
    compare(0)
    own_folder = versions()[0]["folder"]
    compare(9, "previous")
    assert versions()[0]["folder"] == own_folder
    compare(0, "previous")
    assert "version 1 (last compared)" in cogpit("history").stdout
    compare(1, "previous")
    assert re.search(r'version 3 \(last compared\).*"extra=0" became "extra=1"', cogpit("history").stdout)


def test_a_version_that_got_no_score_is_not_previous(service):
    compare(40)
    service.answer = lambda request: "Hm."
    compare(30)
    service.answer = coaching.player
    assert '"extra=40" became "extra=0"' in compare(0, "previous", "--fail-if=worse").stdout
