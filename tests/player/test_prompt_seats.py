"""Prompt seats, through the real SDK and the gateway, against a Messages server on loopback."""

import json
import time
from pathlib import Path

import pytest

from cogpit.players.kinds import SpecContext
from cogpit.players.specs import read_spec
from cogpit_referee.registry import find_game
from support.fake_model import drip, message, raw, reset
from support.running import ROOT, actions, cogpit, flags, lines, play, play_here, rogue

GOOD = '{"order": 9}'
SEAT = f"prompt:{GOOD}"
PASSING = {
    "429": raw(429),
    "500": raw(500),
    "529": raw(529),
    "401 in play": raw(401),
    "reset": reset,
    "html": raw(200, b"<html>Hello</html>", {"Content-Type": "text/html"}),
    "empty object": raw(200, b"{}"),
}
FAILURES = {
    "400": (raw(400, b"{}"), "error"),
    "dripping": (drip, "timeout"),
    "max_tokens": (message('{"order": 9, "say', stop="max_tokens"), "truncated"),
    "context window": (message('{"order": 9, "say', stop="model_context_window_exceeded"), "truncated"),
    "refusal": (message(GOOD, stop="refusal"), "refusal"),
    "10 MB": (message(GOOD + " " * 10_000_000), "parse"),
    "lone surrogate": (message("\ud83d"), "parse"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_costs_one_retry_and_names_its_cause(model, name):
    reply, cause = FAILURES[name]
    model.script = lambda request: reply if len(model.requests) <= 4 else GOOD
    results = play_here("bullwhip", SEAT, weeks=4, reply_timeout=3 if name == "dripping" else 60)
    assert results["reason"] == "complete"
    assert results["seats"][0]["fallbacks"] == {cause: 2}
    assert len(model.requests) == results["seats"][0]["model"]["requests"] == 6


@pytest.mark.parametrize("name", PASSING)
def test_a_call_that_the_service_fails_is_sent_again_and_costs_no_attempt(model, name):
    model.script = lambda request: PASSING[name] if len(model.requests) <= 2 else GOOD
    assert play_here("bullwhip", SEAT, weeks=4)["seats"][0]["fallbacks"] == {}
    assert model.requests[0] == model.requests[2]
    assert len(model.requests) == 6
    assert len(lines("match/private/seat0.jsonl")) == 4


@pytest.mark.slow
@pytest.mark.processes
def test_over_grpc_a_huge_reply_is_a_parse_failure(model):
    model.script = lambda request: FAILURES["10 MB"][0] if len(model.requests) <= 2 else GOOD
    seat = play("bullwhip", SEAT, weeks=4)["seats"][0]
    assert seat["fallbacks"] == {"parse": 1}
    assert seat["faults"] == []


@pytest.mark.slow
@pytest.mark.processes
def test_a_slow_model_never_makes_a_seat_away_and_its_calls_are_not_counted_as_free(model):
    model.script = lambda request: drip
    seat = play("bullwhip", SEAT, "scripted:mirror", weeks=4, reply_timeout=2)["seats"][0]
    assert seat["fallbacks"] == {"timeout": 4}
    assert seat["faults"] == []
    assert seat["model"]["unmetered_requests"] == seat["model"]["requests"] > 0


def test_a_thinking_block_may_come_first(model):
    thought = {"type": "thinking", "thinking": '{"order": 1}', "signature": "s"}
    model.script = lambda request: message(GOOD, before=[thought])
    play_here("bullwhip", SEAT, weeks=4)
    assert {action["order"] for action in actions(0)} == {9}


def test_the_rules_come_first_and_never_change_and_private_shows_each_attempt(model):
    model.script = lambda request: '{"order": "lots"}' if len(model.requests) == 1 else GOOD
    play_here("bullwhip", SEAT, weeks=4)
    assert len({json.dumps(request["system"]) for request in model.requests}) == 1
    assert model.requests[0]["system"][-1]["cache_control"] == {"type": "ephemeral"}
    assert 'from 0 to 500, and was "lots"' in model.requests[1]["messages"][0]["content"]
    journal = lines("match/private/seat0.jsonl")
    assert [entry["calls"][0]["request"] for entry in journal] == model.requests
    assert journal[0]["reply"] == '{"order": "lots"}'
    assert journal[0]["cause"] == "illegal"
    assert journal[0]["seconds"] > 0
    assert "must be" not in Path("match/replay.jsonl").read_text()


def test_a_retry_after_of_an_hour_stops_the_match(model):
    model.script = lambda request: raw(429, b"{}", {"retry-after": "3600"})
    assert "a wait of 60 minutes" in cogpit("play", "bullwhip", "--in-process", *flags(SEAT), status=2).stderr


def test_a_retry_waits_for_retry_after(model):
    times = []

    def script(request):
        times.append(time.monotonic())
        return raw(429, b"{}", {"retry-after": "1.5"}) if len(times) == 1 else GOOD

    model.script = script
    assert play_here("bullwhip", SEAT, weeks=4)["seats"][0]["fallbacks"] == {}
    assert times[1] - times[0] >= 1.4


@pytest.mark.slow
@pytest.mark.parametrize(("status", "named"), [(401, "ANTHROPIC_API_KEY"), (404, "no model 'claude-gone'")])
def test_a_bad_key_or_model_stops_the_run_before_play(model, status, named):
    model.probe = lambda request: raw(status)
    assert (
        named
        in cogpit("play", "bullwhip", "--model=claude-gone", "--in-process", *flags(SEAT), status=2).stderr
    )
    assert model.requests == []
    assert list(Path().glob("matches/*")) == []


def test_an_outage_at_the_start_is_no_mistake(model):
    model.probe = lambda request: raw(529)
    assert play_here("bullwhip", SEAT, weeks=4)["seats"][0]["fallbacks"] == {}


def test_each_seat_has_its_model_its_options_and_its_cost(model, monkeypatch):
    Path("models.toml").write_text('["claude-sonnet-5-5"]\noutput = 12\noptions = { speed = "standard" }\n')
    monkeypatch.setenv("COGPIT_MODELS", "models.toml")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url + "/v1/")
    chosen = ["1=claude-sonnet-5-5", "2=homemade"]
    seats = play_here("bullwhip", "prompt:nonsense", SEAT, SEAT, SEAT, weeks=4, models=chosen)["seats"]
    haiku = (100 * 0.10 + 20 * 0.50 + 500 * 0.01 + 40 * 0.125) / 1e6
    sonnet = (100 * 2 + 20 * 12 + 500 * 0.1 + 40 * 2.5) / 1e6
    assert [seat["model"]["cost_usd"] for seat in seats] == pytest.approx(
        [8 * haiku, 4 * sonnet, None, 4 * haiku]
    )
    assert (seats[0]["model"]["input_tokens"], seats[0]["model"]["cache_read_tokens"]) == (800, 4000)
    extras = {r["model"]: set(r) - {"model", "max_tokens", "system", "messages"} for r in model.requests}
    assert extras == {
        "claude-haiku-5-5": {"thinking"},
        "claude-sonnet-5-5": {"speed", "thinking"},
        "homemade": set(),
    }
    assert sorted(probe["model"] for probe in model.probes) == sorted(extras)


@pytest.mark.parametrize("limit", [0, 0.002, 0.01])
def test_max_spend_holds_with_calls_in_flight_that_cost_their_worst(model, limit):
    billed = []

    def dearest(request):
        usage = {"input_tokens": 0, "output_tokens": request["max_tokens"]}
        usage["cache_creation_input_tokens"] = len(json.dumps(request, ensure_ascii=False).encode())
        billed.append((usage["cache_creation_input_tokens"] * 0.125 + usage["output_tokens"] * 0.5) / 1e6)
        time.sleep(0.05)
        return message(GOOD, usage=usage)

    model.script = model.probe = dearest
    seats = play_here("bullwhip", *[SEAT] * 4, weeks=6, max_spend=limit)["seats"]
    assert limit - 0.001 < sum(billed) <= limit
    assert {cause for seat in seats for cause in seat["fallbacks"]} == {"spend_limit"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "named"),
    [
        ("", "homemade, which has no price"),
        ("[homemade]\ninput = 1", "both the input and the output price"),
        ("[", "not valid TOML"),
    ],
)
def test_max_spend_needs_a_price(model, table, named):
    Path("models.toml").write_text(table)
    arguments = ["play", "bullwhip", "--model=homemade", "--max-spend=1", "--in-process", *flags(SEAT)]
    assert named in cogpit(*arguments, status=2, env={"COGPIT_MODELS": "models.toml"}).stderr
    assert model.connections == 0


@pytest.mark.slow
@pytest.mark.unforked
def test_the_key_is_in_no_file_log_or_seat_though_the_service_quotes_it(model):
    quoting = [
        raw(400, model.KEY.encode()),
        raw(500, model.KEY.encode()),
        json.dumps({"order": 4, "say": model.KEY}),
    ]
    model.script = lambda request: quoting[len(model.requests) % 3]
    done = cogpit("play", "bullwhip", "--out=match", *flags(SEAT, rogue("spy"), weeks=4))
    files = "".join(file.read_text() for file in Path("match").rglob("*") if file.is_file())
    assert "[key]" in files
    assert model.KEY not in files + done.stdout + done.stderr


def test_a_seat_that_floods_the_gateway_gets_429s_and_starves_nobody(model):
    seats = play_here("bullwhip", rogue("model-flood"), SEAT, weeks=4, requests_per_minute=26)["seats"]
    statuses = Path("match/private/seat0.log").read_text().split()
    assert statuses.count("429") > 100
    assert statuses.count("200") == seats[0]["model"]["requests"] == 13
    assert seats[1]["fallbacks"] == {}
    assert seats[1]["model"]["requests"] == 4


@pytest.mark.parametrize("mode", ["model-tool", "model-blamer"])
def test_a_player_cannot_earn_the_cause_provider(model, mode):
    results = play_here("bullwhip", rogue(mode), weeks=4)
    assert results["seats"][0]["fallbacks"] == {"error": 4}
    assert model.requests == []


def test_a_seat_that_claims_a_model_and_never_calls_it_is_announced(model):
    done = cogpit("play", "bullwhip", "--in-process", *flags(rogue("model-poser"), weeks=4))
    assert "none of its calls reached a model" in done.stderr


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/orders/*")), ids=lambda path: path.stem)
def test_the_example_orders_fit_their_cap(path):
    game = find_game(path.stem.split("-")[0].replace("kitchen", "collab-cooking"))
    assert read_spec(f"prompt:@{path}", SpecContext(game)).standing_orders == path.read_text().strip()


def test_a_bot_cannot_hide_an_outage_behind_a_move_of_its_own(model, long_outage):
    model.script = lambda request: raw(529)
    assert play_here("bullwhip", rogue("model-masker"), weeks=4)["seats"][0]["fallbacks"] == {"provider": 4}
