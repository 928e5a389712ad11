"""Draws up a league's schedule. It goes by what each player is. Names serve only to tell copies of one apart."""

import itertools
from collections.abc import Mapping, Sequence

from cogpit.league.entries import Entries
from cogpit.players.identity import digest
from cogpit.store import Row, Schedule, mark_of
from cogpit_referee.seats.seat import Occupant


def _entrants_by_key(
    entries: Entries, marks: Mapping[Occupant, str], earlier: Sequence[Row]
) -> dict[str, Occupant]:
    """A copy keeps the key that it had, and so its own matches, when other copies come and go.

    A new name takes the first key that is free, so that an entrant can be renamed. A submission never does: the same
    files under another name are another person's, who must not get the first one's logs.
    """
    had = {(row.name, mark_of(row.key)): row.key for row in earlier if not row.reference}
    keys = {each: had[each.name, marks[each]] for each in entries.entrants if (each.name, marks[each]) in had}
    for newcomer in [each for each in entries.entrants if each not in keys]:
        if newcomer.name in entries.submitted:
            keys[newcomer] = f"{marks[newcomer]}:{digest(newcomer.name)}"
        else:
            copies = (f"{marks[newcomer]}:{copy}" for copy in itertools.count(1))
            keys[newcomer] = next(key for key in copies if key not in keys.values())
    return {keys[each]: each for each in entries.entrants}


def draw_up(
    entries: Entries, marks: Mapping[Occupant, str], earlier: Sequence[Row] = ()
) -> tuple[Schedule, dict[str, Occupant]]:
    """The schedule, and who each of its keys is. `earlier` has the rows of the league's last run."""
    entrants = _entrants_by_key(entries, marks, earlier)
    references = {f"{marks[occupant]}:reference": occupant for occupant in entries.references}
    partners = {f"{marks[partner]}:partner": partner for partner in entries.partners if partner}

    def partners_of(key: str) -> dict[str, str]:
        itself = {key: "self"} if None in entries.partners else {}
        return {other: partner.name for other, partner in partners.items()} | itself

    def rivals_of(key: str) -> dict[str, str]:
        meets = entries.mixed and key in entrants
        return {other: rival.name for other, rival in entrants.items() if meets and other != key}

    rows = [
        Row(
            key=key,
            name=occupant.name,
            reference=key in references,
            partners=partners_of(key),
            rivals=rivals_of(key),
        )
        for key, occupant in (entrants | references).items()
    ]
    slots = len(entries.game.role_names)
    schedule = Schedule(
        game=entries.game.name,
        slots=slots,
        seeds=entries.seeds,
        rows=rows,
        comparison=entries.file is None,
        most_seeds=entries.seeds if entries.stop_early else None,
        title=entries.title or " against ".join(row.name for row in rows),
        refused=dict(entries.refused),
        history=list(map(dict, entries.history)),
        panel=entries.panel,
        rank_by=entries.rank_by,
        roles=list(entries.roles),
        max_fallbacks=entries.max_fallbacks,
    )
    return schedule, entrants | references | partners
