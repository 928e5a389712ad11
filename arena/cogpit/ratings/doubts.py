"""Why a study's effect may not be its factor's doing."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from cogpit.formatting import share
from cogpit.ratings.cells import CellResult
from cogpit.ratings.effects import Contrast
from cogpit.ratings.statistics import Estimate

# A cell with more fallbacks than this says little of its players.
MOST_FALLBACKS = 0.05
# Two cells were played at different times if more than this part of their matches were.
MOST_APART = 0.25


def doubt_of(contrast: Contrast, found: Estimate, cells: Sequence[CellResult]) -> str:
    """It completes "it may come of ...", and is "" if there is none."""
    involved = [cells[place] for place in contrast.signs]
    doubts = [
        _of_fallbacks(contrast, found, cells),
        _of_a_changed_model(involved),
        _of_drift(contrast, cells),
    ]
    return "; or of ".join(filter(None, doubts))


def _of_fallbacks(contrast: Contrast, found: Estimate, cells: Sequence[CellResult]) -> str:
    involved = [cells[place] for place in contrast.signs]
    worst = max(involved, key=lambda each: each.fallback_share)
    doubt = f"fallbacks: a baseline made {share(worst.fallback_share)} of the players' decisions in {worst.cell.title}"
    if worst.fallback_share > MOST_FALLBACKS:
        return doubt
    if not (found.sign and worst.fallback_share):
        return ""
    # A few fallbacks cast no doubt if most runs had none, and those show most of the effect by themselves.
    clean = [[run.value for run in each.runs if not run.fell_back] for each in cells]
    if any(2 * len(clean[place]) < len(cells[place].runs) for place in contrast.signs):
        return doubt
    return doubt if contrast.of([fmean(values or [0]) for values in clean]) / found.mean < 0.5 else ""


def _of_a_changed_model(cells: Sequence[CellResult]) -> str:
    for model in sorted({model for each in cells for model in each.served}):
        names = sorted({name for each in cells for name in each.served.get(model, ())})
        if len(names) > 1:
            return f"a changed model: {model} was answered as {' and as '.join(names)}"
    return ""


def _of_drift(contrast: Contrast, cells: Sequence[CellResult]) -> str:
    """It compares in which runs of the command the matches on its two sides were begun."""
    sides = {1: Counter[int](), -1: Counter[int]()}
    for place, sign in contrast.signs.items():
        if cells[place].cell.may_drift:
            sides[sign].update(run.sitting for run in cells[place].runs)
    plus, minus = sides.values()
    if not (plus and minus):
        return ""
    apart = sum(abs(plus[each] / plus.total() - minus[each] / minus.total()) for each in plus | minus) / 2
    # Stopping and going on can part the cells of one run, however few runs there are.
    allowed = max(MOST_APART, 1 / len(cells[0].runs))
    return "drift: its cells were played at different times" if round(apart - allowed, 9) > 0 else ""
