"""`cogpit play`."""

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import uvloop

from cogpit import lineup, report
from cogpit.cli import Variables
from cogpit.hosting import Fixture, host
from cogpit.specs import scripted
from cogpit.terminal import tell
from cogpit.variables import remaining_occupants, seat_variables, variable
from cogpit.viewer.pages import ReplayFile
from cogpit_referee.gateway.limits import MatchPurse
from cogpit_referee.registry import find_game


class Staging(NamedTuple):
    """The flags that say how a match is run and shown."""

    out: Path | None
    as_json: bool
    in_process: bool
    models: Sequence[str]
    max_spend: float | None
    watch: bool
    listen: str | None
    # Under Compose, the port that is published on the host's loopback.
    published_port: str = ""

    def folder(self, game: str) -> Path:
        return self.out or lineup.new_folder("matches", game)


def play(
    name: str,
    specs: Sequence[str],
    seed: int | None,
    sets: Sequence[str],
    staging: Staging,
    variables: Variables | None,
) -> None:
    game = find_game(name)
    settings = lineup.read_settings(game, lineup.assignments(sets))
    occupants = lineup.read_seats(game, specs)
    addresses = {}
    if variables:
        addresses = dict(list(enumerate(variables.containers))[len(occupants) :])
        staging = staging._replace(published_port=variable("WATCH_PORT") if variables.containers else "")
        occupants += remaining_occupants(game, len(occupants))
    else:
        for ignored in seat_variables(0).values():
            tell(f"warning: `cogpit play` takes no notice of {ignored}; use --seat")
    occupants += [scripted(game)] * (len(game.role_names) - len(occupants))
    state = game(lineup.pick_seed(seed), settings)
    stage(
        Fixture(game=state, occupants=occupants, out=staging.folder(game.name), addresses=addresses), staging
    )


def stage(fixture: Fixture, staging: Staging) -> None:
    """Plays a match in front of the user."""
    fixture.occupants = lineup.with_models(fixture.occupants, staging.models)
    fixture.in_process = ("scripted", "prompt") if staging.in_process else ()
    fixture.purse = MatchPurse(staging.max_spend)
    with contextlib.closing(report.Commentary()) as commentary:
        fixture.spectators = [commentary, ReplayFile(fixture.out)]
        if staging.watch or any(occupant.kind == "human" for occupant in fixture.occupants):
            from cogpit.viewer.live import host_live
            from cogpit.viewer.site import Site

            port = staging.published_port
            site = Site(f"0.0.0.0:{port}", link_host="127.0.0.1") if port else Site(staging.listen)
            results = uvloop.run(host_live(fixture, site, watch=staging.watch))
        else:
            results = uvloop.run(host(fixture))
    if staging.as_json:
        print(json.dumps(results, indent=2), flush=True)
    else:
        report.print_scores(results)
    report.announce(results, fixture.out)
