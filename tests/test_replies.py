import pytest

from cogpit_proto.rounding import round_half_away
from cogpit_referee import replies
from support.fake_clock import new_game
from support.running import reference

ROWS = reference("replies.jsonl")


def first_turn(row):
    game = new_game(row["game"], **({"kitchen": "forced"} if row["role"] == "Cog" else {}))
    return game, game.roles.index(row["role"])


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['game']}: {row['why']}")
def test_reference_replies(row):
    game, slot = first_turn(row)
    try:
        action = game.accept(game.kinds[0], slot, replies.first_object(row["text"]))
        outcome = {key: action[key] for key in row["expect"]}
    except replies.Unreadable:
        outcome = "parse"
    except replies.Illegal:
        outcome = "illegal"
    assert outcome == row["expect"]


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('{"order": 1, "say": "' + "é" * 33_000 + '"}', "64 KiB"),
        ('{"a":' + "[" * 30_000 + "]" * 30_000 + "}", "too deep"),
        ('{"say": "never closed }', "never closed"),
        ('{no} {"order": 1}', "not valid JSON"),
    ],
    ids=["long", "deep", "open", "only the first span"],
)
def test_an_unreadable_reply_is_told_why(text, hint):
    with pytest.raises(replies.Unreadable, match=hint):
        replies.first_object(text)


@pytest.mark.parametrize(
    "value", ["NaN", '"nan"', '"inf"', '"1_0"', '"٣"', "9" * 5000, "-0.5", "[4]"], ids=lambda v: v[:9]
)
def test_what_is_no_order(value):
    with pytest.raises(replies.Illegal):
        replies.whole_number(replies.first_object(f'{{"order": {value}}}'), "order", 0, 500)


def test_rounding_is_half_away_from_zero():
    values = [0.5, 1.5, 2.5, -2.5, 0.49999999999999994, -0.4]
    assert [round_half_away(value) for value in values] == [1, 2, 3, -3, 0, 0]


def test_every_kind_of_line_break_becomes_one_space():
    assert replies.speech(" a\u2028\x85b\r\n\fc ", 120) == "a b c"
