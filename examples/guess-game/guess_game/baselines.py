from cogpit_baselines import Baselines
from guess_game.guess_pb2 import Action, View


def follower(view: View) -> Action:
    """Guesses the last target."""
    return Action(guess=int(view.targets[-1]) if view.targets else 50)


BASELINES = Baselines(default="follower", policies={"follower": follower})
