"""Explains kitchen matches with reports on how each cog spent its time, and on why tickets expired."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from cogpit.coaching.analyst import (
    LISTED,
    Analyst,
    Blunder,
    Findings,
    MatchId,
    SeatAnalysis,
    extent,
    grouped,
    per_match,
)
from cogpit.formatting import Grid, Heading, Link, Precision, counted, headed, share
from cogpit.games.kitchen.timesheet import ACTIVITIES, CogTime, PlanTurn, Stall, Timesheet, timesheet_of
from cogpit_proto.games.kitchen.constants import CHOP, PASS, PLATE
from cogpit_referee.game import Action
from cogpit_referee.games.kitchen.rules import PLAN_TICKS
from cogpit_referee.replay.reading import Replay
from cogpit_referee.replies import in_quotes

WHY_NO_LOSSES = (
    "In a kitchen, one move changes everything after it, so the cost of a single decision cannot be measured."
)
# How many reasons for idling are listed for the cog that is explained. Any other cog gets only its main reason.
REASONS = 10
# Ticks and tickets are counts, whose means over matches are written with this precision.
COUNTS = Precision(1, is_a_count=True)


class KitchenAnalyst(Analyst[Timesheet]):
    def study(self, replay: Replay, slot: int) -> Timesheet:
        return timesheet_of(replay, slot)

    def deed(self, action: Action) -> str:
        if "move" in action:
            return "stayed" if action["move"] == "stay" else f"moved {action['move']}"
        chosen = {
            key: value for key, value in action.items() if key != "say" and value not in ("any", "none")
        }
        return ", ".join(f"{key} {value}" for key, value in chosen.items())

    def blunders(self, study: Timesheet) -> list[Blunder]:
        """Returns the jobs in which the cog stood idle for most of the time."""
        return [
            Blunder(
                plan.turn,
                plan.idle,
                f"took {plan.order}, and idled for {plan.idle} ticks",
                {"station": {"one_of": [job for job in (CHOP, PASS, PLATE) if job != plan.order]}},
            )
            for plan in study.plan_turns
            if plan.order and plan.idle > PLAN_TICKS / 2
        ]

    def of_match(self, study: Timesheet, player: str) -> Findings:
        data = {
            "score": study.dishes,
            "reference_score": None,
            "decisions": [],
            "cogs": [{"slot": slot, **_cog_data(cog, 1)} for slot, cog in enumerate(study.cogs)],
            "expired": [ticket._asdict() for ticket in study.expired],
            "plan_turns": [_plan_turn_data(plan, study) for plan in study.plan_turns],
            "stalls": [stall._asdict() for stall in study.stalls],
        }
        names = [f"{study.aliases[slot]} ({cog.name}, slot {slot})" for slot, cog in enumerate(study.cogs)]
        times = [
            [name, *(cog.ticks[activity] for activity in ACTIVITIES)]
            for name, cog in zip(names, study.cogs, strict=True)
        ]
        idling = [
            [names[slot], order or "none", ticks, why]
            for slot in sorted(range(len(names)), key=lambda slot: slot != study.slot)
            for (order, why), ticks in study.cogs[slot].idle.most_common(REASONS if slot == study.slot else 1)
        ]
        by_cause = defaultdict(list)
        for ticket in study.expired:
            by_cause[ticket.why].append(ticket)
        tickets = [
            [
                len(same),
                _tally(ticket.recipe for ticket in same),
                Link(self.when(same[0].turn), turn=same[0].turn),
                why,
            ]
            for why, same in sorted(by_cause.items(), key=lambda cause: -len(cause[1]))
        ]
        dishes = counted(round(study.dishes), "dish", "dishes")
        report = [
            f"The team of {player} served {dishes}, and {counted(len(study.expired), 'ticket')} expired. "
            f"{WHY_NO_LOSSES}",
            *(f"{self._stall_in_words(stall)}." for stall in study.stalls[:LISTED]),
            *headed("What happened after each plan turn", [self._plan_turns(study)]),
            Heading("How many ticks each cog spent on each activity"),
            Grid(["cog", *ACTIVITIES], times, ACTIVITIES),
            *headed("Why cogs were idle", [Grid(["cog", "job", "ticks", "why"], idling, ["ticks"])]),
            *headed(
                "Why tickets expired",
                [Grid(["tickets", "by dish", "first expired at", "why"], tickets, ["tickets"])],
            ),
        ]
        return Findings(data, report)

    def _stall_in_words(self, stall: Stall) -> str:
        return f"No cog did any work from {self.when(stall.first)} to {self.when(stall.last)}: {stall.in_the_way}"

    def _plan_turns(self, study: Timesheet, match: str = "") -> Grid:
        rows = []
        for plan in study.plan_turns:
            data = _plan_turn_data(plan, study)
            unheeded = [alias for alias in data["requests"] if alias not in (data["heeded_by"] or ())]
            heeded = ", ".join(data["heeded_by"] or ()) or "nobody"
            heeded += f"; not {', '.join(unheeded)}" if data["heeded_by"] and unheeded else ""
            when = (
                Link(self.when(plan.turn), match, study.slot, plan.turn)
                if match
                else Link(self.when(plan.turn), turn=plan.turn)
            )
            said = in_quotes(data["said"]) if data["said"] else ""
            rows.append(
                [
                    when,
                    (plan.order or "none") + f", after a fallback ({plan.fallback})" * bool(plan.fallback),
                    said,
                    "" if data["heeded_by"] is None else heeded,
                    plan.dishes,
                    plan.idle,
                ]
            )
        return Grid(
            ["plan turn", "job", "the cog said", "followed by", "dishes", "idle ticks"],
            rows,
            ["dishes", "idle ticks"],
        )

    def of_many(self, analyses: Sequence[SeatAnalysis[Timesheet]], player: str) -> Findings:
        count, own = len(analyses), _own_cog(analyses)
        expired = Counter(
            (expiry.recipe, expiry.why) for analysis in analyses for expiry in analysis.study.expired
        )
        parts = {"overall": analyses} | grouped(analyses, lambda analysis: f"with {analysis.partner}")
        kitchens = grouped(analyses, lambda analysis: analysis.study.kitchen)
        parts |= {f"in {name}": kitchens[name] for name in sorted(kitchens) if len(kitchens) > 1}
        dishes = {
            title: per_match(some, lambda analysis: analysis.study.dishes) for title, some in parts.items()
        }
        worst = heapq.nsmallest(LISTED, analyses, key=lambda analysis: analysis.study.dishes)
        stalls = [(analysis, stall) for analysis in analyses for stall in analysis.study.stalls]
        stalls.sort(key=lambda found: found[1].first - found[1].last)
        data = {
            "score": dishes["overall"].mean,
            "reference_score": None,
            **_cog_data(own, count),
            "expired": [
                {"recipe": recipe, "why": why, "tickets": total / count}
                for (recipe, why), total in expired.most_common()
            ],
            "by_kitchen": {
                name: per_match(kitchens[name], lambda analysis: analysis.study.dishes).mean
                for name in sorted(kitchens)
            },
            "stalls": [analysis.names | stall._asdict() for analysis, stall in stalls],
            "worst_matches": [analysis.names | {"score": analysis.study.dishes} for analysis in worst],
        }
        times = [
            [
                title,
                self.precision.mean(dishes[title].mean),
                self.precision.interval(*dishes[title].within(0, analyses[0].study.most_dishes)[1:]),
                *_shares(_own_cog(some)),
            ]
            for title, some in parts.items()
        ]
        idling = [
            [order or "none", COUNTS.size(total / count), why]
            for (order, why), total in own.idle.most_common(REASONS)
            if total >= count / 10
        ]
        tickets = [
            [recipe, COUNTS.size(total / count), why] for (recipe, why), total in expired.most_common(REASONS)
        ]
        longest = [
            [analysis.link(stall.first), self._stall_in_words(stall)] for analysis, stall in stalls[:LISTED]
        ]
        plans = [self._plan_turns(worst[0].study, worst[0].seat.match)]
        gave_orders = any(plan.order for plan in worst[0].study.plan_turns)
        matches = [
            [analysis.link(), self.precision.single(analysis.study.dishes), MatchId(analysis.seat.match)]
            for analysis in worst
        ]
        headings = ["where", "dishes", "95% interval", *ACTIVITIES]
        report = [
            f"{extent(analyses)}, the team of {player} served {self.precision.mean(dishes['overall'].mean)} dishes "
            f"on average. {WHY_NO_LOSSES}",
            *headed(
                "The team's dishes, and how the player's cog spent its ticks",
                [Grid(headings, times, headings[1:])],
            ),
            *headed(
                "Why the cog was idle", [Grid(["job", "ticks per match", "why"], idling, ["ticks per match"])]
            ),
            *headed(
                "Why tickets expired",
                [Grid(["dish", "tickets per match", "why"], tickets, ["tickets per match"])],
            ),
            *headed(f"The longest stalls, out of {len(stalls)}", [Grid(["match", "what happened"], longest)]),
            *headed("The worst matches", [Grid(["match", "dishes", "folder"], matches, ["dishes"])]),
            *(headed("What happened after each plan turn of the worst match", plans) if gave_orders else []),
        ]
        return Findings(data, report)


def _plan_turn_data(plan: PlanTurn, study: Timesheet) -> dict[str, Any]:
    remark = plan.remark
    heeded = remark.heeded if remark else None
    return {
        "turn": plan.turn,
        "order": plan.order or None,
        "fallback": plan.fallback or None,
        "said": remark.text if remark else "",
        "requests": {study.aliases[slot]: job for slot, job in remark.requests.items()} if remark else {},
        "heeded_by": heeded and [study.aliases[slot] for slot in heeded],
        "dishes": plan.dishes,
        "idle": plan.idle,
    }


def _tally(recipes: Iterable[str]) -> str:
    return ", ".join(f"{recipe} {count}" for recipe, count in Counter(recipes).most_common())


def _own_cog(analyses: Sequence[SeatAnalysis[Timesheet]]) -> CogTime:
    """Returns the ticks that the analysed player's cook spent on each activity or idling, summed over the matches."""
    total = CogTime("", Counter(), Counter())
    for cog in (analysis.study.cogs[analysis.study.slot] for analysis in analyses):
        total.ticks.update(cog.ticks)
        total.idle.update(cog.idle)
    return total


def _shares(cog: CogTime) -> list[str]:
    return [share(cog.ticks[activity] / max(1, cog.ticks.total())) for activity in ACTIVITIES]


def _cog_data(cog: CogTime, matches: int) -> dict[str, Any]:
    """Returns a cook's ticks for each activity and each reason for idling, each divided by `matches`."""

    def mean(ticks: int) -> float:
        return ticks if matches == 1 else ticks / matches

    return {
        "ticks": {activity: mean(cog.ticks[activity]) for activity in ACTIVITIES},
        "idle": [
            {"order": order or None, "why": why, "ticks": mean(ticks)}
            for (order, why), ticks in cog.idle.most_common()
        ],
    }
