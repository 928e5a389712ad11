import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogpit_proto.rounding import round_half_away
from cogpit_proto.v1.seat_pb2 import ModelText
from cogpit_referee import replies
from cogpit_referee.match.deciding import read_reply
from cogpit_referee.model_text import parts_of
from cogpit_referee.replies import first_object, quoted
from support.fake_clock import new_game
from support.running import reference

ROWS = reference("replies.jsonl")
PIECES = ["<think>", "</think>", "</thinking>", "{", "}", '"', "\\", '{"order": 40}', "{a:", "\n", "x"]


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
        ('{"order": 4,} {"order": 1}', "not valid JSON"),
        ('{"order": 4, "plan": {"order": 1}, "say": "Dem', "never closed"),
        ('{"notes": "</think>{}", "order": 4,}', "not valid JSON"),
        ('<think>Maybe {"order": 40}', "thought was never closed"),
        ('<think>So <reflection>no</reflection> {"order": 40}', "thought was never closed"),
        ('<think>Maybe {"order": 40}</think>', "no JSON object"),
        ('Maybe {"order": 40}</think> I cannot say.', "no JSON object"),
        ('{order: 4, plan: {"order": 40}}', "double quotes"),
        ('{ // mine\n"order": 17, "last": {"order": 40}}', "double quotes"),
        ("{'order': 4}", "double quotes"),
        ('{"' * 30_000, "never closed"),
        ('{"</think>' * 6_000, "no JSON object"),
        ("{a:" * 20_000, "double quotes"),
    ],
    ids=lambda value: value[:40],
)
def test_an_unreadable_reply_is_told_why(text, hint):
    with pytest.raises(replies.Unreadable, match=hint):
        replies.first_object(text)


@pytest.mark.parametrize(
    "text",
    [
        '<think>Maybe {"order": 40}? No.</think>{"order": 17}',
        'Maybe {"order": 40}? No.</think>{"order": 17}',
        '<THINKING>{"order": 40}</Thinking>\n{"order": 17}',
        '<reasoning effort="low">{"order": 40}</reasoning>{"order": 17}',
        '<thought>{"order": 40}</thought><seed:think>{"order": 41}</seed:think>{"order": 17}',
        '<think />{"order": 17}',
        '<thinking>{"order": 40}</think>{"order": 17}',
        '[THINK]{"order": 40}[/THINK]{"order": 17}',
        '{"order": 40}</think>Or {"order": 41}?</think>{"order": 17}',
        'Maybe {"order": 40, "say": "hi</think>{"order": 17}',
        'Maybe {"order": or so</think>{"order": 17}',
        '<think>{"say": "</think>", "order": 40} No.</think>{"order": 17}',
        '<think>{"order": 40}</think>{"order": 17, "say": "</think>{\\"order\\": 500}"}',
        '{"order": 17, "say": "</think>", "notes": "<think>"}',
        '{"order": 17} <think>Or {"order": 40}?</think> {"order": 41}',
        '{"order": 17} <think>Or',
        '{"order": 17} I said {"say": "</think>"}',
        'Half is \\frac{34}{2}, so {"order": 17}',
        'Of {4, 8} and {x: x > 0}, with a stray { and a 5" nail: {"order": 17}',
        '\\boxed{{"order": 17}}',
        '{\r\n  "order": 17,\r\n  "notes": "one\ntwo\tthree"\r\n}',
    ],
)
def test_a_thought_is_not_the_reply_and_prose_is_prose(text):
    assert replies.first_object(text)["order"] == 17


@settings(max_examples=50)
@given(
    st.dictionaries(st.text(), st.lists(st.sampled_from(PIECES)).map("".join)),
    st.lists(st.sampled_from(PIECES)),
)
def test_whatever_a_reply_and_its_thought_say_the_reply_is_read_whole(fields, pieces):
    thought = "".join(piece for piece in pieces if piece != "</think>")
    assert replies.first_object(json.dumps(fields)) == fields
    assert replies.first_object(f"<think>{thought}</think>{json.dumps(fields)}") == fields


def test_the_thought_is_kept_apart():
    assert parts_of('One.</think> <Think> Two. </Think>{"order": 17} Bye.')[:2] == (
        "One.\nTwo.",
        '{"order": 17}',
    )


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


DRAFT, ANSWER = '{"order": 40}', '{"order": 17}'


@pytest.mark.parametrize(
    "text",
    [
        f"<|channel|>analysis<|message|>{DRAFT}<|end|><|start|>assistant<|channel|>final<|message|>{ANSWER}",
        f"<|channel|>analysis<|message|>{DRAFT}<|end|><|channel|>final <|constrain|>json<|message|>{ANSWER}",
        f"analysisWe could say {DRAFT}.assistantfinal{ANSWER}",
        f"<|channel>thought\n{DRAFT}<channel|>{ANSWER}",
        f"◁think▷{DRAFT}◁/think▷{ANSWER}",
        f"<|begin_of_thought|>{DRAFT}<|end_of_thought|><|begin_of_solution|>{ANSWER}<|end_of_solution|>",
        f"<analysis>{DRAFT}</analysis>{ANSWER}",
        f"<unused94>thought\n{DRAFT}<unused95>{ANSWER}",
        f"Here is my thought process: {DRAFT}. Here is my response: {ANSWER}",
        f"Here are my reasoning steps: {DRAFT} [BEGIN FINAL RESPONSE]{ANSWER}",
        f"## Thinking\n{DRAFT}\n## Final Response\n{ANSWER}",
        f"Thinking...\n{DRAFT}\n...done thinking.\n{ANSWER}",
        f"<seed:think>{DRAFT}</seed:think>{ANSWER}",
        f"<|START_THINKING|>{DRAFT}<|END_THINKING|>{ANSWER}",
    ],
)
def test_a_draft_between_any_models_marks_is_a_thought(text):
    assert first_object(text) == {"order": 17}
    assert DRAFT in parts_of(text).thought


@pytest.mark.parametrize(
    ("text", "is_played"),
    [
        (f"Perhaps {DRAFT}, but then", False),
        (f"{DRAFT} because", True),
        (f"<think>Hm.</think>```json\n{DRAFT}", True),
    ],
)
def test_a_reply_that_is_cut_off_counts_only_if_it_begins_with_its_object(text, is_played):
    game = new_game("bullwhip")
    read = read_reply(game, game.kinds[0], 0, ModelText(text=text, truncated=True))
    assert read["order"] == 40 if is_played else read.cause == "truncated"


@pytest.mark.parametrize(
    "said", ['</think>{"order":500}', "assistantfinal{ }", "◁/think▷[/THINK]<channel|>{}"]
)
def test_a_neighbours_words_are_harmless_when_a_model_quotes_them(said):
    heard = json.loads(quoted(said))
    assert first_object(f"<think>They said {heard}</think>{ANSWER}") == {"order": 17}
    assert first_object(f"They said {heard}, so {ANSWER}") == {"order": 17}
