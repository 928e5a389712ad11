"""A study's figures, as JSON, as tables and as a report."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from cogpit.formatting import (
    Grid,
    Heading,
    Report,
    counted,
    dollars,
    figure,
    figures_alike,
    headed,
    interval,
    on_matches_left_out,
    share,
)
from cogpit.reports.league import on_rough_intervals, tie_note
from cogpit.reports.stored import level_columns
from cogpit.stats.intervals import Estimate
from cogpit.stats.study import Analysis, CellFigures, CellResult, Effect, RatedStudy
from cogpit.store import Measure
from cogpit_referee.draws import Deck


def as_json(study: RatedStudy) -> dict[str, Any]:
    """Returns the figures of the main measure, and under `measures` the same keys for every measure."""
    by_measure = {analysis.measure.name: _measure_json(study, analysis) for analysis in study.analyses}
    return _measure_json(study, study.analyses[0]) | {"measures": by_measure}


def _measure_json(study: RatedStudy, analysis: Analysis) -> dict[str, Any]:
    record = study.record
    return {
        "game": record.game,
        "measure": analysis.measure.name,
        "unit": study.unit,
        "seeds": record.seeds,
        "repeats": record.repeats,
        "matches": study.matches,
        "cells": [
            {"levels": record.levels_of(result.cell), **_cell_json(result, figures)}
            for result, figures in zip(study.cells, analysis.cells, strict=True)
        ],
        "effects": [_effect_json(effect) for effect in analysis.effects if len(effect.steps) == 1],
        "interactions": [_effect_json(effect) for effect in analysis.effects if len(effect.steps) == 2],
        "simple_effects": list(map(_effect_json, analysis.simple_effects)),
        "served": served_in(study),
        "versions": list(record.versions),
        **({"matches_left_out": study.left_out} if study.left_out else {}),
    }


def _estimate_json(estimate: Estimate | None) -> dict[str, Any]:
    return estimate._asdict() if estimate else dict.fromkeys(Estimate._fields)


def _cell_json(result: CellResult, figures: CellFigures) -> dict[str, Any]:
    return {
        "matches": figures.runs,
        **_estimate_json(figures.estimate),
        "sd": figures.sd,
        "worst": figures.worst,
        "fallback_share": result.fallback_share,
        "cost_usd": result.cost_usd,
        "median": figures.median,
        "retry_share": result.retry_share,
    }


def _effect_json(effect: Effect, level_as: str = "value") -> dict[str, Any]:
    """Returns an effect's keys. `level_as` is "value" for levels as the study file has them, or "name" for text."""
    keys: dict[str, Any] = {}
    for prefix, (factor, *levels) in zip(("", "other_"), effect.steps, strict=False):
        level, against = (getattr(known, level_as) for known in levels)
        keys |= {f"{prefix}factor": factor, f"{prefix}level": level, f"{prefix}against": against}
    if effect.within:
        keys |= {
            "within_factor": effect.within.factor,
            "within_level": getattr(effect.within.level, level_as),
        }
    doubt = f"it may be due to {effect.doubt}" if effect.doubt else None
    return keys | _estimate_json(effect.estimate) | {"finding": effect.is_a_finding, "doubt": doubt}


def cell_rows(study: RatedStudy) -> list[dict[str, Any]]:
    """Returns the rows of `cells.csv`: one for each measure and cell."""
    return [
        levels | _cell_json(result, figures) | {"measure": analysis.measure.name}
        for analysis in study.analyses
        for levels, result, figures in zip(
            level_columns(study.record), study.cells, analysis.cells, strict=True
        )
    ]


EFFECT_COLUMNS = (
    *("measure", "kind", "factor", "level", "against", "other_factor", "other_level", "other_against"),
    *("within_factor", "within_level", "mean", "low", "high", "finding", "doubt"),
)


def effect_rows(study: RatedStudy) -> list[dict[str, Any]]:
    """Returns the rows of `effects.csv`: every effect, interaction and simple effect, on each measure."""
    return [
        {"measure": analysis.measure.name, "kind": _kind_of(effect), **_effect_json(effect, "name")}
        for analysis in study.analyses
        for effect in (*analysis.effects, *analysis.simple_effects)
    ]


def _kind_of(effect: Effect) -> str:
    return "simple effect" if effect.within else "effect" if len(effect.steps) == 1 else "interaction"


def served_in(study: RatedStudy) -> dict[str, list[str]]:
    """Returns, by model id, the model names that the service gave in its answers during the study."""
    served: dict[str, set[str]] = defaultdict(set)
    for cell in study.cells:
        for model, names in cell.served.items():
            served[model] |= names
    return {model: sorted(names) for model, names in sorted(served.items())}


def measure_title(measure: Measure) -> str:
    """Returns a measure's name as a sentence would have it after "the", such as "team score"."""
    words = measure.figure.replace("_", " ") + " rate" * measure.is_a_rate
    if measure.source == "score":
        return f"{measure.role}'s score" if measure.role else "team score"
    if measure.source in ("summary", "function"):
        return words
    return f"{measure.role}'s {words}" if measure.role else f"{words} of all seats"


def title_of(effect: Effect) -> str:
    steps = ", by ".join(
        f"{step.factor}: {step.level.name} minus {step.against.name}" for step in effect.steps
    )
    return f"{steps}, with {effect.within.factor} {effect.within.level.name}" if effect.within else steps


def figure_or_blank(value: float | None) -> str:
    return "" if value is None else figure(value)


def _estimate_cells(estimate: Estimate | None) -> list[str]:
    return [figure(estimate.mean), interval(estimate.low, estimate.high)] if estimate else ["", ""]


def cells_grid(study: RatedStudy, analysis: Analysis) -> Grid:
    """Returns the table of one measure's cells. That of the main measure also has their failures and costs."""
    title, rows = measure_title(analysis.measure), []
    for result, figures in zip(study.cells, analysis.cells, strict=True):
        row: dict[str, object] = {"runs": figures.runs}
        row |= zip((f"mean {title}", "95% interval"), _estimate_cells(figures.estimate), strict=True)
        row |= {"median": figure_or_blank(figures.median), "SD": figure_or_blank(figures.sd)}
        if analysis.less_is_better is not None:
            row["worst"] = figure_or_blank(figures.worst)
        if analysis is study.analyses[0]:
            row |= {"asked again": share(result.retry_share), "fell back": share(result.fallback_share)}
            row["cost"] = dollars(result.cost_usd)
        rows.append([*result.cell.levels.values(), *row.values()])
    return Grid([*study.record.factors, *row], rows, right=list(row))


def _effects_grid(what: str, effects: Sequence[Effect]) -> Grid:
    def verdict(effect: Effect) -> str:
        if effect.estimate is None:
            return "no values"
        return "in doubt" if effect.doubt else "finding" if effect.is_a_finding else "cannot tell"

    rows = [[title_of(effect), *_estimate_cells(effect.estimate), verdict(effect)] for effect in effects]
    figures = ["difference", f"joint {99 if effects and effects[0].within else 95}% interval"]
    return Grid([what, *figures, "verdict"], rows, right=figures)


def effects_report(analysis: Analysis) -> Report:
    main, interactions = (
        [effect for effect in analysis.effects if len(effect.steps) == steps] for steps in (1, 2)
    )
    return [
        *headed(f"Effects on the {measure_title(analysis.measure)}", [_effects_grid("effect", main)]),
        *headed("Interactions", [_effects_grid("interaction", interactions)]),
        *headed(
            "Effects within each level of another factor", [_effects_grid("effect", analysis.simple_effects)]
        ),
    ]


def findings(study: RatedStudy) -> list[str]:
    """Returns a sentence for each clear effect, or one that says there is none, and one for each reason for doubt.

    An effect within a level gets no sentence if it only repeats a finding over all levels, in the same direction.
    """
    stated, in_doubt = [], defaultdict[str, dict[str, None]](dict)
    for analysis in study.analyses:
        overall = [_direction_of(effect) for effect in analysis.effects if effect.is_a_finding]
        further = [effect for effect in analysis.simple_effects if _direction_of(effect) not in overall]
        title, factors = measure_title(analysis.measure), study.record.factors
        varied = [factor for factor, levels in factors.items() if levels[1:]]
        stated += [
            _in_words(effect, title, varied)
            for effect in (*analysis.effects, *further)
            if effect.is_a_finding
        ]
        for effect in analysis.effects:
            if effect.doubt:
                in_doubt[effect.doubt][title_of(effect)] = None
    doubts = [
        f"In doubt: {'; '.join(titles)}. That may be due to {doubt}." for doubt, titles in in_doubt.items()
    ]
    return (stated or (["There is no finding."] if study.analyses[0].effects else [])) + doubts


def _direction_of(effect: Effect) -> object:
    return effect.steps, effect.estimate and effect.estimate.sign


def _in_words(effect: Effect, measure: str, factors: Sequence[str]) -> str:
    assert effect.estimate
    (mean, low, high), first = effect.estimate, effect.steps[0]
    assert low is not None and high is not None
    change = f"changing {first.factor} from {first.against.name} to {first.level.name}"
    confidence = f"{99 if effect.within else 95}% interval"
    named = [step.factor for step in (*effect.steps, effect.within) if step]
    others = " and ".join(factor for factor in factors if factor not in named)
    averaged = f", averaged over the levels of {others}" * bool(others)
    if len(effect.steps) == 2:
        other, (before, after, gap, *ends) = effect.steps[1], figures_alike([*effect.parts, mean, low, high])
        return (
            f"The effect on the {measure} of {change} depended on {other.factor}: it was {before} with "
            f"{other.factor} {other.against.name} and {after} with {other.factor} {other.level.name}, "
            f"a difference of {gap} ({confidence} {' to '.join(ends)}){averaged}."
        )
    within = effect.within
    opening = f"With {within.factor} {within.level.name}, {change}" if within else f"C{change[1:]}"
    size, *ends = figures_alike([abs(mean), *sorted([abs(low), abs(high)])])
    verb = "raised" if mean > 0 else "lowered"
    return f"{opening} {verb} the {measure} by {size} ({confidence} {' to '.join(ends)}){averaged}."


def on_the_sample(study: RatedStudy) -> list[str]:
    """Returns a few sentences on what a study's sample is, and on how its intervals are to be read."""
    units, main, measures = study.units, study.analyses[0], len(study.analyses)
    notes = [f"The unit is the seed, of which there {'is 1' if units == 1 else f'are {units}'}."]
    if study.unit == "run":
        notes = [
            f"The unit is the run, of which each cell has {units}. All are on one seed, and may not hold on others."
        ]
    over = f", over the {measures} measures," if measures > 1 else ""
    if (count := len(main.effects) * measures) > 1 and units > 1:
        notes.append(
            f"The {count} intervals of effects and interactions{over} all hold at once, with 95% confidence."
        )
    if (count := len(main.simple_effects) * measures) and units > 1:
        notes.append(f"The {count} intervals of effects within levels all hold at once, with 99% confidence.")
    return notes


def caveats(study: RatedStudy) -> list[str]:
    """Returns a sentence on each thing that limits a study's figures, such as a small sample or missing values."""
    notes = on_rough_intervals(study.units, study.unit)
    if (deck := study.record.deck) and study.record.seeds > (cards := len(Deck("", deck).cards)):
        notes.append(
            f"A seed can draw {' and '.join(deck)} in only {cards} ways, so the {study.record.seeds} seeds repeat some."
        )
    estimates = (effect.estimate for analysis in study.analyses for effect in analysis.effects)
    if study.units > 1 and any(estimate and estimate.low is None for estimate in estimates):
        notes.append(tie_note(study.unit))
    for analysis in study.analyses:
        if lacking := len(study.cells) * len(study.cells[0].runs) - sum(cell.runs for cell in analysis.cells):
            notes.append(
                f"The {measure_title(analysis.measure)} has no value in {counted(lacking, 'match', 'matches')}, "
                "which its figures leave out."
            )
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
        notes.append("The study is unfinished. Only the runs that every cell has finished count.")
    return notes


def study_report(study: RatedStudy) -> Report:
    report: list[Any] = []
    for analysis in study.analyses:
        heading = [Heading(f"The {measure_title(analysis.measure)} in each cell")] if report else []
        report += [*heading, cells_grid(study, analysis), *effects_report(analysis)]
    return [*report, "", *findings(study), *on_the_sample(study), *caveats(study)]
