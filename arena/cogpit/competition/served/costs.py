"""`cogpit serve --dry-run`: what an entrant's matches would cost the organiser."""

import tempfile
from dataclasses import replace
from pathlib import Path

from cogpit.competition.served.judging import alone
from cogpit.competition.served.roster import read_roster_file
from cogpit.competition.served.terms import PRACTICE_SEEDS, read_terms
from cogpit.formatting import Grid, Report, counted, dollars
from cogpit.league.run import run_league
from cogpit.listener import Listener
from cogpit.players.kinds import PROMPT, SpecContext
from cogpit.reports.shown import DryRun
from cogpit.runs.design import with_model
from cogpit.runs.run import RunOptions


async def forecast(file: Path, roster: Path | None, listener: Listener) -> Report:
    """Returns the matches and the likely cost of one prompt of the greatest length. It calls and writes nothing."""
    design, people = read_terms(file, listener), len(read_roster_file(roster)) if roster else 0
    prompt = PROMPT.with_orders(
        "x" * design.game.standing_orders_cap, SpecContext(design.game), name="entrant"
    )
    prompt = with_model(prompt, design.submissions_model)
    stages = {"practice": min(PRACTICE_SEEDS, design.seeds), "leaderboard": design.seeds}
    rows, costs = [], {}
    for stage, seeds in stages.items():
        with tempfile.TemporaryDirectory() as folder:
            league = replace(alone(design, prompt), seeds=seeds, seed=None)
            found = await run_league(Path(folder), league, RunOptions(dry_run=True))
        assert isinstance(found, DryRun)
        costs[stage] = found.to_dict()["cost_usd"]
        rows.append([stage, found.to_dict()["matches"], dollars(costs[stage])])
    rows.append(["final", *rows[-1][1:]])
    budget, lines = design.serving.dollars_per_entrant, []
    if costs["leaderboard"]:
        upload = costs["practice"] + costs["leaderboard"]
        lines.append(
            f"Each upload plays the practice matches and the leaderboard's matches, which cost {dollars(upload)} "
            "together. The final is played once."
        )
        if budget is not None:
            lines.append(
                f"dollars_per_entrant = {budget:g} pays for {counted(int(budget / upload), 'such upload')}."
            )
    if people:
        most = (
            f" Together they can spend at most {dollars(2 * budget * people, 2)}, including the final."
            if budget
            else ""
        )
        lines.append(f"{roster} has {counted(people, 'name')}.{most}")
    return [
        f"One entrant's matches, for a prompt of {design.game.standing_orders_cap} characters on {prompt.model_id}:",
        Grid(["stage", "matches", "likely cost"], rows, right=["matches", "likely cost"]),
        *lines,
        "An entry that is a program costs money only if it calls the model.",
    ]
