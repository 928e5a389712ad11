"""The file with the score of each version of a prompt that was compared from the current folder."""

import contextlib

from pydantic import BaseModel, Field, JsonValue, ValidationError

from cogpit.recent import FOLDER, read_note, write_note
from cogpit_referee.replay.records import PRIVATE

# It holds standing orders, which are kept only in folders of this name.
HISTORY = FOLDER / PRIVATE / "history.jsonl"
HISTORY_FORMAT = 1
# As a comparison's second player, this word stands for the last different text of the first one's file.
PREVIOUS = "previous"


class Measurement(BaseModel):
    """A measurement records a prompt's text, and the score that it got in one comparison."""

    format: int = Field(HISTORY_FORMAT, le=HISTORY_FORMAT)
    name: str
    # The path of the prompt's file from the current folder, or "" if its text was given in the command.
    file: str
    orders: str
    # Whether it was the comparison's first player.
    is_first: bool
    game: str
    model: str
    panel: str
    # The settings that differ from the game's defaults.
    settings: dict[str, JsonValue]
    seeds: int
    # A digest of all that a score depends on apart from the orders. Only scores with the same one are comparable.
    terms: str
    # None if it was unranked, or the comparison was unfinished.
    mean: float | None
    low: float | None
    high: float | None
    folder: str

    @property
    def prompt(self) -> tuple[str, str]:
        """Returns what all the versions of one prompt have in common: the game, and the file or else the name."""
        return self.game, self.file or self.name


def read_measurements() -> list[Measurement]:
    """Returns them oldest first. A line that was cut off, or that a later release wrote, is passed over."""
    measurements = []
    for line in read_note(HISTORY).splitlines():
        with contextlib.suppress(ValidationError):
            measurements.append(Measurement.model_validate_json(line))
    return measurements


def add_measurements(measurements: list[Measurement]) -> None:
    # The line break comes first, so that a line which was cut off cannot spoil the next.
    write_note(HISTORY, "ab", "".join(f"\n{each.model_dump_json()}" for each in measurements).encode())
