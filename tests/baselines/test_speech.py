"""What partners take words to ask, and which claims are marked false."""

import pytest

from cogpit_proto.games.bullwhip import speech as bullwhip
from cogpit_proto.games.firm import speech as firm
from cogpit_proto.games.kitchen import speech as kitchen
from speech import MESSAGES, READERS, measure

ALLIES = ("Bolt", "Gimbal", "Pinion")


@pytest.mark.parametrize("game", READERS)
def test_model_labelled_messages_are_understood_and_nobody_is_wrongly_accused(game):
    requests, false_claims, marks = (right / count for right, count in measure(game, MESSAGES))
    assert requests >= 0.9
    assert false_claims >= 0.8
    assert marks == 1


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        (
            "Bolt and Gimbal, please chop; Pinion: take the pass",
            {"Bolt": "chop", "Gimbal": "chop", "Pinion": "pass"},
        ),
        ("Everyone to the sink! Bolt, the pot.", {"Bolt": "pot", "Gimbal": "sink", "Pinion": "sink"}),
        ("Bolt, don't chop. Gimbal should not take the pass.", {}),
        ("I am on pot.", {}),
    ],
)
def test_each_alias_takes_the_next_job_that_is_named(text, asked):
    assert kitchen.requests_in(text, ALLIES) == asked


@pytest.mark.parametrize(
    ("directive", "hours"),
    [
        ("Six hours running, three on maintenance.", (6, 3)),
        ("Machines 1 and 3: run 8, maintain 2. Machine 2: run 5, maintain 4.", (5, 4)),
        ("Last shift of the game: everybody run 10, maintenance 0.", (10, 0)),
        ("Last shift you ran 4 hours.", (None, None)),
    ],
)
def test_a_directive_asks_hours_of_a_machine(directive, hours):
    assert firm.hours_asked(directive, 2) == hours


@pytest.mark.parametrize(
    "text",
    [
        "I expect demand of 12 next week.",
        "Is demand 12?",
        'The Wholesaler said "demand is 12".',
        "If demand is 12, we are short.",
        "Demand is not 12.",
        "Demand was 4 last week.",
        "Demand rose to 8 from 4 last week.",
    ],
)
def test_what_is_no_false_claim(text):
    assert not any(claim.is_false for claim in bullwhip.claims_in(text, [4, 4, 8]))
