from cogpit.testing import check_game


def secrets(game, slot):
    """A seat sees the targets, and nobody's running total of misses."""
    yield True, "the targets", lambda copy: copy.targets.append(99.0)
    yield False, "the misses", lambda copy: setattr(copy, "misses", [99.0] * 3)


def test_the_game():
    check_game("guess", secrets=secrets)
