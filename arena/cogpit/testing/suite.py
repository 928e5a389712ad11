"""What must hold for every game."""

from collections.abc import Mapping
from typing import Any

from cogpit.testing import integration, rules, secrecy
from cogpit.testing.trial import Secrets, Trial
from cogpit_referee.game import Game
from cogpit_referee.registry import find_game

CHECKS = (
    rules.its_declarations_agree,
    rules.same_seed_gives_same_match,
    rules.baselines_are_legal_and_need_only_their_view,
    rules.any_reply_gives_a_legal_action_or_a_hint,
    rules.the_example_in_the_rules_is_a_legal_reply,
    secrecy.a_seat_is_told_all_that_it_may_know_and_nothing_else,
    secrecy.the_rules_text_follows_every_public_setting,
    integration.a_match_among_baselines_verifies,
    integration.its_pages_are_installed,
    integration.its_spaces_hold_its_views_and_only_legal_actions,
)


def check_game(
    game: str | type[Game[Any]],
    *,
    settings: Mapping[str, object] | None = None,
    secrets: Secrets | None = None,
) -> None:
    """Holds an installed game to all that Cogpit's own are held to. The first failure is an AssertionError.

    Without `secrets`, the only thing that is known to be hidden is the seed. `secrets(game, slot)` yields
    `(visible, name, change)` for each other thing that matters: `change` alters it in a copy of the game,
    and that seat's view must then differ if it is `visible`, and all that it is told must be the same if not.
    """
    trial = Trial(find_game(game) if isinstance(game, str) else game, settings or {}, secrets)
    trial.new_game()  # a mistake in the settings is the caller's, not the game's
    for check in CHECKS:
        try:
            check(trial)
        except Exception as error:
            cause = str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
            claim = check.__name__.replace("_", " ")
            raise AssertionError(f'{trial.game.name} fails the check "{claim}": {cause}') from error
