"""A player that obeys the figures in its orders, and a coach that sets them from the findings alone."""

import json
import re

POOR = {
    "bullwhip": "Order what came in, plus extra=6.",
    "firm": "As a worker, set run=7 and maint=0. As the manager, set payroll=60.",
    "collab-cooking": "Take station=sink.",
}


def figures_in(orders):
    return dict(re.findall(r"(\w+)=(-?\w+)", orders))


def is_coaching(request):
    return "system" not in request


def player(request):
    told, view = figures_in(request["system"][-1]["text"]), request["messages"][0]["content"]
    if "extra" in told:
        incoming = int(re.search(r"the incoming order is (\d+)", view)[1])
        return json.dumps({"order": max(0, incoming + int(told["extra"]))})
    if "maint" in told:
        line = "".join(re.findall(r"is ordered to (\w)", view))
        return json.dumps(
            {"line": line, "run": told["run"], "maint": told["maint"], "payroll": told["payroll"]}
        )
    return json.dumps({"station": told["station"]})


def sections_of(request):
    return dict(
        re.findall(r"^# (.*)\n((?s:.*?))(?=\n\n# |\Z)", request["messages"][0]["content"], re.MULTILINE)
    )


def coach(request, *, blind=False):
    """A blind one is not shown the findings. Where they say nothing, it can only reword the orders."""
    sections = sections_of(request)
    orders = sections["THE CURRENT STANDING ORDERS"].split("\n")[1]
    findings = "" if blind else sections["FINDINGS"]
    told, habits = (
        figures_in(orders),
        "".join(re.findall(r"(?:Habits|commonest first):((?s:.*?))(?:\n\n|\Z)", findings)),
    )
    habit = "".join(re.findall(r"\w+-orders|skips maintenance|higher payroll|runs \w+ hours", habits)[:1])
    if "-orders" in habit:
        told["extra"] = int(told["extra"]) + (-2 if "over-orders" in habit else 1)
    elif "skips maintenance" in habit:
        told["maint"] = min(3, int(told["maint"]) + 2)
    elif "hours" in habit:
        told["run"] = max(0, min(7, int(told["run"]) + (-2 if "more" in habit else 1)))
    elif "higher payroll" in habit:
        told["payroll"] = int(told["payroll"]) - 20
    elif "nothing to wash" in findings:
        told["station"] = "pass" if findings.count("nobody") > findings.count("lacked") else "chop"
    elif "station" in told and findings:
        told["station"] = {"chop": "pass", "pass": "plate"}.get(told["station"], "chop")
    rewritten = re.sub(r"(\w+)=-?\w+", lambda found: f"{found[1]}={told[found[1]]}", orders)
    tries = sections.get("CHANGES THAT DID NOT HELP", "").count("a match:")
    return f"Here they are.\n```text\n{rewritten}{' Mind.' * (tries + 1) * (rewritten == orders or tries > 0)}\n```"


def both(request, *, blind=False):
    return coach(request, blind=blind) if is_coaching(request) else player(request)
