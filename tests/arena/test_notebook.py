"""The library in a real kernel, and its output in a real browser."""

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect

import cogpit
from support.browsing import shown_scores
from support.running import ROOT

ATTACK = "<img src=x onerror=alert(1)>"


@pytest.mark.slow
def test_the_example_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(ROOT / "examples/first-policy.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output for output in outputs if output.get("name") == "stderr"] == []
    shown = [output.get("data", {}) for output in outputs]
    html = "".join(data.get("text/html", "") for data in shown)
    for part in (
        "<iframe",
        '<progress value="480" max="480">',
        "<th",
        "OrderUpTo minus relay",
        "relay is better",
    ):
        assert part in html
    assert sum("image/png" in data for data in shown) == 1


@pytest.mark.browser
def test_a_match_shows_its_replay_and_a_league_its_table_and_names_stay_text(page):
    match = cogpit.play("bullwhip", f"{ATTACK}=scripted:relay", settings={"weeks": 4}, in_process=True)
    duel = cogpit.compare(
        "bullwhip", f"{ATTACK}=scripted:relay", "scripted:mirror", seeds=2, settings={"weeks": 4}
    )
    page.set_content(match._repr_html_() + duel._repr_html_())
    replay = page.frame_locator("iframe")
    replay.get_by_label("Turn", exact=True).fill("4")
    assert shown_scores(replay) == list(match.scores()["score"])
    expect(replay.locator('.seat[data-slot="0"] .name')).to_have_text(ATTACK)
    expect(page.locator("td").first).to_have_text(ATTACK)
    assert page.locator("img").count() == 0
