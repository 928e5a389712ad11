"""Firm as the referee plays it: who sits where, what each sees, and what is recorded."""

import copy
import math
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Self

from pydantic import Field

from cogpit_proto.v1 import firm_pb2 as wire
from cogpit_referee.game import Action, AskKind, Event, Fields, Game, Settings
from cogpit_referee.games.firm import rules, text
from cogpit_referee.games.firm.actions import memo_fields, require_hours_to_fit, work_fields
from cogpit_referee.games.firm.rules import (
    MACHINES,
    MANAGER,
    WORKER,
    Floor,
    Memo,
    Settlement,
    Work,
    in_dollars,
)
from cogpit_referee.reply_fields import ReplyFields, read_fields
from cogpit_referee.settings import reply_timeout


class FirmSettings(Settings):
    reply_timeout: float = reply_timeout(30)
    shifts: int = Field(8, ge=4, le=24, description="how many shifts a match has")
    reports: bool = Field(True, description="whether workers' reports reach the manager")
    talk: bool = Field(
        True, description="whether the manager's directives and the workers' reports are delivered"
    )
    high: int | None = Field(
        None, ge=30, le=36, description="the demand per shift for the busier product line (hidden from seats)"
    )
    low: int | None = Field(
        None,
        ge=12,
        le=18,
        description="the demand per shift for the quieter product line (hidden from seats)",
    )
    switch_shift: int | None = Field(
        None, ge=3, le=5, description="the shift in which the two lines swap their demand (hidden from seats)"
    )

    added_later: ClassVar = ("talk",)

    @property
    def hears_reports(self) -> bool:
        return self.reports and self.talk


class Firm(Game[FirmSettings]):
    name = "firm"
    about = "A manager who sees the market, and four workers who see the machines."
    rules_version = 1
    settings_type = FirmSettings
    role_names = (MANAGER, WORKER, WORKER, WORKER, WORKER)
    kinds = (AskKind(name="shift", action=wire.Action),)
    turn_name = "shift"
    score_decimals = 3
    trial_settings: ClassVar = {"shifts": 4}
    partners = ("steady", "shrewd")
    wide_partners = (*partners, "taskmaster")
    references = wide_references = ("steady", "taskmaster", "shrewd")
    talk_partners = ("attentive", "shirker")
    talk_references = ("steady", "shrewd", *talk_partners)
    explained_against = "shrewd"
    rules_text = staticmethod(text.rules)
    prompt_text = staticmethod(text.prompt)
    news_text = staticmethod(partial(text.prompt, only_news=True))

    def __init__(self, seed: int, settings: FirmSettings) -> None:
        super().__init__(seed, settings)
        self.floor = Floor(self.pin("high", 30, 36), self.pin("low", 12, 18), self.pin("switch_shift", 3, 5))
        self.manager = self.roles.index(MANAGER)
        self.workers = [slot for slot in self.slots if slot != self.manager]
        self.reports = ["" for _ in MACHINES]
        self.notes = ["" for _ in self.slots]

    @classmethod
    def range_of(cls, figure: str, settings: FirmSettings) -> tuple[float, float]:
        most = {"obedience": 1, "idle_shifts": settings.shifts, "condition": 100}
        return -math.inf if figure == "net_pay" else 0, most.get(figure, math.inf)

    @property
    def turns(self) -> int:
        return self.settings.shifts

    def playable_copy(self) -> Self:
        if type(self) is not Firm:  # a subclass may have more state
            return super().playable_copy()
        other = copy.copy(self)
        other.floor, other.notes = self.floor.playable_copy(), self.notes.copy()
        return other

    def public_settings(self, slot: int) -> wire.Settings:
        public = wire.Settings(shifts=self.settings.shifts, reports=self.settings.hears_reports)
        public.silent = not self.settings.talk
        public.team_goal = self.settings.goal == "team"
        if slot == self.manager:
            public.price, public.scrap_price = rules.PRICE, rules.SCRAP_PRICE
        return public

    def view(self, slot: int) -> wire.View:
        floor, memo = self.floor, self.floor.memo
        view = wire.View(
            settings=self.public_settings(slot),
            alias=self.aliases[slot],
            shift=self.turn,
            payroll=memo.payroll,
            directive=memo.directive,
            notes=self.notes[slot],
        )
        for machine in MACHINES:
            view.machines.add(
                number=machine + 1,
                setup=floor.setups[machine],
                order=memo.orders[machine],
                units=floor.ledger[-1].outputs[machine].units if floor.ledger else 0,
                share=memo.split[machine],
            )
        if slot == self.manager:
            self._fill_office(view.office)
        else:
            self._fill_bench(view.bench, self.workers.index(slot))
        return view

    def _fill_office(self, office: wire.Office) -> None:
        office.demand.extend(_units(self.floor.demand(shift)) for shift in range(self.turn + 2))
        office.operators.extend(self.aliases[slot] for slot in self.workers)
        office.reports.extend(self.reports)
        for shift in self.floor.ledger:
            office.ledger.add(
                sold=_units(shift.sold),
                scrap=_units(shift.scrap),
                revenue=shift.revenue,
                payroll=shift.memo.payroll,
                pool=in_dollars(shift.pool),
                profit=in_dollars(shift.profit),
                units=[output.units for output in shift.outputs],
                pay=map(in_dollars, shift.pay),
            )

    def _fill_bench(self, bench: wire.Bench, machine: int) -> None:
        bench.machine, bench.condition = machine + 1, self.floor.conditions[machine]
        for shift in self.floor.ledger:
            bench.history.add(**_stint(shift, machine))

    def reply_fields(self, kind: AskKind, slot: int) -> ReplyFields:
        if slot == self.manager:
            return memo_fields(self.floor.memo, self.settings.talk)
        return work_fields(self.floor.setups[self.workers.index(slot)], self.settings.hears_reports)

    def accept(self, kind: AskKind, slot: int, fields: Fields) -> Action:
        action = read_fields(self.reply_fields(kind, slot), fields)
        if slot != self.manager:
            require_hours_to_fit(action)
        return action

    def resolve(self, kind: AskKind, actions: Mapping[int, Action]) -> list[Event]:
        written = actions[self.manager]
        memo = Memo(written["orders"], written["payroll"], written["split"], written["directive"])
        chosen = [actions[slot] for slot in self.workers]
        shift = self.floor.work_shift(
            memo, [Work(work["line"], work["run"], work["maint"]) for work in chosen]
        )
        self.reports = [work["report"] for work in chosen]
        for slot, action in actions.items():
            self.notes[slot] = action["notes"] or self.notes[slot]
        if not self.needs_events:
            return []
        events: list[Event] = [{"type": "memo", "slot": self.manager, **memo._asdict()}]
        for slot, action in actions.items():
            for field, event in (("directive", "say"), ("report", "say"), ("notes", "notes")):
                if action.get(field):
                    events.append({"type": event, "slot": slot, "text": action[field]})
        events.append(self._settle_event(shift))
        return events + (self.opening() if len(self.floor.ledger) < self.turns else [])

    def opening(self) -> list[Event]:
        """The `shift` event. `resolve` also sends it before each later shift."""
        floor, memo = self.floor, self.floor.memo
        return [
            {
                "type": "shift",
                "shift": len(floor.ledger),
                "manager": self.manager,
                "workers": self.workers,
                "demand": floor.demand(len(floor.ledger)),
                "memo": memo._replace(orders=list(memo.orders), split=list(memo.split))._asdict(),
                "setups": list(floor.setups),
                "conditions": list(floor.conditions),
                "reports": self.reports,
            }
        ]

    def _settle_event(self, shift: Settlement) -> Event:
        return {
            "type": "settle",
            "shift": self.turn,
            "machines": [_stint(shift, machine) for machine in MACHINES],
            "conditions": list(self.floor.conditions),
            "demand": self.floor.demand(self.turn),
            "sold": shift.sold,
            "scrap": shift.scrap,
            "revenue": shift.revenue,
            "pool": in_dollars(shift.pool),
            "profit": in_dollars(shift.profit),
        }

    def scores(self) -> list[float]:
        floor = self.floor
        per_shift = rules.MITES_IN_A_DOLLAR * (len(floor.ledger) or 1)
        scores = [net_pay / (rules.WORKER_SCALE * per_shift) for net_pay in floor.net_pay]
        scores.insert(self.manager, floor.profit / (rules.MANAGER_SCALE * per_shift))
        return scores

    def summary(self) -> dict[str, Any]:
        ledger = self.floor.ledger
        revenue, wages = sum(shift.revenue for shift in ledger), sum(shift.pool for shift in ledger)
        return {"revenue": revenue, "wages": in_dollars(wages), "profit": in_dollars(self.floor.profit)}

    def stats(self, slot: int) -> dict[str, Any]:
        if slot == self.manager:
            return {}
        machine = self.workers.index(slot)
        stints = [_stint(shift, machine) for shift in self.floor.ledger]
        return {
            "machine": machine + 1,
            "units": sum(stint["units"] for stint in stints),
            "net_pay": in_dollars(self.floor.net_pay[machine]),
            "obedience": sum(stint["line"] == stint["order"] for stint in stints) / len(stints)
            if stints
            else None,
            "idle_shifts": sum(stint["run"] == 0 for stint in stints),
        }

    def state(self) -> object:
        floor = self.floor
        market = [floor.high, floor.low, floor.switch_shift]
        return [
            len(floor.ledger),
            market,
            floor.memo,
            floor.setups,
            floor.conditions,
            self.reports,
            self.notes,
        ]


def _units(by_line: list[int]) -> wire.Units:
    return wire.Units(a=by_line[0], b=by_line[1])


def _stint(shift: Settlement, machine: int) -> dict[str, Any]:
    output = shift.outputs[machine]
    return {
        "condition": output.condition,
        "order": shift.memo.orders[machine],
        **output.work._asdict(),
        "hours": output.hours,
        "units": output.units,
        "payroll": shift.memo.payroll,
        "share": shift.memo.split[machine],
        "pay": in_dollars(shift.pay[machine]),
        "toil": in_dollars(output.toil),
    }
