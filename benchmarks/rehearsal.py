"""The kitchen match of the speed benchmark. Run as a player, it knows its moves and never thinks."""

import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from cogpit_baselines.kitchen import brigade
from cogpit_player.players import ScriptedPlayer
from cogpit_player.server import run_server
from cogpit_referee.games.kitchen.game import CollabCooking
from cogpit_referee.games.kitchen.settings import KitchenSettings
from support.simulating import play_ask


def new_game():
    return CollabCooking(1, KitchenSettings())


class Rehearsal:
    """By tick, the Move messages and the actions; and the seconds a tick that four brains took."""

    def __init__(self):
        game, self.moves, self.actions, self.thinking = new_game(), [], [], 0
        while game.turn < game.turns:
            views = [game.view(slot) for slot in game.slots]
            began = time.perf_counter()
            self.moves.append([brigade(view) for view in views])
            self.thinking += (time.perf_counter() - began) / game.turns
            self.actions.append(play_ask(game, game.kinds[-1], dict(enumerate(self.moves[-1])))[0])


class RehearsedPlayer(ScriptedPlayer):
    def __init__(self, moves):
        super().__init__()
        self.moves = moves

    def answer(self, ask, view):
        return self.moves[view.tick - 1][view.slot]


if __name__ == "__main__":
    moves = Rehearsal().moves
    run_server(lambda: RehearsedPlayer(moves))
