"""The rounding that every game's rules use."""


def round_half_away(value: float) -> int:
    """Rounds a half away from zero, where Python's `round` goes to the even neighbour."""
    whole = int(value)
    if abs(value - whole) < 0.5:
        return whole
    return whole + 1 if value > 0 else whole - 1
