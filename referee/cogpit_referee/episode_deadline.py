"""When `episode_timeout` ends a match, and the warning that it is going to."""

import asyncio
from collections.abc import Callable
from typing import Any

from cogpit_referee.game import Game

# No turn opens after this part of episode_timeout, so that the last one has time to end.
DEADLINE_SHARE = 0.6
# The first turn alone may be slow, as while a server loads its model.
TURNS_TO_FORESEE = 2


class EpisodeDeadline:
    def __init__(self, game: Game[Any], timeout: float | None, warn: Callable[[str], None]) -> None:
        self._game = game
        self._timeout = timeout
        self._warn = warn
        self._now = asyncio.get_running_loop().time
        self._began_at, self._first_turn = self._now(), game.turn
        self._has_warned = False

    def has_passed(self) -> bool:
        """To be asked before each turn."""
        game, played = self._game, self._game.turn - self._first_turn
        if not (self._timeout and played):
            return False
        elapsed, deadline = self._now() - self._began_at, DEADLINE_SHARE * self._timeout
        pace = elapsed / played
        last_turn_opens_at = pace * (game.turns - 1 - self._first_turn)
        is_foreseen = played >= TURNS_TO_FORESEE and last_turn_opens_at >= deadline
        if (elapsed >= deadline or is_foreseen) and not self._has_warned:
            self._has_warned = True
            self._warn(
                f"at {pace:.3g} seconds a {game.turn_name}, episode_timeout={self._timeout:g} ends the match "
                f"before its last {game.turn_name}. Set episode_timeout=0 to play it whole"
            )
        return elapsed >= deadline
