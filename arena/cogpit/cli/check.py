"""`cogpit check`: tests a player or a competition entry, and prints the findings."""

import os
from pathlib import Path

from cogpit.blocking import run_blocking
from cogpit.cli.terminal import Terminal
from cogpit.competition.admission import check_entry
from cogpit.competition.check_from import check_from
from cogpit.formatting import printable
from cogpit.match.check import Finding, check_player
from cogpit.players.specs import is_spec
from cogpit_referee.mistakes import Mistake


def check(spec: str, game: str | None, views: Path | None) -> bool:
    if views and game:
        raise Mistake("the file given to --from already names the game, so leave out --game")
    is_an_entry = not is_spec(spec) and (os.path.lexists(spec) or spec.lower().endswith((".zip", "/")))
    if is_an_entry and not os.path.lexists(spec):
        raise Mistake(f"{spec} does not exist")
    if views and is_an_entry:
        raise Mistake(
            "--from needs a SPEC, not an entry. Check the entry without --from first, which prints the SPEC of "
            "its image"
        )
    if is_an_entry:
        verdict = run_blocking(check_entry(Path(spec), game, _print_finding, Terminal()))
    elif views:
        verdict = run_blocking(check_from(spec, views, _print_finding, Terminal()))
    else:
        verdict = run_blocking(check_player(spec, game, _print_finding, Terminal()))
    if not verdict.sound and verdict.log_end:
        print("\nThe end of its log:")
        for line in verdict.log_end:
            print(" ", printable(line))
    return verdict.sound


def _print_finding(finding: Finding) -> None:
    note = f": {finding.note}" if finding.note else ""
    print(printable(f"{finding.status:4}  {finding.trial}{note}"), flush=True)
    for problem, remedy in finding.remedies.items():
        print(f"      {printable(problem)}")
        if remedy:
            print(f"      -> {remedy}")
