"""Slows down whoever guesses at the class's code."""

# Each wrong code is held against its address for so long, one after another.
SECONDS_PER_GUESS = 2


class WrongCodes:
    """Only wrong codes count, so any number of students behind one address can give the right one."""

    def __init__(self, allowance: int) -> None:
        """An address can give so many wrong codes at once."""
        self._allowance = allowance
        # By address, when all its wrong codes will have been forgotten.
        self._clear_at: dict[str, float] = {}

    def may_try(self, address: str, now: float) -> bool:
        return self._clear_at.get(address, now) - now <= (self._allowance - 1) * SECONDS_PER_GUESS

    def count_wrong(self, address: str, now: float) -> None:
        self._clear_at = {each: time for each, time in self._clear_at.items() if time > now}
        self._clear_at[address] = self._clear_at.get(address, now) + SECONDS_PER_GUESS
