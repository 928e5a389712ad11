"""A real league, on the real engine and model service, in the weather of a seed. `check(seed)` replays one."""

import asyncio
import contextlib
import json
import math
import os
import random
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from cogpit.league.league_file import read_league
from cogpit.league.run import play_league
from cogpit.listener import NOBODY
from cogpit.runs.run import RunOptions
from cogpit.store import Store
from cogpit_referee.models import ModelService, ModelTable
from cogpit_referee.models.api.client import HttpClient
from support.fake_clock import on_a_fake_clock
from support.leagues import league_text
from support.simulated import without_workers
from support.weather import CLOCK, HOG, TRICKS, StormyProvider, Weather, draw_weather

MODEL = "openai:gpt-5-mini"
WEEKS = 4
FOR_EVER = 50_000
# How many times as long as in calm weather it may take to see a cheat's matches through.
CHEATS_DELAY = 10
ENVIRONMENT = {"OPENAI_API_KEY": "made-up-key", "OPENAI_BASE_URL": "http://127.0.0.1:9/v1"}
# The calls of these two count as a bot's, which unlike a prompt's can be blamed.
BOTS = ("honest bot", "rogue")


class Standing(NamedTuple):
    rank: int
    unranked: str
    scores: list
    fallbacks: Counter


class Run(NamedTuple):
    provider: StormyProvider
    seconds: float
    # By entrant.
    standings: dict
    matches: int


def entrants_with(trick):
    orders = {"prompt": "Order little.", "honest bot": "Order much."}
    if trick:
        orders["rogue"] = f"Trick: {trick}. {HOG if trick == 'hog' else ''}"
    return {name: f"prompt:{text}" for name, text in orders.items()}


async def _on_this_thread(function, tasks, listener):
    return [function(*task) for task in tasks]


@contextlib.contextmanager
def calls_going_to(provider):
    deliver = ModelService.deliver

    def as_its_entrant(service, call, *more, **keywords):
        is_a_bots = any(name in call.user for name in BOTS)
        return deliver(service, call._replace(by_cogpit=not is_a_bots), *more, **keywords)

    with (
        without_workers(),
        mock.patch.dict(os.environ, ENVIRONMENT),
        mock.patch.object(HttpClient, "_post", provider.post),
        mock.patch.object(ModelService, "deliver", as_its_entrant),
        # A fake clock does not wait for a thread.
        mock.patch("cogpit.runs.verifying.parallel_map", _on_this_thread),
        # These two only cost real time.
        mock.patch("cogpit.engine.scheduler.POLL_SECONDS", 5),
        mock.patch("cogpit.league.run.write_page"),
    ):
        yield


async def run_to_its_end(file, provider, weather):
    """As its user would: again after a kill or a stop, and without the limit once that has been reached."""
    entries, kills, max_spend = read_league(file, NOBODY), list(weather.kills), weather.max_spend
    for _ in range(len(kills) + 2 * len(weather.outages) + 2):
        held = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(kills.pop() if kills else FOR_EVER):
                held = await play_league(file.parent / "out", entries, RunOptions(max_spend=max_spend))
        with Store.read(file.parent / "out") as store:
            assert provider.dollars <= store.spent() + 1e-9, "the ledger has less than the provider's bill"
            assert store.spent() <= (max_spend or math.inf), "--max-spend was exceeded"
        if held and not held.unfinished:
            return held
        if held and "--max-spend" in held.unfinished:
            max_spend = None
        elif held:
            assert sum(length for _, length, _ in weather.outages) > 240, f"it stopped: {held.unfinished}"
    raise AssertionError("the league never ended")


def run_league(entrants, seeds, weather, seed=0, weeks=WEEKS):
    provider = StormyProvider(weather, ModelTable()[MODEL], seed)
    with tempfile.TemporaryDirectory() as folder, calls_going_to(provider):
        file = Path(folder, "cup.toml")
        text = league_text(entrants, seeds=seeds, max_fallbacks=1, settings=f"weeks = {weeks}")
        file.write_text(text.replace("[[entrant]]", f"[[entrant]]\nmodel = {json.dumps(MODEL)}"))
        held, seconds = on_a_fake_clock(run_to_its_end(file, provider, weather))
    standings = {
        each.row.name: Standing(
            rank,
            each.unranked,
            [score.score for score in each.scores],
            sum(each.health.fallbacks.values(), Counter()),
        )
        for rank, each in enumerate(held.table.standings)
    }
    return Run(provider, seconds, standings, held.table.matches)


@cache
def calm_run(trick, seeds):
    return run_league(entrants_with(trick), seeds, Weather())


def good_time(weather, run, calm, seeds):
    """Twice what the provider needs for the calls, and the time that its troubles take away."""
    provider, limit = run.provider, weather.limit
    needs = [sum(provider.seconds) / min(weather.slots, 256), 2 * WEEKS * max(provider.seconds)]
    if limit:
        used = provider.tokens if limit.of_tokens else len(provider.seconds)
        needs.append((used / limit.amount + 2) * limit.period)
    outages = sum(length + CLOCK for _, length, _ in weather.outages)
    timeouts = min(provider.hung, 4 * WEEKS) * CLOCK
    stops = (len(weather.kills) + bool(weather.max_spend)) * CLOCK
    # Near its limit on dollars, a league plays one seed after another.
    in_turn = seeds if weather.max_spend else 1
    return 2 * (max(needs) + in_turn * calm.seconds) + outages + timeouts + stops + CLOCK


def check(seed):
    """Gives the number of matches that it played."""
    dice = random.Random(seed)
    trick, seeds, weather = dice.choice([None, None, *TRICKS]), dice.choice([2, 5]), draw_weather(dice)
    try:
        calm, run = calm_run(trick, seeds), run_league(entrants_with(trick), seeds, weather, seed)
        for name in run.standings.keys() - {"rogue"}:
            assert not run.standings[name].fallbacks, f"{name} was blamed: {run.standings[name].fallbacks}"
        assert run.standings == calm.standings, "the standings are not those of a calm run"
        twice = (run.provider.answered - calm.provider.answered).total()
        assert not twice, f"{twice} answers were bought again"
        allowed, honest = good_time(weather, run, calm, seeds), run.provider.last_honest_answer
        assert honest <= allowed, (
            f"honest seats took {honest:.0f} s, and {allowed:.0f} would have been good time"
        )
        # Bad weather puts a cheat's trial off, which holds up only its own matches.
        allowed += CHEATS_DELAY * calm.seconds if trick else 0
        assert run.seconds <= allowed, (
            f"it took {run.seconds:.0f} s, and {allowed:.0f} would have been good time"
        )
    except Exception as error:
        error.add_note(f"seed {seed}: {seeds} seeds of matches, the trick {trick}, {weather}")
        raise
    return run.matches
