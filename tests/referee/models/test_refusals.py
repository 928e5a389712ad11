"""Whole runs against each provider's own ways of refusing, and of answering oddly."""

import json
import time
from pathlib import Path

import pytest

import cogpit
from cogpit_referee.models import ModelTable, Tokens
from support import providers, running
from support.gateway import client_of, in_a_loop
from support.providers import Says, error, only
from support.running import ROOT, actions, lines, play_here

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:cogpit")

TOOLS = [{"name": "stock", "description": "Looks.", "input_schema": {"type": "object"}}]


def play(mock, orders="Order.", **settings):
    return play_here("bullwhip", f"mine=prompt:{orders}", models=[mock.ID], **{"weeks": 4} | settings)[
        "seats"
    ][0]


def compare(mock):
    sides = ("mine=prompt:Order.", "scripted:mirror")
    return cogpit.compare(
        "bullwhip",
        *sides,
        model=mock.ID,
        seeds=1,
        partners="scripted:relay",
        settings={"weeks": 4},
        out="duel",
    )


def journal():
    return lines("match/private/seat0.jsonl")


class KeyOfAWorkspace(providers.Anthropic):
    def response_to(self, path, headers, request):
        if headers["anthropic-workspace-id"] != "wrkspc_01":
            return self.ERRORS["no workspace"]
        return super().response_to(path, headers, request)


@only(KeyOfAWorkspace)
def test_a_key_that_needs_a_workspace_is_told_the_variable_and_then_plays(mock, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", " ")
    with pytest.raises(cogpit.Mistake, match="set ANTHROPIC_WORKSPACE_ID"):
        play(mock)
    assert "anthropic-workspace-id" not in mock.headers[0]
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_01")
    assert play(mock)["fallbacks"] == {}
    assert "- ANTHROPIC_WORKSPACE_ID\n" in (ROOT / "compose.yaml").read_text()


@only(providers.Bedrock)
def test_another_server_gets_its_rows_headers_and_not_anthropics_workspace(mock, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_01")
    Path("models.toml").write_text(mock.row() + 'headers = { X-Team = "blue" }')
    play(mock)
    assert {(each["x-team"], each.get("anthropic-workspace-id")) for each in mock.headers} == {("blue", None)}


@pytest.mark.parametrize(
    ("quota", "named"),
    [("daily quota", "PerDayPerProject"), ("no quota", "limit: 0"), ("monthly cap", "monthly spending cap")],
)
@only(providers.Gemini)
def test_a_quota_that_will_not_pass_stops_the_run_by_its_name_and_the_run_resumes(mock, quota, named):
    mock.script = lambda request: quota if len(mock.requests) > 1 else Says('{"order": 9}')
    for run in (play, compare):
        with pytest.raises(cogpit.Mistake, match=f"{named}.*will not be renewed soon"):
            run(mock)
        mock.requests.clear()
    mock.script = lambda request: Says('{"order": 9}')
    assert compare(mock).to_dict()["matches"] == 8
    assert len(mock.requests) == 4 * 4 - 1


@only(providers.Gemini)
def test_geminis_retry_delay_is_rounded_down_and_costs_no_week(mock):
    came = []

    def script(request):
        came.append(time.monotonic())
        is_refused = len(came) > 1 and came[-1] < came[1] + 1.09
        return "minute quota" if is_refused else Says('{"order": 9}')

    mock.script = script
    assert play(mock)["fallbacks"] == {}
    assert len(came) == 4 + 1


@only(providers.OpenRouter)
def test_an_empty_reply_with_no_tokens_is_an_outage(mock):
    mock.script = lambda request: "empty reply" if len(mock.requests) in (2, 3) else Says('{"order": 9}')
    assert play(mock)["fallbacks"] == {}
    assert not any("hint" in each for each in journal())


@only(providers.OpenRouter)
def test_openrouters_time_of_reset_is_read(mock):
    reset, body = time.time() + 3600, {"error": {"code": 429, "message": "Rate limit exceeded"}}
    mock.probe = lambda request: error(429, body, **{"X-RateLimit-Reset": str(round(1000 * reset))})
    with pytest.raises(cogpit.Mistake, match=r"asks for a wait of (59|60) minutes"):
        play(mock)


@pytest.mark.parametrize(
    ("model_id", "max_tokens"),
    [("claude-opus-5", 4096), ("Qwen/Qwen3-8B", 4096), ("us.anthropic.claude-haiku-5-5-v1:0", 1024)],
)
def test_a_model_has_room_to_think_unless_it_is_known_not_to(model_id, max_tokens):
    assert ModelTable()[model_id].max_tokens == max_tokens


def test_bedrocks_ids_find_the_built_in_rows():
    bedrock, own = (ModelTable()[each] for each in ("global.anthropic.claude-haiku-5-5", "claude-haiku-5-5"))
    assert bedrock.options == own.options
    assert bedrock.prices == own.prices


@pytest.mark.parametrize(
    ("model_id", "tokens", "dollars"),
    [
        ("openrouter:qwen/qwen3-32b:free", Tokens(10**6, 10**6), 0),
        ("claude-sonnet-5-5", Tokens(cache_read=10**5), 0.01),
        ("claude-sonnet-5-6", Tokens(cache_read=10**5), 0.01),
        ("claude-opus-5-6", Tokens(cache_read=10**5), 0.02),
    ],
)
def test_free_models_and_cache_reads_are_priced(model_id, tokens, dollars):
    assert ModelTable()[model_id].cost(tokens) == pytest.approx(dollars)


def test_openrouters_choice_of_host_has_the_models_price():
    plain, nitro = (ModelTable()[f"{providers.OpenRouter.ID}{how}"].prices for how in ("", ":nitro"))
    assert plain
    assert nitro == plain


@only(providers.OpenAI)
def test_a_model_that_only_the_responses_api_serves_is_named_as_that(mock):
    mock.probe = lambda request: "responses only"
    with pytest.raises(cogpit.Mistake, match="Only the Responses API serves that model"):
        play(mock)


@only(providers.LlamaCpp)
def test_an_answer_that_the_server_took_for_a_thought_is_named_by_the_test_call_and_in_play(mock):
    mock.script = lambda request: Says(thought='{"order": 9}')
    assert play(mock)["fallbacks"] == {"parse": 4}
    assert journal()[0]["detail"] == "the server returned only reasoning, and no answer"
    mock.probe = lambda request: Says(thought="OK")
    assert "returned only reasoning" in running.cogpit("models", mock.ID, status=2).stderr


class ThinkingClaude(providers.Anthropic):
    ID = NAME = "claude-sonnet-5-6"


@only(ThinkingClaude)
def test_a_thinking_claude_is_asked_to_show_its_thought(mock):
    def script(request):
        is_shown = request.get("thinking") == {"type": "adaptive", "display": "summarized"}
        return Says('{"order": 9}', thought="Stock is low." * is_shown)

    mock.script = script
    play(mock)
    assert journal()[0]["thought"] == "Stock is low."


@only(providers.Vllm)
def test_mistrals_thought_in_a_list_is_kept(mock):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": 'Perhaps {"order": 40}.'}]}
    content = [thought, {"type": "text", "text": '{"order": 17}'}]
    mock.script = lambda request: error(
        200, {"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}
    )
    play(mock)
    assert actions(0)[0]["order"] == 17
    assert journal()[0]["thought"] == 'Perhaps {"order": 40}.'


class Gpt56(providers.OpenAI):
    ID, NAME = "openai:gpt-5.6", "gpt-5.6"

    def check_request(self, request):
        assert "tools" not in request or request["reasoning_effort"] == "none"
        super().check_request(request)


class GeminiByOpenRouter(providers.OpenRouter):
    DETAILS = ({"type": "reasoning.encrypted", "data": "c2ln", "id": "id_stock", "index": 0},)

    def turn(self, says):
        message, finish = super().turn(says)
        return message | ({"reasoning_details": list(self.DETAILS)} if says.calls else {}), finish

    def check_request(self, request):
        for message in filter(lambda each: each.get("tool_calls"), request["messages"]):
            assert message["reasoning_details"] == list(self.DETAILS)
        super().check_request(request)


@only(Gpt56, GeminiByOpenRouter, providers.Anthropic)
@in_a_loop
async def test_a_bot_uses_a_tool_and_sends_the_blocks_back_as_the_sdk_dumps_them(mock, long_outage):
    mock.script = lambda request: (
        Says("Twelve.") if len(mock.requests) > 1 else Says("Wait.", calls=[("stock", {})])
    )
    async with client_of(mock) as (ask, _):
        messages = [{"role": "user", "content": "How much?"}]
        first = await ask(messages, tools=TOOLS)
        result = {"type": "tool_result", "tool_use_id": "id_stock", "content": "12"}
        messages += [
            {"role": "assistant", "content": [block.model_dump() for block in first.content]},
            {"role": "user", "content": [result]},
        ]
        assert (await ask(messages, tools=TOOLS)).content[-1].text == "Twelve."


@only(providers.NativeOllama)
def test_ollama_is_given_a_context_for_the_prompt_and_the_thought_and_told_not_to_cut(mock):
    assert play(mock, "Order. " * 500)["fallbacks"] == {}
    for request in mock.native_requests[1:]:
        assert request["truncate"] is False
        assert request["shift"] is False
        assert request["options"]["num_ctx"] > len(json.dumps(request["messages"])) / 3 + 4096
    assert len(mock.native_requests) == 1 + 4


class CuttingServer(providers.Vllm):
    """As Ollama's chat completions do, it drops the start of a prompt and says nothing."""

    def counting(self, count, order=4):
        """`count` gives the tokens that it reports, from those that the prompt has."""

        def script(request):
            usage = {
                "prompt_tokens": count(len(json.dumps(request["messages"])) // 4),
                "completion_tokens": 9,
            }
            choice = {"message": {"content": json.dumps({"order": order})}, "finish_reason": "stop"}
            return error(200, {"choices": [choice], "usage": usage})

        self.script = script


@only(CuttingServer)
def test_a_server_that_cuts_prompts_stops_the_run_and_nothing_of_it_is_kept(mock):
    mock.counting(lambda tokens: min(tokens, 256), order=400)
    with pytest.raises(cogpit.Mistake, match=r"cuts prompts to 256 tokens.*OLLAMA_CONTEXT_LENGTH"):
        compare(mock)
    mock.counting(lambda tokens: tokens)
    assert set(compare(mock).decisions().query("player == 'mine'")["action_order"]) == {4}


@only(CuttingServer)
def test_a_prompt_whose_length_only_looks_like_a_context_is_played(mock):
    mock.counting(lambda tokens: 512 if len(mock.requests) == 1 else 600)
    assert play(mock)["fallbacks"] == {}
    assert len(mock.requests) == 4 + 1


@only(providers.OpenRouter)
def test_an_empty_reply_that_read_no_prompt_is_an_outage_though_it_says_stop(mock):
    choice = {"message": {"role": "assistant", "content": ""}, "finish_reason": "stop"}
    empty = error(200, {"choices": [choice], "usage": {"prompt_tokens": 0, "completion_tokens": 0}})
    mock.ERRORS = mock.ERRORS | {"empty": empty}
    mock.script = lambda request: "empty" if len(mock.requests) <= 2 else Says('{"order": 9}')
    assert play(mock)["fallbacks"] == {}


def test_an_ollama_that_is_not_running_stops_the_run_at_once():
    env = {"OLLAMA_HOST": f"127.0.0.1:{running.unused_port()}"}
    duel = ["compare", "bullwhip", "prompt:Order.", "scripted:mirror", "--model=ollama:smollm2"]
    assert "Check that `ollama serve` is running" in running.cogpit(*duel, env=env, status=2).stderr


@only(providers.Gemini)
def test_a_match_that_a_quota_stops_names_the_fork_that_goes_on_with_it(mock):
    mock.script = lambda request: "daily quota" if len(mock.requests) == 3 else Says('{"order": 9}')
    command = ["play", "bullwhip", "--seat=prompt:Order.", f"--model={mock.ID}", "--set=weeks=4", "--out=m"]
    said = running.cogpit(*command, "--in-process", status=2).stderr
    running.cogpit(*said.rpartition("continue with: cogpit")[2].split(), "--in-process", "--out=match")
    assert actions(0)[-1]["order"] == 9
    assert len(mock.requests) == 4 + 1


@only(providers.Bedrock)
def test_a_header_that_the_service_quotes_is_not_printed(mock):
    Path("models.toml").write_text(mock.row() + 'headers = { X-Gateway-Key = "made-up-gateway-key" }')
    mock.response_to = lambda *_: error(403, {"message": "bad made-up-gateway-key"})
    with pytest.raises(cogpit.Mistake, match=r"bad \[key\]"):
        play(mock)
