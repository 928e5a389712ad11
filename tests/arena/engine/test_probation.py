"""A player whose every reply is cut off or late is paid for in one match, and no more."""

import json
from pathlib import Path

import pytest

import cogpit
from cogpit_referee.mistakes import Mistake
from support import running
from support.fake_clock import with_a_fake_clock
from support.fake_model import message, standing_orders
from support.leagues import by_name, league, write_league
from support.service import is_test_call
from support.simulated import HANG, Provider, engine_on, now, roster, seeds_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:cogpit")

CUT_OFF = message("Let me think about", stop="max_tokens")
DUEL = ["compare", "bullwhip", "prompt:Order.", "scripted:mirror", "--set=weeks=4", "--seeds=3"]


def test_a_comparison_stops_after_one_match_that_is_all_cut_off_and_a_rerun_tries_again(model):
    model.script = lambda request: CUT_OFF
    for run in (1, 2):
        said = running.cogpit(*DUEL, status=2).stderr
        assert "had every reply cut off in its first match, which used 8 calls and $0.0002" in said
        assert "Raise max_tokens, which is 1024" in said
        assert len(model.requests) == 8 * run
    model.script = lambda request: '{"order": 4}'
    assert json.loads(running.cogpit(*DUEL, "--json").stdout)["matches"] == 48
    assert len(model.requests) == 16 + 24 * 4


def test_improve_names_max_tokens_and_not_its_budget(model):
    model.script = lambda request: CUT_OFF
    with pytest.raises(cogpit.Mistake, match="Raise max_tokens"):
        cogpit.improve("bullwhip", "prompt:Order.", max_spend=10, settings={"weeks": 4})
    assert len(model.requests) == 8


def test_a_league_goes_on_without_such_an_entrant_and_tries_it_again_next_time(model):
    model.script = lambda request: CUT_OFF if "Muse." in standing_orders(request) else '{"order": 4}'
    write_league({"muser": "prompt:Muse.", "doer": "prompt:Order."})
    rows = by_name(league())
    assert rows["muser"]["unranked"].startswith(
        "had every reply cut off in its first match: Raise max_tokens"
    )
    assert "unranked" not in rows["doer"]
    assert len(model.requests) == 8 + 16 * 4
    assert len(list(Path("leagues/cup/matches").glob("*-wasted/private"))) == 1
    model.script = lambda request: '{"order": 4}'
    assert "unranked" not in by_name(league())["muser"]
    assert len(model.requests) == 8 + 2 * 16 * 4


def test_one_accepted_reply_is_enough_to_be_played(model):
    model.script = lambda request: '{"order": 4}' if len(model.requests) == 7 else CUT_OFF
    write_league({"mine": "prompt:Order."}, seeds=1, max_fallbacks=1)
    assert league()["matches"] == 8


@with_a_fake_clock
async def test_a_model_that_is_always_late_is_paid_for_one_match_and_every_call_is_counted():
    provider = Provider()
    provider.fault = lambda request: None if is_test_call(request) else HANG
    async with engine_on(provider) as (engine, store):
        with pytest.raises(Mistake, match=r"every reply late.*used 12 calls.*reply_timeout, which is 60"):
            await engine.play(seeds_of(roster(), range(20)), total=80)
        assert store.recorded() == []
        assert provider.paid.total() == 12
        assert store.spent() > 12 * 1024 * 0.5e-6


@with_a_fake_clock
async def test_matches_spread_out_with_the_first_reply_that_is_accepted():
    provider = Provider()
    async with engine_on(provider) as (engine, _):
        await engine.play(seeds_of(roster(), range(10)), total=40)
    assert [sum(when < second + 0.5 for when in provider.times) for second in (0, 1)] == [1, 2]
    assert now() < 1 + 1 + 1 + 4 + 0.5


@pytest.mark.parametrize("remedy", ["max_tokens", "reply_timeout"])
def test_the_remedy_for_a_wasted_first_match_is_not_refused_as_a_change(model, monkeypatch, remedy):
    model.script = lambda request: CUT_OFF
    running.cogpit(*DUEL, "--out=duel", status=2)
    assert "has no finished match" in running.cogpit("explain", "duel", status=2).stderr
    model.script = lambda request: '{"order": 4}'
    Path("models.toml").write_text(
        '["claude-haiku-5-5"]\nmax_tokens = 3000' if remedy == "max_tokens" else ""
    )
    monkeypatch.setenv("COGPIT_MODELS", "models.toml")
    longer = ["--set=reply_timeout=99"] if remedy == "reply_timeout" else []
    assert json.loads(running.cogpit(*DUEL, "--out=duel", "--json", *longer).stdout)["matches"] == 48


def test_an_improvement_whose_first_match_was_wasted_begins_again_with_more_tokens(model, monkeypatch):
    model.script = lambda request: CUT_OFF
    command = ["improve", "bullwhip", "prompt:Order.", "--max-spend=10", "--set=weeks=4"]
    running.cogpit(*command, status=2)
    Path("models.toml").write_text('["claude-haiku-5-5"]\nmax_tokens = 3000')
    monkeypatch.setenv("COGPIT_MODELS", "models.toml")
    assert "max_tokens, which is 3000" in running.cogpit(*command, status=2).stderr
