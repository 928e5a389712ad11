"""The ranks that each player could truly have, given how noisy the scores are."""

from collections.abc import Sequence


def rank_ranges(by_seed: Sequence[Sequence[float]], error: float) -> list[tuple[int, int]]:
    """For each player's scores, its best and its worst rank. All hold together, but for that chance of error.

    Every pair has a paired t-test, and Holm's method corrects for their number. A player is then
    behind those who beat it, and ahead of those whom it beats.
    """
    count = len(by_seed)
    best, worst = [1] * count, [count] * count
    tests = sorted(_paired_tests(by_seed))
    for done, (chance, winner, loser) in enumerate(tests):
        if chance > error / (len(tests) - done):
            break
        best[loser] += 1
        worst[winner] -= 1
    return list(zip(best, worst, strict=True))


def _paired_tests(by_seed: Sequence[Sequence[float]]) -> list[tuple[float, int, int]]:
    """For each pair: the two-sided p-value, the player with the higher mean, and the other."""
    import numpy as np
    from scipy.special import stdtr

    if len(by_seed) < 2 or (seeds := len(by_seed[0])) < 2:
        return []
    scores, tests = np.array(by_seed), []
    for one in range(len(scores) - 1):
        differences = scores[one] - scores[one + 1 :]
        means, errors = differences.mean(axis=1), differences.std(axis=1, ddof=1) / seeds**0.5
        with np.errstate(divide="ignore", invalid="ignore"):
            chances = np.where(errors > 0, 2 * stdtr(seeds - 1, -abs(means) / errors), means == 0)
        for other, (chance, mean) in enumerate(zip(chances.tolist(), means.tolist(), strict=True), one + 1):
            tests.append((chance, one, other) if mean > 0 else (chance, other, one))
    return tests
