"""`make bench`: each ratio side by side, in one run. Name some of them to run only those."""

import os
import platform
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
from cogpit.hosting import Fixture, host
from cogpit.specs import scripted
from cogpit.stepping import play_turn
from cogpit_baselines.kitchen import brigade
from cogpit_referee.games.kitchen.game import MOVE, CollabCooking
from cogpit_referee.games.kitchen.settings import KitchenSettings
from cogpit_referee.match import Spectator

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


def row(work, ours, theirs, goal):
    print(f"| {work} | {ours:,.4g} | {theirs:,.4g} | {ours / theirs:.2f} | {goal} |", flush=True)


class Meter(Spectator):
    """Times the turns alone, and reads the CPU time and memory of all five processes."""

    def begin(self, header, seats):
        self.ticks = header["planned_turns"]
        self.players = [child for child in psutil.Process().children() if "cogpit_player" in child.cmdline()]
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


def metered_kitchen():
    meter, game = Meter(), CollabCooking(1, KitchenSettings())
    with tempfile.TemporaryDirectory() as out:
        seats = [scripted(CollabCooking)] * 4
        results = uvloop.run(host(Fixture(game=game, occupants=seats, out=Path(out), spectators=[meter])))
    assert not any(seat["fallbacks"] for seat in results["seats"])
    return meter


def rehearsal():
    """The moves of a match, and the seconds a tick that four brains took to choose them."""
    game, moves, thinking = CollabCooking(1, KitchenSettings()), [], 0
    while game.turn < game.turns:
        views = [game.view(slot) for slot in game.slots]
        began = time.perf_counter()
        chosen = [brigade(view) for view in views]
        thinking += time.perf_counter() - began
        moves.append(play_turn(game, dict(enumerate(chosen)))[0])
    return moves, thinking / game.turns


def steps_per_second(moves):
    game, began = CollabCooking(1, KitchenSettings()), time.perf_counter()
    for actions in moves:
        game.step(MOVE, actions)
        for slot in game.slots:
            game.view(slot)
    return len(moves) / (time.perf_counter() - began)


def kitchen():
    meters = []

    def ours():
        meters.append(metered_kitchen())
        return 1 / meters[-1].wall

    rate, empty = side_by_side(ours, empty_lockstep.ticks_per_second)
    row("kitchen ticks/s over gRPC, against empty messages", rate, empty, "0.6 or more")
    row("the same, against kaggle-environments' steps/s", rate, peer("kaggle"), "20 or more")
    moves, thinking = rehearsal()
    stepping, theirs = side_by_side(lambda: steps_per_second(moves), lambda: peer("overcooked"), rounds=3)
    row("kitchen steps/s with four views, against overcooked-ai", stepping, theirs, "2 or more")
    wall, referee, seats = (
        1e3 * median(getattr(m, name) for m in meters) for name in ("wall", "referee", "seats")
    )
    print(
        f"A tick takes {wall:.2f} ms. CPU: the referee {referee:.2f} ms, of which the step and views are "
        f"{1e3 / stepping:.2f} when run alone; the four players {seats:.2f} ms, of which the brains are "
        f"{1e3 * thinking:.2f} when run alone. The largest player holds {max(m.megabytes for m in meters):.0f} MB."
    )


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
    row("seconds for `cogpit play bullwhip`, against five Pythons at once", ours, theirs, "3 at most")
    print(f"--help takes {helping:.2f} s.")


def bullwhip_league(matches, workers):
    return command("league", f"--workers={workers}", f'game = "bullwhip"\nseeds = {matches // 40}\nseed = 1')


def league():
    two, one = side_by_side(*(lambda n=n: 2000 / bullwhip_league(2000, n)[0] for n in (2, 1)), rounds=3)
    row("matches/s in a 2,000-match league, two workers against one", two, one, "1.7 or more, and 100/s")


def growth():
    ticks = [command("play", "collab-cooking", f"--set=ticks={count}") for count in (9000, 900)]
    for what, (large, usual) in {
        "ticks": ticks,
        "matches": [bullwhip_league(n, 2) for n in (20_000, 2000)],
    }.items():
        row(f"seconds at ten times the {what}", large[0], usual[0], "11 at most")
        row(f"peak MB at ten times the {what}", large[1], usual[1], "1.5 at most")


if __name__ == "__main__":
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print("| work | Cogpit | against | ratio | goal |")
    for part in (kitchen, start, league, growth):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
