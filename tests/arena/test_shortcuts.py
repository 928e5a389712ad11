"""Whatever is done for speed gives the same results as the plain way."""

import functools
import os
import pickle
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from cogpit import text_env
from cogpit.blocking import run_blocking
from cogpit.engine import for_each_result
from cogpit.listener import Listener
from cogpit.players.program_files import Program, files_of
from cogpit.study import summaries
from cogpit.testing.checks import GameUnderTest, its_shortcuts_change_nothing
from cogpit_baselines.bullwhip import relay
from cogpit_baselines.registry import taking_kind
from cogpit_proto.games.bullwhip.books import Books
from cogpit_proto.v1.bullwhip_pb2 import Action
from cogpit_referee.games.bullwhip.game import Bullwhip
from cogpit_referee.games.firm.rules import Floor
from cogpit_referee.registry import find_game
from support.fake_clock import new_game
from support.running import cogpit, play_here
from support.studies import study, write_study

THEORY = {"demand": "poisson:6", "tell_demand": True, "backlog_cost": "2,0,0,0"}


@pytest.mark.parametrize(
    "settings",
    [
        {"demand": "any"},
        {"demand": "any", "talk": False},
        {"demand": "shock", "order_budget": 130, "max_order": 9},
        {"demand": "noisy", "order_delay": 3, "shipping_delay": "1,4,2,3", "opening_flow": 40},
        {"demand": "drift", "share": "all", "holding_cost": 0.37, "opening_stock": 0},
        THEORY,
        THEORY | {"share": "demand"},
    ],
    ids=str,
)
def test_bullwhips_baselines_play_on_their_books_as_they_do_on_their_views(settings):
    its_shortcuts_change_nothing(GameUnderTest(Bullwhip, settings))


@pytest.mark.parametrize(
    ("game", "owner", "method", "flawed"),
    [("bullwhip", Books, "copy", lambda self: self), ("firm", Floor, "playable_copy", lambda self: self)],
)
def test_the_check_finds_a_copy_that_shares_its_state(game, owner, method, flawed, monkeypatch):
    monkeypatch.setattr(owner, method, flawed)
    with pytest.raises(AssertionError, match=r"baseline_action gives|changes the match"):
        its_shortcuts_change_nothing(GameUnderTest(find_game(game)))


@pytest.fixture
def on_workers(monkeypatch):
    def start():
        monkeypatch.setattr("cogpit.engine.mapping.SECONDS_PER_WORKER", 1e-12)
        monkeypatch.setattr("cogpit.engine.mapping.cores", lambda: 2)

    return start


def test_work_goes_to_other_processes_only_if_it_is_worth_it(on_workers):
    def processes():
        found = []
        run_blocking(for_each_result(os.getpid, [()] * 50, 50, found.append, Listener()))
        return set(found) - {os.getpid()}

    assert not processes()
    on_workers()
    assert len(processes()) == 2


def test_results_come_in_order_while_few_tasks_are_held(on_workers, monkeypatch):
    on_workers()
    monkeypatch.setattr("cogpit.engine.mapping.BATCH_SECONDS", 1e-12)
    asked_for, results, ahead = [], [], []

    def take(result):
        results.append(result)
        ahead.append(len(asked_for) - len(results))

    tasks = (asked_for.append(number) or (number, 2) for number in range(200))
    run_blocking(for_each_result(pow, tasks, 200, take, Listener()))
    assert results == [number**2 for number in range(200)]
    assert max(ahead) < 10


def test_a_worker_that_is_killed_gives_a_message(on_workers):
    on_workers()
    program = f"import os; os.getpid() == {os.getpid()} or os._exit(1)"
    with pytest.raises(OSError, match="a worker process was killed"):
        run_blocking(for_each_result(exec, [(program,)] * 50, 50, lambda result: None, Listener()))


def test_an_environment_with_advantages_is_pickled_in_the_middle_of_an_episode():
    env = text_env("bullwhip", reward="advantage", baselines={1: "relay"})
    env.reset(seed=1)
    env.step('{"order": 9}')
    copied = pickle.loads(pickle.dumps(env))
    assert copied.step('{"order": 40}')[1] == env.step('{"order": 40}')[1] < 0


def test_tables_and_explanations_are_the_same_on_workers(on_workers):
    cogpit(
        "compare",
        "bullwhip",
        "scripted:novice",
        "scripted:inflater",
        "--seeds=2",
        "--set=weeks=6",
        "--out=duel",
    )
    commands = [
        ["export", "duel", "--table", "turns"],
        ["export", "duel", "--table=examples", "--format=jsonl"],
    ]
    commands.append(["explain", "duel", "--json"])
    alone = [cogpit(*command).stdout for command in commands]
    on_workers()
    assert [cogpit(*command).stdout for command in commands] == alone
    replay = max(Path("duel/matches").glob("*/replay.jsonl"))
    sound = replay.read_bytes()
    replay.write_text("{}\n")
    assert "is damaged" in cogpit(*commands[0], "--out=table.csv", status=2).stderr
    assert not list(Path().glob("*table*"))
    replay.write_bytes(sound)


def test_a_study_summarises_a_cell_again_only_if_its_matches_have_changed(monkeypatch):
    summarised, plain = [], summaries._teams_of
    monkeypatch.setattr(summaries, "_teams_of", lambda *task: summarised.append(task) or plain(*task))

    def page_after(seeds):
        write_study('[seats]\nall = "scripted:relay"\n[factors]\ntalk = [true, false]', seeds=seeds)
        summarised.clear()
        study()
        return Path("lab/study.html").read_text(), Path("lab/sterman-fit.csv").read_text()

    first = page_after(3)
    assert len(summarised) == 2
    assert page_after(3) == first
    cogpit("publish", "lab", "--out=site")
    assert not summarised
    Path("lab", summaries.KEPT).write_text('{"cut')
    assert page_after(3) == first
    assert page_after(4) != first
    assert len(summarised) == 2


@pytest.mark.slow
def test_a_terminal_shows_that_work_goes_on_before_there_is_anything_to_count():
    program = "import sys; from cogpit.cli.terminal import listening\nwith listening(): sys.stdin.read()"
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stderr=terminal, env=environment
    ):
        os.close(terminal)
        shown = b""
        while b"working" not in shown:
            shown += os.read(screen, 1000)
    os.close(screen)
    assert b"0:00:0" in shown


def test_a_wrapper_of_a_baseline_is_not_skipped():
    @functools.wraps(relay)
    def timid(view):
        return Action(order=0)

    game = new_game("bullwhip")
    assert game.baseline_action(taking_kind(timid), game.kinds[0], 0)["order"] == 0
    assert game.baseline_action(taking_kind(relay), game.kinds[0], 0)["order"] > 0


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_an_exported_table_is_no_file_of_a_bot_beside_it(form):
    play_here("bullwhip", weeks=4)
    Path("bot").mkdir()
    Path("bot/data.txt").write_text("4")
    before = files_of(Program(Path("bot").resolve()))
    cogpit("export", "match", "--table=scores", f"--out=bot/table.{form}")
    assert files_of(Program(Path("bot").resolve())) == before
    Path("bot/data.txt").write_text("40")
    assert files_of(Program(Path("bot").resolve())) != before
