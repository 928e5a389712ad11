"""`make bench`: each ratio side by side, in one run. Name some of them to run only those."""

import os
import platform
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"

import psutil
import uvloop

import empty_lockstep
import leagues
import noisy_calls
import rehearsal
from cogpit.match.plan import MatchPlan
from cogpit.match.run import run_match
from cogpit.players.kinds import SpecContext
from cogpit.players.specs import read_spec
from cogpit_referee.games.kitchen.game import MOVE, CollabCooking
from cogpit_referee.match.loop import Spectator

PEERS = Path(__file__).with_name("peers")
ROUNDS = 5


def peer(name):
    python = PEERS / f".{name}/bin/python"
    done = subprocess.run([python, "-P", PEERS / f"{name}.py"], capture_output=True, text=True, check=True)
    return float(done.stdout.split()[-1])


def side_by_side(*measures, rounds=ROUNDS):
    """The median of each, taken turn about so that all meet the same machine."""
    return [
        median(values)
        for values in zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True)
    ]


def row(work, ours, theirs):
    print(f"| {work} | {ours:,.5g} | {theirs:,.5g} | {ours / theirs:.2f} |", flush=True)


class Meter(Spectator):
    """Times the turns alone, and reads the CPU time and memory of all five processes."""

    def begin(self, header, seats):
        self.ticks = header["planned_turns"]
        children = psutil.Process().children(recursive=True)
        self.players = [child for child in children if child.cmdline()[:1] == [sys.executable]]
        self.opening = self.read()

    def read(self):
        return (
            time.perf_counter(),
            time.process_time(),
            sum(sum(each.cpu_times()[:2]) for each in self.players),
        )

    def turn(self, turn):
        if turn["turn"] == self.ticks - 1:
            spans = zip(self.opening, self.read(), strict=True)
            self.wall, self.referee, self.seats = ((after - before) / self.ticks for before, after in spans)
            self.megabytes = max(player.memory_info().rss for player in self.players) / 1e6


def metered_kitchen(spec):
    meter, seats = Meter(), [read_spec(spec, SpecContext(CollabCooking))] * 4
    with tempfile.TemporaryDirectory() as out:
        fixture = MatchPlan(game=rehearsal.new_game(), occupants=seats, out=Path(out), spectators=[meter])
        results = uvloop.run(run_match(fixture))
    assert len(meter.players) == 4
    assert not any(seat["fallbacks"] for seat in results["seats"])
    return meter


def steps_per_second(script):
    began = time.perf_counter()
    for _ in range(ROUNDS):
        game = rehearsal.new_game()
        for actions in script:
            game.step(MOVE, actions)
            for slot in game.slots:
                game.view(slot)
    return ROUNDS * len(script) / (time.perf_counter() - began)


def kitchen():
    brigades, rehearsed = [], []

    def over_grpc(spec, meters):
        meters.append(metered_kitchen(spec))
        return 1 / meters[-1].wall

    rate, ceiling, empty = side_by_side(
        lambda: over_grpc("scripted:brigade", brigades),
        lambda: over_grpc("exec:" + shlex.join([sys.executable, rehearsal.__file__]), rehearsed),
        empty_lockstep.ticks_per_second,
    )
    kaggle, played = peer("kaggle"), rehearsal.Rehearsal()
    for who, ours in (("brigade", rate), ("players that never think", ceiling)):
        row(f"kitchen ticks/s over gRPC with {who}, against empty messages", ours, empty)
        row("the same, against kaggle-environments' steps/s", ours, kaggle)
    stepping, theirs = side_by_side(lambda: steps_per_second(played.actions), lambda: peer("overcooked"))
    row("kitchen steps/s with four views, against overcooked-ai", stepping, theirs)
    for who, meters in (("brigade", brigades), ("players that never think", rehearsed)):
        wall, referee, seats = (
            1e3 * median(getattr(meter, name) for meter in meters) for name in ("wall", "referee", "seats")
        )
        print(f"A tick with {who}: {wall:.2f} ms. CPU: the referee {referee:.2f}, the players {seats:.2f}.")
    print(
        f"Run alone, the step and views take {1e3 / stepping:.2f} ms, the brains {1e3 * played.thinking:.2f}."
    )
    print(f"The largest scripted player holds {max(meter.megabytes for meter in brigades):.0f} MB.")


def command(*arguments):
    """The seconds that it takes, and the peak megabytes of its largest process."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "league.toml").write_text(arguments[-1] if arguments[0] == "league" else "")
        arguments = ("league", "league.toml", *arguments[1:-1]) if arguments[0] == "league" else arguments
        began, quiet = time.perf_counter(), subprocess.DEVNULL
        child = subprocess.Popen(
            [Path(sys.executable).with_name("cogpit"), *arguments], cwd=folder, stdout=quiet, stderr=quiet
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        assert child.returncode == 0, arguments
        return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def five_pythons():
    began = time.perf_counter()
    for child in [subprocess.Popen([sys.executable, "-c", "import grpc"]) for _ in range(5)]:
        child.wait()
    return time.perf_counter() - began


def start():
    ours, theirs, helping = side_by_side(
        lambda: command("play", "bullwhip")[0],
        five_pythons,
        lambda: command("league", "--help", "")[0],
        rounds=9,
    )
    row("seconds for `cogpit play bullwhip`, against five Pythons at once", ours, theirs)
    print(f"--help takes {helping:.2f} s.")


def bullwhip_league(matches, workers):
    return command("league", f"--workers={workers}", f'game = "bullwhip"\nseeds = {matches // 40}\nseed = 1')


def league():
    two, one = side_by_side(*(lambda n=n: 2000 / bullwhip_league(2000, n)[0] for n in (2, 1)), rounds=3)
    row("matches/s in a 2,000-match league, two workers against one", two, one)


def entrant_league(seat, seeds):
    text = (
        f'game = "bullwhip"\nseeds = {seeds}\nbaselines = false\n[[entrant]]\nname = "mine"\nseat = "{seat}"'
    )
    return 8 * seeds / command("league", text)[0]


def python():
    seats = ("python:cogpit_baselines.bullwhip:relay", "scripted:relay")
    ours, theirs = side_by_side(*(lambda seat=seat: entrant_league(seat, 250) for seat in seats), rounds=3)
    row("matches/s of a python: entrant, against the same code as a baseline", ours, theirs)


def export():
    peaks = []
    for matches in (20_000, 200):
        with tempfile.TemporaryDirectory() as out:
            command("league", f"--out={out}", f'game = "bullwhip"\nseeds = {matches // 40}')
            peaks.append(command("export", out, "--table=decisions")[1])
    row("peak MB to export the decisions of 20,000 matches, against 200", *peaks)


def growth():
    ticks = [command("play", "collab-cooking", f"--set=ticks={count}") for count in (9000, 900)]
    for what, (large, usual) in {
        "ticks": ticks,
        "matches": [bullwhip_league(n, 2) for n in (20_000, 2000)],
    }.items():
        row(f"seconds at ten times the {what}", large[0], usual[0])
        row(f"peak MB at ten times the {what}", large[1], usual[1])


if __name__ == "__main__":
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print("| work | Cogpit | against | ratio |")
    for part in (
        leagues.prompts,
        noisy_calls.noisy,
        leagues.limited,
        leagues.one_slot,
        leagues.study,
        leagues.reuse,
        kitchen,
        start,
        league,
        python,
        export,
        growth,
    ):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
