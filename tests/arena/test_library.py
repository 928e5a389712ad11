"""`import cogpit`, from a script."""

import asyncio
import inspect
import json
import shutil
import signal
import subprocess
import sys
import typing
from pathlib import Path

import psutil
import pytest

import cogpit
from support import running
from support.leagues import write_league
from support.running import ROOT, reference, rogue, started, turns, wait_for

SHORT = {"weeks": 4}


def python(source):
    Path("script.py").write_text(source)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", reference("released-scores.jsonl"), ids=lambda case: f"{case['game']}-{case['seed']}"
)
def test_a_seed_gives_the_scores_that_it_always_has(case):
    seats = [f"scripted:{name}" for name in case["baselines"]]
    match = cogpit.play(case["game"], seats, seed=case["seed"], in_process=True, out="match")
    assert list(match.scores()["score"]) == case["scores"]
    assert turns()[-1]["hash"] == case["hash"]


@pytest.mark.slow
def test_each_result_is_what_the_command_prints_and_loads_again():
    def printed(*arguments):
        return json.loads(running.cogpit(*arguments, "--json").stdout)

    match = cogpit.play("bullwhip", ["scripted:relay"], seed=3, settings=SHORT, out="a")
    assert match.to_dict() == printed(
        "play", "bullwhip", "--seat=scripted:relay", "--seed=3", "--set=weeks=4"
    )
    duel = cogpit.compare(
        "bullwhip", "scripted:mirror", "scripted:relay", seeds=2, seed=1, settings=SHORT, out="b"
    )
    flags = ["--seeds=2", "--seed=1", "--set=weeks=4"]
    assert duel.to_dict() == printed("compare", "bullwhip", "scripted:mirror", "scripted:relay", *flags)
    table = cogpit.run_league(write_league({"one": "scripted:mirror", "two": "scripted:relay"}), out="c")
    assert table.to_dict() == printed("league", "cup.toml")
    assert "difference" in duel.to_dict()
    assert "difference" not in table.to_dict()
    assert cogpit.run_league("cup.toml", dry_run=True, out="d").to_dict() == {"matches": 32, "cost_usd": 0}
    for folder, result in zip("abc", (match, duel, table), strict=True):
        again = cogpit.load(folder)
        assert again.to_dict() == result.to_dict()
        assert repr(again) == repr(result)
        assert again.folder == Path(folder)
        assert again.scores().equals(result.scores())
    assert "mirror minus relay" in repr(duel)


def test_a_stored_league_loads():
    stored = shutil.copytree(ROOT / "tests/data/format-1/league", "stored")
    result = cogpit.load(stored)
    assert result.to_dict() == json.loads(Path("stored/expected.json").read_text())
    assert result.unfinished == ""
    assert len(result.decisions()) == 8 * 4 * 4


@pytest.mark.processes
def test_it_works_inside_a_running_event_loop():
    async def cell():
        match = cogpit.play("bullwhip", settings=SHORT)
        return match, cogpit.compare("bullwhip", "scripted:mirror", "scripted:relay", seeds=1, settings=SHORT)

    match, duel = asyncio.run(cell())
    assert match.to_dict()["reason"] == "complete"
    assert duel.to_dict()["matches"] == 16


@pytest.mark.slow
@pytest.mark.unforked
def test_a_script_needs_no_guard_nor_dask_and_keeps_its_processes_signals_and_logging():
    done = python("""
import logging, multiprocessing, os, signal, subprocess, sys, time
import psutil
sys.modules["distributed"] = sys.modules["dask"] = sys.modules["pandas"] = None
print("began")
child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(300,), daemon=True)
child.start()
exited = subprocess.Popen(["sh", "-c", "exit 3"])
signal.signal(signal.SIGTERM, lambda *_: None)

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD)]
    root = logging.getLogger()
    return handlers, root.handlers[:], root.level, logging.root.manager.disable, dict(os.environ), sys.path[:]

import cogpit
before, during = state(), []
cogpit.play("bullwhip", [lambda view: during.append(state()) or {"order": 4}], settings={"weeks": 4})
duel = cogpit.compare("bullwhip", lambda view: {"order": 4}, "scripted:relay", seeds=2, settings={"weeks": 4})
assert [state(), *during] == [before] * 5
assert child.is_alive() and exited.wait() == 3
assert [each.pid for each in psutil.Process().children()] == [child.pid]
try:
    duel.scores()
except cogpit.Mistake as mistake:
    print(duel.to_dict()["matches"], mistake)
""")
    assert (
        done.stdout
        == "began\n32 tables need pandas: install Cogpit with its extra, as in pip install 'cogpit[pandas]'\n"
    )
    assert done.stderr == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "command"),
    [
        (lambda: cogpit.play("chess"), "play chess"),
        (lambda: cogpit.play("firm", "scripted:stedy"), "play firm --seat=scripted:stedy"),
        (lambda: cogpit.play("firm", settings={"shift": 3}), "play firm --set=shift=3"),
        (lambda: cogpit.play("firm", seed=-1), "play firm --seed=-1"),
        (lambda: cogpit.play("firm", max_spend=-1.0), "play firm --max-spend=-1"),
        (lambda: cogpit.play("firm", "exec:./absent"), "play firm --seat=exec:./absent"),
        (lambda: cogpit.compare("firm", "human", "human"), "compare firm human human"),
        (lambda: cogpit.compare("firm", "exec:a", "exec:b", seeds=0), "compare firm exec:a exec:b --seeds=0"),
        (
            lambda: cogpit.compare("firm", "exec:a", "exec:b", workers=0),
            "compare firm exec:a exec:b --workers=0",
        ),
        (lambda: cogpit.run_league("absent.toml"), "league absent.toml"),
        (lambda: cogpit.load("."), "view ."),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_an_exception_with_the_commands_message(call, command):
    with pytest.raises(cogpit.Mistake) as raised:
        call()
    assert running.cogpit(*command.split(), status=2).stderr == f"error: {raised.value}\n"


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: cogpit.play([print]), "game must be a str, not list"),
        (lambda: cogpit.play("firm", settings="shifts=4"), "settings must be a dict, not str"),
        (lambda: cogpit.play("firm", model=3), "model must be a str"),
        (lambda: cogpit.play("firm", out=""), "named by a path"),
        (lambda: cogpit.play("firm", out=ROOT / "tests/data/format-1/league"), "already contains a league"),
        (lambda: cogpit.compare("firm", print, print, model=[3]), "model must be a str, not int"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_argument_is_named(call, named):
    with pytest.raises(cogpit.Mistake, match=named):
        call()


def test_a_baseline_never_passes_for_a_model_in_silence():
    for _ in range(2):
        with pytest.warns(UserWarning) as heard:
            cogpit.play("bullwhip", "prompt:Win.", settings=SHORT, in_process=True)
        assert any("a baseline earned its score" in str(warning.message) for warning in heard)


@pytest.mark.slow
@pytest.mark.parametrize(
    "call",
    [
        "play('bullwhip', [stuck, {rogue!r}])",
        "compare('bullwhip', stuck, 'scripted:relay', partners={rogue!r})",
    ],
)
@pytest.mark.unforked
def test_an_interrupt_stops_even_a_stuck_function_and_leaves_no_process(call):
    Path("script.py").write_text(f"""
import cogpit, pathlib, psutil, signal

# A shell's background job starts with this signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)

def stuck(view):
    pathlib.Path("stuck").touch()
    while True:
        pass

try:
    cogpit.{call.format(rogue=rogue("well"))}
except KeyboardInterrupt:
    print("interrupted", psutil.Process().children())
""")
    with started(sys.executable, "script.py") as script:
        wait_for(Path("stuck").exists)
        children = psutil.Process(script.pid).children(recursive=True)
        script.send_signal(signal.SIGINT)
        assert script.communicate() == ("interrupted []\n", "")
    wait_for(lambda: not any(child.is_running() and child.status() != "zombie" for child in children), 20)


@pytest.mark.unforked
def test_help_imports_nothing_heavy():
    imports = running.cogpit("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert [name for name in ("grpc", "pydantic", "numpy", "aiohttp") if f" {name}\n" in imports] == []


@pytest.mark.parametrize("function", ["compare", "run_league", "run_study", "improve"])
def test_an_editor_is_told_the_true_keywords_and_result(function):
    real = getattr(cogpit, function)
    dry, usual = map(inspect.signature, typing.get_overloads(real))
    assert usual.return_annotation | dry.return_annotation == inspect.signature(real).return_annotation
    assert usual.return_annotation.__name__ in cogpit.__all__
    told, true = (
        [
            (each.name, each.kind, each.annotation, each.default is each.empty)
            for each in signature.parameters.values()
        ]
        for signature in (usual, inspect.signature(real))
    )
    assert told == true


def test_a_total_says_that_it_leaves_out_a_model_with_no_price(service):
    def summary(model):
        duel = [
            "bullwhip",
            "prompt:Order 4.",
            "scripted:mirror",
            "--seeds=1",
            "--set=weeks=4",
            "--role=Retailer",
        ]
        return running.cogpit("compare", *duel, f"--model={model}", f"--out={model}").stderr

    assert "Spent in total: $0.0000, not counting the models that have no known price." in summary(
        "unheard-of"
    )
    assert "not counting" not in summary("claude-haiku-5-5")
