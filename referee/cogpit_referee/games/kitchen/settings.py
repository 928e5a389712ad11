"""The kitchen's settings."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from cogpit_referee import draws
from cogpit_referee.games.kitchen.floor_plans import BUILT_IN, built_in_plan, checked_plan
from cogpit_referee.mistakes import Mistake, read_input
from cogpit_referee.replies import choice
from cogpit_referee.settings import DAY, Settings, reply_timeout

# One of the built-in plans, drawn from the seed.
ANY = "any"
_NAMES = (*BUILT_IN, ANY)


def _built_in_name(given: object) -> str | None:
    """The original game calls the first plan "open-kitchen"."""
    name = choice(given, (*_NAMES, "open-kitchen", "open_kitchen", "figure_eight"))
    return name and name.replace("_", "-").removesuffix("-kitchen")


class KitchenSettings(Settings):
    reply_timeout: float = reply_timeout(12)
    requests_per_minute: int = Field(
        26,
        ge=0,
        description="the most model calls a minute, for all seats together; 0 means no limit. "
        "The default applies only on a live clock",
    )
    kitchen: str = Field(
        "open",
        description=f"the floor plan: {', '.join(BUILT_IN)}, `{ANY}` for a random one of these, or the path of a "
        "floor plan file",
    )
    floor: str = Field(
        "", description="the text of the floor plan; normally you set `kitchen`, which fills this in"
    )
    ticks: int = Field(
        900, ge=50, le=10_000, description="how many ticks a match has; each cog makes one move in a tick"
    )
    tickets: Literal["shuffled", "cycle"] = Field(
        "shuffled",
        description="whether the tickets' recipes come in a shuffled sequence or a fixed cycle (hidden from seats)",
    )
    ticket_interval: int = Field(
        18, ge=4, le=100, description="how many ticks pass between new tickets (hidden from seats)"
    )
    clock: Literal["auto", "live", "lockstep"] = Field(
        "auto",
        description="`live` runs in real time, and `lockstep` waits for every answer. "
        "`auto` is live if a model or a person plays",
    )
    tick_timeout: float = Field(0.3, gt=0, le=DAY, description="how many seconds a bot has for each move")
    tick_seconds: float = Field(
        0.2, ge=0.05, le=5, description="how many seconds a tick lasts on a live clock"
    )
    talk: bool = Field(True, description="whether the team hears what a seat says")

    added_later: ClassVar = ("tick_seconds", "talk")

    @field_validator("tickets", "clock", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator("floor")
    @classmethod
    def _valid_plan(cls, floor: str) -> str:
        return checked_plan(floor)

    @model_validator(mode="before")
    @classmethod
    def _built_in(cls, values: dict[str, Any]) -> dict[str, Any]:
        if (values.get("kitchen"), values.get("floor")) == (ANY, ""):  # as a run stores `any`
            values = {key: value for key, value in values.items() if key != "floor"}
        if "floor" in values:
            named = values.get("kitchen", ANY) != ANY
            return values if named else {**values, "kitchen": "custom"}
        name = _built_in_name(values.get("kitchen", "open"))
        if name is None:
            raise ValueError(f"kitchen: choose from {', '.join(_NAMES)}, or give the path of a floor plan")
        return {**values, "kitchen": name} | ({} if name == ANY else {"floor": built_in_plan(name)})

    def with_a_floor(self, seed: int) -> Self:
        """With `any` replaced by the plan that this seed draws."""
        if self.floor:
            return self
        name = BUILT_IN[draws.integer(seed, "kitchen", 0, len(BUILT_IN) - 1)]
        return self.model_copy(update={"kitchen": name, "floor": checked_plan(built_in_plan(name))})

    @classmethod
    def amended(cls, values: Mapping[str, object], changes: Mapping[str, object]) -> dict[str, object]:
        """Another kitchen brings its own floor."""
        return super().amended(values, {"floor": None, **changes} if "kitchen" in changes else changes)

    @classmethod
    def read_files(cls, values: Mapping[str, object], folder: Path) -> Mapping[str, object]:
        name = values.get("kitchen")
        if not isinstance(name, str) or _built_in_name(name) or "floor" in values:
            return values
        path = folder / name
        if not os.path.exists(path):  # noqa: PTH110 - pathlib's raises on a name that is too long
            raise Mistake(
                f"unknown kitchen {name!r}; choose from {', '.join(_NAMES)}, or give the path of a floor plan"
            )
        try:
            return {**values, "kitchen": path.name, "floor": checked_plan(read_input(path, "floor plan"))}
        except ValueError as error:
            raise Mistake(f"in the floor plan {path}: {error}") from None
