"""One suite of what a service may do, against a mock of each provider. The seat's client is Anthropic's SDK."""

import asyncio
import json
import re
import time
from email.utils import formatdate
from pathlib import Path

import anthropic
import pytest

import cogpit
from support import providers
from support.gateway import client_of, in_a_loop, open_ask, seat
from support.providers import HELLO, MOCKS, TOKENS, Says, only, serving
from support.running import ROOT, actions, lines, play_here

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:cogpit")

CHAT = [kind for kind in MOCKS if issubclass(kind, providers.OpenAI)]
TOOLS = [
    {"name": name, "description": "Looks.", "input_schema": {"type": "object"}} for name in ("stock", "cost")
]
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "aGk="}}
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "stream"])


def each_with(*errors):
    """Each provider that has such an error, with its name."""
    pairs = [(kind, name) for name in errors for kind in MOCKS if name in kind.ERRORS]
    return pytest.mark.parametrize(("mock", "error"), pairs, indirect=["mock"])


def play(mock, **settings):
    return play_here("bullwhip", "mine=prompt:Order.", models=[mock.ID], weeks=4, **settings)["seats"][0]


def first_calls(mock, answer, count=2):
    """So that by default the first decision falls back."""
    usual = mock.script
    mock.script = lambda request: answer if len(mock.requests) <= count else usual(request)


def test_the_mocks_hold_a_request_to_the_makers_types(mock):
    sound = {"model": mock.NAME, getattr(mock, "LIMIT", "max_tokens"): 9, "messages": HELLO}
    mock.check_request(sound)
    for flaw in [{"odd": 1}, {"messages": [{"role": "user", "content": [{"type": "odd"}]}]}]:
        with pytest.raises(ValueError, match="odd"):
            mock.check_request(sound | flaw)


@pytest.mark.slow
@both_ways
@in_a_loop
async def test_a_reply_comes_with_its_thought_and_its_tokens(mock, stream):
    mock.script = lambda request: Says("Héllo\u2028there.", thought="Hmm, well.")
    async with client_of(mock, stream) as (ask, account):
        message = await ask(system="Be brief.")
    *thoughts, text = message.content
    assert text.text == "Héllo\u2028there."
    assert message.stop_reason == "end_turn"
    shown = ["Hmm, well."] * (getattr(mock, "THOUGHT", "shown") is not None)
    assert [block.thinking for block in thoughts] == list(filter(None, account.ask.thoughts())) == shown
    assert message.usage.input_tokens == 100
    assert message.usage.cache_read_input_tokens == 500
    assert message.usage.output_tokens == 20
    assert TOKENS.items() <= account.usage().items()


@both_ways
@in_a_loop
async def test_a_players_own_tools_and_images_go_there_and_back(mock, stream):
    first_calls(mock, Says("Let me look.", calls=[("stock", {"week": 3}), ("cost", {"of": "é"})]), 1)
    async with client_of(mock, stream) as (ask, _):
        asked = [{"role": "user", "content": [{"type": "text", "text": "See."}, IMAGE]}]
        message = await ask(asked, tools=TOOLS)
        calls = [block for block in message.content if block.type == "tool_use"]
        assert [(call.name, call.input) for call in calls] == [("stock", {"week": 3}), ("cost", {"of": "é"})]
        assert message.stop_reason == "tool_use"
        results = [
            {
                "type": "tool_result",
                "tool_use_id": calls[0].id,
                "content": [{"type": "text", "text": "12"}, IMAGE],
            },
            {"type": "tool_result", "tool_use_id": calls[1].id, "content": "none", "is_error": True},
        ]
        answered = [{"role": "assistant", "content": message.content}, {"role": "user", "content": results}]
        assert (await ask(asked + answered, tools=TOOLS)).content[0].text == '{"order": 9}'
    if type(mock) in CHAT:
        picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGk="}}
        user, assistant, *rest = mock.requests[1]["messages"]
        assert user["content"] == [{"type": "text", "text": "See."}, picture]
        assert [json.loads(call["function"]["arguments"]) for call in assistant["tool_calls"]] == [
            c.input for c in calls
        ]
        assert rest == [
            {"role": "tool", "tool_call_id": "id_stock", "content": "12"},
            {"role": "tool", "tool_call_id": "id_cost", "content": "Error: none"},
            {"role": "user", "content": [picture]},
        ]


SCHEMA = {"type": "object", "properties": {}, "additionalProperties": False}
TRANSLATED = [
    ({"thinking": {"type": "disabled"}}, {"reasoning_effort": "none"}),
    ({"thinking": {"type": "enabled", "budget_tokens": 2500}}, {"reasoning_effort": "medium"}),
    ({"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}, {"reasoning_effort": "high"}),
    ({"thinking": {"type": "adaptive"}, "metadata": {"user_id": "me"}}, {}),
    ({"stop_sequences": ["END"], "extra_body": {"temperature": 0.5}}, {"stop": ["END"], "temperature": 0.5}),
    (
        {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}},
        {
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": SCHEMA, "strict": True},
            }
        },
    ),
    (
        {"tools": TOOLS, "tool_choice": {"type": "any", "disable_parallel_tool_use": True}},
        {"tool_choice": "required", "parallel_tool_calls": False},
    ),
    (
        {"tools": TOOLS, "tool_choice": {"type": "tool", "name": "cost"}},
        {"tool_choice": {"type": "function", "function": {"name": "cost"}}},
    ),
]


@only(providers.OpenAI, providers.OpenRouter)
@in_a_loop
async def test_each_setting_takes_the_form_of_chat_completions(mock):
    async with client_of(mock) as (ask, _):
        for given, wanted in TRANSLATED:
            await ask(system=[{"type": "text", "text": text} for text in "AB"], **given)
            sent = mock.requests[-1]
            assert {key: sent[key] for key in sent.keys() - {"model", "tools"}} == wanted | {
                "messages": [{"role": "system", "content": "A\n\nB"}, *HELLO],
                mock.LIMIT: 3000,
            }


@only(providers.Ollama)
@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"extra_body": {"top_k": 5}}, "top_k"),
        ({"tools": TOOLS, "tool_choice": {"type": "any"}}, "tool_choice"),
        ({"messages": [*HELLO, {"role": "assistant", "content": "{"}]}, "ends with the assistant's turn"),
        ({"messages": [{"role": "assistant", "content": [IMAGE]}, *HELLO]}, "image"),
        ({"thinking": {"type": ["odd"]}}, "thinking"),
        ({"output_config": {"task_budget": 5}}, "output_config.task_budget"),
    ],
)
@in_a_loop
async def test_what_a_provider_cannot_do_is_a_clear_400_and_no_call(mock, given, named):
    async with client_of(mock) as (ask, account):
        with pytest.raises(anthropic.BadRequestError, match=f"ollama:qwen3:4b .* cannot take .*{named}"):
            await ask(**given)
    assert mock.connections == 0
    assert account.ask.failure is None


@both_ways
@in_a_loop
async def test_a_refusal_and_a_lack_of_tokens_have_the_stop_reasons_of_messages(mock, stream):
    endings = [
        (Says("I", ending="refused"), "refusal"),
        (Says(thought="Hm", ending="out of tokens"), "max_tokens"),
    ]
    endings += [
        pair for pair in [("flagged", "refusal"), ("no room", "max_tokens")] if pair[0] in mock.ERRORS
    ]
    async with client_of(mock, stream) as (ask, account):
        for answer, stop_reason in endings:
            mock.script = lambda request, answer=answer: answer
            assert (await ask()).stop_reason == stop_reason
            assert account.ask.failure is None


@in_a_loop
async def test_a_stream_that_fails_is_the_providers_fault_and_the_seat_is_told(mock, long_outage):
    async with client_of(mock, stream=True) as (ask, account):
        for behaviour in ("error midway", "broken off", "empty object", "garbage", "outage"):
            mock.script = lambda request, behaviour=behaviour: behaviour
            with pytest.raises(anthropic.APIStatusError, match="the model service"):
                await ask()
            assert account.ask.failure.cause == "provider"
            assert ("QUOTE" in account.ask.failure.detail) == (behaviour in ("error midway", "outage"))


def test_each_outcome_has_one_cause_in_a_match(mock, long_outage):
    outcomes = [
        *[(Says('{"order": 40}', ending="refused"), "refusal")] * 2,
        *[(Says('<think>So {"order": 40}', ending="out of tokens"), "truncated")] * 2,
        *[("rejected", "error")] * 2,
        *(
            (name, "provider")
            for name in ("garbage", "empty object", "outage", "bad key", "unknown model")
            if name in mock.ERRORS or name in ("garbage", "empty object")
        ),
    ]
    script = [answer for answer, _ in outcomes] + [Says('<think>{"order": 40}</think>{"order": 17}')]
    mock.script = lambda request: script[len(mock.requests) - 1]
    play_here("bullwhip", "prompt:Order.", models=[mock.ID], weeks=len(script) - 3)
    *failed, last = lines("match/private/seat0.jsonl")
    assert [entry["cause"] for entry in failed] == [cause for _, cause in outcomes]
    for entry, (answer, _) in zip(failed, outcomes, strict=True):
        assert ("QUOTE" in entry["detail"]) == (str(answer) in mock.ERRORS)
    assert actions(0)[-1]["order"] == 17
    assert last["thought"] == '{"order": 40}'


@in_a_loop
async def test_a_call_that_hangs_ends_with_its_ask_and_is_not_counted_as_free(mock):
    mock.script = lambda request: "hang"
    async with seat(mock.ID) as (account, post, _):
        call = asyncio.create_task(post())
        while not mock.requests:
            await asyncio.sleep(0.01)
        account.ask.close()
        assert await call == 429
        assert account.usage()["unmetered_requests"] == 1


@pytest.mark.slow
@each_with("rate limit")
def test_a_rate_limit_is_waited_out(mock, error):
    times = []
    mock.script = lambda request: (
        times.append(time.monotonic()) or (error if len(times) <= 2 else Says('{"order": 9}'))
    )
    assert play(mock)["fallbacks"] == {}
    assert min(times[1] - times[0], times[2] - times[1]) >= 0.29


@pytest.mark.slow
@pytest.mark.parametrize("failing", [1, 3], ids=["the test call", "a seat's call"])
@pytest.mark.parametrize("rated", [False, True])
def test_after_an_overload_nothing_is_sent_until_its_retry_after(service, failing, rated):
    times = []
    service.fault = lambda request: times.append(time.monotonic()) or (len(times) == failing and (529, 0.7))
    if rated:
        cogpit.compare(
            "bullwhip", "prompt:Order.", "scripted:relay", seeds=1, settings={"weeks": 4}, workers=1
        )
    else:
        play_here("bullwhip", "prompt:Order.", weeks=4)
    assert times[failing] - times[failing - 1] >= 0.69


REMEDIES = {
    "no credit": "out of credit",
    "spending cap": "at its spending limit",
    "bad key": "It refused [A-Z_]+; check that the API key|It needs an API key, and was sent none",
    "unknown model": "It knows no model",
    "wrong path": r"The URL http://127.0.0.1:\d+/\S+ is wrong; check",
}


@pytest.mark.slow
@each_with(*REMEDIES)
def test_what_waiting_cannot_mend_stops_a_match_before_play(mock, error):
    mock.probe = lambda request: error
    with pytest.raises(cogpit.Mistake) as raised:
        play(mock)
    assert re.search(
        rf"{mock.ID}, the model of seat 0 \(mine\): .*QUOTE.*({REMEDIES[error]})", str(raised.value)
    )
    assert mock.requests == []


def compare(mock, **more):
    more |= {
        "seeds": 1,
        "seed": 1,
        "partners": "scripted:mirror",
        "settings": {"weeks": 4, "reply_timeout": 1},
    }
    return cogpit.compare("bullwhip", "mine=prompt:Order.", "scripted:relay", model=mock.ID, **more)


@pytest.mark.slow
@only(providers.Anthropic, providers.OpenRouter)
def test_a_league_waits_out_every_passing_failure(mock):
    troubles = iter(["outage", None, "rate limit", None, "garbage", None, "hang", None, "bad key"])
    mock.script = lambda request: next(troubles, None) or Says('{"order": 9}')
    mine = compare(mock).decisions().query("player == 'mine'")
    assert list(mine["action_order"]) == [9] * 16
    assert set(mine["attempts"]) == {1}
    assert len(mock.requests) >= 16 + 5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mock", "error"),
    [
        (providers.Anthropic, "spending cap"),
        (providers.Anthropic, "no credit"),
        (providers.Gemini, "bad key"),
    ],
    indirect=["mock"],
)
def test_a_league_stops_at_what_waiting_cannot_mend_and_resumes_for_nothing(mock, error):
    usual, mended = mock.script, []
    mock.script = mock.probe = lambda request: usual(request) if mended or len(mock.requests) <= 6 else error
    with pytest.raises(cogpit.Mistake, match=f"the model of 'mine': .*QUOTE.*({REMEDIES[error]})"):
        compare(mock, workers=1)
    mended.append(True)
    assert set(compare(mock).scores()["fallbacks"]) == {0}
    assert len(mock.requests) == 16 + 1


@only(providers.OpenRouter)
@in_a_loop
async def test_the_odd_replies_of_a_router(mock, long_outage):
    usage = {"prompt_tokens": 600, "completion_tokens": 90}
    cut_short = {"message": {"content": "So"}, "finish_reason": "error"}
    limited = {"choices": [cut_short | {"error": {"code": 429, "message": "Slow down"}}]}
    # Each with the status that the seat gets, and the tokens of output that it is billed.
    replies = [
        (200, limited | {"usage": usage}, 429, 90),
        (200, limited, 429, None),
        (
            200,
            {"choices": [cut_short | {"native_finish_reason": "MALFORMED_FUNCTION_CALL"}], "usage": usage},
            200,
            90,
        ),
        (200, {"choices": [{"message": {"content": [{"type": "text", "text": "Hi"}]}}]}, 200, None),
        (404, {"error": {"code": 404, "message": "No endpoints found that support image input"}}, 400, 0),
    ]
    async with seat(mock.ID) as (account, post, _):
        for status, body, told, billed in replies:
            mock.script = lambda request, status=status, body=body: providers.error(status, body)
            ask = open_ask(account)
            assert await post() == told
            assert (ask.outcomes[0].tokens and ask.outcomes[0].tokens.output) == billed
        mock.script = lambda request: providers.error(
            429, {}, retry_after=formatdate(time.time() + 100, usegmt=True)
        )
        await post()
        assert 60 < ask.outcomes[1].retry_after <= 100


@only(providers.Anthropic)
def test_what_a_server_says_of_a_key_that_it_knows_is_not_hidden_by_trying_the_other_header(mock):
    mock.probe = lambda request: providers.error(403, {"error": {"message": "Not for this model"}})
    with pytest.raises(cogpit.Mistake, match="Not for this model"):
        play(mock)


@pytest.mark.slow
@only(providers.OpenRouter, providers.Anthropic)
def test_a_lack_of_credit_is_never_the_seats_fault_though_a_test_call_is_cheap_enough(mock):
    mock.script = lambda request: "no credit"
    with pytest.raises(cogpit.Mistake, match="out of credit"):
        compare(mock)


@only(providers.Anthropic)
def test_a_request_cannot_stop_a_league_by_having_its_own_words_quoted(mock):
    echo = {"error": {"message": "tools.0.name: Your credit balance is too low is no name"}}
    mock.script = lambda request: providers.error(400, echo)
    duel = compare(mock)
    assert duel.unfinished == ""
    assert set(duel.decisions()["fallback"].dropna()) == {"error"}


def test_the_model_example_plays_on_every_provider_in_one_match_after_another(monkeypatch):
    bot = f"python:{ROOT / 'deploy/model-player/bot.py'}:SecondOpinion"
    with serving(monkeypatch, *MOCKS) as mocks:
        for order, mock in enumerate(mocks):
            mock.script = lambda request, order=order: Says(json.dumps({"order": order}))
        for first in (0, 4):
            models = [f"{slot}={mock.ID}" for slot, mock in enumerate(mocks[first : first + 4])]
            play_here("bullwhip", *[bot] * 4, models=models, out=f"from{first}", weeks=4)
            assert [[each["order"] for each in actions(slot, f"from{first}")] for slot in range(4)] == [
                [first + slot] * 4 for slot in range(4)
            ]
    stored = "".join(file.read_text() for file in Path().glob("from*/**/*.*"))
    for mock in mocks:
        assert all(request["stream"] for request in mock.requests)
        others = [other.KEY for other in mocks if other is not mock]
        assert [key for key in others if key in json.dumps([mock.headers, mock.requests])] == []
        assert mock.KEY not in stored
