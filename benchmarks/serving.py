"""Entrants upload three times each through nginx, across two kills, while a reader times the board.

python benchmarks/serving.py [ENTRANTS [BOTS]]    so many of the entrants send a bot.py, and the rest a prompt
python benchmarks/serving.py verdict              times one bot.py at 30 seeds, with no queue
"""

import multiprocessing
import os
import random
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.leagues import league, write_league
from support.running import ROOT, unused_port, wait_for
from support.service import Service
from support.serving import (
    PAST,
    Server,
    get_json,
    invite,
    nginx,
    ordering,
    proxy_of_the_guide,
    request,
    write_terms,
    zip_of,
)
from support.submitting import submit

STARTER = (ROOT / "examples/competition/starter/bot/bot.py").read_text()
TERMS = {"seeds": 2, "baselines": True, "reuse_players": True, "settings": "weeks = 8"}


def entry(number, version, bots):
    if number < bots:
        return {"bot.py": STARTER.replace("WANTED = 24", f"WANTED = {10 + 3 * number + version}")}
    return {"orders.txt": f"Order {(number + 7 * version) % 20}. This is version {version} of {number}."}


def upload_thrice(server, name, versions):
    """An upload that was not acknowledged is sent again."""
    chance = random.Random(name)
    for files in versions:
        time.sleep(chance.uniform(0, 60))
        while request(server.links[name], "PUT", zip_of(files))[0] != 202:
            time.sleep(1)


def time_the_board(board):
    """Each wait, with how long the server had been up. While it is down, nginx answers 502, and that is not timed."""
    waits, last_down = [], time.monotonic()
    while not Path("done").exists():
        time.sleep(0.05)
        for address in (board, f"{board}standings.json"):
            began = time.monotonic()
            if request(address)[0] == 200:
                waits.append((time.monotonic() - began, began - last_down))
            else:
                last_down = began
    return waits


def crowd(count, bots):
    entries = {f"entrant {n}": [entry(n, version, bots) for version in range(3)] for n in range(count)}
    write_terms(**TERMS)
    invite(*entries)
    port, began = unused_port(), time.monotonic()
    server = Server(f"--url=https://127.0.0.1:{port}/cup", docker=bots > 0)
    with nginx(proxy_of_the_guide(port, server.port, pytest.MonkeyPatch())), server:
        reader = multiprocessing.get_context("fork").Pool(1)
        reading = reader.apply_async(time_the_board, [server.board])
        with ThreadPoolExecutor(count) as pool:
            uploading = [pool.submit(upload_thrice, server, *each) for each in entries.items()]
            time.sleep(60)
            server.restart()
        for each in uploading:
            each.result()
        write_terms(PAST, **TERMS)
        server.restart()
        server.wait_for_the_final(3600)
        Path("done").touch()
        waits, took = sorted(reading.get()), time.monotonic() - began
        final = get_json(f"{server.board}standings.json")
        seed = int(re.search(r"The seed is (\d+)", request(server.board)[1].decode())[1])
        on_record = sum(len(server.status(name)["uploads"]) for name in entries)
    print(
        f"{on_record} uploads are on record, of {3 * count} that were acknowledged. It all took {took:.0f} s"
    )
    slowest = ", ".join(f"{wait:.3f} s ({since:.0f} s after a start)" for wait, since in waits[:-6:-1])
    print(
        f"the board, {len(waits)} times: median {median(wait for wait, _ in waits):.3f} s; slowest {slowest}"
    )
    for name, versions in entries.items():
        submit(f"own/{name}", versions[-1])
    write_league({}, submissions="entries/own", seed=seed, **TERMS)
    print(f"the final equals `cogpit league` of the last uploads: {league() == final}")


def verdict():
    write_terms(seeds=30, baselines=True, reuse_players=True, settings="")
    invite("ada")
    with Server(docker=True) as server:
        server.put("ada", request(f"{server.links['ada']}/starter.zip")[1])
        server.verdict("ada", 900)
        wait_for(lambda: len(server.standings()) > 1, 300)
        for name, bot in {"broken": "import nosuchmodule", "sound": STARTER}.items():
            began, times = time.monotonic(), {}
            server.put("ada", {"bot.py": f"{bot}\n# {time.time()}"})
            while not times.keys() & {"ranked", "rejected"}:
                upload = server.status("ada")["uploads"][0]
                times.setdefault(
                    "practised" if upload["practice"] and upload["state"] == "playing" else upload["state"],
                    time.monotonic() - began,
                )
                time.sleep(0.2)
            print(
                f"a {name} bot:",
                ", ".join(f"{state} after {seconds:.1f} s" for state, seconds in times.items()),
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Service() as service:
        os.chdir(folder)
        if sys.argv[1:] == ["verdict"]:
            verdict()
        else:
            service.answer = ordering
            os.environ.update(service.environment)
            crowd(*[*map(int, sys.argv[1:]), *(100, 10)[len(sys.argv) - 1 :]])
