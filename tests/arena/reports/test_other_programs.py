"""What Cogpit exports can be read by pandas, Parquet, Hugging Face `datasets` and a judge that reads ATIF."""

import io
import json
from pathlib import Path

import pandas
import pytest
from pyarrow import json as arrow_json

import cogpit
from support import running
from support.programs import ASKS_ITS_MODEL, PYTHON, write_bot
from support.running import play_here
from support.studies import write_study

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning:cogpit")]

MIXED = """
[factors]
order_budget = ["none", 110]
holding_cost = [0.5, [2, 1.5, 1, 0.25]]
[factors.who]
programs = {}
model = { seats = { Retailer = { seat = "prompt:Go.", rules = "terse.txt" } } }
"""


@pytest.fixture
def mixed(service):
    """A study whose first cells have no model, and whose model falls back only in the last week of the last cells."""
    service.answer = lambda request: (
        "Hm."
        if "Week 3:" in (text := request["messages"][0]["content"]) and "may still order" in text
        else '{"order": 4}'
    )
    Path("terse.txt").write_text("Sell beer.")
    write_study(MIXED, seeds=2)
    return cogpit.run_study("lab.toml", out="lab", progress=False)


def exported(table, form):
    return running.cogpit("export", "lab", f"--table={table}", f"--format={form}").stdout


def test_each_column_has_one_type_and_the_same_values_in_every_format(mixed):
    query = "level_order_budget == '110' and setting_holding_cost == '2,1.5,1,0.25' and level_holding_cost != '0.5'"
    for table in ("scores", "decisions", "turns", "examples"):
        frame = getattr(mixed, table)()
        frame.to_parquet("table.parquet")
        wanted = len(frame.sort_values(["level_order_budget", "setting_holding_cost"]).query(query))
        lines = pandas.DataFrame(map(json.loads, exported(table, "jsonl").splitlines()))
        for other in (
            pandas.read_parquet("table.parquet"),
            pandas.read_csv(io.StringIO(exported(table, "csv"))),
            lines,
        ):
            assert len(other.query(query)) == wanted > 0
    for frame in (mixed.cells(), mixed.effects()):
        frame.to_parquet("table.parquet")
    assert str(mixed.turns()["placed"].dtype) == "Int64"


def test_the_start_of_a_large_jsonl_file_shows_every_columns_type(mixed, monkeypatch):
    """`datasets` reads the first part of a file with Arrow, and casts the rest to the types that it found there."""
    in_order = exported("decisions", "jsonl").splitlines(keepends=True)
    sampled = len("".join(in_order)) // 8
    monkeypatch.setattr("cogpit.reports.export.SAMPLED_BYTES", sampled)
    moved = exported("decisions", "jsonl").splitlines(keepends=True)

    def types_in(lines, size):
        text = "".join(lines)
        return arrow_json.read_json(io.BytesIO(text[: text.index("\n", size - 1) + 1].encode())).schema

    assert (
        types_in(in_order, sampled) != types_in(in_order, len("".join(in_order))) == types_in(moved, sampled)
    )
    assert sorted(moved) == sorted(in_order)
    by_seat = pandas.DataFrame(map(json.loads, moved)).groupby(["match", "slot"])["turn"].apply(list)
    assert all(turns == [0, 1, 2, 3] for turns in by_seat)


def test_examples_have_the_rules_that_each_seat_was_sent(mixed):
    rows = mixed.examples()
    is_terse = rows["messages"].map(lambda chat: chat[0]["content"].startswith("Sell beer.\n\nYOUR REPLY"))
    assert is_terse.any()
    assert list(is_terse) == list(rows["player"] == "prompt")


def test_the_costs_in_turns_add_up_to_the_chains():
    results = play_here("bullwhip", seed=1, weeks=10)
    turns = cogpit.load("match").turns()
    assert turns["cost"].sum() == results["summary"]["chain_cost"] == 200.5
    assert turns.query("turn == 10")["placed"].isna().all()


def test_a_transcript_has_what_the_model_was_sent_and_what_it_answered(model):
    replies = ['{"order": 5}', "lots", '{"order": 6}', "no", "never", '{"order": 7}']
    model.script = lambda request: replies[len(model.requests) - 1]
    results = play_here("bullwhip", "mine=prompt:Keep calm.", weeks=4)
    Path("judged").mkdir()
    Path("judged/notes.json").write_text("mine")
    running.cogpit("export", "match", "--table=transcripts", "--out=judged")
    assert sorted(path.name for path in Path("judged").glob("*.json")) == ["match-seat0.json", "notes.json"]
    transcript = json.loads(Path("judged/match-seat0.json").read_text())
    system, *steps = transcript["steps"]
    assert [step["step_id"] for step in transcript["steps"]] == list(range(1, 14))
    assert system["source"] == "system"
    assert system["message"].endswith("Keep calm.")
    assert [step["message"] for step in steps[::2]] == [
        request["messages"][0]["content"] for request in model.requests
    ]
    assert [step["message"] for step in steps[1::2]] == replies
    assert [step["extra"].get("rejected") for step in steps[1::2]] == [
        None,
        "parse",
        None,
        "parse",
        "parse",
        None,
    ]
    assert [step["extra"]["fallback"] for step in steps[1::2]] == [None, None, None, "parse", "parse", None]
    assert (
        transcript["final_metrics"]["total_completion_tokens"]
        == results["seats"][0]["model"]["output_tokens"]
    )
    assert cogpit.load("match").transcripts() == [transcript]
    assert "give --out FOLDER" in running.cogpit("export", "match", "--table=transcripts", status=2).stderr


def test_a_bot_that_calls_a_model_has_a_transcript_and_a_baseline_has_none(model):
    write_bot("bot", order=ASKS_ITS_MODEL)
    running.play("bullwhip", f"exec:{PYTHON} bot/bot.py", weeks=4)
    (transcript,) = cogpit.load("match").transcripts()
    assert [step["source"] for step in transcript["steps"]].count("agent") == len(model.requests) >= 4
    play_here("bullwhip", out="plain", weeks=4)
    refusal = running.cogpit("export", "plain", "--table=transcripts", "--out=none", status=2).stderr
    assert "no seat called a model" in refusal
    assert not Path("none").exists()
