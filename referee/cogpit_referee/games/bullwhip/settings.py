"""Bullwhip's settings. Every default is the original game."""

from typing import ClassVar, Literal, TypeVar

from pydantic import Field, ValidationInfo, field_validator

from cogpit_proto.games.bullwhip import MAX_ORDER
from cogpit_proto.games.bullwhip.distributions import FORMS
from cogpit_referee.games.bullwhip.demand import ANY, MOST_WEEKS, SHAPES, STEP, read_demand
from cogpit_referee.games.bullwhip.figures import figures_in
from cogpit_referee.games.bullwhip.rules import ROLES, Terms
from cogpit_referee.settings import Settings

N = TypeVar("N", int, float)

MOST_COST, MOST_SHIPPING_DELAY = 1000, 6
_BY_STAGE = "one number for all stages, or four from the Retailer to the Factory"
# `planner` was tuned, and the original game was played, within these.
_CLASSIC_WEEKS, _CLASSIC_ORDER_DELAY = 60, 2


class BullwhipSettings(Settings):
    """A setting with a value for each stage is stored as one number if all four stages have the same value."""

    weeks: int = Field(
        36, ge=4, le=MOST_WEEKS, description="how many weeks a match has; each seat orders once a week"
    )
    talk: bool = Field(True, description="whether neighbouring stages can send each other messages")
    step_week: int | None = Field(
        None,
        ge=4,
        le=8,
        description="the week in which `step` demand rises (hidden from seats). "
        "For a week outside this range, give `demand` as a list",
    )
    step_level: int | None = Field(
        None, ge=7, le=12, description="the level to which `step` demand rises (hidden from seats)"
    )
    order_delay: int = Field(1, ge=1, le=4, description="how many weeks an order takes to reach the supplier")
    demand: str = Field(
        STEP,
        description=f"the customers' demand: a shape ({', '.join(SHAPES)}), `{ANY}` for a random shape, a "
        f"distribution ({', '.join(FORMS.values())}), or a list by week such as 4,4,8",
    )
    shipping_delay: int | tuple[int, ...] = Field(
        2,
        description=f"how many weeks goods take to reach a stage, from 1 to {MOST_SHIPPING_DELAY}. Give {_BY_STAGE}",
    )
    holding_cost: float | tuple[float, ...] = Field(
        0.5, description=f"the cost of keeping one unit in stock for a week. Give {_BY_STAGE}"
    )
    backlog_cost: float | tuple[float, ...] = Field(
        1.0, description=f"the cost of owing one unit for a week. Give {_BY_STAGE}"
    )
    opening_stock: int = Field(
        12, ge=0, le=10_000, description="how many units each stage has in stock at the start"
    )
    opening_flow: int = Field(
        4,
        ge=0,
        le=MAX_ORDER,
        description="the demand in week 0, and the size of every shipment and order that is on its way at the start",
    )
    max_order: int = Field(
        MAX_ORDER,
        ge=0,
        le=MAX_ORDER,
        description="the most that a stage may order in a week; a larger order is cut to this",
    )
    order_budget: int | None = Field(
        None,
        ge=0,
        le=MAX_ORDER * MOST_WEEKS,
        description="the most that a stage may order in the whole match; an order is cut to what is left",
        json_schema_extra={"unset": "none"},
    )
    share: Literal["none", "demand", "all"] = Field(
        "none",
        description="what every seat is also shown: `demand` is the customers' demand so far, and `all` adds each "
        "stage's stock, backlog and last order",
    )
    tell_demand: bool = Field(False, description="whether seats are told how demand is drawn")
    tell_weeks: bool = Field(True, description="whether seats are told which week is the last")

    added_later: ClassVar = (
        *("demand", "shipping_delay", "holding_cost", "backlog_cost", "opening_stock", "opening_flow"),
        *("max_order", "order_budget", "share", "tell_demand", "tell_weeks"),
    )

    @field_validator("demand", mode="plain", json_schema_input_type=str)
    @classmethod
    def _plain_demand(cls, given: object) -> str:
        return read_demand(given)

    @field_validator("holding_cost", "backlog_cost", mode="before")
    @classmethod
    def _costs(cls, given: object) -> float | tuple[float, ...]:
        figures = _one_or_four(given, "2,1.5,1,0.25")
        if not all(0 <= each <= MOST_COST for each in figures):
            raise ValueError(f"a cost must be from 0 to {MOST_COST}")
        return _plain(figures)

    @field_validator("shipping_delay", mode="before")
    @classmethod
    def _delays(cls, given: object) -> int | tuple[int, ...]:
        figures = _one_or_four(given, "2,2,2,3")
        if not all(each in range(1, MOST_SHIPPING_DELAY + 1) for each in figures):
            raise ValueError(f"a delay must be a whole number of weeks from 1 to {MOST_SHIPPING_DELAY}")
        return _plain(list(map(int, figures)))

    @field_validator("share", mode="before")
    @classmethod
    def _any_case(cls, given: object) -> object:
        return given.strip().lower() if isinstance(given, str) else given

    @field_validator(
        "order_delay", "opening_stock", "opening_flow", "max_order", "order_budget", mode="before"
    )
    @classmethod
    def _one_for_all(cls, given: object, info: ValidationInfo) -> object:
        if len(figures_in(given)) > 1:
            raise ValueError("give one whole number, which applies to all stages")
        is_lifted = info.field_name in ("max_order", "order_budget") and str(given).strip().lower() == "none"
        return cls.model_fields[str(info.field_name)].default if is_lifted else given

    @property
    def terms(self) -> Terms:
        return Terms(
            order_delay=self.order_delay,
            shipping_delays=_by_stage(self.shipping_delay),
            holding_costs=_by_stage(self.holding_cost),
            backlog_costs=_by_stage(self.backlog_cost),
            opening_stock=self.opening_stock,
            opening_flow=self.opening_flow,
            max_order=self.max_order,
            order_budget=self.order_budget,
        )

    @property
    def is_classic(self) -> bool:
        """Whether it is the original game, but for its talk, its shape of demand, or a little more time."""
        others = [name for name in self.added_later if name != "demand"]
        is_changed = self.model_dump(include=set(others), exclude_defaults=True) or ":" in self.demand
        return not is_changed and self.weeks <= _CLASSIC_WEEKS and self.order_delay <= _CLASSIC_ORDER_DELAY


def _one_or_four(given: object, example: str) -> list[float]:
    figures = figures_in(given)
    if len(figures) not in (1, len(ROLES)):
        raise ValueError(f"give {_BY_STAGE}, as in {example}. Write decimals with a point, not a comma")
    return figures


def _plain(figures: list[N]) -> N | tuple[N, ...]:
    return figures[0] if len(set(figures)) == 1 else tuple(figures)


def _by_stage(setting: N | tuple[N, ...]) -> tuple[N, ...]:
    return setting if isinstance(setting, tuple) else (setting,) * len(ROLES)
