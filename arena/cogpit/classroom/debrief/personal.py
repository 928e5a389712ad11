"""What the debrief says to one person. Their partners were people too, so it puts no loss on any one decision."""

from cogpit.classroom.debrief.outcome import Entry, Outcome
from cogpit.classroom.replayed import stand_in_turns
from cogpit.formatting import Report, coarse, counted


def to_a_person(outcome: Outcome, entry: Entry, slot: int) -> Report:
    game = entry.team.run.game
    report = [*outcome.lesson.on_the_score(game, slot), _on_the_team(outcome, entry)]
    missed = len(stand_in_turns(entry.team.replay, slot))
    if missed:
        report.append(f"A stand-in played {counted(missed, game.turn_name)} of {game.turn}.")
    habits = outcome.habits_of(entry, slot)
    if habits == [] and missed < game.turn:
        report.append("No fault stands out in your own play.")
    return [*report, *(part for habit in habits or [] for part in habit.report)]


def _on_the_team(outcome: Outcome, entry: Entry) -> str:
    lesson, turns = outcome.lesson, counted(entry.run.game.turn, outcome.game.turn_name)
    own = f"In {lesson.measure} over {turns}, your team came to {coarse(entry.result)}."
    if entry.rank is None:
        return f"{own} It is not ranked."
    others = "; ".join(f"{each.name}, {coarse(each.result)}" for each in outcome.yardsticks)
    return f"{own} Simulated on the same {lesson.luck}: {others}."
