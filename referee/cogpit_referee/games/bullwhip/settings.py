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
_BY_STAGE = "one figure, or four from the Retailer up"
# `planner` was tuned, and the original game was played, within these.
_CLASSIC_WEEKS, _CLASSIC_ORDER_DELAY = 60, 2


class BullwhipSettings(Settings):
    """A setting that is by stage is kept as one figure where all four are the same."""

    weeks: int = Field(36, ge=4, le=MOST_WEEKS, description="how many times each seat orders")
    talk: bool = Field(True, description="whether neighbours hear each other")
    step_week: int | None = Field(
        None,
        ge=4,
        le=8,
        description="when a step comes; hidden from seats. For any other, give demand as a list",
    )
    step_level: int | None = Field(
        None, ge=7, le=12, description="what demand steps up to; hidden from seats"
    )
    order_delay: int = Field(1, ge=1, le=4, description="weeks that an order takes to reach the supplier")
    demand: str = Field(
        STEP, description=f"{', '.join(SHAPES)}, {ANY}, {', '.join(FORMS.values())}, or a list such as 4,4,8"
    )
    shipping_delay: int | tuple[int, ...] = Field(
        2, description=f"weeks on the belt towards a stage, 1 to {MOST_SHIPPING_DELAY}: {_BY_STAGE}"
    )
    holding_cost: float | tuple[float, ...] = Field(
        0.5, description=f"of a unit in stock for a week: {_BY_STAGE}"
    )
    backlog_cost: float | tuple[float, ...] = Field(
        1.0, description=f"of a unit owed for a week: {_BY_STAGE}"
    )
    opening_stock: int = Field(12, ge=0, le=10_000, description="what each stage holds at the start")
    opening_flow: int = Field(
        4, ge=0, le=MAX_ORDER, description="fills every belt and the mail, and is week 0's demand"
    )
    max_order: int = Field(MAX_ORDER, ge=0, le=MAX_ORDER, description="a larger order is cut to this")
    order_budget: int | None = Field(
        None,
        ge=0,
        le=MAX_ORDER * MOST_WEEKS,
        description="a stage's orders are cut so as to come to no more than this in the match",
        json_schema_extra={"unset": "none"},
    )
    share: Literal["none", "demand", "all"] = Field(
        "none", description="all see the customers' demand so far, or that and each stage's figures"
    )
    tell_demand: bool = Field(False, description="whether seats know how demand is drawn")
    tell_weeks: bool = Field(True, description="whether seats know the last week")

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
            raise ValueError("give one whole number, which holds for all stages")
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
        raise ValueError(f"give {_BY_STAGE}, as in {example}. Decimals take a point")
    return figures


def _plain(figures: list[N]) -> N | tuple[N, ...]:
    return figures[0] if len(set(figures)) == 1 else tuple(figures)


def _by_stage(setting: N | tuple[N, ...]) -> tuple[N, ...]:
    return setting if isinstance(setting, tuple) else (setting,) * len(ROLES)
