"""Runs the real command, and reads what it leaves."""

import contextlib
import io
import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import pytest

from cogpit import cli
from cogpit.blocking import run_blocking
from cogpit.match.plan import PlayOptions, plan_play
from cogpit.match.run import run_match

ROOT = Path(__file__).parents[2]
COGPIT = [sys.executable, "-m", "cogpit"]


def cogpit(*arguments, status=0, env=None):
    """The command line, in this process. Only variables that Python reads as it starts need another."""
    if any(name.startswith(("PYTHON", "SSL_")) for name in env or ()):
        return in_a_process(*arguments, status=status, env=env)
    with (
        pytest.MonkeyPatch.context() as patch,
        _own_signals(),
        _captured(1, "stdout") as out,
        _captured(2, "stderr") as err,
    ):
        for name, value in (env or {}).items():
            patch.setenv(name, value)
        ended_with = cli.run(lambda: list(map(str, arguments)))
    return _checked(
        subprocess.CompletedProcess(arguments, ended_with, out.getvalue(), err.getvalue()), status
    )


def in_a_process(*arguments, status=0, env=None):
    """The command line, for what depends on how a process starts or ends."""
    command, env = [*COGPIT, *map(str, arguments)], os.environ | (env or {})
    return _checked(subprocess.run(command, capture_output=True, text=True, env=env, timeout=600), status)


def _checked(done, status):
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


@contextlib.contextmanager
def _own_signals():
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _captured(descriptor, name):
    """All that is written to that stream, by this process or its children. It is there once the block has ended."""
    text, saved = io.StringIO(), os.dup(descriptor)
    with tempfile.TemporaryFile("a+", buffering=1, encoding="utf-8", errors="backslashreplace") as file:
        os.dup2(file.fileno(), descriptor)
        try:
            with mock.patch.object(sys, name, file):
                yield text
        finally:
            os.dup2(saved, descriptor)
            os.close(saved)
            file.seek(0)
            text.write(file.read())


def flags(*seats, **settings):
    return [f"--seat={seat}" for seat in seats] + [f"--set={key}={value}" for key, value in settings.items()]


def play(game, *seats, out="match", seed=7, more=(), env=None, **settings):
    """The results of a match."""
    arguments = ["play", game, "--json", "--out", out, "--seed", seed, *flags(*seats, **settings), *more]
    return json.loads(cogpit(*arguments, env=env).stdout)


@contextlib.contextmanager
def started(*command, env=None):
    pipe = subprocess.PIPE
    with subprocess.Popen(
        list(map(str, command)), stdout=pipe, stderr=pipe, text=True, env=os.environ | (env or {})
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def rogue(mode):
    """The SPEC of a player that misbehaves in that way."""
    return "exec:" + shlex.join([sys.executable, str(ROOT / "tests/support/rogue.py"), mode])


def lines(path):
    return [
        json.loads(line) for line in Path(path).read_text().splitlines(keepends=True) if line.endswith("\n")
    ]


def reference(name):
    return lines(ROOT / "tests/data" / name)


def turns(folder="match"):
    path = Path(folder) / "replay.jsonl"
    return [line for line in lines(path) if "turn" in line] if path.exists() else []


def actions(slot, folder="match", kind=None):
    moves = (move for turn in turns(folder) for move in turn["actions"])
    return [move["action"] for move in moves if move["slot"] == slot and kind in (None, move["kind"])]


def fallbacks(slot, folder="match"):
    """By turn, the cause of each of that seat's fallbacks."""
    return {
        turn["turn"]: event["cause"]
        for turn in turns(folder)
        for event in turn["events"]
        if event["type"] == "fallback" and event["slot"] == slot
    }


def wait_for(condition, seconds=120, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return found


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def missing(what):
    (pytest.fail if os.environ.get("COGPIT_TESTS_MAY_NOT_SKIP") else pytest.skip)(what)


def copy_of_checkout(folder):
    """The files that a clone would have."""
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in listed.splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def play_here(game, *seats, out="match", seed=7, max_spend=None, models=(), **settings):
    """A match whose built-in players are all in this process."""
    options = PlayOptions(Path(out), in_process=True, models=models, max_spend=max_spend)
    return run_blocking(run_match(plan_play(game, seats, seed, settings, options)))


def link_from(stream, word="http"):
    """The link on the next line that has one, and that word."""
    return next(line.split()[-1] for line in stream if word in line and "http://" in line)


def on_a_mount(mounting, *command):
    """Runs a command in a mount namespace of its own, after that shell command."""
    if subprocess.run(["sh", "-c", "unshare -rm true"], capture_output=True).returncode:
        missing("unshare cannot make a mount namespace here")
    script = f"{mounting} && exec {shlex.join(map(str, command))}"
    return subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True, timeout=600)
