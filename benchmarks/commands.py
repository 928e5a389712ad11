"""Times every command and library call, at a usual size and at ten times that size.

    python benchmarks/commands.py [GROUP ...] [--beside COMMIT] [--sizes 1 10]

With `--beside`, that commit of Cogpit does the same work in turn, and its CPU time is shown too. `serve` and `class`
have benchmarks of their own. A model is a server on loopback that answers at once.
"""

import argparse
import contextlib
import os
import pty
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support import coaching
from support.running import ROOT
from support.service import Service

CALLS = Path(__file__).with_name("library_calls.py")
# `view` serves until it is stopped. It is timed until it prints its link.
SERVERS = ("view",)

STUDY = """
game = "bullwhip"
seed = 1
seeds = {seeds}
[seats]
all = "{seat}"
[settings]
weeks = {weeks}
[factors]
share = ["none", "demand", "all"]
order_delay = [1, 2]
"""
CASE = """
[[case]]
name = "case {number}"
seed = {number}
role = "Retailer"
before = [{{ order = 4 }}, {{ order = 12 }}]
expect = {{ order = {{ at_most = 500 }} }}
"""


def write(name, text):
    Path(name).write_text(text)
    return name


def lookups(size):
    if size == 1:
        yield from ["--help", "games", "games bullwhip", "models", "check scripted:relay --game bullwhip"]
    yield f"prompt bullwhip --set weeks=200 --turn {19 * size}"
    yield f"call mcp {size}"


def match(size):
    weeks, ticks = (36, 900) if size == 1 else (200, 9000)
    yield f"play bullwhip --seat scripted:novice --seed 1 --set weeks={weeks} --out beer"
    yield "explain beer --slot 0"
    yield f"play collab-cooking --seed 1 --set ticks={ticks} --out cooking"
    yield from ["verify cooking", "explain cooking --slot 0", "view cooking"]
    yield f"fork cooking --at {ticks - 50} --out forked"
    yield "export cooking --table turns --out table.csv"


def comparison(game, first, second, seeds):
    yield f"compare {game} scripted:{first} scripted:{second} --seed 1 --seeds {seeds} --out duel"
    yield f"compare {game} scripted:{first} scripted:{second} --seed 1 --seeds {seeds} --out duel"
    yield from ["explain duel", "verify duel", "view duel", "publish duel --out site"]
    for table in ("scores", "decisions", "turns"):
        yield f"export duel --table {table} --out {table}.csv"
    yield from ["call load duel", "call scores duel", "call turns duel"]


def bullwhip(size):
    yield from comparison("bullwhip", "novice", "sterman", 30 * size)
    yield "export duel --table examples --out examples.jsonl"


def long_bullwhip(size):
    weeks = 36 if size == 1 else 200
    yield f"compare bullwhip scripted:novice scripted:sterman --seed 1 --seeds 6 --set weeks={weeks} --out duel"
    yield "explain duel"


def firm(size):
    yield from comparison("firm", "steady", "taskmaster", 30 * size)


def kitchen(size):
    """The larger size is the default comparison."""
    yield from comparison("collab-cooking", "brigade", "runner", 3 * size)


def league(size):
    file = write("cup.toml", f'game = "bullwhip"\nseed = 1\nseeds = {15 * size}')
    yield from [f"league {file} --dry-run", f"league {file} --out cup", f"league {file} --out cup"]
    yield from ["view cup", "publish cup --out site --packs packs"]


def study(size):
    for name, seat, weeks in (("baselines", "scripted:relay", 36), ("prompts", "prompt:Keep costs low.", 8)):
        file = write(f"{name}.toml", STUDY.format(seeds=30 * size, seat=seat, weeks=weeks))
        yield from [f"study {file} --out {name}", f"study {file} --out {name}"]
        yield from [f"view {name}", f"publish {name} --out {name}-site"]


def prompts(size):
    orders = write("orders.txt", coaching.POOR["bullwhip"])
    yield f"compare bullwhip prompt:@{orders} scripted:relay --seed 1 --seeds {3 * size} --out duel"
    yield from [
        "history",
        "export duel --table transcripts --out transcripts",
        "export duel --table decisions",
    ]
    cases = write(
        "cases.toml", 'game = "bullwhip"' + "".join(CASE.format(number=n) for n in range(10 * size))
    )
    yield f"cases {cases} prompt:@{orders}"
    yield f"improve bullwhip prompt:@{orders} --set weeks=8 --role Retailer --max-matches {200 * size}"


def training(size):
    for work in ("arrays bullwhip", "arrays firm", "arrays collab-cooking", "text bullwhip", "text firm"):
        yield f"call {work} {2000 * size}"
    yield f"call advantage bullwhip {200 * size}"


def board(size):
    yield f"call board {500 * size}"


GROUPS = [lookups, match, bullwhip, long_bullwhip, firm, kitchen, league, study, prompts, training, board]


class Timing(NamedTuple):
    seconds: float
    # Of the command and all its workers.
    cpu_seconds: float
    # Of its largest process. Linux counts the size of this benchmark too, so it is never under about 70.
    megabytes: float
    # The longest time for which its terminal showed nothing new.
    silence: float
    # The last line that a library call printed, which is its own measure.
    remark: str


def timed(command, folder, environment):
    """Runs the command with a terminal as its standard error. Returns its timing, or None if it fails."""
    verb, *arguments = shlex.split(command)
    program = [CALLS] if verb == "call" else ["-m", "cogpit", verb]
    screen, terminal = pty.openpty()
    began = shown_at = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *program, *arguments],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=terminal,
    )
    os.close(terminal)
    silence, output, streams = 0, b"", [screen, child.stdout.fileno()]
    while streams and not (verb in SERVERS and b"http" in output):
        for stream in select.select(streams, [], [])[0]:
            news = b""
            with contextlib.suppress(OSError):  # a terminal ends in an error
                news = os.read(stream, 1 << 16)
            output = (output + news)[-1000:] if stream != screen else output
            streams = streams if news else [other for other in streams if other != stream]
        silence, shown_at = max(silence, time.perf_counter() - shown_at), time.perf_counter()
    seconds = time.perf_counter() - began
    if streams:
        child.send_signal(signal.SIGINT)
    _, status, usage = os.wait4(child.pid, 0)
    os.close(screen)
    if status and not streams:
        return None
    remark = output.decode().strip() if verb == "call" else ""
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Timing(seconds, usage.ru_utime + usage.ru_stime, megabytes, silence, remark)


def install(commit, folder):
    """Installs that commit of Cogpit in the folder, and returns the variables under which Python uses it."""
    source = folder / "source"
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, source], check=True)
    subprocess.run(["git", "-C", source, "checkout", "--quiet", commit], check=True)
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--target", folder, "-r", source / "requirements/runtime.txt", source], check=True)
    return {"PYTHONPATH": str(folder)}


def cells(ours, *theirs):
    if ours is None:
        return ["failed"]
    row = [
        f"{ours.seconds:.1f}",
        f"{ours.cpu_seconds:.1f}",
        f"{ours.megabytes:.0f}",
        f"{ours.silence:.1f}",
        ours.remark,
    ]
    for other in theirs:
        row += (
            [f"{other.cpu_seconds:.1f}", f"{other.cpu_seconds / ours.cpu_seconds:.1f}", other.remark]
            if other
            else []
        )
    return row


def run_group(group, size, environments):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in environments]
        for command in group(size):
            for folder in folders:
                for file in Path().glob("*.*"):
                    (folder / file).write_bytes(file.read_bytes())
            timings = [timed(command, *where) for where in zip(folders, environments, strict=True)]
            print("|", " | ".join([group.__name__, str(size), command, *cells(*timings)]), "|", flush=True)


def main(names=(), commit=None, sizes=(1, 10)):
    beside = f" CPU of {commit} | ratio | its measure |" if commit else ""
    print(f"| group | size | command | seconds | CPU | MB | longest silence | its own measure |{beside}")
    with Service() as service, tempfile.TemporaryDirectory() as installed:
        # `improve` needs a player that obeys its orders, and a coach. Any other call gets an order at random.
        at_random = service.answer
        service.answer = lambda request: (coaching.both if "extra=" in str(request) else at_random)(request)
        ours = os.environ | service.environment | {"BROWSER": "true", "TERM": "xterm"}
        environments = [ours, ours | install(commit, Path(installed))] if commit else [ours]
        for group in GROUPS:
            for size in sizes if group.__name__ in names or not names else ():
                run_group(group, size, environments)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="GROUP")
    parser.add_argument("--beside", dest="commit")
    parser.add_argument("--sizes", nargs="+", type=int, default=(1, 10))
    main(**vars(parser.parse_args()))
