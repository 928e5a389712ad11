"""What must hold for every registered game."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogpit.testing.checks import CHECKS, GameUnderTest, all_it_is_told, history
from cogpit_referee import replies
from cogpit_referee.registry import find_game, game_names
from support.fake_clock import new_game
from support.running import ROOT, lines, play_here
from support.secrets import SECRETS

every_game = pytest.mark.parametrize("name", game_names())


@pytest.mark.slow
@every_game
@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
def test_the_suite_of_check_game(name, check):
    check(GameUnderTest(find_game(name), secrets=SECRETS[name]))


@every_game
def test_another_seed_gives_another_match(name):
    trial = GameUnderTest(find_game(name))
    assert history(trial, 1) == history(trial, 1) != history(trial, 2)


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 12)
    | st.integers()
    | st.floats()
    | st.text(st.characters())
    | st.sampled_from(["A", "line b", "veg", "north", "7", "1e999", "1e-999", "\ud800", "\n" * 9, "x" * 700]),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=6,
)


@pytest.mark.slow
@every_game
@given(data=st.data())
def test_any_reply_gives_a_legal_action_or_a_named_cause(name, data):
    game = new_game(name)
    for kind in game.kinds:
        keys = st.sampled_from([field.name for field in kind.action.DESCRIPTOR.fields])
        actions = {}
        for slot in game.slots:
            objects = st.dictionaries(keys, VALUES).map(json.dumps)
            text = data.draw(
                st.text('{}"\\:, a1', max_size=12) | st.tuples(st.text(max_size=5), objects).map("".join)
            )
            try:
                actions[slot] = game.accept(kind, slot, replies.first_object(text))
            except (replies.Unreadable, replies.Illegal) as refusal:
                assert str(refusal).encode()
                actions[slot] = game.fallback(kind, slot, "parse")
        json.dumps([actions, game.step(kind, actions)], ensure_ascii=False, allow_nan=False).encode()
    assert all(all_it_is_told(game, slot) for slot in game.slots)


@every_game
def test_the_docs_name_every_event(name):
    trial = GameUnderTest(find_game(name))
    play_here(
        name, "prompt:No key.", *(f"scripted:{each}" for each in trial.mixed_team(trial.new_game())[1:])
    )
    events = [event for line in lines("match/replay.jsonl") for event in line.get("events", [])]
    rows = (ROOT / "docs/files.md").read_text().splitlines()
    for kind, fields in {(event["type"], tuple(event)) for event in events}:
        described = "".join(row for row in rows if row.startswith(f"| `{kind}`"))
        assert [field for field in fields if field != "type" and f"`{field}`" not in described] == [], kind


def test_no_module_outside_a_games_own_folders_names_a_game():
    names = re.compile("bullwhip|(?<!con)firm|kitchen|cooking|retailer", re.IGNORECASE)
    modules = [path for path in ROOT.glob("*/cogpit*/**/*") if path.suffix in (".py", ".js", ".css")]
    shared = [path for path in modules if not names.search(str(path.relative_to(ROOT)))]
    assert len(shared) > 100
    naming = [
        (path.name, line) for path in shared for line in path.read_text().splitlines() if names.search(line)
    ]
    assert naming == [("limits.py", 'DEFAULT_GAME = "bullwhip"')]


def test_a_workers_rules_hold_no_price(monkeypatch):
    game = new_game("firm")
    before = [all_it_is_told(game, slot) for slot in game.slots]
    monkeypatch.setattr("cogpit_referee.games.firm.rules.PRICE", 11)
    monkeypatch.setattr("cogpit_referee.games.firm.rules.SCRAP_PRICE", 3)
    assert [slot for slot in game.slots if all_it_is_told(game, slot) != before[slot]] == [game.manager]
