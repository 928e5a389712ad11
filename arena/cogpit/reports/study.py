"""Presents a study's results as JSON, as tables and as a report."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from cogpit.formatting import (
    Grid,
    Heading,
    Precision,
    Report,
    counted,
    dollars,
    headed,
    on_matches_left_out,
    share,
)
from cogpit.reports.league import on_rough_intervals, one_model_note, tie_note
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
    """Returns the title of an effect's row or bar, such as "weeks: 36 minus 20"."""
    first, *others = effect.steps
    title = f"{first.factor}: {first.level.name} minus {first.against.name}"
    if others:
        factor, level, against = others[0]
        return f"change in the effect ({title}) when {factor} goes from {against.name} to {level.name}"
    return f"{title}, when {effect.within.factor} is {effect.within.level.name}" if effect.within else title


def _mean_and_interval(estimate: Estimate | None, precision: Precision) -> list[str]:
    mean, low, high = estimate or (None, None, None)
    return [precision.mean(mean), precision.interval(low, high)]


def cells_grid(study: RatedStudy, analysis: Analysis) -> Grid:
    """Returns the table of one measure's cells. The main measure's table also has failures and costs."""
    title, rows, precision = measure_title(analysis.measure), [], analysis.precision
    for result, figures in zip(study.cells, analysis.cells, strict=True):
        row: dict[str, object] = {"matches": figures.runs}
        row |= zip(
            (f"mean {title}", "95% interval"), _mean_and_interval(figures.estimate, precision), strict=True
        )
        row |= {"median": precision.mean(figures.median), "SD": precision.mean(figures.sd)}
        if analysis.less_is_better is not None:
            row["worst"] = precision.single(figures.worst)
        if analysis is study.analyses[0]:
            row |= {"retries": share(result.retry_share), "fallbacks": share(result.fallback_share)}
            row["cost"] = dollars(result.cost_usd)
        rows.append([*result.cell.levels.values(), *row.values()])
    return Grid([*study.record.factors, *row], rows, right=list(row))


def _effects_grid(what: str, effects: Sequence[Effect], precision: Precision) -> Grid:
    def verdict(effect: Effect) -> str:
        if effect.estimate is None:
            return "no values"
        return "in doubt" if effect.doubt else "finding" if effect.is_a_finding else "cannot tell"

    rows = [
        [title_of(effect), *_mean_and_interval(effect.estimate, precision), verdict(effect)]
        for effect in effects
    ]
    figures = ["difference", f"joint {99 if effects and effects[0].within else 95}% interval"]
    return Grid([what, *figures, "verdict"], rows, right=figures)


def effects_report(analysis: Analysis) -> Report:
    main, interactions = (
        [effect for effect in analysis.effects if len(effect.steps) == steps] for steps in (1, 2)
    )
    precision = analysis.precision
    return [
        *headed(
            f"Effects on the {measure_title(analysis.measure)}", [_effects_grid("effect", main, precision)]
        ),
        *headed("Interactions", [_effects_grid("interaction", interactions, precision)]),
        *headed(
            "Effects within each level of another factor",
            [_effects_grid("effect", analysis.simple_effects, precision)],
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
            _in_words(effect, title, varied, analysis.precision)
            for effect in (*analysis.effects, *further)
            if effect.is_a_finding
        ]
        for effect in analysis.effects:
            if effect.doubt:
                in_doubt[effect.doubt][title_of(effect)] = None
    doubts = [
        f"These effects are in doubt: {'; '.join(titles)}. They may be due to {doubt}."
        for doubt, titles in in_doubt.items()
    ]
    return (
        stated
        or (
            [
                "There is no finding: every effect may be luck, or is in doubt for a reason that is given below."
            ]
            if study.analyses[0].effects
            else []
        )
    ) + doubts


def _direction_of(effect: Effect) -> object:
    return effect.steps, effect.estimate and effect.estimate.sign


def _in_words(effect: Effect, measure: str, factors: Sequence[str], precision: Precision) -> str:
    assert effect.estimate
    (mean, low, high), first = effect.estimate, effect.steps[0]
    assert low is not None and high is not None
    change = f"changing {first.factor} from {first.against.name} to {first.level.name}"
    confidence = f"{99 if effect.within else 95}% interval"
    named = [step.factor for step in (*effect.steps, effect.within) if step]
    others = " and ".join(factor for factor in factors if factor not in named)
    averaged = f", averaged over the levels of {others}" * bool(others)
    if len(effect.steps) == 2:
        other, (before, after, gap) = effect.steps[1], map(precision.mean, [*effect.parts, mean])
        return (
            f"The effect on the {measure} of {change} depended on {other.factor}. The effect was {before} when "
            f"{other.factor} was {other.against.name}, and {after} when {other.factor} was {other.level.name}. "
            f"That is a difference of {gap} ({confidence} {precision.interval(low, high)}){averaged}."
        )
    within = effect.within
    opening = f"When {within.factor} was {within.level.name}, {change}" if within else f"C{change[1:]}"
    size, ends = precision.size(mean), precision.interval(*sorted([abs(low), abs(high)]))
    verb = "raised" if mean > 0 else "lowered"
    return f"{opening} {verb} the {measure} by {size} ({confidence} {ends}){averaged}."


def on_the_sample(study: RatedStudy) -> list[str]:
    """Returns a few sentences on what a study's sample is, and on how its intervals are to be read."""
    units, main, measures = study.units, study.analyses[0], len(study.analyses)
    notes = [
        f"The sample is {counted(units, 'seed')}. All the matches of a cell on one seed count as one observation."
    ]
    if study.unit == "run":
        notes = [
            f"The sample is {counted(units, 'match', 'matches')} per cell, all on one seed. "
            "Other seeds may give different results."
        ]
    over = f" on the {measures} measures" if measures > 1 else ""
    if (count := len(main.effects) * measures) > 1 and units > 1:
        notes.append(
            f"The {count} intervals of effects and interactions{over} are joint: "
            "with 95% confidence, all of them contain their true values."
        )
    if (count := len(main.simple_effects) * measures) and units > 1:
        notes.append(f"The {count} intervals of effects within levels are joint too, with 99% confidence.")
    return notes


def caveats(study: RatedStudy) -> list[str]:
    """Returns a sentence on each thing that limits a study's figures, such as a small sample or missing values."""
    notes = on_rough_intervals(study.units, study.unit)
    if (deck := study.record.deck) and study.record.seeds > (cards := len(Deck("", deck).cards)):
        notes.append(
            f"There are only {cards} possible draws of {' and '.join(deck)}, "
            f"so some of the {study.record.seeds} seeds have the same draw."
        )
    estimates = (effect.estimate for analysis in study.analyses for effect in analysis.effects)
    if study.units > 1 and any(estimate and estimate.low is None for estimate in estimates):
        notes.append(tie_note(study.unit))
    for analysis in study.analyses:
        if lacking := len(study.cells) * len(study.cells[0].runs) - sum(cell.runs for cell in analysis.cells):
            notes.append(
                f"The {measure_title(analysis.measure)} has no value in {counted(lacking, 'match', 'matches')}. "
                "The results for this measure use only the other matches."
            )
    ids_by_name = defaultdict(list)
    for model, names in served_in(study).items():
        ids_by_name[", ".join(names)].append(model)
    notes += [one_model_note(ids, name) for name, ids in ids_by_name.items() if ids[1:]]
    if study.left_out:
        notes.append(on_matches_left_out(study.left_out, "seeds or repeats"))
    if study.unfinished:
        notes.append(
            "The study is unfinished. The results use only the seeds and repeats that every cell has finished."
        )
    return notes


def study_report(study: RatedStudy) -> Report:
    report: list[Any] = []
    for analysis in study.analyses:
        heading = [Heading(f"The {measure_title(analysis.measure)} in each cell")] if report else []
        report += [*heading, cells_grid(study, analysis), *effects_report(analysis)]
    return [*report, "", *findings(study), *on_the_sample(study), *caveats(study)]
