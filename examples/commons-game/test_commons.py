import cogpit
from cogpit.testing import check_game


def secrets(game, slot):
    """A seat's view has its own total of coins, and no other seat's total."""
    for other in game.slots:
        yield (
            other == slot,
            f"the coins of slot {other}",
            lambda copy, other=other: copy.coins.__setitem__(other, 999),
        )


def test_the_game():
    check_game("commons", secrets=secrets)


def test_a_cheat_is_believed_only_once(tmp_path):
    match = cogpit.play("commons", ["scripted:cheat"], settings={"rounds": 3}, out=tmp_path, in_process=True)
    # In the first round the others give 10 each, so every share is 40 / 3. After that nobody gives.
    assert [round(seat["score"], 2) for seat in match.to_dict()["seats"]] == [43.33, 33.33, 33.33]
