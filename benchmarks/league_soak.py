"""`make soak`, second part: a league under seeded faults. `python benchmarks/league_soak.py [MATCHES]`."""

import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import psutil

from support.leagues import league_text
from support.running import COGPIT, wait_for
from support.service import Service, is_test_call

ENTRANTS = {"prompt": "prompt:Order.", "baseline": "scripted:relay"}
MATCHES_PER_SEED, CALLS_PER_SEED = 16, 32
FAULTS = ("429s", "outage", "hung calls", "killed worker", "killed league")
CALL_SECONDS = 0.05
# A call counts as in flight at a kill if it came this shortly before, or while the process was dying.
IN_FLIGHT_SECONDS = 0.5
HANG_SECONDS = 300


class Disturbed:
    """A league, and the faults that strike it."""

    def __init__(self, folder, service):
        self.folder, self.service, self.kills = folder, service, []
        self.start()

    def start(self):
        command, env = [*COGPIT, "league", "cup.toml", "--json"], os.environ | self.service.environment
        with (self.folder / "log").open("a") as log:
            self.run = psutil.Popen(command, cwd=self.folder, env=env, stdout=subprocess.PIPE, stderr=log)

    def strike(self, fault, dice):
        service, until = self.service, time.monotonic() + dice.uniform(0.5, 3)
        if fault == "429s":
            service.fault = lambda _: (429, 1) if time.monotonic() < until and dice.random() < 0.3 else None
        elif fault == "outage":
            service.fault = lambda _: (dice.choice([500, 529]), 0) if time.monotonic() < until else None
        elif fault == "hung calls":
            most = service.hung + dice.randint(1, 5)
            service.fault = lambda request: (
                "hang" if service.hung < most and not is_test_call(request) else None
            )
        else:
            self.kill(fault, dice)

    def kill(self, fault, dice):
        wait_for(lambda: self.run.poll() is not None or self.run.children(), HANG_SECONDS)
        if self.run.poll() is not None or not (workers := self.run.children()):
            return  # it has finished
        with contextlib.suppress(psutil.NoSuchProcess):
            (dice.choice(workers) if fault == "killed worker" else self.run).kill()
        self.kills.append(time.monotonic())
        if fault == "killed league":
            self.run.communicate()
            wait_for(lambda: not any(each.is_running() and each.status() != "zombie" for each in workers), 10)
            self.start()

    def table(self):
        output, _ = self.run.communicate()
        log = (self.folder / "log").read_text()
        assert (self.run.returncode, "Traceback" in log) == (0, False), log[-2000:]
        return json.loads(output)


def play(seeds, faults):
    """The table, the service, and when each kill was."""
    dice = random.Random(1)
    with tempfile.TemporaryDirectory() as folder, Service(seconds=CALL_SECONDS) as service:
        Path(folder, "cup.toml").write_text(
            league_text(ENTRANTS, seeds=seeds, settings="weeks = 4\nreply_timeout = 3")
        )
        league = Disturbed(Path(folder), service)
        try:
            for number, fault in enumerate(faults, 1):
                due = 0.8 * CALLS_PER_SEED * seeds * number / len(faults)
                wait_for(lambda due=due: service.calls >= due, HANG_SECONDS)
                league.strike(fault, dice)
            return league.table(), service, league.kills
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                league.run.kill()


if __name__ == "__main__":
    seeds = -(-(int(sys.argv[1]) if sys.argv[1:] else 10_000) // MATCHES_PER_SEED)
    faults = list(FAULTS) * max(1, seeds // 100)
    random.Random(1).shuffle(faults)
    expected, calm, _ = play(seeds, [])
    table, service, kills = play(seeds, faults)
    twice = (service.paid - calm.paid).total()
    at_kills = sum(any(abs(when - kill) < IN_FLIGHT_SECONDS for kill in kills) for when in service.times)
    print(f"{table['matches']} matches and {calm.calls} calls, under {dict(Counter(faults))}.")
    print(f"The standings {'equal' if table == expected else 'DIFFER FROM'} an undisturbed run's.")
    print(
        f"{service.refused} calls were refused. {twice} were paid twice: {service.hung} hung, and "
        f"{twice - service.hung} of the {at_kills} that came within {IN_FLIGHT_SECONDS} s of a kill."
    )
    sys.exit(table != expected or twice > service.hung + at_kills)
