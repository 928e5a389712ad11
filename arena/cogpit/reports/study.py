"""A study's figures, as JSON and as a report."""

from collections import defaultdict
from typing import Any

from cogpit.formatting import Grid, Report, dollars, figure, headed, interval, on_matches_left_out, share
from cogpit.reports.league import on_rough_intervals, tie_note
from cogpit.stats.study import TEAM, CellResult, Effect, RatedStudy
from cogpit_referee.registry import find_game


def as_json(study: RatedStudy) -> dict[str, Any]:
    record = study.record
    effects = list(map(_effect_json, study.effects))
    return {
        "game": record.game,
        "measure": record.measure,
        "unit": study.unit,
        "seeds": record.seeds,
        "repeats": record.repeats,
        "matches": study.matches,
        "cells": [_cell_json(study, cell) for cell in study.cells],
        "effects": [effect for effect in effects if "other_factor" not in effect],
        "interactions": [effect for effect in effects if "other_factor" in effect],
        "served": served_in(study),
        "versions": record.versions,
        **({"matches_left_out": study.left_out} if study.left_out else {}),
    }


def _cell_json(study: RatedStudy, cell: CellResult) -> dict[str, Any]:
    mean, low, high = study.estimate_of(cell) or (None, None, None)
    return {
        "levels": study.record.levels_of(cell.cell),
        "matches": len(cell.runs),
        "mean": mean,
        "low": low,
        "high": high,
        "sd": cell.sd,
        "worst": study.worst_of(cell),
        "fallback_share": cell.fallback_share,
        "cost_usd": cell.cost_usd,
    }


def _effect_json(effect: Effect) -> dict[str, Any]:
    steps: dict[str, Any] = {}
    for prefix, step in zip(("", "other_"), effect.steps, strict=False):
        fields = {"factor": step.factor, "level": step.level.value, "against": step.against.value}
        steps |= {prefix + key: value for key, value in fields.items()}
    doubt = f"it may come of {effect.doubt}" if effect.doubt else None
    return steps | effect.estimate._asdict() | {"finding": effect.is_a_finding, "doubt": doubt}


def served_in(study: RatedStudy) -> dict[str, list[str]]:
    """Returns, by model id, the model names that the service gave in its answers during the study."""
    served: dict[str, set[str]] = defaultdict(set)
    for cell in study.cells:
        for model, names in cell.served.items():
            served[model] |= names
    return {model: sorted(names) for model, names in sorted(served.items())}


def measure_of(study: RatedStudy) -> str:
    """Returns the name of what the study measures, as a sentence would have it, such as "team score"."""
    measure = study.record.measure
    if measure == TEAM:
        return "team score"
    is_a_role = measure in find_game(study.record.game).role_names
    return f"{measure}'s score" if is_a_role else measure.replace("_", " ")


def title_of(effect: Effect) -> str:
    return ", by ".join(f"{step.factor}: {step.level.name} less {step.against.name}" for step in effect.steps)


def cells_grid(study: RatedStudy) -> Grid:
    rows = []
    for cell in study.cells:
        row = _cell_json(study, cell)
        mean, sd, worst = ("" if row[key] is None else figure(row[key]) for key in ("mean", "sd", "worst"))
        spread = [mean, interval(row["low"], row["high"]), sd, worst]
        fell_back, cost = share(cell.fallback_share), dollars(cell.cost_usd)
        rows.append([*cell.cell.levels.values(), row["matches"], *spread, fell_back, cost])
    figures = ["runs", measure_of(study), "95% interval", "SD", "worst", "fell back", "cost"]
    return Grid([*study.record.factors, *figures], rows, right=figures)


def effects_grid(study: RatedStudy, steps: int) -> Grid:
    """Returns the table of the study's main effects if `steps` is 1, or of its interactions if `steps` is 2."""

    def verdict(effect: Effect) -> str:
        return "in doubt" if effect.doubt else "finding" if effect.is_a_finding else "cannot tell"

    rows = [
        [title_of(effect), figure(effect.estimate.mean), interval(*effect.estimate[1:]), verdict(effect)]
        for effect in study.effects
        if len(effect.steps) == steps
    ]
    return Grid(["", "difference", "interval", "verdict"], rows, right=["difference", "interval"])


def findings(study: RatedStudy) -> list[str]:
    """Returns a sentence for each clear effect, or one that says there is none, and one for each reason for doubt."""
    stated = [_in_words(effect, measure_of(study)) for effect in study.effects if effect.is_a_finding]
    in_doubt = defaultdict(list)
    for effect in study.effects:
        if effect.doubt:
            in_doubt[effect.doubt].append(title_of(effect))
    doubts = [
        f"In doubt: {'; '.join(titles)}. That may come of {doubt}." for doubt, titles in in_doubt.items()
    ]
    return (stated or (["There is no finding."] if study.effects else [])) + doubts


def _in_words(effect: Effect, measure: str) -> str:
    (mean, low, high), first = effect.estimate, effect.steps[0]
    assert low is not None and high is not None
    by = f"{'higher' if mean > 0 else 'lower'} by {figure(abs(mean))} ({interval(*sorted([abs(low), abs(high)]))})"
    if len(effect.steps) == 1:
        return (
            f"With {first.factor} {first.level.name} in place of {first.against.name}, the {measure} is {by}."
        )
    other, (before, after) = effect.steps[1], map(figure, effect.simple_effects)
    return (
        f"The effect of {first.factor} {first.level.name} is {before} with {other.factor} {other.against.name}, "
        f"and {after} with {other.level.name}, which is {by}."
    )


def method(study: RatedStudy) -> list[str]:
    """Returns the notes below a study's figures: what its sample is, and what limits its intervals."""
    units = len(study.by_unit(study.cells[0]))
    notes = [f"The unit is the seed, of which there {'is 1' if units == 1 else f'are {units}'}."]
    if study.unit == "run":
        notes = [
            f"The unit is the run, of which each cell has {units}. All are on one seed, and may not hold on others."
        ]
    if len(study.effects) > 1 and units > 1:
        notes.append(
            f"The {len(study.effects)} intervals of effects and interactions all hold at once, with 95% confidence."
        )
    notes += on_rough_intervals(units, study.unit)
    if units > 1 and any(effect.estimate.low is None for effect in study.effects):
        notes.append(tie_note(study.unit))
    ids_by_name = defaultdict(list)
    for model, names in served_in(study).items():
        ids_by_name[", ".join(names)].append(model)
    notes += [
        f"{' and '.join(ids)} were answered by one model, {name}."
        for name, ids in ids_by_name.items()
        if ids[1:]
    ]
    if study.left_out:
        notes.append(on_matches_left_out(study.left_out, "seeds or repeats"))
    if study.unfinished:
        notes.append("It is unfinished. Only the runs that every cell has finished count.")
    return notes


def study_report(study: RatedStudy) -> Report:
    return [
        cells_grid(study),
        *headed(f"Effects on the {measure_of(study)}", [effects_grid(study, 1)]),
        *headed("Interactions", [effects_grid(study, 2)]),
        "",
        *findings(study),
        *method(study),
    ]
