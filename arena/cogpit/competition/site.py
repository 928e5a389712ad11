"""The pages of a published league. Each is one file, and links only to the others."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cogpit.competition.leaderboard import MOST_LEADERS_NAMED, Place, leaderboard, on_the_winner
from cogpit.formatting import Grid, Heading, Link, Precision, Report, headed
from cogpit.reports.league import as_json, caveats, health_section, match_title, standings_grid
from cogpit.reports.publishing import FRONT, file_name, showcase, without_faults
from cogpit.stats.conduct import in_plain_words
from cogpit.stats.standings import RatedLeague, Score, Standing, Table
from cogpit.store import Round, match_folder, read_stored_replay
from cogpit.web.league_page import league_page, settings_shown
from cogpit.web.pages import page, replay_page, report_data

STANDINGS_JSON = "standings.json"


class Final(NamedTuple):
    """Says that the league is a served competition's final, and has the organiser's own text."""

    about: str


class PublishedRound(NamedTuple):
    """One finished round of a league, with the standings and the record that are published for it."""

    number: int
    held: RatedLeague
    # The round's seed and admissions. It is None if the league has never had submissions or a second round.
    record: Round | None

    @property
    def entrants(self) -> list[Standing]:
        return [standing for standing in self.held.table.standings if not standing.row.reference]

    @property
    def precision(self) -> Precision:
        return Precision.of_scores(self.held.schedule.game)

    def worst_matches(self) -> set[str]:
        """Returns the match in which each entrant scored least, unless it scored the same in all its matches."""
        by_score = (sorted(each.scores, key=lambda seat: seat.score) for each in self.entrants)
        return {seats[0].match for seats in by_score if seats and seats[0].score < seats[-1].score}


class PublishedSite:
    """The static site of a league: a page for each published round, each entrant and each chosen replay."""

    def __init__(self, editions: Sequence[PublishedRound], final: Final | None, *, all_replays: bool) -> None:
        self._editions = editions
        self._final = final
        self._worst = {
            edition.number: set() if all_replays else edition.worst_matches() for edition in editions
        }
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
            for seat in (
                standing.all_scores if self._all_replays else self._showcase(edition, standing).values()
            )
        )
        return {seat.match: _replay_path(edition, seat.match) for seat in chosen}

    def _showcase(self, edition: PublishedRound, standing: Standing) -> dict[str, Score]:
        """Returns the entrant's best and typical seats, except in a match that was anyone's worst."""
        worst = self._worst[edition.number]
        return {which: seat for which, seat in showcase(standing).items() if seat.match not in worst}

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

    def _page_of_the_final(self, edition: PublishedRound, about: str) -> str:
        table = edition.held.table
        places = [
            Place(
                name=Link(each.row.name, _entrant_key(each.row.name)),
                is_baseline=each.row.reference,
                rank=each.rank,
                score=edition.precision.mean(each.estimate.mean) if each.estimate else "",
                ranks=each.ranks,
                is_close_to_the_one_above=not each.apart,
                fallback_share=each.conduct.overall.fallback_share,
                unranked=each.why_unranked(public=True),
            )
            for each in table.standings
        ]
        details: dict[str, Report] = {
            "The full results": [standings_grid(table), *caveats(table, public=True)],
            "The game's settings": settings_shown(table.schedule.game, table.settings),
            "How to check that the final was fair": _seed_section(edition)[1:],
        }
        data = {
            "title": table.title,
            "game": table.schedule.game,
            "about": about,
            "winner": on_the_winner(table),
            "standings": report_data(
                [*leaderboard(places), "Click an entrant's name to watch their matches."]
            ),
            "sections": [],
            "details": [[title, report_data(report)] for title, report in details.items()],
            "pages": self._pages,
        }
        return page("competition/standings", table.schedule.game, data)

    def _round_page(self, edition: PublishedRound) -> str:
        if self._final:
            return self._page_of_the_final(edition, self._final.about)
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
        headings = ["round", "rank", "mean score", "95% interval", "note"]
        sections: dict[str, Report] = (
            {} if self._final else {"Results by round": [Grid(headings, history, headings[1:4])]}
        )
        pages = dict(self._pages)
        for edition, standing in played:
            if standing.scores:
                seats, title = self._showcase(edition, standing), f"Round {edition.number}"
                replays = _replays_grid(edition, standing, seats)
                if self._final:
                    sections["Matches to watch"] = [replays]
                else:
                    sections[title] = [
                        *own_figures(edition.held.table, standing),
                        *headed("Replays", [replays]),
                    ]
                pages |= {
                    path: path for path in (_replay_path(edition, seat.match) for seat in seats.values())
                }
        table = self._editions[-1].held.table
        data = {
            "title": name,
            "lead": self._lead(*played[0]),
            "home": {"text": table.title, "href": FRONT},
            "sections": [[title, report_data(report)] for title, report in sections.items()],
            "pages": pages,
        }
        return page("entrant", table.schedule.game, data)

    def _lead(self, edition: PublishedRound, standing: Standing) -> str:
        """Returns the sentence with which an entrant's page begins."""
        when = "in the final" if self._final else f"in round {edition.number}"
        rank, mean, _, why = _result_cells(edition, standing)
        return f"Rank {rank} {when}, with a score of {mean}." if rank else f"This entrant was {why}."


def _round_key(edition: PublishedRound) -> str:
    return f"round {edition.number}"


def _entrant_key(name: str) -> str:
    return f"entrant {name}"


def _replay_path(edition: PublishedRound, match: str) -> str:
    return f"replays/{edition.number}-{match}.html"


def _leader(table: Table) -> str:
    names = [leader.row.name for leader in table.leaders]
    return ", ".join(names) if len(names) <= MOST_LEADERS_NAMED else f"{len(names)} entrants share the lead"


def _seed_section(edition: PublishedRound) -> Report:
    if not (record := edition.record):
        return []
    return [
        Heading(f"The seed of round {edition.number}"),
        "The seed is the number from which all chance events were drawn. Its hash was announced before play, "
        "so that the seed could not be changed later. The salt is random text that kept the hash from revealing it.",
        f"The hash that was announced is {record.commitment}.",
        f"The seed is {record.seed}, and the salt is {record.salt}.",
        f"To check that the seed and the salt give that hash: printf %s {record.sealed} | sha256sum",
    ]


def _result_cells(edition: PublishedRound, standing: Standing) -> list[str]:
    if not (estimate := standing.estimate):
        return ["", "", "", f"unranked: it {in_plain_words(standing.unranked)}"]
    ranked = [other for other in edition.held.table.standings if other.rank]
    mean, interval = edition.precision.mean(estimate.mean), edition.precision.interval(*estimate[1:])
    return [f"{standing.rank} of {len(ranked)}", mean, interval, ""]


def _replays_grid(edition: PublishedRound, standing: Standing, seats: Mapping[str, Score]) -> Grid:
    matches = [
        [
            which,
            Link(match_title(seat, standing.row.partners[seat.partner]), _replay_path(edition, seat.match)),
            edition.precision.single(seat.score),
        ]
        for which, seat in seats.items()
    ]
    return Grid(["example", "match", "score"], matches, ["score"])


def own_figures(table: Table, standing: Standing) -> Report:
    """Returns one player's row of the standings, and its row of the "Health" table of failures and costs."""
    grid, health = standings_grid(table), health_section(table._replace(standings=[standing]))
    assert health
    return [
        grid._replace(rows=[grid.rows[table.standings.index(standing)]]),
        *headed("Health", [health.grid]),
    ]
