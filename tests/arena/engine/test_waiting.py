"""In a rated match the service's failure is nobody's move, and no call is paid for twice."""

import json
import re
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest

import cogpit
from support import running
from support.fake_model import message, raw, reset
from support.leagues import by_name, finished_matches, league, write_league
from support.running import COGPIT, flags, lines, started, wait_for
from support.service import is_test_call

PROMPT = {"mine": "prompt:Order."}
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning:cogpit")]

# It calls the gateway as its MODE says, and plays the answer. It prints each asking, and what each call got.
BOT = """
import json, sys, urllib.error, urllib.request
from cogpit_player import Policy, serve

class Caller(Policy):
    consults_model = True

    def act(self, view):
        return {"order": 4}

    def call(self, words, patience):
        access = self.start.model
        body = {"model": access.model, "max_tokens": 9, "messages": [{"role": "user", "content": words}]}
        headers = {"x-api-key": access.key}
        request = urllib.request.Request(access.url + "/v1/messages", json.dumps(body).encode(), headers)
        return json.load(urllib.request.urlopen(request, timeout=patience))["content"][0]["text"]

    def consult(self, view, ask):
        print("asked", view.week, ask.timeout_ms, repr(ask.hint), flush=True)
        try:
            self.call(f"first {self.start.alias} {view.week}", 0.7)
            return self.call(f"{sys.argv[1]} {self.start.alias} {view.week}", 0.7)
        except OSError:
            return {"order": 499}

serve(Caller)
"""


def caller(words):
    Path("bot.py").write_text(BOT)
    return "exec:" + shlex.join([sys.executable, "bot.py", words])


def shy_caller():
    """It consults a model only if its Start offers one."""
    offered = "consults_model = property(lambda self: bool(self.start.model.key))"
    Path("shy.py").write_text(BOT.replace("consults_model = True", offered))
    return "exec:" + shlex.join([sys.executable, "shy.py", "second"])


def one_match(seat, **settings):
    """Of that player beside three of a baseline, in slot 0; and the comparison's result."""
    more = {
        "seeds": 1,
        "seed": 1,
        "partners": "scripted:mirror",
        "settings": {"weeks": 4, **settings},
        "out": "duel",
    }
    duel = cogpit.compare("bullwhip", f"mine={seat}", "scripted:relay", **more)
    return duel.folder / "matches" / duel.scores().query("player == 'mine' and slot == 0")[
        "match"
    ].item(), duel


def no_fallbacks(out="leagues/cup"):
    return not any(seat["fallbacks"] for results in finished_matches(out) for seat in results["seats"])


def undisturbed(service):
    """The table of cup.toml, and the calls that it takes."""
    table, paid = league(out="undisturbed"), service.paid.copy()
    service.paid.clear()
    return table, paid


def fails_from(service, call, seconds, fault):
    began = []

    def failing(request):
        if service.calls >= call and not began:
            began.append(time.monotonic())
        return fault if began and time.monotonic() - began[0] < seconds else None

    service.fault = failing


@pytest.mark.processes
def test_many_matches_share_a_few_processes_and_their_connections(service):
    service.seconds = 0.3
    write_league(PROMPT, seeds=8, settings="weeks = 12")
    done = running.cogpit("league", "cup.toml")
    assert service.calls == 64 * 12
    assert service.most_in_flight >= 16
    assert no_fallbacks()
    assert len(service.connections) <= 2 * service.most_in_flight
    assert all(part in done.stderr for part in ("in flight", "calls/s", "$0.0", " left"))


def test_under_a_rate_limit_every_match_is_rated_and_nothing_is_wasted(service):
    write_league(PROMPT, seeds=2, settings="weeks = 4\nreply_timeout = 2")
    table, paid = undisturbed(service)
    service.per_second = 8
    assert league("--workers=16") == table
    assert service.paid == paid
    assert service.refused > 0


def test_matches_wait_out_an_outage_that_is_longer_than_their_clock_and_go_on(service):
    write_league(PROMPT, seeds=1, settings="weeks = 36\nreply_timeout = 2")
    table, paid = undisturbed(service)
    fails_from(service, 8 * 30, 2.5, (529, 0))
    assert league("--workers=8") == table
    assert service.paid == paid
    assert service.refused > 0
    assert cogpit.load("leagues/cup").decisions()["seconds"].max() < 1


def test_a_hung_call_is_sent_again_and_is_the_only_one_paid_twice(service):
    write_league(PROMPT, seeds=1, settings="weeks = 4\nreply_timeout = 1")
    table, paid = undisturbed(service)
    service.fault = lambda request: "hang" if service.calls == 9 else None
    assert league() == table
    assert (service.paid - paid).total() == 1
    assert service.hung == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.processes
def test_after_an_interrupt_or_a_kill_a_match_goes_on_from_where_it_was(service, number):
    write_league(PROMPT, seeds=1, settings="weeks = 12")
    table, paid = undisturbed(service)
    service.fault = lambda request: "hang" if service.calls >= 50 else None
    with started(*COGPIT, "league", "cup.toml", "--workers=8") as run:
        wait_for(lambda: service.hung + len(finished_matches()) == 8)
        run.send_signal(number)
        run.wait()
    service.fault = lambda request: None
    assert league() == table
    assert (service.paid - paid).total() == service.hung
    for replay in Path("undisturbed").glob("matches/*/replay.jsonl"):
        assert Path("leagues/cup", replay.relative_to("undisturbed")).read_bytes() == replay.read_bytes()


def test_a_prompt_in_a_league_is_sent_and_read_as_in_a_single_match(model):
    thought = {"type": "thinking", "thinking": '{"order": 1}', "signature": "s"}
    replies = [
        message('{"order": 9}', before=[thought]),
        message('{"order": 9, "say', stop="max_tokens"),
        message('{"order": 9}', stop="refusal"),
        raw(400, b"{}"),
    ]
    model.script = lambda request: replies[
        int(re.search(r"Week (\d):", request["messages"][0]["content"])[1])
    ]
    match, _ = one_match("prompt:Order.")
    in_league, seed = list(model.requests), lines(match / "replay.jsonl")[0]["seed"]
    model.requests.clear()
    running.play_here("bullwhip", "prompt:Order.", *["scripted:mirror"] * 3, seed=seed, weeks=4)
    assert running.turns(match) == running.turns()
    assert running.fallbacks(0) == {1: "truncated", 2: "refusal", 3: "error"}
    assert all(request in in_league for request in model.requests[:-1])


def test_a_player_that_may_have_kept_state_starts_its_match_again(service):
    write_league({"mine": caller("second")}, seeds=1)
    service.fault = lambda request: (529, 0) if service.calls >= 5 else None
    with started(*COGPIT, "league", "cup.toml", "--workers=1"):
        wait_for(lambda: service.refused)
    service.fault = lambda request: None
    league("--workers=1")
    for log in Path("leagues/cup").glob("matches/*/private/*.log"):
        assert [line.split()[1] for line in log.read_text().splitlines() if "asked" in line] == list("0123")


def test_max_spend_starts_only_whole_seeds_and_wastes_nothing(service):
    write_league(PROMPT, seeds=9)
    table, paid = undisturbed(service)
    done = running.cogpit("league", "cup.toml", "--max-spend=0.005", "--json", status=1)
    matches = json.loads(done.stdout)["matches"]
    assert matches % 8 == 0
    assert 24 <= matches <= 40
    assert service.calls == 4 * matches
    assert league("--max-spend=1") == table
    assert service.paid == paid


def test_a_limit_that_cuts_a_match_short_loses_none_of_its_calls(service):
    write_league(PROMPT, seeds=1, settings="weeks = 12")
    table, paid = undisturbed(service)
    league("--max-spend=0.002", status=1)
    assert 0 < service.calls < paid.total()
    assert league() == table
    assert service.paid == paid


def test_a_service_that_never_comes_back_stops_the_league_and_it_resumes_later(service, monkeypatch):
    monkeypatch.setattr("cogpit_referee.models.service.retries.PATIENCE_SECONDS", 2)
    write_league(PROMPT, seeds=1)
    table, paid = undisturbed(service)
    fails_from(service, 10, 1e9, (529, 0))
    stopped = cogpit.run_league("cup.toml")
    assert 'answered 529 ("{}"), and is not back within 2 seconds' in stopped.unfinished
    service.fault = lambda request: None
    assert league() == table
    assert service.paid == paid


def test_progress_says_what_the_league_is_waiting_for(service):
    service.fault = lambda request: None if is_test_call(request) and not service.tests else (529, 0)
    write_league(PROMPT, seeds=1)
    with started(*COGPIT, "league", "cup.toml", "--workers=8") as run:
        assert "answered 529" in next(line for line in run.stderr if "waiting for the model service" in line)


def test_a_player_that_gives_up_on_a_held_call_is_asked_again_and_gets_no_second_draw(service):
    def fault(request):
        if request["messages"][0]["content"].startswith("second") and not began:
            began.append(time.monotonic())
        return (529, 0) if began and time.monotonic() - began[0] < 2 else None

    began, service.fault, service.seconds = [], fault, 0.05
    _, duel = one_match(caller("second"), reply_timeout=20)
    mine = duel.decisions().query("player == 'mine'")
    assert 499 not in set(mine["action_order"])
    assert set(mine["attempts"]) == {1}
    assert set(service.paid.values()) == {1}
    logs = [log.read_text().splitlines() for log in duel.folder.glob("matches/*/private/*.log")]
    askings = [[line.split() for line in log if line.startswith("asked 0")] for log in logs]
    first, second = next(pair for pair in askings if len(pair) == 2)
    assert first[2:] == ["20000", "''"]
    assert int(second[2]) < 20_000
    assert second[3] == "''"


@pytest.mark.parametrize(("fault", "cause"), [((429, 0.1), "error"), ("hang", "timeout")])
def test_a_request_that_keeps_failing_beside_a_working_service_is_the_seats_own_fault(
    service, monkeypatch, fault, cause
):
    def poisoned(request):
        words = request["messages"][0]["content"]
        if words.startswith("poison") and words.endswith(" 2") and words == (sent or [words])[0]:
            sent.append(words)
            return fault
        return None

    monkeypatch.setattr("cogpit_referee.models.service.retries.FIRST_PAUSE", 0.05)
    monkeypatch.setattr("cogpit_referee.models.service.retries.TRIAL_SECONDS", 1)
    monkeypatch.setattr("cogpit_referee.models.service.channel.ORDINARY_TEST_STANDS", 0)
    sent, service.fault = [], poisoned
    _, duel = one_match(caller("poison"), reply_timeout=2, weeks=6)
    (fell,) = duel.decisions().dropna(subset="fallback").itertuples()
    assert fell.player == "mine"
    assert fell.turn == 2
    assert fell.fallback == cause
    assert fell.attempts == 1
    assert fell.action_order != 499
    assert service.tests >= 1 + 3
    assert duel.to_dict()["matches"] == 8
    assert duel.unfinished == ""
    assert cause == "error" or fell.seconds >= 2


def test_a_bot_that_consults_a_model_only_if_offered_one_gets_one_in_a_league(service):
    seat = shy_caller()
    alone = running.play("bullwhip", seat, weeks=4, more=["--in-process"])["seats"][0]
    match, _ = one_match(seat)
    assert (
        alone["model"]["requests"]
        == lines(match / "replay.jsonl")[-1]["results"]["seats"][0]["model"]["requests"]
        == 8
    )


@pytest.mark.parametrize("keys", [("", "key"), ("key", "")])
def test_its_matches_with_a_model_and_without_are_never_pooled(service, keys):
    write_league({"mine": shy_caller()}, seeds=1)
    running.cogpit("league", "cup.toml", env={"ANTHROPIC_API_KEY": keys[0]})
    assert (
        "'mine' has changed"
        in running.cogpit("league", "cup.toml", env={"ANTHROPIC_API_KEY": keys[1]}, status=2).stderr
    )


def test_a_bots_own_error_is_an_attempt_though_its_call_was_held(service):
    def refuses_each_first_week_once(request):
        words = request["messages"][0]["content"]
        if not words.endswith(" 0") or words in refused:
            return None
        refused.add(words)
        return 529, 0

    refused, service.fault = set(), refuses_each_first_week_once
    Path("bot.py").write_text(
        BOT.replace('return self.call(f"{sys.argv[1]}', '1 / 0; self.call(f"').replace("0.7", "60")
    )
    match, _ = one_match("exec:" + shlex.join([sys.executable, "bot.py"]))
    # The league drops a bot that always fails, so its other matches may end before they ask it anything.
    alias = lines(match / "replay.jsonl")[-1]["results"]["seats"][0]["alias"]
    assert f"first {alias} 0" in refused
    assert (match / "private/seat0.log").read_text().count("asked 0") == 2


def test_a_test_call_that_broke_off_does_not_keep_the_league_from_stopping_at_its_limit(model):
    model.probe = reset
    write_league({"mine": 'prompt:{"order": 4}'}, seeds=1)
    assert (
        "reached --max-spend" in running.cogpit("league", "cup.toml", "--max-spend=0.0012", status=1).stderr
    )


def test_a_request_that_hangs_for_longer_than_the_leagues_patience_is_still_blamed(service, monkeypatch):
    monkeypatch.setattr("cogpit_referee.models.service.retries.PATIENCE_SECONDS", 0.2)
    service.fault = lambda request: "hang" if not is_test_call(request) and service.calls < 5 else None
    more = {
        "seeds": 1,
        "partners": "scripted:mirror",
        "settings": {"weeks": 4, "reply_timeout": 0.5},
        "workers": 1,
    }
    duel = cogpit.compare("bullwhip", "prompt:Order.", "scripted:relay", **more)
    assert duel.unfinished == ""
    assert list(duel.decisions()["fallback"].dropna()) == ["timeout"]


@pytest.mark.processes
def test_a_prompt_that_cannot_be_ranked_is_not_bought_to_the_end(service):
    service.answer = lambda request: "I would rather not."
    write_league({**PROMPT, "sound": "scripted:relay"}, seeds=5, settings="weeks = 12")
    for _ in range(2):
        rows = by_name(league("--workers=40"))
        assert rows["sound"]["matches"] == 40
        assert rows["mine"]["fallback_share"] == 1
        assert service.calls < 0.4 * 40 * 12 * 2
    assert rows["mine"]["unranked"] == "fell back on 100% of its decisions, most often by parse"


def test_a_wait_for_the_request_budget_is_announced_with_its_remedy(service):
    service.answer = lambda request: '{"station": "hold"}'
    settings = {"clock": "lockstep", "ticks": 400, "requests_per_minute": 26}
    commands = [
        ["play", "collab-cooking", "--in-process", *flags(*["prompt:Cook."] * 4, **settings)],
        [
            "compare",
            "collab-cooking",
            "prompt:Cook.",
            "scripted:runner",
            "--partners=self",
            *flags(**settings),
        ],
    ]
    for command in commands:
        with started(*COGPIT, *command) as run:
            said = next(line for line in run.stderr if "waiting for the request budget" in line)
        assert "26 model calls a minute" in said
        assert "requests_per_minute=0" in said
