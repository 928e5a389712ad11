"""`make soak`: matches over gRPC with seeded faults. `python benchmarks/soak.py [MATCHES]`."""

import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import psutil

from cogpit.launch.processes import BUILT_IN, free_port
from cogpit_referee.registry import find_game
from cogpit_referee.replay.reading import read_replay
from cogpit_referee.replay.verifying import verify
from support.fake_model import FakeModel, raw, reset
from support.running import COGPIT, flags, rogue, started, turns, wait_for

LANES = 2
HANG_SECONDS = 120
LEGAL_IN_EVERY_GAME = '{"order": 5, "payroll": 30, "run": 5, "station": "board"}'
GAMES = {
    "bullwhip": {"weeks": 12},
    "firm": {"shifts": 12},
    "collab-cooking": {"ticks": 200, "clock": "lockstep", "tick_timeout": 1.5},
}
# By fault, the slot that may pay for it and the causes that it may be charged.
FAULTS = {
    "killed": (0, {"away"}),
    "frozen": (0, {"timeout", "away"}),
    "restarted": (0, {"away"}),
    "slow": (0, {"timeout", "away"}),
    "garbled": (0, {"error", "away"}),
    "service failing": (1, {"provider"}),
    "host loaded": (None, set()),
    "referee killed": (None, set()),
    "disk full": (None, set()),
}


def player(port, **variables):
    return started(*BUILT_IN, env={"PLAYER_HOST": "127.0.0.1", "PLAYER_PORT": str(port), **variables})


def leftovers(mark):
    everyone = psutil.process_iter(["environ"])
    return [process for process in everyone if (process.info["environ"] or {}).get("SOAK_MATCH") == mark]


def soak_one(number, model, prompt_port):
    """Slot 0 is the victim, slot 1 a prompt seat, and the referee starts the rest. Says what came of it."""
    dice = random.Random(number)
    fault = list(FAULTS)[number % len(FAULTS)]
    # A slow seat costs a timeout on every turn, so it is kept to the games with few.
    game = dice.choice(list(GAMES)[: 2 if fault == "slow" else None])
    settings = dict(GAMES[game])
    if fault in ("frozen", "slow"):
        settings |= {"reply_timeout": 2, **find_game(game).trial_settings}
    outages = [raw(429), raw(500), raw(529), raw(200, b"{}"), reset] if fault == "service failing" else []
    model.script = lambda request: time.sleep(0.04) or dice.choice([LEGAL_IN_EVERY_GAME] * 2 + outages)

    with contextlib.ExitStack() as stack:
        out, port = (
            Path(stack.enter_context(tempfile.TemporaryDirectory()), "match"),
            stack.enter_context(free_port()),
        )
        seat = f"grpc://127.0.0.1:{port}"
        if fault in ("slow", "garbled"):
            seat = rogue(
                "late"
                if fault == "slow"
                else dice.choice(["garbled", "wrong-id", "wrong-type", "twice", "huge"])
            )
        else:
            victim = stack.enter_context(player(port))
        for _ in range(4 if fault == "host loaded" else 0):
            stack.enter_context(started(sys.executable, "-c", "while True: pass"))
        # A limit on the size of a file fails a write just as a full disk does, and needs no privilege.
        limit = (
            ["sh", "-c", f'ulimit -f {dice.randint(1, 24)}; exec "$@"', "sh"] if fault == "disk full" else []
        )
        seats = flags(seat, f"grpc://127.0.0.1:{prompt_port}", **settings)
        mark = f"{os.getpid()}-{number}"
        env = {"ANTHROPIC_API_KEY": model.KEY, "ANTHROPIC_BASE_URL": model.url, "SOAK_MATCH": mark}
        referee = stack.enter_context(
            started(*limit, *COGPIT, "play", game, f"--seed={number}", f"--out={out}", *seats, env=env)
        )

        moment = dice.randint(1, 2 if fault == "frozen" else 6)
        wait_for(lambda: len(turns(out)) >= moment or referee.poll() is not None, HANG_SECONDS)
        if fault in ("killed", "restarted", "frozen"):
            victim.send_signal(signal.SIGSTOP if fault == "frozen" else signal.SIGKILL)
        if fault == "restarted":
            referee.send_signal(signal.SIGSTOP)  # so that the match is not over before the player is back
            victim.wait()
            stack.enter_context(player(port)).stderr.readline()
            referee.send_signal(signal.SIGCONT)
        if fault == "referee killed":
            referee.kill()
        _, complaints = referee.communicate(timeout=HANG_SECONDS)

        assert "Traceback" not in complaints, complaints
        wait_for(lambda: not leftovers(mark), 10)
        expected = {"referee killed": (0, -signal.SIGKILL), "disk full": (1,)}.get(fault, (0,))
        assert referee.returncode in expected, complaints
        if not (out / "replay.jsonl").exists():
            assert fault == "disk full"
            return fault, "never began"
        replay = read_replay(out)
        verify(replay)
        slot, causes = FAULTS[fault]
        charged = {
            (e["slot"], e["cause"])
            for turn in replay.turns
            for e in turn["events"]
            if e["type"] == "fallback"
        }
        assert charged <= {(slot, cause) for cause in causes}, charged
        return (
            fault,
            "interrupted, and opens"
            if referee.returncode
            else "verified" + ", with fallbacks" * bool(charged),
        )


def lane(numbers):
    outcomes = []
    with FakeModel() as model, free_port() as port, player(port, PLAYER_PROMPT="Play."):
        for number in numbers:
            try:
                outcomes.append(soak_one(number, model, port))
            except (AssertionError, subprocess.TimeoutExpired) as failure:
                outcomes.append(("FAILED", f"match {number}: {failure}"))
    return outcomes


def soak(matches, lanes=LANES):
    with ThreadPoolExecutor(lanes) as pool:
        return Counter(
            each for done in pool.map(lane, [range(n, matches, lanes) for n in range(lanes)]) for each in done
        )


if __name__ == "__main__":
    tally = soak(int(sys.argv[1]) if sys.argv[1:] else 300)
    for (fault, outcome), count in sorted(tally.items()):
        print(f"| {fault} | {outcome} | {count} |")
    sys.exit(any(fault == "FAILED" for fault, _ in tally))
