"""What must hold for every registered game."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogpit_baselines.registry import baselines_of
from cogpit_referee import replies
from cogpit_referee.match import start_message
from cogpit_referee.registry import find_game, game_names
from cogpit_referee.scorebook import state_hash
from support.fake_clock import new_game
from support.secrets import SECRETS, assign
from support.simulating import step

every_game = pytest.mark.parametrize("name", game_names())


def mixed_policies(game):
    names = sorted(baselines_of(game.name).policies)
    return [names[(game.seed + slot) % len(names)] for slot in game.slots]


def history(name, seed):
    game = new_game(name, seed)
    return [(step(game, mixed_policies(game)), state_hash(game)) for _ in range(min(game.turns, 100))]


def all_it_is_told(game, slot):
    view = game.view(slot)
    return view.SerializeToString(), game.prompt_text(view), start_message(game, slot).SerializeToString()


@every_game
def test_the_same_seed_gives_the_same_match(name):
    assert history(name, 1) == history(name, 1) != history(name, 2)


@pytest.mark.parametrize(
    ("name", "baseline"),
    [(name, baseline) for name in game_names() for baseline in baselines_of(name).policies],
)
def test_a_baseline_is_legal_and_needs_only_its_view(name, baseline):
    policy = baselines_of(name).policies[baseline]
    for seed in range(4):
        game, seen = new_game(name, seed), []
        while game.turn < min(game.turns, 150):
            seen.append((game.view(seed), policy(game.view(seed))))
            step(
                game,
                [baseline if (slot + seed) % 3 else other for slot, other in enumerate(mixed_policies(game))],
            )
            game.accept(game.kinds[-1], seed, replies.fields_of(policy(game.view(seed))))
        assert all(policy(view) == action for view, action in reversed(seen))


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
def test_a_seat_is_told_all_that_it_may_know_and_nothing_else(name):
    game = new_game(name)
    moments = {0, 1, game.turns // 3, game.turns - 1}
    while game.turn < game.turns:
        for slot in game.slots if game.turn in moments else ():
            before = all_it_is_told(game, slot)
            for visible, what, change in [(False, *assign("seed", 12345)), *SECRETS[name](game, slot)]:
                changed = copy.deepcopy(game)
                change(changed)
                after = all_it_is_told(changed, slot)
                assert after[0] != before[0] if visible else after == before, (game.turn, slot, what)
        step(game, mixed_policies(game))


@every_game
def test_the_rules_text_follows_every_public_setting(name):
    game = new_game(name)
    slot = game.roles.index(game.role_names[0])
    public = game.public_settings(slot)
    before = game.rules_text(public, game.roles[slot])
    assert before == start_message(game, slot).rules
    for field, value in public.ListFields():
        if field.name in type(game.settings).model_fields:
            other = (
                not value if isinstance(value, bool) else value + 1 if isinstance(value, int) else "changed"
            )
            changed = copy.deepcopy(game)
            assign(f"settings.{field.name}", other)[1](changed)
            assert start_message(changed, slot).rules != before, field.name


@every_game
def test_the_example_in_the_rules_is_a_legal_reply(name):
    game = new_game(name)
    for slot in game.slots:
        example = replies.first_object(start_message(game, slot).rules.rpartition("Example:")[2])
        assert game.accept(game.kinds[0], slot, example).items() >= example.items()


@every_game
def test_partners_are_baselines(name):
    assert set(find_game(name).partners) <= set(baselines_of(name).policies)


def test_a_workers_rules_hold_no_price(monkeypatch):
    game = new_game("firm")
    before = [all_it_is_told(game, slot) for slot in game.slots]
    monkeypatch.setattr("cogpit_referee.games.firm.rules.PRICE", 11)
    monkeypatch.setattr("cogpit_referee.games.firm.rules.SCRAP_PRICE", 3)
    assert [slot for slot in game.slots if all_it_is_told(game, slot) != before[slot]] == [game.manager]
