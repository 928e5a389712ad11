"""The settings that every game has."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from cogpit_referee.mistakes import Mistake, describe

DAY = 86_400
CALLS_PER_ASK = 4
_Goal = Annotated[Literal["own", "team"], BeforeValidator(lambda text: str(text).strip().lower())]


def reply_timeout(default: float) -> float:
    """Returns the field `reply_timeout` with another default, as in `reply_timeout: float = reply_timeout(30)`."""
    return Field(
        float(default),
        gt=0,
        le=DAY,
        description="how many seconds a player has for each attempt at a decision",
    )


class Settings(BaseModel):
    """The settings that every game has. A game adds its own in a subclass, as Pydantic fields with defaults.

    Give each field a `description`, which `cogpit games GAME` shows. An instance cannot be changed.

    Attributes:
        added_later: The names of any settings that were added after the game's first release. A stored match that
            lacks one counts as played with its default, and so can still be reused.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    reply_timeout: float = reply_timeout(60)
    episode_timeout: float = Field(
        1200.0,
        ge=0,
        description="a match's time limit in seconds; 0 means no limit. "
        "No turn starts after 60% of this time, so that the last turn can finish",
    )
    connect_timeout: float = Field(
        60.0, gt=0, le=DAY, description="how many seconds to wait for the players to connect"
    )
    requests_per_minute: int = Field(
        0, ge=0, description="the most model calls a minute, for all seats together; 0 means no limit"
    )
    calls_per_ask: int = Field(
        CALLS_PER_ASK,
        ge=1,
        le=64,
        description="the most model calls that a bot may make in one attempt at a decision",
    )
    alias_draw: int = Field(
        0,
        ge=0,
        description="change this to give the seats other aliases (the names by which they know each other) on the "
        "same seed",
    )
    goal: _Goal = Field(
        "own",
        description="whether seats are told to play for their own score or for the team's; "
        "the scoring itself does not change",
    )

    added_later: ClassVar[tuple[str, ...]] = ()

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_for_a_number(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError(f"cannot be {str(value).lower()}")
        return value

    @classmethod
    def parse(cls, values: Mapping[str, object]) -> Self:
        """Returns the settings for values from a user or a replay. A bad value raises a Mistake. No file is read."""
        for key in values:
            if key not in cls.model_fields:
                raise Mistake(f"unknown setting {key!r}; choose from {', '.join(sorted(cls.model_fields))}")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise Mistake(f"bad setting {describe(error)}") from None

    @classmethod
    def has_the_common_goal(cls) -> bool:
        """Returns whether `goal` is Cogpit's common setting, and not a setting of the game's own with that name."""
        return cls.model_fields["goal"].description == Settings.model_fields["goal"].description

    @classmethod
    def goal_in(cls, values: Mapping[str, object]) -> str:
        """Returns "team" if seats with those settings are told to play for the team, and otherwise "own"."""
        return "team" if cls.has_the_common_goal() and values.get("goal") == "team" else "own"

    def with_implied_goal(self, goal: object) -> Self:
        """Returns a copy with that goal, unless the user has set a goal or the game has its own setting `goal`."""
        if "goal" in self.model_fields_set or not self.has_the_common_goal():
            return self
        return self.model_copy(update={"goal": goal})

    @classmethod
    def _newer(cls) -> tuple[str, ...]:
        newer = (*cls.added_later, "calls_per_ask", "alias_draw")
        return (*newer, "goal") if cls.has_the_common_goal() else newer

    def as_first_written(self) -> str:
        """Returns the text from which the name of a run's folder is made.

        It is the settings as JSON, without any that were added later and are at their defaults, so that adding a
        setting renames no folder. The text also says whether the user set `goal`.
        """
        changed = self.model_dump(exclude_defaults=True)
        written = self.model_dump_json(exclude={key for key in self._newer() if key not in changed})
        return f"{written} with its goal given" if "goal" in self.model_fields_set else written

    @classmethod
    def unrecorded(cls, recorded: Mapping[str, object]) -> dict[str, object]:
        """Returns the default of each setting that a stored record lacks because the setting was added later."""
        return {key: cls.model_fields[key].default for key in cls._newer() if key not in recorded}

    @classmethod
    def amended(cls, values: Mapping[str, object], changes: Mapping[str, object]) -> dict[str, object]:
        """Applies the changes, checks the result, and returns it as plain JSON. A change to None restores a default."""
        merged = {key: value for key, value in {**values, **changes}.items() if value is not None}
        return cls.parse(merged).model_dump(mode="json", exclude_unset=True)

    @classmethod
    def read_files(cls, values: Mapping[str, object], folder: Path) -> Mapping[str, object]:
        """Returns the values with the content of any file that they name. Relative paths start from `folder`.

        Override this if a setting names a file, so that a replay can be read without that file.
        """
        return values
