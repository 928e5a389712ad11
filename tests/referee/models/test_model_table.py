"""Prices, limits and servers, as the model table and the variables give them."""

import contextlib
import json
import re
from pathlib import Path

import genai_prices
import pytest

import cogpit
from cogpit_referee.models import ModelTable, Tokens
from support import providers, running
from support.fake_model import message
from support.leagues import by_name, league, write_league
from support.providers import Says, serving
from support.running import flags, play_here

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:cogpit")

SEAT = 'prompt:{"order": 9}'
MILLION = 10**6


@pytest.fixture
def table(monkeypatch):
    def write(text):
        Path("models.toml").write_text(text)
        monkeypatch.setenv("COGPIT_MODELS", "models.toml")
        return ModelTable()

    return write


def test_each_call_is_priced_by_its_own_tier(model):
    for out, tokens, dollars in [("long", 150_000, 0.30), ("short", 90_000, 0.036)]:
        model.script = lambda request, n=tokens: message(
            '{"order": 9}', usage={"input_tokens": n, "output_tokens": 0}
        )
        assert play_here("bullwhip", SEAT, weeks=4, out=out)["seats"][0]["model"][
            "cost_usd"
        ] == pytest.approx(dollars)


def test_cached_tokens_count_towards_the_tier_and_the_booking_covers_it():
    haiku = ModelTable()["claude-haiku-5-5"]
    assert haiku.cost(Tokens(1000, 1000, 99_000)) == pytest.approx((100 + 500 + 990) / MILLION)
    assert haiku.cost(Tokens(1001, 1000, 99_000)) == pytest.approx((500.5 + 2500 + 4950) / MILLION)
    assert haiku.prices.worst_cost(200_000, 1000) == pytest.approx((200_000 * 0.625 + 2500) / MILLION)


def test_a_model_of_this_year_has_a_price(model):
    seat = play_here("bullwhip", SEAT, weeks=4, models=["claude-sonnet-5-6"], max_spend=1)["seats"][0]
    assert seat["model"]["cost_usd"] == pytest.approx(
        4 * (100 * 2 + 20 * 10 + 500 * 0.1 + 40 * 2.5) / MILLION
    )


@pytest.mark.parametrize(
    ("model_id", "listed_by"),
    [
        ("openai:gpt-5.4", "openai"),
        ("openai:gpt-5-pro", "openai"),
        ("gemini:gemini-3.1-pro-preview", "google"),
        ("openrouter:openai/gpt-5.4-mini", "openrouter"),
        ("claude-sonnet-4-5", "anthropic"),
    ],
)
@pytest.mark.parametrize("fresh", [1000, 300_000])
def test_a_model_with_no_row_costs_what_genai_prices_says(model_id, listed_by, fresh):
    usage = genai_prices.Usage(
        input_tokens=fresh + 700, output_tokens=50, cache_read_tokens=500, cache_write_tokens=200
    )
    listed = genai_prices.calc_price(usage, model_id.rpartition(":")[2], provider_id=listed_by).total_price
    assert ModelTable()[model_id].cost(Tokens(fresh, 50, 500, 200)) == pytest.approx(float(listed))


def test_the_users_row_comes_first_and_a_new_input_price_takes_the_cache_prices_with_it(table):
    rows = table('[claude-haiku-5-5]\ninput = 1\n[claude-fable-5-1]\ninput = 1\n["openai:gpt-5"]\noutput = 7')
    for model_id in ("claude-haiku-5-5", "Anthropic:claude-haiku-5-5", "claude-fable-5-1"):
        assert rows[model_id].cost(Tokens(0, 0, MILLION, MILLION)) == pytest.approx(0.1 + 1.25)
    assert rows["openai:gpt-5"].cost(Tokens(MILLION, MILLION)) == pytest.approx(1.25 + 7)


def test_a_row_is_priced_by_its_servers_list_and_ollama_is_free_unless_in_the_cloud(table, monkeypatch):
    rows = table(
        '["global.anthropic.claude-haiku-4-5-20251001-v1:0"]\n'
        'base_url = "https://bedrock-runtime.us-east-1.amazonaws.com/anthropic"\n'
        "[mine]\ninput = 1\noutput = 2\ntiers = [{ above = 10, input = 3, output = 4 }]"
    )
    ids = [
        "global.anthropic.claude-haiku-4-5-20251001-v1:0",
        "mine",
        "ollama:qwen3",
        "ollama:qwen3:480b-cloud",
        "openai:no",
    ]
    assert [rows[each].cost(Tokens(MILLION)) for each in ids] == [1, 3, 0, None, None]
    monkeypatch.setenv("OLLAMA_HOST", "https://ollama.com")
    assert rows["ollama:qwen3"].prices is None


@pytest.mark.parametrize(
    ("model_id", "variable", "value", "url"),
    [
        ("ollama:m", "OLLAMA_HOST", "", "http://127.0.0.1:11434/v1/chat/completions"),
        ("ollama:m", "OLLAMA_HOST", "gpu", "http://gpu:11434/v1/chat/completions"),
        ("ollama:m", "OLLAMA_HOST", ":80", "http://127.0.0.1:80/v1/chat/completions"),
        ("OLLAMA:m", "OLLAMA_HOST", "https://lab/ollama/", "https://lab/ollama/v1/chat/completions"),
        ("ollama:m", "OLLAMA_BASE_URL", "http://gpu:1/v1", "http://gpu:1/v1/chat/completions"),
        ("openai:m", "OPENAI_BASE_URL", "", "https://api.openai.com/v1/chat/completions"),
        ("openai:m", "OPENAI_BASE_URL", "http://gpu:1", "http://gpu:1/v1/chat/completions"),
        ("openai:m", "OPENAI_BASE_URL", "http://gpu/chat/completions", "http://gpu/chat/completions"),
        ("openai:m", "OPENAI_BASE_URL", "https://lab/x?v=1", "https://lab/x/chat/completions?v=1"),
        (
            "gemini:m",
            "GEMINI_BASE_URL",
            "",
            "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions",
        ),
        ("openrouter:a/b:free", "OPENROUTER_BASE_URL", "", "https://openrouter.ai/api/v1/chat/completions"),
        ("openai/m", "ANTHROPIC_BASE_URL", "", "https://api.anthropic.com/v1/messages"),
        ("qwen3:4b", "ANTHROPIC_BASE_URL", "http://gpu:1/v1/", "http://gpu:1/v1/messages"),
    ],
)
def test_where_a_model_is_called(monkeypatch, model_id, variable, value, url):
    for name in ("ANTHROPIC", "OPENAI", "OPENROUTER", "GOOGLE"):
        monkeypatch.setenv(f"{name}_API_KEY", "made-up")
    monkeypatch.setenv(variable, value)
    assert ModelTable()[model_id].endpoint().url == url


@pytest.mark.parametrize(
    ("row", "named"),
    [
        ('api = "responses"', "api: Input should be 'messages' or 'chat'"),
        ('base_url = "gpu:8000"', "base_url: it must be a URL"),
        ('base_url = "http://me:SECRET@gpu"', "with no user name"),
        ('key_variable = "sk-SECRET-1234"', "never the API key"),
        ("concurrency = -1", "concurrency"),
        ("tiers = [{ above = 1, input = 1, output = 1 }]", "both the input and the output price"),
        ("max_tokens = 2048\noptions.thinking.budget_tokens = 2048", "max_tokens must be above"),
        ("thinking.budget_tokens = 2048", "thinking: unknown key"),
    ],
)
def test_a_wrong_row_is_named_and_a_secret_in_it_is_not_shown(table, row, named):
    with pytest.raises(cogpit.Mistake, match=f"under 'mine': .*{named}") as raised:
        table(f"[mine]\n{row}")["mine"]
    assert "SECRET" not in str(raised.value)


def test_a_row_with_a_budget_for_thinking_plays(monkeypatch, table):
    with serving(monkeypatch, providers.Anthropic) as (mock,):
        mock.script = lambda request: Says('{"order": 9}', thought="Nine, then.")
        table('[claude-haiku-5-5]\noptions = { thinking = { type = "enabled", budget_tokens = 2048 } }')
        assert play_here("bullwhip", SEAT, weeks=4)["seats"][0]["fallbacks"] == {}
    assert {entry["thought"] for entry in running.lines("match/private/seat0.jsonl")} == {"Nine, then."}


def test_a_rows_options_reach_a_chat_server_as_they_stand(monkeypatch, table):
    with serving(monkeypatch, providers.OpenAI) as (mock,):
        table(
            f'["{mock.ID}"]\noptions = {{ reasoning_effort = "low", seed = 4, max_completion_tokens = 99999 }}'
        )
        seat = play_here("bullwhip", SEAT, weeks=4, models=[mock.ID])["seats"][0]
    assert {
        (each["reasoning_effort"], each["seed"], each["max_completion_tokens"]) for each in mock.requests
    } == {("low", 4, 4096)}
    assert seat["model"]["cost_usd"] == pytest.approx(4 * (100 * 0.75 + 500 * 0.075 + 20 * 4.5) / MILLION)


def test_a_rows_concurrency_holds_and_its_queue_is_on_nobodys_clock(service, table):
    table("[claude-haiku-5-5]\nconcurrency = 1")
    service.seconds = 0.15
    seats = play_here("bullwhip", *[SEAT] * 4, weeks=4, reply_timeout=0.5)["seats"]
    assert service.most_in_flight == 1
    assert [seat["fallbacks"] for seat in seats] == [{}] * 4


@pytest.mark.slow
def test_a_league_keeps_to_a_rows_limits(service, table):
    write_league({"mine": SEAT}, seeds=1)
    table("[claude-haiku-5-5]\nconcurrency = 2")
    service.seconds = 0.05
    league("--workers=8")
    assert service.most_in_flight == 2
    table("[claude-haiku-5-5]\nrequests_per_minute = 1200")
    service.seconds, service.times = 0, []
    league("--workers=8", out="slower")
    assert service.times[-1] - service.times[0] >= 0.95 * (32 - 1) / 20


@pytest.mark.slow
def test_a_match_says_that_it_waits_for_a_rows_requests_per_minute(service, table):
    table("[claude-haiku-5-5]\nrequests_per_minute = 3")
    with running.started(*running.COGPIT, "play", "bullwhip", "--in-process", *flags(SEAT)) as run:
        assert "allows 3 calls a minute" in next(line for line in run.stderr if "waiting for" in line)
    assert service.calls + service.tests <= 3


@pytest.mark.slow
def test_compare_takes_a_model_for_each_side(monkeypatch):
    with serving(monkeypatch, providers.Ollama, providers.Gemini) as (good, bad):
        good.script, bad.script = (lambda request, n=n: Says(f'{{"order": {n}}}') for n in (4, 400))
        sides = [f"--model=a={good.ID}", f"--model={bad.ID}"]
        done = running.cogpit(
            "compare", "bullwhip", SEAT, SEAT, *sides, "--seeds=2", "--set=weeks=8", "--json"
        )
    result = json.loads(done.stdout)
    assert [(row["name"], row["fallback_share"]) for row in result["standings"]] == [
        (f"prompt ({good.ID})", 0),
        (f"prompt ({bad.ID})", 0),
    ]
    assert result["difference"]["mean"] > 0
    assert len(good.requests) == 128
    assert len(bad.requests) == 128
    with pytest.raises(cogpit.Mistake, match="A=ID or B=ID"):
        cogpit.compare("bullwhip", SEAT, SEAT, model=["C=other"])


@pytest.mark.slow
def test_a_league_enters_an_entrant_once_for_each_model_and_a_longer_list_plays_only_what_is_new(monkeypatch):
    def enter(*mocks):
        path = write_league({"mine": SEAT}, seeds=1)
        path.write_text(f"{path.read_text()}\nmodel = {json.dumps([mock.ID for mock in mocks])}")
        return by_name(league("--max-spend=1"))

    with serving(monkeypatch, providers.OpenAI, providers.Ollama, providers.Anthropic) as mocks:
        enter(*mocks[:2])
        rows = enter(*mocks)
    assert [(rows[f"mine ({mock.ID})"]["matches"], len(mock.requests)) for mock in mocks] == [(8, 32)] * 3


@pytest.mark.parametrize(
    ("seat", "models", "named"),
    [
        (SEAT, "[]", "at least one model id"),
        (SEAT, '["a", "a"]', "names a model twice"),
        (SEAT, '["a", 5]', "or a list of them"),
        (SEAT, '["a b"]', "cannot read"),
        ("scripted:relay", '["a"]', "uses no model"),
    ],
)
def test_a_wrong_list_of_models_is_named(seat, models, named):
    path = write_league({"mine": seat})
    path.write_text(f"{path.read_text()}\nmodel = {models}")
    with pytest.raises(cogpit.Mistake, match=rf"entrant\[1\].model: .*{named}"):
        cogpit.run_league(path, dry_run=True)


def test_only_the_seat_whose_provider_has_no_key_is_disabled_and_the_variable_is_named(model):
    with pytest.warns(UserWarning, match="Set GEMINI_API_KEY for gemini:m") as warned:
        match = cogpit.play(
            "bullwhip", [SEAT, SEAT], model="1=gemini:m", settings={"weeks": 4}, in_process=True
        )
    assert [seat["fallbacks"] for seat in match.to_dict()["seats"][:2]] == [{}, {"disabled": 4}]
    assert not any("seat 0" in str(warning.message) for warning in warned)
    with pytest.raises(
        cogpit.Mistake,
        match=r"'theirs' is a prompt, but there is no API key for its model\. Set GEMINI_API_KEY",
    ):
        cogpit.compare("bullwhip", SEAT, f"theirs={SEAT}", model="B=gemini:m")


@pytest.mark.parametrize(
    ("kind", "count", "stops"),
    [
        (providers.Ollama, lambda request: 512, True),  # it is a little too long, and grows
        (providers.Ollama, lambda request: 200, True),
        (providers.LlamaCpp, lambda request: 258, True),
        # A sound count that is never just above a multiple of 256, since that would be checked too.
        (providers.Ollama, lambda request: len(json.dumps(request)) // 3 | 8, False),
    ],
)
def test_a_server_that_cuts_prompts_is_found_out_by_its_count(monkeypatch, kind, count, stops):
    with serving(monkeypatch, kind) as (mock,):
        mock.usage = lambda: {
            "prompt_tokens": count(mock.requests[-1:]),
            "completion_tokens": 5,
            "total_tokens": 5,
        }
        with (
            pytest.raises(cogpit.Mistake, match="OLLAMA_CONTEXT_LENGTH")
            if stops
            else contextlib.nullcontext()
        ):
            cogpit.play("bullwhip", SEAT, model=mock.ID, settings={"weeks": 8}, in_process=True)
    assert len(mock.requests) == (2 if stops else 8)


@pytest.mark.slow
def test_models_lists_the_providers_their_keys_and_prices_and_tests_one(monkeypatch):
    with serving(monkeypatch, providers.OpenAI, providers.Vllm) as (mock, lab):
        listing = running.cogpit("models").stdout
        for row in [
            "openai: +chat .* OPENAI_API_KEY is set",
            "gemini: .* GEMINI_API_KEY is not set",
            "ollama: .* none needed",
        ]:
            assert re.search(row, listing)
        assert re.search(
            r"claude-opus-5-5 +4 +20 .*Qwen/Qwen3-8B +unknown .* LAB_KEY is set", listing, re.DOTALL
        )
        assert mock.KEY not in listing
        assert mock.connections + lab.connections == 0
        assert re.search(
            r"0\.75 +4\.5 .*genai-prices.*ok: ", running.cogpit("models", mock.ID).stdout, re.DOTALL
        )
        assert len(mock.probes) == 1
        for error, status in [("no credit", 2), ("outage", 1)]:
            mock.probe = lambda request, error=error: error
            assert "QUOTE" in running.cogpit("models", mock.ID, status=status).stderr
    assert "Set GEMINI_API_KEY" in running.cogpit("models", "gemini:m", status=2).stderr
