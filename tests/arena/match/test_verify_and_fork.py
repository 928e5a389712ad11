import json
import shutil
from pathlib import Path

import pytest

from cogpit_referee.registry import game_names
from cogpit_referee.replay.formats import FORMAT
from cogpit_referee.replay.reading import read_replay
from support.running import ROOT, actions, cogpit, flags, lines, play, play_here, rogue, turns


def tampered(change):
    """A copy of ./match with its lines changed, and results to match."""
    shutil.copytree("match", "tampered", dirs_exist_ok=True)
    record = lines("match/replay.jsonl")
    change(record)
    Path("tampered/replay.jsonl").write_text("".join(json.dumps(line) + "\n" for line in record))
    Path("tampered/results.json").write_text(json.dumps(record[-1].get("results")))
    return "tampered"


CHANGES = {
    "turn 2 differs in its events": lambda r: r[3]["actions"][1]["action"].update(order=77),
    'turn 2 differs: "order" must be': lambda r: r[3]["actions"][1]["action"].update(order=501),
    "turn 2 differs: the seats": lambda r: r[3]["actions"].pop(),
    "turn 2 differs: an action or event is malformed": lambda r: r[3]["events"].append(
        {"type": "fallback", "slot": 0, "kind": "order", "cause": "none"}
    ),
    "turn 3 differs in its events": lambda r: r[4]["events"][-1].update(demand=9),
    "turn 0 differs in its scores": lambda r: r[1]["scores"].__setitem__(0, 1.0),
    "turn 1 differs in its hash": lambda r: r[2].update(hash="0"),
    "the header differs": lambda r: r[0].update(seed=8),
    "seat 1 differs in its score": lambda r: r[-1]["results"]["seats"][1].update(score=0.0),
    "seat 0 differs in its fallbacks": lambda r: r[-1]["results"]["seats"][0].update(fallbacks={}),
    "differs in its summary": lambda r: r[-1]["results"]["summary"].update(chain_cost=1),
}


@pytest.mark.slow
def test_verify_names_the_first_thing_that_was_changed():
    play_here("bullwhip", "prompt:No key.", weeks=4)
    assert cogpit("verify", "match").stdout.startswith("verified: all 4 turns")
    for said, change in CHANGES.items():
        assert said in cogpit("verify", tampered(change), status=1).stdout
    results = Path(tampered(lambda record: None), "results.json")
    results.write_text(results.read_text().replace('"disabled": 4', ""))
    assert "results.json differs" in cogpit("verify", "tampered", status=1).stdout


def test_verify_notices_a_move_that_changes_nothing_in_the_kitchen():
    play_here("collab-cooking", rogue("illegal"), kitchen="cramped", ticks=50, tick_timeout=20)
    folder = tampered(lambda record: record[9]["actions"][0]["action"].update(move="west"))
    assert "turn 8 differs in its hash" in cogpit("verify", folder, status=1).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: text.replace(f'"format":{FORMAT}', f'"format":{FORMAT + 1}'), "newer than this Cogpit"),
        (lambda text: text.replace('{"turn":1', '{"turn"'), "corrupt at line 3: it is not a JSON object"),
        (lambda text: text.replace('{"turn":1', '{"turn":2'), "line 3: turn 1 should come there"),
        (lambda text: text.replace('"seed":7', '"seed":"7"'), "line 1: seed"),
        (lambda text: "", "empty"),
    ],
    ids=["newer", "broken", "order", "type", "empty"],
)
def test_a_bad_replay_gets_a_message_that_names_the_cause(change, said):
    play_here("bullwhip", weeks=4)
    Path("bad.jsonl").write_text(change(Path("match/replay.jsonl").read_text()))
    for command in (["verify"], ["view"], ["fork", "--at=0"]):
        assert said in cogpit(*command, "bad.jsonl", status=2).stderr


def test_verify_and_fork_refuse_other_rules():
    play_here("bullwhip", weeks=4)
    folder = tampered(lambda record: record[0].update(rules_version=0))
    for command in (["verify"], ["fork", "--at=0"]):
        assert "version 0 of the rules" in cogpit(*command, folder, status=2).stderr


def test_a_replay_cut_anywhere_opens_up_to_its_last_whole_turn():
    play_here("bullwhip", weeks=4)
    whole = Path("match/replay.jsonl").read_text()
    for length in range(whole.index("\n"), len(whole) - 1, 97):
        Path("cut.jsonl").write_text(whole[:length])
        replay = read_replay(Path("cut.jsonl"))
        assert replay.results is None
        assert replay.turns == turns()[: whole[: length + 1].count("\n") - 1]
    assert "cut off: it has 4 whole turns" in cogpit("verify", "cut.jsonl").stdout


def fork(at, *seats, status=0, out="fork"):
    return cogpit(
        "fork", "match", f"--at={at}", f"--out={out}", "--json", "--in-process", *flags(*seats), status=status
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "seat", "at"),
    [("bullwhip", "relay", 9), ("firm", "shrewd", 3), ("collab-cooking", "runner", 333)],
)
def test_a_fork_with_the_same_players_gives_the_same_result(name, seat, at):
    parent = play_here(name, f"mine=scripted:{seat}")
    child = json.loads(fork(at).stdout)
    origin = child.pop("forked_from")
    assert child == parent
    assert turns("fork") == turns()
    assert origin["match"] == "match"
    assert origin["turn"] == at
    assert origin["seats"][0]["name"] == "mine"


@pytest.mark.slow
def test_a_fork_calls_no_model_for_the_past_and_gives_a_cog_its_note_back(model):
    def script(request):
        prompt = request["messages"][0]["content"]
        return json.dumps({"station": "pot" if "kept" in prompt else "chop", "note": "kept"})

    model.script = script
    parent = play_here("collab-cooking", "prompt:Cook.", ticks=150, clock="lockstep")
    child = json.loads(fork(30).stdout)
    assert turns("fork") == turns()
    assert child["summary"] == parent["summary"]
    assert len(model.requests) == 3 + 2
    assert "kept" not in Path("fork/replay.jsonl").read_text()
    shutil.rmtree("match/private")
    assert "give --seat" in fork(30, status=2, out="other").stderr


@pytest.mark.slow
def test_new_players_take_over_at_the_turn_and_no_command_in_a_file_is_run():
    play("bullwhip", rogue("well"), more=["--in-process"])
    seats = Path("match/private/seats.json")
    seats.write_text(json.dumps([{"kind": "exec", "value": "touch ran"}] * 4))
    assert "seat 0 cannot keep its player, since that player is of the kind exec" in fork(10, status=2).stderr
    assert "--at must be from 0 to 36" in fork(37, "scripted:mirror", status=2).stderr
    fork(10, "scripted:mirror")
    assert turns("fork")[:10] == turns()[:10]
    assert actions(0, "fork")[10:] != actions(0)[10:]
    assert not Path("ran").exists()


@pytest.mark.slow
@pytest.mark.parametrize("version", range(1, FORMAT + 1))
@pytest.mark.parametrize("name", game_names())
def test_a_stored_match_of_every_game_and_format_opens_and_verifies(name, version):
    folder = ROOT / f"tests/data/format-{version}/{name}"
    assert read_replay(folder).results == json.loads((folder / "results.json").read_text())
    assert cogpit("verify", folder).stdout.startswith("verified: all")
    cogpit("fork", folder, "--at=2", "--in-process")


def test_a_recorded_action_must_be_what_the_validator_returns(monkeypatch):
    with monkeypatch.context() as forging:
        forging.setattr("cogpit_referee.games.firm.rules.whole_shares", lambda weights: [100] * 4)
        play_here("firm", out="tampered")
    assert {tuple(turn["actions"][0]["action"].get("split", [100] * 4)) for turn in turns("tampered")} == {
        (100,) * 4
    }
    assert 'turn 0 differs: the "split" of seat' in cogpit("verify", "tampered", status=1).stdout
    assert "does not verify" in cogpit("fork", "tampered", "--at=2", status=2).stderr


@pytest.mark.parametrize(
    "forged", [{"say": "x" * 121}, {"say": "short "}, {"say": "a\nb"}, {"order": "4"}, {"more": None}]
)
def test_no_field_of_an_action_gets_past_the_validator(forged):
    play_here("bullwhip", weeks=4)
    folder = tampered(lambda record: record[1]["actions"][0]["action"].update(forged))
    assert f'the "{next(iter(forged))}" of seat 0 is not what' in cogpit("verify", folder, status=1).stdout


def test_speech_that_was_cut_just_after_a_space_verifies():
    folder = ROOT / "tests/data/format-1/prompted"
    assert actions(0, folder)[0]["say"] == "a" * 119 + " "
    assert cogpit("verify", folder).stdout.startswith("verified: all")


@pytest.mark.slow
def test_keep_leaves_a_slot_its_player_and_a_slot_number_is_taken_for_a_name(model):
    play_here("bullwhip", "scripted:mirror", 'mine=prompt:{"order": 6}', weeks=4)
    seats = json.loads(fork(2, "keep", " KEEP", "keep", "scripted:relay").stdout)["seats"]
    assert [seat["name"] for seat in seats] == ["mirror", "mine", "base-stock", "relay"]
    assert actions(1, "fork") == actions(1)
    warned = fork(2, "3=scripted:relay", out="other").stderr
    assert "warning: the player of slot 0 is named '3'" in warned
    assert "--seat keep" in warned


def test_a_fork_names_every_slot_that_needs_a_player():
    play_here("bullwhip", weeks=4)

    def refusal(people, *seats):
        folder = tampered(lambda record: [record[0]["seats"][slot].update(kind="human") for slot in people])
        return cogpit("fork", folder, "--at=1", *flags(*seats), status=2).stderr

    assert (
        "give --seat for slots 0, 1, 2, 3, as in: --seat SPEC --seat SPEC --seat SPEC --seat SPEC"
        in refusal(range(4))
    )
    assert "give --seat for slot 2, as in: --seat SPEC --seat keep --seat SPEC\n" in refusal(
        [0, 2], "scripted:relay"
    )
