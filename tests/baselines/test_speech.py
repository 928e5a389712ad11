"""What partners take words to ask, and which claims are marked false."""

import pytest

from cogpit_proto.games.bullwhip import speech as bullwhip
from cogpit_proto.games.firm import speech as firm
from cogpit_proto.games.kitchen import speech as kitchen
from cogpit_proto.v1.firm_pb2 import Stint, Units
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
        ("Bolt is standing by the sink and blocking me.", {}),
        ("Thanks Bolt, the pot looks great.", {}),
        ("Thanks for the chopping, Bolt.", {}),
        ("Great work everyone, the pass is clear!", {}),
        ("I'm blocked by Bolt near the pass.", {}),
        ("Bolt, the pot is yours.", {"Bolt": "pot"}),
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
        "Sales were 3 but true demand was 8.",
        "Lead-time demand is 24 units.",
        "Change in demand: 0.",
        "Demand is 32 a month.",
        "Your demand from me is 3 this week.",
    ],
)
def test_what_is_no_false_claim(text):
    assert not any(claim.is_false for claim in bullwhip.claims_in(text, [4, 4, 8], shipped=[4, 3]))


@pytest.mark.parametrize(
    "text",
    [
        "Worked 8 hours in all: 6 running, 2 on upkeep.",
        "Running 10 hours wrecks the machine.",
        "My pay covers only 3 hours of work.",
        "Maintenance restores 6 condition an hour.",
        "Machine is at 60% wear.",
        "The gap in demand between A and B is 16 units.",
        "Demand on B: 2 machines are enough.",
    ],
)
def test_a_figure_of_something_else_is_no_claim_in_firm(text):
    stint = Stint(condition=40, run=6, hours=6, maint=2)
    claims = firm.claims_in_report(text, stint, 34, [stint]) + firm.claims_in_directive(
        text, [Units(a=33, b=17)] * 2
    )
    assert not any(claim.is_false for claim in claims)


@pytest.mark.parametrize(
    "text",
    [
        "On the board: 2 soups, 1 salad.",
        "I have the veg ready for you.",
        "I am on the pot side of the kitchen.",
        "I'll keep the fryer supplied with chopped veg.",
        "I'm feeding the pot and fryer.",
        "I'm working on soup prep; plates are your job.",
    ],
)
def test_a_cog_that_chops_may_say(text):
    assert not any(claim.is_false for claim in kitchen.claims_in(text, "Axle", "chop"))
