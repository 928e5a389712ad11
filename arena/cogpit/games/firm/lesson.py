"""Firm's lesson: its rules for people, and the figures and charts of its debrief."""

from collections.abc import Iterator
from statistics import fmean

from cogpit.classroom import Decided, Habit, Lesson, Line, Reference, Run, Variant, whole_team
from cogpit.formatting import Precision, Report, counted, dollars
from cogpit_proto.games.firm import speech
from cogpit_proto.games.speech import Claim
from cogpit_proto.v1 import firm_pb2 as wire
from cogpit_referee.game import Action
from cogpit_referee.games.firm import rules
from cogpit_referee.games.firm.game import Firm
from cogpit_referee.games.firm.rules import LINES, MACHINES, MANAGER, Settlement, in_dollars

# A worker rides free who works no more hours than this in at least half of their shifts, and is paid for one of them.
IDLE_HOURS = 2
_ON_FREE_RIDING = (
    "Pay is a share of what the whole firm earns, but each worker bears the cost of their own effort. "
    "So a worker who rests is paid from the work of the others."
)
_DOLLARS = Precision(2)


class FirmLesson(Lesson[Firm]):
    measure = "revenue minus toil"
    chart_title = "Units made against true demand"
    figures_title = "Who got what"
    figures_note = (
        "Revenue, profit and pay are in dollars. Toil is the cost of a worker's effort, and net pay is pay minus toil. "
        "The manager's profit and all the workers' net pay add up to revenue minus toil. "
        "Scrap counts the units that nobody wanted."
    )
    by_role_title = "Dollars kept by role"
    points_title = "Hours against pay"
    habits_need_a_loss = False
    drawn = ("high", "low", "switch_shift")
    scenario = ("shifts",)
    luck = "demand"

    def changes(self, game: Firm) -> list[Variant]:
        reports = game.settings.reports
        return [
            Variant(
                "No reports from workers" if reports else "Reports from workers", {"reports": not reports}
            )
        ]

    def briefing(self, settings: wire.Settings) -> list[str]:
        return [
            f"A manager and four workers run a factory for {settings.shifts} shifts. It makes products A and B.",
            "Only the manager sees what customers want. The manager orders a product for each machine, and sets pay.",
            "Each worker sees only their own machine. They choose its product, and the hours to run and maintain it.",
            "Workers may ignore orders. Each hour of work has a cost to the worker, which is called toil.",
            "Workers can report to the manager."
            if settings.reports
            else "Workers cannot report to the manager.",
            "Each of you has a score of your own. Teams are ranked by the firm's revenue minus the workers' toil.",
        ]

    def constants(self, settings: wire.Settings, role: str) -> dict[str, float]:
        return {
            "toil": in_dollars(rules.TOIL),
            "wear": rules.WEAR,
            "repair": rules.REPAIR,
            "changeover": rules.CHANGEOVER_HOURS,
            "score_decimals": Firm.score_decimals,
            "scale": rules.MANAGER_SCALE if role == MANAGER else rules.WORKER_SCALE,
        }

    def guide(self, settings: wire.Settings, role: str) -> list[str]:
        machines = (
            f"A machine in perfect condition makes 2 units an hour, and a worn-out one makes 1. An hour of running "
            f"lowers its condition by {rules.WEAR} points out of 100, and an hour of maintenance restores "
            f"{rules.REPAIR}. Changing its line (the product that it makes) wastes {rules.CHANGEOVER_HOURS} hours."
        )
        toil = dollars(in_dollars(rules.TOIL), 2)
        if role == MANAGER:
            return [
                f"You manage a factory with four workers, for {settings.shifts} shifts. Each worker's machine "
                "makes product A or product B.",
                f"A unit that customers want sells for ${settings.price}. Any extra unit is scrap, and sells for "
                f"${settings.scrap_price}. Only you see what customers want.",
                "In each shift you write a memo for the next shift. It says what each machine should make, what part "
                "of revenue goes to the workers (the payroll), and each worker's share of the payroll. "
                "Workers may ignore your orders.",
                f"{machines} Every hour costs the worker {toil} in effort, which is called toil. "
                "You never see the workers' hours or the condition of their machines.",
                "Your profit is the revenue minus the payroll. "
                f"Your score is your profit per shift, divided by {rules.MANAGER_SCALE}.",
            ]
        return [
            f"You run one of four machines in a factory, for {settings.shifts} shifts. It makes product A or "
            "product B. Only the manager knows which product customers want. The other earns far less.",
            f"Each shift you choose the product, and spend up to {rules.MAX_HOURS} hours on running and maintenance. "
            f"Every hour costs you {toil} in effort, which is called toil. You may ignore the manager's order.",
            f"{machines} The manager sees what you make, but not your hours or your machine's condition.",
            "The manager decides what part of the firm's revenue goes to the workers (the payroll), "
            "and your share of the payroll.",
            f"Your net pay is your pay minus your toil. "
            f"Your score is your net pay per shift, divided by {rules.WORKER_SCALE}.",
        ]

    def result(self, game: Firm) -> float:
        return in_dollars(game.floor.profit + sum(game.floor.net_pay))

    def precision(self, game: Firm) -> Precision:
        return _DOLLARS

    def figure_precision(self, name: str) -> Precision:
        # Prices are whole dollars, so revenue has no cents.
        return (
            Precision(1, is_a_count=True)
            if name == "scrap"
            else _DOLLARS._replace(is_a_count=name == "revenue")
        )

    def figures(self, game: Firm) -> dict[str, float | None]:
        floor = game.floor
        return {
            "revenue": game.summary()["revenue"],
            "manager's profit": in_dollars(floor.profit),
            "a worker's net pay": fmean(map(in_dollars, floor.net_pay)),
            "scrap": sum(sum(shift.scrap) for shift in floor.ledger),
        }

    def chart(self, run: Run[Firm]) -> list[Line]:
        floor, lines = run.game.floor, []
        for place, line in enumerate(LINES):
            wanted = [floor.demand(shift)[place] for shift in range(run.game.turn)]
            lines.append(Line(f"Made {line}", [_made(shift, place) for shift in floor.ledger]))
            lines.append(Line(f"Demand for {line}", wanted, dashed=True))
        return lines

    def parts_of_seat(self, game: Firm, slot: int) -> dict[str, float]:
        floor = game.floor
        return {
            "kept": in_dollars(
                floor.profit if slot == game.manager else floor.net_pay[game.workers.index(slot)]
            )
        }

    def point(self, game: Firm, slot: int) -> dict[str, float]:
        if slot == game.manager or not (shifts := game.floor.ledger):
            return {}
        machine = game.workers.index(slot)
        return {
            "hours run per shift": fmean(shift.outputs[machine].work.run for shift in shifts),
            "dollars paid per shift": fmean(in_dollars(shift.pay[machine]) for shift in shifts),
        }

    def habits(self, decisions: Iterator[Decided]) -> list[Habit]:
        shifts = [(view, action) for view, action in decisions if view.HasField("bench")]
        idle = [view for view, action in shifts if action["run"] + action["maint"] <= IDLE_HOURS]
        paid = sum(bool(view.payroll and view.machines[view.bench.machine - 1].share) for view in idle)
        if not paid or 2 * len(idle) < len(shifts):
            return []
        to_you = (
            f"In {len(idle)} of your {counted(len(shifts), 'shift')} you worked for {IDLE_HOURS} hours or less. "
            f"In {paid} of those shifts you still had a share of the payroll. That is called free-riding."
        )
        name = f"were free-riding: they often worked {IDLE_HOURS} hours or less, but still had a share of the payroll"
        return [Habit(name, _ON_FREE_RIDING, [to_you])]

    def references(self, game: Firm) -> list[Reference]:
        return [
            whole_team(game, "steady", "is a program whose manager follows demand, and whose workers obey"),
            whole_team(game, "shrewd", "is a program in which every seat looks after its own score"),
        ]

    def speech_in(self, action: Action) -> str:
        return str(action.get("directive") or action.get("report", ""))

    def claims(self, game: Firm, slot: int, action: Action) -> list[Claim]:
        view = game.view(slot)
        if slot == game.manager:
            return speech.claims_in_directive(action["directive"], view.office.demand)
        condition, run, maint = view.bench.condition, action["run"], action["maint"]
        is_a_changeover = action["line"] != view.machines[view.bench.machine - 1].setup
        hours = max(0, run - rules.CHANGEOVER_HOURS * is_a_changeover)
        now = wire.Stint(condition=condition, run=run, maint=maint, hours=hours)
        after = rules.condition_after(condition, hours, maint)
        return speech.claims_in_report(action["report"], now, after, view.bench.history)

    def columns(self, game: Firm, slot: int, turn: int) -> dict[str, object]:
        shift, (demand_a, demand_b) = game.floor.ledger[turn], game.floor.demand(turn)
        market: dict[str, object] = {"demand_a": demand_a, "demand_b": demand_b, "revenue": shift.revenue}
        if slot == game.manager:
            return market | {"profit": in_dollars(shift.profit)}
        machine = game.workers.index(slot)
        output = shift.outputs[machine]
        money = {"pay": in_dollars(shift.pay[machine]), "toil": in_dollars(output.toil)}
        return market | {"condition": output.condition, "units": output.units} | money

    def on_the_score(self, game: Firm, slot: int) -> Report:
        return _to_the_manager(game) if slot == game.manager else _to_a_worker(game, game.workers.index(slot))


def _to_the_manager(game: Firm) -> Report:
    shifts = game.floor.ledger
    revenue, paid = sum(shift.revenue for shift in shifts), in_dollars(sum(shift.pool for shift in shifts))
    hours = sum(output.work.run for shift in shifts for output in shift.outputs)
    obeyed = sum(_obeyed(shift, machine) for shift in shifts for machine in MACHINES)
    return [
        f"The firm's revenue was {dollars(revenue, 0)}. "
        f"You paid the workers {dollars(paid, 2)}, and kept {dollars(revenue - paid, 2)}.",
        f"Your workers ran their machines for {counted(hours, 'hour')} in all. They made the product that you "
        f"ordered in {obeyed} of their {len(shifts) * len(MACHINES)} shifts. They made "
        f"{counted(sum(sum(shift.scrap) for shift in shifts), 'unit')} that nobody wanted.",
    ]


def _to_a_worker(game: Firm, machine: int) -> Report:
    shifts = game.floor.ledger
    pay = in_dollars(sum(shift.pay[machine] for shift in shifts))
    toil = in_dollars(sum(shift.outputs[machine].toil for shift in shifts))
    units = sum(shift.outputs[machine].units for shift in shifts)
    hours = [sum(shift.outputs[each].work.run for shift in shifts) for each in MACHINES]
    others = Precision(1).mean((sum(hours) - hours[machine]) / (len(MACHINES) - 1))
    return [
        f"You were paid {dollars(pay, 2)}, and your toil cost you {dollars(toil, 2)}.",
        f"Your machine ran for {counted(hours[machine], 'hour')}. The other machines averaged {others} hours. "
        f"Your machine made {counted(units, 'unit')}. It made the product that the manager ordered in "
        f"{sum(_obeyed(shift, machine) for shift in shifts)} of {counted(len(shifts), 'shift')}. "
        f"Its condition ended at {game.floor.conditions[machine]} out of 100.",
    ]


def _obeyed(shift: Settlement, machine: int) -> bool:
    work = shift.outputs[machine].work
    return work.run > 0 and work.line == shift.memo.orders[machine]


def _made(shift: Settlement, line: int) -> int:
    return shift.sold[line] + shift.scrap[line]
