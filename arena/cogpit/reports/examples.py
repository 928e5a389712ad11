"""A match's decisions as chat messages, for fine-tuning. They come by simulation, so any player's can be had."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from cogpit.matches.prompt_preview import chat_of
from cogpit.reports.runs import played
from cogpit_referee import draws, verifying
from cogpit_referee.failures import Cause
from cogpit_referee.game import Action, AskKind, Game, Illegal
from cogpit_referee.replays import Replay
from cogpit_referee.steps import steps_in, walk

# One seed in so many is kept for testing.
TEST_EVERY = 5


class Example(NamedTuple):
    slot: int
    turn: int
    messages: list[dict[str, str]]


def split_of(seed: int) -> str:
    """It follows from the seed alone, so no seed is on both sides, whichever exports are put together."""
    return "train" if draws.integer(seed, "split", 1, TEST_EVERY) > 1 else "test"


def examples_in(replay: Replay) -> Iterator[Example]:
    """One for each decision that has a prompt, and that its player made."""
    played(replay)  # it must verify
    game = verifying.new_game(replay, replay.header["settings"])
    # By kind and slot, the prompt that is yet to be answered. On a live clock, advice lands some turns after it.
    open_prompts: dict[tuple[str, int], str] = {}
    for step in walk(game, steps_in(replay.turns, game.kinds)):
        if not step.kind.prompted:
            continue
        asked = {slot: game.prompt_text(game.view(slot)) for slot in game.due(step.kind)}
        for slot, action, cause in step.decisions:
            if action is None and cause is Cause.TIMEOUT:  # it sat out, since its last ask is still open
                continue
            prompt = open_prompts.pop((step.kind.name, slot), "") or asked.pop(slot, "")
            if action and not cause:
                texts = (*chat_of(game, slot, prompt), _reply_for(game, step.kind, slot, action))
                roles = ("system", "user", "assistant")
                messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]
                yield Example(slot, step.turn, messages)
        for slot, prompt in asked.items():
            open_prompts.setdefault((step.kind.name, slot), prompt)


def _reply_for(game: Game[Any], kind: AskKind, slot: int, action: Action) -> str:
    """The action as JSON. Empty fields are left out, where that means the same."""
    short = {key: value for key, value in action.items() if value not in ("", None)}
    try:
        is_the_same = game.accept(kind, slot, short) == game.accept(kind, slot, action)
    except Illegal:
        is_the_same = False
    return json.dumps(short if is_the_same else action, ensure_ascii=False)
