"""A program's stored matches stand only while it plays the same, whatever Cogpit can see of its files."""

import os
import random
import threading
from pathlib import Path

import pytest

import cogpit
from cogpit.runs.rechecking import SAMPLE_SEATS, times_for
from cogpit.stats.shift import has_shifted
from support import providers, running
from support.leagues import by_name, finished_matches, league, write_league
from support.programs import SEATS, set_part, write_project
from support.running import wait_for
from support.studies import study, write_study

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning:cogpit")]

DICE = "random.randint(4, 6)"
COUNTS_ASKS = 'open(TOP / "asks.txt", "a").write("x")'
TUNED = '(read("bot/tuned.json") if (TOP / "bot/tuned.json").exists() else 0)'
# The same as `write_project`'s bot, in a language whose files Cogpit cannot trace.
NODE_BOT = """
const level = Number(require("fs").readFileSync(process.argv[2].split("=")[1]));
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  require("fs").appendFileSync("moves.txt", "x");
  console.log(JSON.stringify({ id: JSON.parse(line).id, action: { order: level + Math.floor(Math.random() * 3) } }));
});
"""


def enter(seat, **keys):
    """Plays a league of four matches, and returns its table."""
    write_league({"mine": seat}, **{"seeds": 1, "seed": 10**13, "roles": ["Retailer", "Factory"]} | keys)
    return league()


def assert_changed():
    assert (
        "of 'mine' has changed" in running.cogpit("league", "cup.toml", "--out=leagues/cup", status=2).stderr
    )


def asks():
    """Returns how many decisions the bot has made since this was last called."""
    count = len(Path("asks.txt").read_text())
    Path("asks.txt").write_text("")
    return count


def test_a_module_outside_the_bots_folder_makes_no_finding():
    write_project()
    seats = f"[seats]\nRetailer = {SEATS['exec']!r}\n[factors.twin]\nfirst = {{}}\n"
    write_study(seats, seeds=2)
    study()
    set_part("lib/common.py", 30)
    write_study(f"{seats}second = {{}}", seeds=2)
    assert "has changed" in running.cogpit("study", "lab.toml", "--out=lab", status=2).stderr
    assert study("--replace")["effects"][0]["mean"] == 0


@pytest.mark.parametrize("kind", SEATS)
def test_outside_data_and_an_upgraded_library_are_changes(kind, monkeypatch):
    write_project(also="sys.path.append(str(TOP / 'site-packages')); import shelf", order="shelf.EXTRA")
    set_part("site-packages/shelf.py", 4)
    table = enter(SEATS[kind])
    set_part("data/late.txt", 30)
    assert_changed()
    set_part("data/late.txt", 0)
    assert league() == table
    set_part("site-packages/shelf.py", 30)
    assert_changed()


@pytest.mark.unforked
@pytest.mark.parametrize("kind", ["lines", "python"])
def test_a_random_python_bots_files_are_those_that_it_loads(kind):
    write_project(DICE)
    for name in ("bot/plot.py", "bot/scores.csv"):
        Path(name).write_text("1")
    table = enter(SEATS[kind])
    Path("bot/plot.py").write_text("2")
    running.cogpit("export", "leagues/cup", "--table=scores", "--out=bot/scores.csv")
    os.utime("data/late.txt")
    assert league() == table
    for name in ("lib/common.py", "data/late.txt"):
        set_part(name, 0, padding=1)
        assert_changed()
        set_part(name, 0)


@pytest.mark.unforked
def test_a_bots_own_sitecustomize_still_runs(monkeypatch):
    write_project()
    Path("own").mkdir()
    Path("own/sitecustomize.py").write_text("import os\nos.environ['UNSEEN'] = '5'")
    running.play("bullwhip", SEATS["lines"], weeks=4, env={"PYTHONPATH": str(Path("own").absolute())})
    assert {action["order"] for action in running.actions(0)} == {9}


def test_another_programs_files_are_those_in_its_folder_and_its_command():
    Path("bot.js").write_text(NODE_BOT)
    Path("scores.csv").write_text("old")
    Path("weights.bin").write_bytes(bytes(2 << 20))
    set_part(outside := f"../{Path.cwd().name}-level.txt", 4)
    table = enter(f"lines:node bot.js --config={outside}")
    running.cogpit("export", "leagues/cup", "--table=scores", "--out=scores.csv")
    os.utime("weights.bin", (0, 0))
    assert league() == table
    set_part(outside, 4, padding=1)
    assert_changed()
    set_part(outside, 4)
    Path("weights.bin").write_bytes(b"1" * (2 << 20))
    assert_changed()


def test_saving_another_script_in_mid_run_stops_nothing():
    write_project(DICE, also="__import__('time').sleep(0.05)")
    Path("bot/plot.py").write_text("1")

    def save():
        wait_for(finished_matches)
        Path("bot/plot.py").write_text("2")

    (saving := threading.Thread(target=save)).start()
    assert by_name(enter(SEATS["lines"], seeds=2))["mine"]["matches"] == 8
    saving.join()


@pytest.mark.parametrize("order", ["4", DICE])
@pytest.mark.parametrize("reuse_players", [False, True])
def test_a_new_file_that_a_bot_picks_up_is_a_change(order, reuse_players):
    write_project(f"{order} + {TUNED}")
    enter(SEATS["exec"], seeds=2, reuse_players=reuse_players)
    set_part("bot/tuned.json", 20)
    assert_changed()


@pytest.mark.parametrize("reuse_players", [False, True])
def test_a_bot_that_remembers_earlier_matches_is_asked_as_it_played(reuse_players, monkeypatch):
    write_project("len(sys.seen)", also="sys.seen = [*getattr(sys, 'seen', []), week]")
    enter(SEATS["exec"], seeds=2, reuse_players=reuse_players)
    table = enter(SEATS["exec"], seeds=3, reuse_players=reuse_players)
    again = running.cogpit("league", "cup.toml")
    assert "does not always make the same decision" not in again.stderr
    assert league() == table
    monkeypatch.setenv("UNSEEN", "1")
    assert_changed()


def test_one_process_is_asked_on_many_seats():
    write_project(also='open(TOP / "pids.txt", "a").write(f"{os.getpid()}\\n")')
    enter(SEATS["exec"], seeds=3, roles=None)
    Path("pids.txt").unlink()
    league()
    pids = Path("pids.txt").read_text().split()
    assert len(pids) == 3 * 8 * 4
    assert len(set(pids)) == 8


def test_a_slow_bot_is_asked_on_a_sample_unless_a_file_has_changed(monkeypatch):
    monkeypatch.setattr("cogpit.runs.rechecking.MOST_SECONDS", 0)
    write_project(also=COUNTS_ASKS)
    enter(SEATS["python"], seeds=3, roles=None)
    assert asks() == 3 * 8 * 4
    league()
    assert asks() == 8 * 4
    set_part("bot/level.txt", 0, padding=1)
    league()
    assert asks() == 3 * 8 * 4


def test_a_slow_random_bot_is_asked_only_its_first_decisions(monkeypatch):
    monkeypatch.setattr("cogpit.runs.rechecking.MOST_SECONDS", 0.001)
    write_project("random.randrange(99)", also=f"{COUNTS_ASKS}; __import__('time').sleep(0.002)")
    enter(SEATS["python"], seeds=2, roles=None, settings="weeks = 30")
    played = asks()
    league()
    assert asks() < played  # whole seats, each played 14 times, would be 14 times as many


@pytest.mark.parametrize(("before", "after"), [("0", "1"), ("1", "0")], ids=["begins to", "ceases to"])
def test_a_bot_that_begins_or_ceases_to_crash_has_changed(before, after, monkeypatch):
    write_project(also="week == 2 and os.environ['CRASH'] == '1' and os._exit(1)")
    monkeypatch.setenv("CRASH", before)
    table = enter(SEATS["lines"], max_fallbacks=1)
    assert league() == table
    monkeypatch.setenv("CRASH", after)
    assert_changed()


@pytest.mark.parametrize("order", ["4", "random.randint(0, 50)"])
def test_a_bot_with_its_own_model_is_asked_ten_decisions_at_most(order):
    write_project(order, also=COUNTS_ASKS, wants_prompt=True)
    table = enter(SEATS["exec"], settings="weeks = 12")
    asks()
    Path("bot/notes.txt").write_text("New.")
    league("--dry-run")
    assert asks() == 0
    assert "up to 10 stored decisions" in running.cogpit("league", "cup.toml").stderr
    assert 0 < asks() <= 10
    assert league() == table


def test_a_bot_with_its_own_model_is_caught_and_a_full_check_is_announced(monkeypatch):
    write_project(also=COUNTS_ASKS, wants_prompt=True)
    enter(SEATS["python"], settings="weeks = 12")
    set_part("bot/tool.py", 0, padding=1)
    asks()
    assert "up to 48 stored decisions" in running.cogpit("league", "cup.toml").stderr
    assert asks() == 48
    monkeypatch.setenv("UNSEEN", "3")
    assert_changed()


def test_a_shift_in_one_role_alone_is_found(monkeypatch):
    Path("bot.py").write_text(
        "import os, random\ndef act(view):\n"
        "    return {'payroll': int(os.environ['PAY']) + random.randrange(4), 'run': random.randint(5, 7)}"
    )
    monkeypatch.setenv("PAY", "40")
    enter("python:bot.py:act", game="firm", seeds=2, roles=None, settings="shifts = 4")
    monkeypatch.setenv("PAY", "5")
    assert_changed()


@pytest.mark.unforked
def test_a_file_that_a_bot_replaces_and_cached_bytecode_are_no_change(monkeypatch):
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(Path("cache").absolute()))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    saving = (
        "(new := TOP / f'{os.getpid()}').write_text('0' * week + '0'); new.replace(TOP / 'data/late.txt')"
    )
    write_project(DICE, also=f"import colorsys; {saving}")
    assert enter(SEATS["lines"], roles=["Retailer"]) == league()
    set_part("lib/common.py", 0, padding=1)
    assert_changed()


def test_a_notebooks_random_policy_shifts_with_a_global():
    tuning = {"level": 4}
    policy = eval(
        "lambda view: {'order': tuning['level'] + random.randrange(3)}", {"tuning": tuning, "random": random}
    )
    terms = {"seeds": 2, "settings": {"weeks": 6}, "partners": "scripted:mirror", "out": "duel"}
    before = cogpit.compare("bullwhip", policy, "scripted:relay", **terms).to_dict()
    assert cogpit.compare("bullwhip", policy, "scripted:relay", **terms).to_dict() == before
    tuning["level"] = 40
    orders = cogpit.compare("bullwhip", policy, "scripted:relay", **terms).decisions()
    assert orders.query("player == 'lambda'")["action_order"].min() >= 40


def test_a_bot_that_is_random_only_now_and_then_is_not_called_changed():
    write_project("4 + (random.random() < 0.1)")
    table = enter(SEATS["python"], seeds=2, settings="weeks = 8")
    assert [league() for _ in range(3)] == [table] * 3


def test_another_ollama_model_under_the_same_name_is_another_player(monkeypatch):
    with providers.NativeOllama() as ollama:
        monkeypatch.setenv("OLLAMA_HOST", ollama.variables()["OLLAMA_HOST"])
        write_league({"mine": "prompt:Order."}, seeds=1, roles=["Retailer"])
        Path("cup.toml").write_text(f'{Path("cup.toml").read_text()}\nmodel = "{ollama.ID}"')
        assert league() == league()
        ollama.digest = "f00d"
        assert "the digest of the Ollama model" in running.cogpit("league", "cup.toml", status=2).stderr


def share_shifted(dice, stored, fresh, seats, weeks, trials):
    """Each policy is given the dice, and returns its orders for one match."""

    def playing(policy):
        return [{"order": order} for order in policy(dice, weeks)]

    samples = (
        [[playing(stored), *(playing(fresh) for _ in range(times_for(seats)))] for _ in range(seats)]
        for _ in range(trials)
    )
    return sum(has_shifted([seats]) for seats in samples) / trials


def between(low, high):
    return lambda dice, weeks: [dice.randint(low, high) for _ in range(weeks)]


UNCHANGED = {
    "uniform": between(4, 6),
    "one draw a match": lambda dice, weeks: [dice.randint(0, 20)] * weeks,
    "rare and wild": lambda dice, weeks: [400 if dice.random() < 0.02 else 4 for _ in range(weeks)],
    "words": lambda dice, weeks: dice.choices("abc", k=weeks),
}


@pytest.mark.parametrize("policy", UNCHANGED)
@pytest.mark.parametrize("seats", [4, SAMPLE_SEATS])
def test_an_unchanged_random_policy_seldom_seems_to_have_shifted(policy, seats):
    assert share_shifted(random.Random(0), UNCHANGED[policy], UNCHANGED[policy], seats, 4, 400) <= 1 / 200


@pytest.mark.parametrize("fresh", [(6, 8), (0, 10)])
@pytest.mark.parametrize(("seats", "weeks"), [(4, 12), (8, 8), (SAMPLE_SEATS, 6)])
def test_a_shift_in_level_or_in_spread_is_found(fresh, seats, weeks):
    assert share_shifted(random.Random(0), between(4, 6), between(*fresh), seats, weeks, 100) >= 0.95


def test_a_shift_among_words_is_found():
    assert (
        share_shifted(
            random.Random(0), UNCHANGED["words"], lambda dice, weeks: dice.choices("bcd", k=weeks), 16, 12, 20
        )
        == 1
    )
