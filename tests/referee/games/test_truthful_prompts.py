"""A prompt tells the truth about the match that is being played."""

from itertools import pairwise

import pytest

from cogpit.match.simulate import play_fallbacks
from cogpit_referee.failures import Cause
from cogpit_referee.match.loop import start_message
from cogpit_referee.registry import game_names
from cogpit_referee.replies import Unreadable, first_object
from support.fake_clock import new_game


def all_text(game):
    rules = [start_message(game, slot).rules for slot in game.slots]
    prompts = [
        game.prompt_text(game.view(slot))
        for kind in play_fallbacks(game)
        if kind.prompted
        for slot in game.due(kind)
    ]
    return "\n".join(rules + prompts)


@pytest.mark.parametrize(("name", "silent"), [("bullwhip", {"talk": False}), ("firm", {"reports": False})])
def test_with_talk_off_there_is_no_word_of_it(name, silent):
    assert "nothing." in all_text(new_game(name))
    text = all_text(new_game(name, **silent))
    assert [word for word in ("said", '"say"', "report", "nothing else") if word in text] == []


def test_bullwhip_says_that_the_week_after_the_last_order_counts():
    game = new_game("bullwhip", weeks=35)
    assert "The last week is 34, and the cost of week 35 counts too." in game.prompt_text(game.view(0))


def shared_start(one, other):
    return next(place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)


@pytest.mark.parametrize(("name", "settings"), [("bullwhip", {"share": "all"}), ("firm", {"shifts": 12})])
def test_a_prompt_begins_as_the_last_did_so_that_a_server_reads_little_anew(name, settings):
    game = new_game(name, **settings)
    by_turn = [[game.prompt_text(game.view(slot)) for slot in game.slots] for _ in play_fallbacks(game)]
    for prompts in zip(*by_turn, strict=True):
        anew = [len(now) - shared_start(last, now) for last, now in pairwise(prompts)]
        assert anew[-1] < anew[3] + 40
        assert len(prompts[-1]) > len(prompts[4]) + 200


@pytest.mark.parametrize("name", game_names())
def test_the_rules_have_no_reply_to_copy(name):
    game = new_game(name)
    for slot in game.slots:
        with pytest.raises(Unreadable):
            first_object(start_message(game, slot).rules)


@pytest.mark.parametrize("name", game_names())
def test_the_goal_is_told_and_changes_no_score(name):
    trial = new_game(name).trial_settings
    own, team = new_game(name, **trial), new_game(name, goal="team", **trial)
    assert "You play for the whole" not in all_text(own)
    told = all_text(team)
    assert told.count("You play for the whole") == len(team.slots)
    assert "Your score is" not in told
    assert team.scores() == own.scores()


def test_a_cog_is_told_how_it_spent_its_last_order():
    game = new_game("collab-cooking", ticks=150)
    plan, move = game.kinds
    for tick in range(100):
        game.step(plan, {})
        game.step(
            move,
            {
                slot: game.fallback(move, slot, Cause.AWAY if slot or tick < 50 else Cause.TIMEOUT)
                for slot in game.slots
            },
        )
    assert "worked for 0, walked for 0, was blocked for 0 and stood idle for 50." in game.prompt_text(
        game.view(0)
    )
    busy = game.view(1).spent
    assert busy.working + busy.walking + busy.blocked + busy.idle == 50
    assert min(busy.working, busy.walking) > 0
