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
    """The field, for a game whose default is another."""
    return Field(float(default), gt=0, le=DAY, description="seconds for each attempt at a decision")


class Settings(BaseModel):
    """A game adds its own settings in a subclass."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    reply_timeout: float = reply_timeout(60)
    episode_timeout: float = Field(
        1200.0, ge=0, description="seconds; no turn opens after 60% of it has passed; 0 is none"
    )
    connect_timeout: float = Field(
        60.0, gt=0, le=DAY, description="seconds to wait for the seats at the start"
    )
    requests_per_minute: int = Field(
        0, ge=0, description="model requests of all seats together; 0 is no limit"
    )
    calls_per_ask: int = Field(
        CALLS_PER_ASK, ge=1, le=64, description="model calls that a bot may make for one ask"
    )
    alias_draw: int = Field(
        0, ge=0, description="another number gives other aliases, and changes nothing else"
    )
    goal: _Goal = Field("own", description="what seats are told that they play for; it changes no score")

    # A game's settings that its earlier matches lack. At their defaults, they change no folder's name.
    added_later: ClassVar[tuple[str, ...]] = ()

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_for_a_number(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError(f"cannot be {str(value).lower()}")
        return value

    @classmethod
    def parse(cls, values: Mapping[str, object]) -> Self:
        """Settings from a user or a replay. Reads no file."""
        for key in values:
            if key not in cls.model_fields:
                raise Mistake(f"unknown setting {key!r}; choose from {', '.join(sorted(cls.model_fields))}")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise Mistake(f"bad setting {describe(error)}") from None

    @classmethod
    def has_the_common_goal(cls) -> bool:
        """False for a game that has a setting of its own by that name."""
        return cls.model_fields["goal"].description == Settings.model_fields["goal"].description

    @classmethod
    def goal_in(cls, values: Mapping[str, object]) -> str:
        """Returns "team" if seats with those settings are told to play for the team, and otherwise "own"."""
        return "team" if cls.has_the_common_goal() and values.get("goal") == "team" else "own"

    def with_implied_goal(self, goal: object) -> Self:
        """A goal that the user has given stays."""
        if "goal" in self.model_fields_set or not self.has_the_common_goal():
            return self
        return self.model_copy(update={"goal": goal})

    @classmethod
    def _newer(cls) -> tuple[str, ...]:
        newer = (*cls.added_later, "calls_per_ask", "alias_draw")
        return (*newer, "goal") if cls.has_the_common_goal() else newer

    def as_first_written(self) -> str:
        """As JSON, without the later settings that are at their defaults. A goal that was given differs from none."""
        changed = self.model_dump(exclude_defaults=True)
        written = self.model_dump_json(exclude={key for key in self._newer() if key not in changed})
        return f"{written} with its goal given" if "goal" in self.model_fields_set else written

    @classmethod
    def unrecorded(cls, recorded: Mapping[str, object]) -> dict[str, object]:
        """The settings that a record lacks, since they are newer. It was played with these, their defaults."""
        return {key: cls.model_fields[key].default for key in cls._newer() if key not in recorded}

    @classmethod
    def amended(cls, values: Mapping[str, object], changes: Mapping[str, object]) -> dict[str, object]:
        """The values with those changes, checked and in their plain form. None puts a setting back to its default."""
        merged = {key: value for key, value in {**values, **changes}.items() if value is not None}
        return cls.parse(merged).model_dump(mode="json", exclude_unset=True)

    @classmethod
    def read_files(cls, values: Mapping[str, object], folder: Path) -> Mapping[str, object]:
        """The values with the content of any file that they name, so that a replay stands alone."""
        return values
