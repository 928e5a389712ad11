"""`scores()`, `decisions()` and `cogpit export`."""

import csv
import io
import json
import re
import shutil
import subprocess
import time
import tracemalloc
from pathlib import Path

import pytest

import cogpit
from cogpit.cli.folders import export
from cogpit_referee.registry import game_names
from support import running
from support.leagues import by_name, write_league
from support.running import COGPIT, ROOT, actions, play_here, turns

CALL_COST = 30e-6


def exported(folder, table, *more):
    return running.cogpit("export", folder, f"--table={table}", *more).stdout


def as_csv(folder, table):
    return list(csv.DictReader(io.StringIO(exported(folder, table))))


def test_a_decisions_row_has_its_attempts_tokens_dollars_prompt_and_reply(model):
    replies = ['{"order": 5}', "lots", '{"order": 6}', "no", "never", '{"order": 7}']
    model.script = lambda request: replies[len(model.requests) - 1]
    results = play_here("bullwhip", "mine=prompt:Order.", weeks=4)
    table = cogpit.load("match").decisions()
    mine = table.query("player == 'mine'")
    assert len(table) == 16
    assert list(mine["turn"]) == [0, 1, 2, 3]
    assert list(mine["action"]) == actions(0)
    assert list(mine["fallback"].fillna("")) == ["", "", "parse", ""]
    assert list(mine["attempts"]) == [1, 2, 2, 1]
    assert list(mine["output_tokens"]) == [20, 40, 40, 20]
    assert list(mine["reply"]) == [replies[n] for n in (0, 2, 4, 5)]
    assert list(mine["prompt"]) == [model.requests[n]["messages"][0]["content"] for n in (0, 1, 3, 5)]
    assert list(mine["cost_usd"]) == pytest.approx([CALL_COST * n for n in (1, 2, 2, 1)])
    assert table["cost_usd"].sum() == pytest.approx(results["seats"][0]["model"]["cost_usd"])
    assert set(mine["role"]) == {results["seats"][0]["role"]}
    assert mine["seconds"].sum(skipna=False) > 0  # one quick call can round to 0

    shutil.rmtree("match/private")
    public = cogpit.load("match").decisions()
    assert (
        public[["attempts", "seconds", "input_tokens", "cost_usd", "prompt", "reply"]].isna().all(axis=None)
    )
    assert public[["action", "fallback"]].equals(table[["action", "fallback"]])


def test_a_format_1_journal_gives_tokens_and_dollars_only_at_the_prices_that_were_paid(monkeypatch):
    def mine():
        return cogpit.load(ROOT / "tests/data/format-1/prompted").decisions().query("slot == 0")

    assert list(mine()["input_tokens"]) == [100, 200, 100, 100]
    assert list(mine()["cost_usd"]) == pytest.approx([CALL_COST * n for n in (1, 2, 1, 1)])
    Path("models.toml").write_text('["claude-haiku-5-5"]\noutput = 9')
    monkeypatch.setenv("COGPIT_MODELS", "models.toml")
    assert mine()["cost_usd"].isna().all()


@pytest.mark.slow
def test_a_plan_that_lands_late_keeps_its_own_prompt_and_reply(model):
    model.script = lambda request: (
        time.sleep(0.5) or json.dumps({"station": "chop", "say": str(len(model.requests))})
    )
    play_here("collab-cooking", "prompt:Cook.", ticks=60, clock="live")
    plans = cogpit.load("match").decisions().query("kind == 'plan'")
    assert plans["turn"].iloc[0] > 0
    assert [json.loads(reply)["say"] for reply in plans["reply"]] == list(plans["action_say"]) != []
    assert "action_note" not in plans


@pytest.mark.slow
def test_a_leagues_rows_add_up_to_its_standings():
    write_league({"copycat": "scripted:mirror"}, baselines=True, seeds=3)
    result = cogpit.run_league("cup.toml")
    scores, rows = result.scores(), by_name(result.to_dict())
    assert len(scores) == 4 * result.to_dict()["matches"]
    rated = scores.query("rated")
    assert rated.groupby("player")["score"].mean().to_dict() == pytest.approx(
        {n: row["mean"] for n, row in rows.items()}
    )
    assert set(rated.groupby(["player", "seed_index", "partner", "role"]).size()) == {1}
    assert set(rated["partner"]) == {"base-stock", "relay"}
    assert set(rated["seed_index"]) == {0, 1, 2}
    assert (
        scores.groupby("match")["score"].sum().equals(-scores.groupby("match")["summary_chain_cost"].first())
    )

    decisions = result.decisions()
    assert len(decisions) == 4 * len(scores)
    row = decisions.query("rated and player == 'copycat'").iloc[-1]
    assert actions(row["slot"], result.folder / "matches" / row["match"])[row["turn"]] == row["action"]
    lines = [json.loads(line) for line in exported(result.folder, "scores", "--format=JSONL").splitlines()]
    assert [line["score"] for line in lines] == list(scores["score"])
    assert list(lines[0]) == list(scores.columns)


@pytest.mark.slow
@pytest.mark.parametrize("name", game_names())
def test_every_stored_match_exports_and_every_column_is_documented(name):
    folder = ROOT / f"tests/data/format-1/{name}"
    scores, decisions = as_csv(folder, "scores"), as_csv(folder, "decisions")
    results = json.loads((folder / "results.json").read_text())
    assert [float(row["score"]) for row in scores] == [seat["score"] for seat in results["seats"]]
    moves = [move["action"] for turn in turns(folder) for move in turn["actions"]]
    assert [json.loads(row["action"] or "null") for row in decisions] == moves
    documented = (ROOT / "docs/tables.md").read_text()
    columns = [
        re.sub(r"^(setting|stat|summary|action)_.*", r"\1_NAME", each) for each in (*scores[0], *decisions[0])
    ]
    assert [column for column in columns if f"`{column}`" not in documented] == []


def test_text_stays_text_in_a_spreadsheet(model):
    attacks = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1", " \n=1", 'a",=1\r\n\x1b[2J']
    model.script = lambda request: json.dumps({"order": 4, "notes": attacks[len(model.requests) - 1]})
    play_here("bullwhip", "@evil=prompt:Go.", weeks=len(attacks))
    mine = [row for row in as_csv("match", "decisions") if row["slot"] == "0"]
    assert [row["action_notes"] for row in mine] == [
        *("'=1+1", "'+1+1", "'-1+1", "'@SUM(A1)", "\\t=1", "' \n'=1", 'a",=1\\r\n\\x1b[2J')
    ]
    assert [json.loads(row["action"])["notes"] for row in mine] == attacks
    first = as_csv("match", "scores")[0]
    assert first["player"] == "'@evil"
    assert float(first["score"]) < 0
    exported("match", "decisions", "--out=all.jsonl")
    assert [line["action_notes"] for line in running.lines("all.jsonl") if line["slot"] == 0] == attacks


@pytest.mark.slow
@pytest.mark.unforked
def test_export_needs_no_more_memory_for_a_larger_league(monkeypatch):
    # Even the larger of these leagues would fit in a few batches of the usual size.
    monkeypatch.setattr("cogpit.engine.mapping.BATCH_SECONDS", 1e-9)

    def peak(seeds):
        write_league({"copycat": "scripted:mirror"}, seeds=seeds)
        folder = cogpit.run_league("cup.toml", out="source").folder
        tracemalloc.start()
        for table in ("scores", "decisions"):
            export(folder, table, None, Path("table.csv"))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(Path("table.csv").read_text().splitlines()) == 1 + seeds * 8 * 16
        return peak

    assert peak(4) + 150_000 > peak(60)


def test_bad_input_gets_a_message_and_loses_nothing():
    play_here("bullwhip", weeks=4)
    whole = Path("match/replay.jsonl").read_text()
    Path("cut.jsonl").write_text(whole[: whole.index('{"turn":2')])
    Path("old.csv").write_text("kept")
    for arguments, named in {
        "absent": "cannot read the replay absent",
        ".": "is a folder of matches; give one of them, such as match",
        "match/private": "contains neither a match",
        "cut.jsonl --out=old.csv": "has decisions but no scores",
        "match --out=match/replay.jsonl": "is part of a match",
        "match --out=all.xlsx": "end --out in .csv or .jsonl",
        "match --out=match": "is not a file",
        "match --out=old.csv/new.csv": "cannot write to --out",
    }.items():
        assert named in running.cogpit("export", "--table=scores", *arguments.split(), status=2).stderr
    assert Path("old.csv").read_text() == "kept"
    assert len(as_csv("cut.jsonl", "decisions")) == 8

    Path("match/private/seat0.jsonl").write_text('[]\n{"turn": 0, "kind": "order", "seconds": "x"}\n{"turn')
    assert len(as_csv("match", "decisions")) == 16


def test_a_reader_that_stops_early_is_no_error():
    play_here("collab-cooking", ticks=400)
    pipeline = ["sh", "-c", '"$@" | head -1', "sh", *COGPIT, "export", "match", "--table=decisions"]
    done = subprocess.run(pipeline, capture_output=True, text=True)
    assert done.stdout.startswith("match,")
    assert done.stderr == ""
