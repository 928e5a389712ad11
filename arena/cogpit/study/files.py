"""What a study leaves in its folder beside its matches, for its author and for a reviewer."""

import json
from pathlib import Path

from cogpit.listener import Listener
from cogpit.ratings.rated_study import RatedStudy
from cogpit.reports.public import file_name
from cogpit.reports.standings import write_csv
from cogpit.reports.stored import STUDY_PAGE
from cogpit.reports.study import as_json
from cogpit.study.design import Design
from cogpit.study.page import study_page
from cogpit.study.plan import Plan
from cogpit_referee.mistakes import read_input
from cogpit_referee.records import write_whole

METHOD, CHARTS = "method", "charts"


def write_method(design: Design, plan: Plan, folder: Path) -> None:
    """Before play: the file, each player's orders and rules, and who sits where in each cell."""
    (method := folder / METHOD).mkdir(exist_ok=True)
    write_whole(method / "study.toml", [read_input(design.path, "study file")])
    players = {}
    for player, key in plan.keys.items():
        players[key] = plan.record.players[key].model_dump()
        for what, text in {"orders": player.standing_orders, "rules": player.rules}.items():
            if text:
                players[key][what] = name = f"{file_name(player.name)}-{key[:8]}-{what}.txt"
                write_whole(method / name, [text, "\n"])
    cells = [cell.model_dump(include={"levels", "settings", "seats"}) for cell in plan.record.cells]
    facts = {"cogpit": plan.record.versions, "seed": plan.seed, "players": players, "cells": cells}
    write_whole(method / "method.json", [json.dumps(facts, indent=1), "\n"], secret=True)


async def write_files(study: RatedStudy, listener: Listener) -> None:
    folder, figures = study.folder, as_json(study)
    write_whole(folder / "study.json", [json.dumps(figures, indent=1), "\n"])
    cells = [
        {f"level_{factor}": level for factor, level in cell.cell.levels.items()}
        | {key: row[key] for key in row if key != "levels"}
        for cell, row in zip(study.cells, figures["cells"], strict=True)
    ]
    write_csv(folder / "cells.csv", cells)
    page = await study_page(study, listener)
    (folder / CHARTS).mkdir(exist_ok=True)
    # A chart of an earlier run must not pass for one of this.
    for pattern in ("cell-*.svg", "cells.svg", "effects.svg"):
        for earlier in (folder / CHARTS).glob(pattern):
            earlier.unlink()
    for chart in page.charts:
        write_whole(folder / CHARTS / f"{chart.name}.svg", [chart.drawing])
    write_whole(folder / STUDY_PAGE, [page.html(link=None)])
