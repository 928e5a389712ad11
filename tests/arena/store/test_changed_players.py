"""A stored match stands only while nothing that decides its play has changed, and then it is never bought again."""

import contextlib
import json
import shlex
import shutil
import sys
import threading
from pathlib import Path

import pytest

import cogpit
from support import running
from support.fake_model import message
from support.leagues import by_name, finished_matches, league, write_league
from support.odd_games import add_a_tax
from support.programs import ASKS_ITS_MODEL, write_bot
from support.running import ROOT, started, unused_port, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning:cogpit")]

PYTHON = shlex.quote(sys.executable)
EXEC, IN_PROCESS = f"exec:{PYTHON} bot/bot.py", "python:bot/bot.py:Bot"
SMALL = {"seeds": 1, "seed": 10**13, "partners": "scripted:mirror", "settings": {"weeks": 4}}


def compare(seat, out="duel", **more):
    return cogpit.compare("bullwhip", f"mine={seat}", "scripted:relay", out=out, **SMALL | more)


def mean_of(result):
    return by_name(result.to_dict())["mine"]["mean"]


def stamps(folder="duel"):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("results.json")}


def refusal(*more):
    return running.cogpit("league", "cup.toml", "--out=leagues/cup", *more, status=2).stderr


@pytest.mark.parametrize(
    ("seat", "file", "text"),
    [(EXEC, "level.txt", "30"), (IN_PROCESS, "tool.py", "EXTRA = 30"), (IN_PROCESS, "level.txt", "30")],
)
def test_an_edit_to_a_module_or_to_data_is_a_change(seat, file, text):
    write_bot("bot")
    before = mean_of(compare(seat))
    Path("bot", file).write_text(text)
    assert before != mean_of(compare(seat)) == mean_of(compare(seat, out="fresh"))


def test_so_is_one_to_a_module_that_is_run_by_its_name():
    write_bot(".")
    before = mean_of(compare(f"exec:{PYTHON} -m bot"))
    write_bot(".", order="30")
    assert mean_of(compare(f"exec:{PYTHON} -m bot")) < before


def test_a_league_refuses_a_changed_bot_and_finds_its_matches_again_when_that_is_undone():
    write_bot("bot")
    write_league({"mine": IN_PROCESS})
    table = league()
    Path("bot/level.txt").write_text("30")
    assert "of 'mine' has changed" in refusal()
    assert league("--replace") == league(out="fresh") != table
    played = stamps("leagues")
    Path("bot/level.txt").write_text("4")
    assert league("--replace") == table
    assert stamps("leagues") == played


def test_a_comment_a_log_and_cogpits_own_output_are_no_change_and_cost_no_call(service):
    write_bot(".", order=ASKS_ITS_MODEL, also='open("moves.txt", "a").write("x")')
    seat = f"exec:{PYTHON} bot.py"
    result, played, calls = compare(seat).to_dict(), stamps(), service.calls
    running.cogpit("export", "duel", "--table=scores", "--out=scores.csv")
    with Path("bot.py").open("a") as file:
        file.write("# A comment.\n")
    assert compare(seat).to_dict() == result
    assert stamps() == played
    assert service.calls == calls == 4 * 4


def test_a_bot_that_plays_at_random_is_judged_by_its_source_and_its_data():
    write_bot(
        "bot", order="random.randrange(2) + LEVEL + tool.EXTRA", also='open("bot/moves.txt", "a").write("x")'
    )
    write_league({"mine": IN_PROCESS})
    table = league()
    Path("bot/notes.txt").write_text("New.")
    assert league() == league() == table
    for file, text in (("tool.py", "EXTRA = 30"), ("level.txt", "30")):
        was = Path("bot", file).read_text()
        Path("bot", file).write_text(text)
        assert "has changed" in refusal()
        Path("bot", file).write_text(was)


@pytest.mark.parametrize(("file", "text"), [("tool.py", "EXTRA = 30"), ("level.txt", "30")])
def test_an_edit_during_a_run_is_never_pooled(file, text):
    write_bot("bot", also='Path("bot/wait").exists() and time.sleep(0.2)')
    Path("bot/wait").touch()

    def edit():
        wait_for(
            lambda: any(seat["kind"] == "exec" for each in finished_matches("duel") for seat in each["seats"])
        )
        Path("bot", file).write_text(text)

    (editing := threading.Thread(target=edit)).start()
    with pytest.raises(cogpit.Mistake, match=f"{file}.*has changed during the run"):
        compare(EXEC, workers=1)
    editing.join()
    Path("bot/wait").unlink()
    assert mean_of(compare(EXEC)) == mean_of(compare(EXEC, out="fresh"))


@contextlib.contextmanager
def serving(port, order, label="one"):
    write_bot("bot", order=order, label=label)
    with started(sys.executable, "bot/bot.py", env={"PLAYER_PORT": str(port), "PLAYER_HOST": "127.0.0.1"}):
        yield


def test_a_server_is_asked_again_and_a_random_one_is_judged_by_its_label():
    write_league({"mine": f"grpc://127.0.0.1:{(port := unused_port())}"}, seeds=1)
    with serving(port, "4"):
        table = league()
        assert league() == table
    with serving(port, "4 + (view.week == 3 and view.stage == 3)"):
        assert "has changed" in refusal()
    with serving(port, "random.randrange(9)", label="dice"):
        assert league("--replace") == league()
    with serving(port, "random.randrange(20)", label="more dice"):
        assert "has changed" in refusal()


@pytest.mark.parametrize(
    "loading", ["sys.path.insert(0, str(HERE / 'lib'))\nimport tool", "from lib import tool"]
)
@pytest.mark.parametrize("lazily", [False, True])
def test_two_python_bots_each_get_their_own_modules(loading, lazily):
    top, _, statement = loading.rpartition("\n")
    for version, order in (("v1", 3), ("v2", 9)):
        Path(version, "lib").mkdir(parents=True)
        Path(version, "lib/tool.py").write_text(f"ORDER = {order}")
        early, late = ("", statement) if lazily else (statement, "")
        head = f"import sys, pathlib\nHERE = pathlib.Path(__file__).parent\n{top}\n{early}\n"
        Path(version, "bot.py").write_text(
            f"{head}def act(view):\n    {late}\n    return {{'order': tool.ORDER}}"
        )
    result = cogpit.compare(
        "bullwhip", "v1=python:v1/bot.py:act", "v2=python:v2/bot.py:act", out="duel", **SMALL
    )
    orders = result.decisions().query("rated").groupby("player")["action_order"].unique()
    assert {name: list(each) for name, each in orders.items()} == {"v1": [3], "v2": [9]}


def answering_as(model, name, order=4):
    model.script = model.probe = lambda request: message(json.dumps({"order": order})) | {"model": name()}


def test_another_model_behind_the_same_id_is_another_player(model):
    write_league({"mine": "prompt:Order."}, seeds=1)
    answering_as(model, lambda: "small")
    table = league()
    assert {seat["model"].get("served") for each in finished_matches() for seat in each["seats"]} == {
        "small",
        None,
    }
    answering_as(model, lambda: "large", order=9)
    assert "it was 'small', and is now 'large'" in refusal()
    assert league("--replace") == league(out="fresh") != table


def test_comparisons_share_no_match_between_two_models_behind_one_id(model):
    answering_as(model, lambda: "small")
    before = mean_of(compare("prompt:Order.", out=None))
    answering_as(model, lambda: "large", order=30)
    after = cogpit.compare("bullwhip", "mine=prompt:Order.", "scripted:novice", **SMALL)
    assert before != mean_of(after) == mean_of(compare("prompt:Order.", out=None))
    assert len(model.requests) == 2 * 4 * 4


def test_a_run_stops_when_another_model_answers_unless_it_is_a_router(model, monkeypatch):
    write_league({"mine": "prompt:Order."}, seeds=1)
    answering_as(model, lambda: "large" if len(model.requests) > 10 else "small")
    assert "was answered by 'small', and now by 'large'" in refusal()
    assert "large" not in json.dumps(finished_matches())
    Path("models.toml").write_text('["claude-haiku-5-5"]\nrouter = true')
    monkeypatch.setenv("COGPIT_MODELS", "models.toml")
    answering_as(model, lambda: "ab"[len(model.requests) % 2])
    assert league(out="routed") == league(out="routed")


def test_two_ids_that_one_model_answers_are_pointed_out(model):
    answering_as(model, lambda: "only")
    models = ["A=claude-haiku-5-5", "B=claude-sonnet-5-5"]
    result = cogpit.compare("bullwhip", "prompt:Order.", "prompt:Order.", model=models, **SMALL)
    assert "claude-haiku-5-5 and claude-sonnet-5-5 were answered by the same model, only." in repr(result)


def test_a_rule_that_changes_with_no_new_version_is_a_change(monkeypatch):
    write_league({"mine": "scripted:novice"}, seeds=1)
    table, before = league(), mean_of(compare("scripted:novice", out=None))
    add_a_tax(monkeypatch)
    assert "the game has changed" in refusal()
    assert league("--replace") == league(out="fresh") != table
    borrower = cogpit.compare("bullwhip", "mine=scripted:novice", "scripted:mirror", **SMALL)
    assert before != mean_of(borrower) == mean_of(compare("scripted:novice", out=None))
    for kept in Path("leagues").glob("*/matches-under-earlier-rules-1"):
        shutil.rmtree(kept)


def test_a_new_wording_is_a_change_for_a_seat_with_a_model(service, monkeypatch):
    write_league({"mine": "prompt:Order.", "sound": "scripted:relay"}, seeds=1)
    league()
    monkeypatch.setattr("cogpit_referee.games.bullwhip.text.quoted", repr)
    write_league({"mine": "prompt:Order.", "sound": "scripted:relay"}, seeds=2)
    assert "rules text or turn text for the model of 'mine'" in refusal()
    assert (
        "8 matches were played by an earlier run" in running.cogpit("league", "cup.toml", "--replace").stderr
    )


def test_a_league_that_the_last_release_left_unfinished_needs_replace_for_its_prompt(service):
    shutil.copytree(ROOT / "tests/data/format-3/unfinished", ".", dirs_exist_ok=True)
    assert "rules text or turn text for the model of 'mine'" in refusal()
    expected = by_name(json.loads(Path("expected.json").read_text())["table"])
    assert by_name(league("--replace"))["sound"] == expected["sound"]
    assert service.calls == 8 * 4


def test_a_folder_belongs_to_one_league_file():
    for season in ("spring", "autumn"):
        Path(season).mkdir()
        write_league({season: "scripted:relay"}, seeds=1, seed=None).rename(Path(season, "league.toml"))
    table = cogpit.run_league("spring/league.toml").to_dict()
    for command in (["league"], ["league", "--new-round"], ["publish", "--out=site"]):
        said = running.cogpit(*command, "autumn/league.toml", status=2).stderr
        assert "belongs to the league file" in said
    Path("spring").rename("moved")
    assert cogpit.run_league("moved/league.toml", out="leagues/league").to_dict() == table
    assert cogpit.run_league("moved/league.toml").to_dict() == table


def test_code_beside_the_bots_folder_counts_for_a_shell_script_and_for_what_python_imports():
    write_bot("bot")
    Path("run").mkdir()
    Path("run/go.sh").write_text(f"exec {PYTHON} bot/bot.py")
    Path("run/thin.py").write_text("import sys\nsys.path.insert(0, 'bot')\nfrom bot import Bot")
    seats = {"shell": "exec:sh run/go.sh", "thin": "python:run/thin.py:Bot"}
    before = {mean_of(compare(seat, out=name)) for name, seat in seats.items()}
    Path("bot/tool.py").write_text("EXTRA = 30")
    after = {mean_of(compare(seat, out=name)) for name, seat in seats.items()}
    assert len(before) == len(after) == 1
    assert before != after


def test_a_random_bot_may_write_as_it_is_imported():
    write_bot("bot", order="random.randrange(9)")
    Path("bot/tool.py").write_text("open('bot/trace.csv', 'a').write('x')")
    write_league({"mine": IN_PROCESS}, seeds=1)
    assert league() == league() == cogpit.run_league("cup.toml").to_dict()


def test_a_league_that_is_refused_for_a_new_rules_version_keeps_every_replay(monkeypatch):
    write_league({"mine": "scripted:novice"}, seeds=1)
    league()
    with monkeypatch.context() as patch:
        patch.setattr("cogpit_referee.games.bullwhip.Bullwhip.rules_version", 2)
        assert "`rules_version` has changed" in refusal()
    assert len(list(Path("leagues").rglob("replay.jsonl"))) == 8
