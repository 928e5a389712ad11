"""Replies by schema: what each game asks for, which servers are sent it, and a server that refuses it."""

import json
import random
from pathlib import Path

import pytest

import cogpit
from cogpit.blocking import run_blocking
from cogpit_referee.game import Illegal
from cogpit_referee.models import ModelService, ModelTable
from cogpit_referee.registry import game_names
from cogpit_referee.reply_fields import schema_of
from support import providers
from support.fake_clock import new_game
from support.providers import error, only
from support.running import play_here

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:cogpit")


def an_extreme(schema, dice):
    if schema["type"] == "array":
        return [an_extreme(schema["items"], dice) for _ in range(schema["maxItems"])]
    if schema["type"] == "integer":
        return dice.choice([schema["minimum"], schema["maximum"]])
    return dice.choice(schema["enum"]) if "enum" in schema else "x" * schema["maxLength"]


@pytest.mark.parametrize("talk", [True, False])
@pytest.mark.parametrize("name", game_names())
def test_what_the_schema_allows_is_accepted_as_it_is(name, talk):
    game, dice = new_game(name, talk=talk), random.Random(0)
    kind = game.kinds[0]
    for slot in [*game.slots] * 10:
        schema = schema_of(game.reply_fields(kind, slot))
        assert schema["required"][0] in ("notes", "note")
        assert bool({"say", "report", "directive"} & schema["properties"].keys()) == talk
        reply = {field: an_extreme(each, dice) for field, each in schema["properties"].items()}
        if reply.get("run") and reply.get("maint"):
            with pytest.raises(Illegal, match="hours together"):
                game.accept(kind, slot, reply)
            continue
        accepted = game.accept(kind, slot, reply)
        assert [field for field in reply if accepted[field] != reply[field]] in ([], ["split"])


def play(mock):
    return play_here("bullwhip", "mine=prompt:Order.", models=[mock.ID], weeks=4)["seats"][0]


@only(providers.NativeOllama)
def test_ollama_gets_the_schema_through_its_own_api_and_the_results_say_so(mock):
    assert play(mock)["model"]["reply_schema"] is True
    schemas = [request["format"]["properties"] for request in mock.native_requests[1:]]
    assert [list(schema) for schema in schemas] == [["notes", "order", "say"]] * 4
    assert schemas[0]["order"] == {"type": "integer", "minimum": 0, "maximum": 500}


def opt_in():
    with Path("models.toml").open("a") as table:
        table.write("reply_schema = true\n")


@only(providers.LlamaCpp)
@pytest.mark.parametrize("opts_in", [True, False])
def test_any_other_server_gets_it_only_if_its_row_says_so(mock, opts_in):
    if opts_in:
        opt_in()
    assert play(mock)["model"].get("reply_schema", False) == opts_in
    assert {"response_format" in request for request in mock.requests} == {opts_in}


@only(providers.LlamaCpp)
def test_the_schema_is_part_of_a_players_identity(mock):
    Path("cup.toml").write_text(
        'game = "bullwhip"\nseeds = 1\nroles = "Retailer"\n[settings]\nweeks = 4\n'
        '[[entrant]]\nname = "mine"\nseat = "prompt:Order."\nmodel = "llama"\n'
    )
    cogpit.run_league("cup.toml")
    opt_in()
    with pytest.raises(cogpit.Mistake, match=r"'mine'.* changed"):
        cogpit.run_league("cup.toml")


@only(providers.NativeOllama)
def test_a_server_that_refuses_schemas_is_found_out_before_play(mock):
    mock.response_to = lambda path, headers, request: error(
        400, {"error": f"invalid format {request['format']}"}
    )
    with pytest.raises(cogpit.Mistake, match="reply_schema = false"):
        play(mock)


@only(providers.NativeOllama)
def test_an_error_that_ollama_passes_on_as_text_is_understood(mock):
    inner = {"code": 400, "message": "request (9000 tokens) is too long", "type": "exceed_context_size_error"}
    mock.script = lambda request: error(400, {"error": json.dumps({"error": inner})})
    with pytest.raises(cogpit.Mistake, match="The model's context is too short"):
        play(mock)


@only(providers.NativeOllama)
@pytest.mark.parametrize(
    ("reported", "seconds"),
    [
        ({"load_duration": 10**8, "prompt_eval_duration": 4 * 10**8, "eval_duration": 10**9}, 1.5),
        ({"timings": {"prompt_ms": 500.0, "predicted_ms": 250.0}}, 0.75),
        ({"timings": None, "eval_duration": "long"}, 0),
        ({}, 0),
    ],
)
def test_the_time_that_a_local_server_worked_on_a_call_is_read_from_its_reply(mock, reported, seconds):
    async def test_call():
        async with ModelService() as service:
            return (await service.test(ModelTable()[mock.ID]))[0]

    mock.durations = reported
    assert run_blocking(test_call()).outcome.working_seconds == seconds
