"""The lines in which `docker compose up` tells its match."""

from dataclasses import replace
from pathlib import Path

from cogpit.blocking import run_blocking
from cogpit.cli.narration import Narrator
from cogpit.match.plan import PlayOptions, plan_play
from cogpit.match.run import run_match


def told(game, seats, **settings):
    plan, lines = plan_play(game, seats, 1, settings, PlayOptions(Path("match"), in_process=True)), []
    results = run_blocking(run_match(replace(plan, spectators=[Narrator(plan.game, lines.append)])))
    return lines, results["seats"]


def test_it_tells_each_order_and_all_talk_but_no_notes():
    lines, seats = told("bullwhip", [lambda view: {"order": 7, "say": 'Say "hi"', "notes": "mine"}], weeks=4)
    alias = seats[0]["alias"]
    assert lines[0].startswith(f"week 0: {alias}: order 7; {seats[1]['alias']}: order ")
    assert f'week 3: {alias} says "Say \\"hi\\""' in lines
    assert "mine" not in "".join(lines)


def test_in_the_kitchen_it_tells_each_dish_and_no_move():
    lines, seats = told("collab-cooking", [], ticks=100)
    assert [line.split(": ")[1] for line in lines] == [
        f"the team's score is {dishes + 1}" for dishes in range(int(seats[0]["score"]))
    ]
    assert lines
