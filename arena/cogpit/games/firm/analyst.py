"""Describes Firm's decisions in words, and names the habits of its workers and managers."""

from collections.abc import Sequence

from cogpit.coaching import Choice, LossAnalyst
from cogpit.formatting import counted
from cogpit_proto.v1.firm_pb2 import View
from cogpit_referee.game import Action
from cogpit_referee.games.firm.rules import REPAIR, WEAR
from cogpit_referee.replies import in_quotes


class FirmAnalyst(LossAnalyst):
    def situation(self, view: View) -> str:
        if view.HasField("office"):
            coming = view.office.demand[-1]
            machines = ", ".join(f"{machine.units} of {machine.setup}" for machine in view.machines)
            return (
                f"demand of {coming.a} for A and {coming.b} for B in the next shift, "
                f"a payroll of {view.payroll}%, and machines that last made {machines}"
            )
        own = view.machines[view.bench.machine - 1]
        return (
            f"its machine in condition {view.bench.condition}, set up for line {own.setup} "
            f"and ordered to line {own.order}; a payroll of {view.payroll}%, with a share of {own.share}%; "
            f"the directive {in_quotes(view.directive)}"
        )

    def deed(self, action: Action) -> str:
        if "payroll" in action:
            split = "/".join(map(str, action["split"]))
            return f"ordered lines {' '.join(action['orders'])}, with a payroll of {action['payroll']}% split {split}"
        running, maintaining = (counted(action[key], "hour") for key in ("run", "maint"))
        return f"ran {running} on line {action['line']}, and spent {maintaining} on maintenance"

    def habits(self, choices: Sequence[Choice]) -> list[str]:
        return [
            self._as_manager(*choice.both) if "payroll" in choice.both[0] else self._as_worker(*choice.both)
            for choice in choices
        ]

    def _as_manager(self, memo: Action, instead: Action) -> str:
        if memo["orders"].count("A") != instead["orders"].count("A"):
            return f"as manager, shares the machines between the lines differently from {self.reference}"
        if memo["payroll"] != instead["payroll"]:
            higher = memo["payroll"] > instead["payroll"]
            return f"as manager, sets a {'higher' if higher else 'lower'} payroll than {self.reference}"
        if memo["orders"] != instead["orders"]:
            return "as manager, moves machines between lines without need"
        if memo["split"] != instead["split"]:
            return f"as manager, splits the pay differently from {self.reference}"
        return ""

    def _as_worker(self, work: Action, instead: Action) -> str:
        wears_down = WEAR * work["run"] > REPAIR * work["maint"]
        if work["maint"] < instead["maint"] and wears_down:
            return "skips maintenance, and wears its machine down"
        if work["run"] and work["line"] != instead["line"]:
            return "works on another line than the one ordered"
        if work["run"] != instead["run"]:
            return f"runs {'more' if work['run'] > instead['run'] else 'fewer'} hours than {self.reference}"
        if work["maint"] != instead["maint"]:
            return f"maintains {'more' if work['maint'] > instead['maint'] else 'less'} than {self.reference}"
        return ""
