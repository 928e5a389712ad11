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

import commands
import empty_lockstep
import leagues
import library_calls
import noisy_calls
import rehearsal
from cogpit.match.plan import MatchPlan
from cogpit.match.run import run_match
from cogpit.players.kinds import SpecContext
from cogpit.players.specs import read_spec
from cogpit_referee.games.kitchen.game import CollabCooking
from cogpit_referee.match.loop import Spectator

PEERS = Path(__file__).with_name("peers")
ROUNDS = 5


def peer(name, script="", *arguments):
    command = [PEERS / f".{name}/bin/python", "-P", PEERS / f"{script or name}.py", *arguments]
    return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1])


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


def training():
    """Each figure is steps times agents a second. Our kitchen has four agents, and both peers' have two."""

    def ours():
        return 4 * float(library_calls.arrays("collab-cooking", 20_000).split()[0])

    ours, theirs = side_by_side(ours, lambda: 2 * peer("overcooked"))
    row("the kitchen through parallel_env, against overcooked-ai with its lossless encoding", ours, theirs)
    for kitchens in ("1", "256"):
        row(
            f"the same, against JaxMARL with {kitchens} at once",
            ours,
            2 * peer("jaxmarl", "jaxmarl_steps", kitchens),
        )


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
    for who, meters in (("brigade", brigades), ("players that never think", rehearsed)):
        wall, referee, seats = (
            1e3 * median(getattr(meter, name) for meter in meters) for name in ("wall", "referee", "seats")
        )
        print(f"A tick with {who}: {wall:.2f} ms. CPU: the referee {referee:.2f}, the players {seats:.2f}.")
    print(f"Run alone, the brains take {1e3 * played.thinking:.2f} ms.")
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
        training,
        start,
        league,
        python,
    ):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
    if "commands" in sys.argv[1:] or not sys.argv[1:]:
        commands.main()
