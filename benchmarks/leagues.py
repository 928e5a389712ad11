"""The parts of `make bench` that time leagues of the players that users bring."""

import contextlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import psutil

from support import engine
from support.leagues import league_text
from support.running import COGPIT, ROOT
from support.service import Service

PEERS = Path(__file__).with_name("peers")
PROMPT = {"mine": f"prompt:@{ROOT / 'examples/orders/bullwhip-supply-line.txt'}"}


def timed_league(entrants, environment=None, settings="", **keys):
    seconds, megabytes, table = timed("league", league_text(entrants, settings=settings, **keys), environment)
    assert table["standings"][0]["fallback_share"] == 0, table
    return seconds, megabytes, table


def timed(verb, file_text, environment):
    """At default flags: its seconds, the peak megabytes of all its processes together, and its table."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cup.toml").write_text(file_text)
        began, peak = time.perf_counter(), 0
        command, env = [*COGPIT, verb, "cup.toml", "--json"], os.environ | (environment or {})
        with psutil.Popen(
            command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as run:
            while run.poll() is None:
                with contextlib.suppress(psutil.Error):
                    peak = max(
                        peak, sum(each.memory_info().rss for each in [run, *run.children(recursive=True)])
                    )
                with contextlib.suppress(psutil.TimeoutExpired):
                    run.wait(0.5)
            seconds, table = time.perf_counter() - began, json.load(run.stdout)
    return seconds, peak / 1e6, table


STUDY = """
game = "bullwhip"
repeats = {repeats}
[settings]
weeks = 4
[seats]
all = "{seat}"
[factors]
share = ["none", "demand", "all"]
talk = [true, false]
goal = ["own", "team"]
order_delay = [1, 2]
"""


def study():
    """A study's calls beside as many of a league's, and then a study of ten times the runs."""

    def tell(what, verb, file_text):
        with Service(seconds=0.25) as service:
            seconds, megabytes, _ = timed(verb, file_text, service.environment)
        print(f"{what}: {service.calls} calls in {seconds:.0f} s, {megabytes:.0f} MB.", flush=True)

    tell("A league", "league", league_text(PROMPT, seeds=360, settings="weeks = 4"))
    for repeats in (30, 300):
        tell(f"24 cells of {repeats} runs", "study", STUDY.format(repeats=repeats, seat=PROMPT["mine"]))


def prompts():
    with Service(seconds=1) as service:
        seconds, megabytes, table = timed_league(PROMPT, service.environment, seeds=25)
        assert (table["matches"], service.calls) == (200, 200 * 36)
        print(
            f"200 prompt matches at 1 s a call: {seconds:.0f} s, {seconds / 36:.2f} x the floor, {megabytes:.0f} MB."
        )
    with Service(seconds=1) as service:
        command = [PEERS / ".inspect/bin/python", "-P", PEERS / "inspect_calls.py", "200"]
        theirs = float(subprocess.check_output(command, env=os.environ | service.environment).split()[-1])
        assert service.calls == 200 * 36
        print(f"Inspect AI, making as many calls: {theirs:.0f} s, {theirs / 36:.2f} x the floor.", flush=True)


def limited():
    limit, outage = 30, 4
    with Service(seconds=0.25, per_second=limit) as service:

        def fault(request):
            since_first = time.monotonic() - service.times[0] if service.times else 0
            return (529, 0) if 30 < since_first < 30 + outage else None

        service.fault = fault
        _, _, table = timed_league(PROMPT, service.environment, seeds=10)
    up = service.times[-1] - service.times[0] - outage
    print(
        f"Under a limit of {limit} calls/s, with an outage of {outage} s: {service.calls - 36 * table['matches']} "
        f"of {service.calls} calls wasted, and {service.calls / up / limit:.0%} of the limit from the first call "
        f"to the last, less the outage. {service.refused} calls were refused.",
        flush=True,
    )


def one_slot():
    with Service(seconds=0.25, slots=1) as service:
        seconds, _, table = timed_league(
            PROMPT, service.environment, seeds=4, settings="weeks = 6\nreply_timeout = 3"
        )
    print(
        f"A server with one slot: {service.calls - 6 * table['matches']} of {service.calls} calls timed out, "
        f"and it was busy for {0.25 * service.calls / seconds:.0%} of the run.",
        flush=True,
    )


def reuse():
    engine.build_cogpit()
    bot = ROOT / "deploy/python-player"
    with engine.image(bot) as tag:
        node = f"lines:{shlex.join(['node', str(ROOT / 'deploy/js-player/bot.js')])}"
        print(
            f"A lines: entrant in Node.js: {1e3 * timed_league({'mine': node}, seeds=20)[0] / 160:.0f} ms a match."
        )
        for seat in (f"exec:{shlex.join([sys.executable, str(bot / 'bot.py')])}", f"image:{tag}"):
            reused, fresh = (
                timed_league({"mine": seat}, seeds=seeds, reuse_players=reusing)[0] / (8 * seeds)
                for reusing, seeds in ((True, 50), (False, 10))
            )
            print(
                f"An {seat.partition(':')[0]}: entrant: {1e3 * fresh:.0f} ms a match, and {1e3 * reused:.0f} "
                f"with reuse_players, which is {fresh / reused:.1f} times as fast.",
                flush=True,
            )
