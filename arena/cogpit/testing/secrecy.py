"""Checks of what a game tells its seats."""

import copy
from typing import Any

from cogpit.testing.trial import Trial, require
from cogpit_referee.game import Game
from cogpit_referee.match import start_message


def all_it_is_told(game: Game[Any], slot: int) -> tuple[bytes, str, bytes]:
    view = game.view(slot)
    return view.SerializeToString(), game.prompt_text(view), start_message(game, slot).SerializeToString()


def a_seat_is_told_all_that_it_may_know_and_nothing_else(trial: Trial) -> None:
    game = trial.new_game()
    moments = {0, 1, game.turns // 3, game.turns - 1}
    for _ in trial.asks(game):
        for slot in game.slots if game.turn in moments else ():
            _try_secrets(trial, game, slot)


def _change_seed(game: Any) -> None:
    game.seed = 12345


def _try_secrets(trial: Trial, game: Game[Any], slot: int) -> None:
    before = all_it_is_told(game, slot)
    the_seed = (False, "the seed", _change_seed)
    for visible, what, change in [the_seed, *(trial.secrets(game, slot) if trial.secrets else ())]:
        changed = copy.deepcopy(game)
        change(changed)
        after = all_it_is_told(changed, slot)
        if visible:
            require(
                after[0] != before[0], f"in turn {game.turn}, the view of slot {slot} does not show {what}"
            )
        else:
            require(after == before, f"in turn {game.turn}, slot {slot} can learn of {what}")


def the_rules_text_follows_every_public_setting(trial: Trial) -> None:
    game = trial.new_game()
    slot = game.roles.index(game.role_names[0])
    before = start_message(game, slot).rules
    for field, value in game.public_settings(slot).ListFields():
        if field.name in type(game.settings).model_fields and isinstance(value, int | float | str):
            changed = copy.deepcopy(game)
            changed.settings = game.settings.model_copy(update={field.name: _another(value)})
            require(
                start_message(changed, slot).rules != before,
                f"the rules text ignores the setting {field.name}",
            )


def _another(value: float | str) -> object:
    if isinstance(value, bool):
        return not value
    return "changed" if isinstance(value, str) else value + 1
