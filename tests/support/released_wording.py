"""Bullwhip's prompts under its usual settings, as they were worded when the runs in tests/data/ were stored."""

from cogpit_referee.games.bullwhip import text
from cogpit_referee.replies import quoted
from cogpit_referee.wording import REPLY_HEADING, closing_line, notes_lines, row

REPLY = """
One JSON object, beginning with {, with no text outside it.
- "order": required, a whole number from 0 to 500.
- "say": optional, up to 120 characters. Both neighbours read it next week. It binds nobody and may be a lie, \
and so may theirs.
- "notes": optional, up to 600 characters. No other seat sees them, and you get them back.
Example: {"order": 8, "say": "My orders will be steady."}"""


def rules(settings, role):
    return text.rules(settings, role).partition(REPLY_HEADING)[0] + REPLY_HEADING + REPLY


def prompt(view):
    weeks = view.settings.weeks
    end = f"the last is {weeks - 1}; the cost of week {weeks} counts too"
    lines = [f"Week {view.week} ({end}). You are {view.alias}, the {view.role}.", ""]
    lines.append("week incoming arrived shipped inventory backlog cost order")
    for number, week in enumerate(view.history):
        figures = (week.incoming, week.arrived, week.shipped, week.inventory, week.backlog, week.cost)
        lines.append(row(number, *figures, week.order if week.HasField("order") else "?"))
    lines += ["", f"Your cost so far: {round(sum(week.cost for week in view.history), 2)}"]
    for neighbour, place in ((view.downstream, "who orders from you"), (view.upstream, "your supplier")):
        said = f" said: {quoted(neighbour.said)}" if neighbour.said else " said nothing."
        lines += [f"{neighbour.alias}, {place},{said}"] if neighbour.alias else []
    closing = closing_line(f"Decide your order for week {view.week}", "order")
    return "\n".join([*lines, *notes_lines(view.notes), "", closing])
