"""`cogpit explain`."""

from pathlib import Path

from cogpit.blocking import run_blocking
from cogpit.cli.results import print_shown
from cogpit.cli.terminal import listening
from cogpit.coaching.explain import explain as explained


def explain(
    folder: Path, slot: int | None, player: str | None, against: str | None, *, as_json: bool
) -> None:
    with listening() as terminal:
        explanation = run_blocking(explained(folder, terminal, slot=slot, player=player, against=against))
    print_shown(explanation, as_json)
