from cogpit_baselines import Baselines
from guess_game.guess_pb2 import Action, View


def follower(view: View) -> Action:
    """Guesses the last target."""
    return Action(guess=int(view.targets[-1]) if view.targets else 50)


def undercutter(view: View) -> Action:
    """Guesses two thirds of what a follower would."""
    return Action(guess=follower(view).guess * 2 // 3)


BASELINES = Baselines(default="follower", policies={"follower": follower, "undercutter": undercutter})
