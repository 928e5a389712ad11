"""The pages of a published league. Each is one file, and links only to the others."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cogpit.formatting import Grid, Heading, Link, Report, figure, headed, interval
from cogpit.reports.league import as_json, health_section, match_title, standings_grid
from cogpit.reports.publishing import FRONT, file_name, showcase, without_faults
from cogpit.stats.standings import RatedLeague, Standing, Table
from cogpit.store import Round, match_folder, read_stored_replay
from cogpit.web.league_page import league_page
from cogpit.web.pages import page, replay_page, report_data

MOST_LEADERS_NAMED = 3
STANDINGS_JSON = "standings.json"


class PublishedRound(NamedTuple):
    """One finished round of a league, with the standings and the record that are published for it."""

    number: int
    held: RatedLeague
    # The round's seed and admissions. It is None if the league has never had submissions or a second round.
    record: Round | None

    @property
    def entrants(self) -> list[Standing]:
        return [standing for standing in self.held.table.standings if not standing.row.reference]


class PublishedSite:
    """The static site of a league: a page for each published round, each entrant and each chosen replay."""

    def __init__(self, editions: Sequence[PublishedRound], *, all_replays: bool) -> None:
        self._editions = editions
        self._all_replays = all_replays
        names = (standing.row.name for edition in editions[::-1] for standing in edition.entrants)
        self._names = list(dict.fromkeys(names))
        # A link's `match` is looked up here. Besides the matches, it has a key for each other page.
        self._pages = {_round_key(edition): f"round-{edition.number}.html" for edition in editions}
        self._pages |= {_entrant_key(name): f"entrant-{file_name(name)}.html" for name in self._names}

    def files(self) -> Iterator[tuple[str, str]]:
        """Yields each file's path and text. The front page comes last, so that it never links to a missing page."""
        for edition in self._editions:
            for match, path in self._replays_of(edition).items():
                yield (
                    path,
                    replay_page(without_faults(read_stored_replay(match_folder(edition.held.folder, match)))),
                )
        for name in self._names:
            yield self._pages[_entrant_key(name)], self._entrant_page(name)
        for edition in self._editions:
            yield self._pages[_round_key(edition)], self._round_page(edition)
        yield STANDINGS_JSON, json.dumps(as_json(self._editions[-1].held.table, public=True))
        yield FRONT, self._round_page(self._editions[-1])

    def _replays_of(self, edition: PublishedRound) -> dict[str, str]:
        """Returns, by match id, the path of each replay page that is published for that round."""
        chosen = (
            seat
            for standing in edition.entrants
            for seat in (standing.all_scores if self._all_replays else showcase(standing).values())
        )
        return {seat.match: _replay_path(edition, seat.match) for seat in chosen}

    def _rounds(self) -> Grid:
        rows = [
            [
                Link(f"Round {edition.number}", _round_key(edition)),
                edition.held.table.date,
                _leader(edition.held.table),
            ]
            for edition in reversed(self._editions)
        ]
        return Grid(["round", "played", "best entrant"], rows)

    def _round_page(self, edition: PublishedRound) -> str:
        is_comparison = edition.held.schedule.comparison
        return league_page(
            edition.held.table,
            pages=self._pages | self._replays_of(edition),
            row_links={standing.row.name: _entrant_key(standing.row.name) for standing in edition.entrants},
            more={} if is_comparison else {"Rounds": [self._rounds(), *_seed_section(edition)]},
        )

    def _entrant_page(self, name: str) -> str:
        played = [
            (edition, standing)
            for edition in self._editions[::-1]
            for standing in edition.entrants
            if standing.row.name == name
        ]
        history = [
            [Link(f"Round {edition.number}", _round_key(edition)), *_result_cells(edition, standing)]
            for edition, standing in played
        ]
        headings = ["round", "rank", "mean", "95% interval", ""]
        sections: dict[str, Report] = {"Its rounds": [Grid(headings, history, headings[1:4])]}
        pages = dict(self._pages)
        for edition, standing in played:
            if standing.scores:
                sections[f"Round {edition.number}"] = _round_section(edition, standing)
                pages |= {path: path for path in self._replays_of(edition).values()}
        table = self._editions[-1].held.table
        data = {
            "title": name,
            "home": {"text": table.title, "href": FRONT},
            "sections": [[title, report_data(report)] for title, report in sections.items()],
            "pages": pages,
        }
        return page("entrant", table.schedule.game, data)


def _round_key(edition: PublishedRound) -> str:
    return f"round {edition.number}"


def _entrant_key(name: str) -> str:
    return f"entrant {name}"


def _replay_path(edition: PublishedRound, match: str) -> str:
    return f"replays/{edition.number}-{match}.html"


def _leader(table: Table) -> str:
    names = [leader.row.name for leader in table.leaders]
    return ", ".join(names) if len(names) <= MOST_LEADERS_NAMED else f"{len(names)} share the lead"


def _seed_section(edition: PublishedRound) -> Report:
    if not (record := edition.record):
        return []
    return [
        Heading(f"The seed of round {edition.number}"),
        f"The hash that was given before play is {record.commitment}.",
        f"The seed is {record.seed}, and the salt is {record.salt}.",
        f"To check that they give that hash: printf %s {record.sealed} | sha256sum",
    ]


def _result_cells(edition: PublishedRound, standing: Standing) -> list[str]:
    if not (estimate := standing.estimate):
        return ["", "", "", f"unranked: it {standing.why_unranked(public=True)}"]
    ranked = [other for other in edition.held.table.standings if other.rank]
    return [f"{standing.rank} of {len(ranked)}", figure(estimate.mean), interval(*estimate[1:]), ""]


def _round_section(edition: PublishedRound, standing: Standing) -> Report:
    matches = [
        [
            which,
            Link(match_title(seat, standing.row.partners[seat.partner]), _replay_path(edition, seat.match)),
            figure(seat.score),
        ]
        for which, seat in showcase(standing).items()
    ]
    return [
        *own_figures(edition.held.table, standing),
        *headed("Replays", [Grid(["", "match", "score"], matches, ["score"])]),
    ]


def own_figures(table: Table, standing: Standing) -> Report:
    """Returns one player's row of the standings, and its row of the "Health" table of failures and costs."""
    grid, health = standings_grid(table), health_section(table._replace(standings=[standing]))
    assert health
    return [
        grid._replace(rows=[grid.rows[table.standings.index(standing)]]),
        *headed("Health", [health.grid]),
    ]
