"""`cogpit history`: the versions of each prompt that were compared from this folder, with their scores."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from cogpit.coaching.edits import changes_between, edits_between
from cogpit.formatting import Grid, Heading, Precision, Report, counted
from cogpit.league.comparison import file_of
from cogpit.league.design import LeagueDesign
from cogpit.players.identity import digest_of_text, wording_of
from cogpit.players.kinds import PROMPT, kind_of
from cogpit.reports.shown import Shown
from cogpit.stats.comparison import sides
from cogpit.stats.standings import RatedLeague
from cogpit.store import PREVIOUS, Measurement, add_measurements, read_measurements, read_seed
from cogpit.web.pages import page, report_data
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game

_SHOWN_FIELDS = (
    "name",
    "orders",
    "game",
    "model",
    "panel",
    "settings",
    "seeds",
    "mean",
    "low",
    "high",
    "folder",
)
NOTHING_YET = "no prompt has been compared from this folder yet"


class Version(NamedTuple):
    """A version is one text of a prompt, with its score under one set of seeds, partners and settings."""

    # The texts of one prompt are numbered from 1, in the order in which they first appeared.
    number: int
    measured: Measurement
    # The text from which it was edited, or its own if it is the first.
    edited_from: str


def versions_in(measurements: Sequence[Measurement]) -> list[Version]:
    """Returns each text once for each set of terms, oldest first, preferring its scores as a first player."""
    first_seen: dict[tuple[str, str], dict[str, Version]] = {}
    last_text: dict[tuple[str, str], str] = {}
    versions: dict[tuple[object, ...], Version] = {}
    for measured in measurements:
        texts, before = first_seen.setdefault(measured.prompt, {}), last_text.get(measured.prompt)
        version = texts.setdefault(
            measured.orders, Version(len(texts) + 1, measured, before or measured.orders)
        )
        if measured.is_first or not before:
            last_text[measured.prompt] = measured.orders
        key = measured.prompt, version.number, measured.terms
        known = versions.get(key)
        if not known or _weight_of(measured) >= _weight_of(known.measured):
            versions[key] = version._replace(measured=measured)
    return list(versions.values())


def _weight_of(measured: Measurement) -> tuple[bool, bool]:
    return measured.mean is not None, measured.is_first


def _changes_in(version: Version) -> str:
    before, after = version.edited_from, version.measured.orders
    return changes_between(before, after) or "only the spacing" * (before != after)


def record_comparison(design: LeagueDesign, league: RatedLeague) -> list[str]:
    """Adds the comparison's prompts to the history. Returns sentences on how they differ, and on earlier scores."""
    earlier, measured = read_measurements(), list(_measurements_of(design, league))
    if not measured:
        return []
    add_measurements(measured)
    notes, precision = [], league.table.precision
    if len(measured) == 2 and (changes := changes_between(measured[1].orders, measured[0].orders)):
        first, second = sides(league.table)
        notes.append(f"Changes from {second.row.name} to {first.row.name}: {changes}")
    # Two versions of one prompt have just been compared, which says more than an earlier score would.
    for now in measured if len({each.prompt for each in measured}) == len(measured) else ():
        same = (each for each in reversed(earlier) if (each.prompt, each.terms) == (now.prompt, now.terms))
        last = next(
            (each for each in same if each.is_first == now.is_first and each.orders != now.orders), None
        )
        if last and last.mean is not None and now.mean is not None:
            how = f' To test whether that difference is luck, give "{PREVIOUS}" as the second player.' * bool(
                now.file and now.is_first
            )
            notes.append(
                f"On the same seeds, the last version of {now.prompt[1]} scored {precision.mean(last.mean)}, "
                f"and this one scores {precision.mean(now.mean)}.{how}"
            )
    return notes


def _measurements_of(design: LeagueDesign, league: RatedLeague) -> Iterator[Measurement]:
    table = league.table
    defaults = design.game.settings_type().model_dump(mode="json") | {"episode_timeout": 0, "floor": None}
    settings = {key: value for key, value in table.settings.items() if value != defaults.get(key)}
    for side, standing in zip(design.sides, sides(table), strict=True):
        if kind_of(side) is not PROMPT:
            continue
        mean, low, high = (not league.unfinished and standing.estimate) or (None, None, None)
        partners = ["self" if key == standing.row.key else key for key in standing.row.partners]
        seeds = table.schedule.seeds
        terms = [side.model_id, table.settings, partners, design.rank_by, design.roles, seeds]
        yield Measurement.model_validate(
            {
                "name": design.sides[0].name if side.name == PREVIOUS else side.name,
                "file": file_of(side),
                "orders": side.standing_orders,
                "is_first": side is design.sides[0],
                "game": design.game.name,
                "model": side.model_id,
                "panel": design.panel,
                "settings": {key: value for key, value in settings.items() if key != "floor"},
                "seeds": seeds,
                "terms": digest_of_text([*terms, read_seed(league.folder), wording_of(design.sample_game())])[
                    :8
                ],
                "mean": mean,
                "low": low,
                "high": high,
                "folder": os.fsencode(league.folder).decode(errors="backslashreplace"),
            }
        )


class History(Shown):
    """The versions of every prompt that was compared from this folder, in one game or in all."""

    def __init__(self, game: str | None = None) -> None:
        wanted = game and find_game(game).name
        measurements = [each for each in read_measurements() if wanted in (None, each.game)]
        self._versions = versions_in(measurements)
        self._latest_texts = {each.prompt: each.orders for each in measurements if each.is_first}

    def to_dict(self) -> dict[str, Any]:
        return {
            "versions": [
                {key: getattr(measured, key) for key in _SHOWN_FIELDS}
                | {"file": measured.file, "version": number}
                for number, measured, _ in self._versions
            ]
        }

    def _series(self) -> dict[str, list[Version]]:
        """Returns the versions that were measured on the same terms, under a title that gives those terms."""
        by_terms: dict[tuple[str, str], list[Version]] = {}
        for version in self._versions:
            by_terms.setdefault((version.measured.game, version.measured.terms), []).append(version)
        titled: dict[str, list[Version]] = {}
        first_with: dict[str, int] = {}
        for number, series in enumerate(by_terms.values(), 1):
            terms = series[0].measured
            facts = [terms.game, terms.model, f"{terms.panel} panel", counted(terms.seeds, "seed")]
            facts += [f"{key}={value}" for key, value in terms.settings.items()]
            if (like := first_with.setdefault(", ".join(facts), number)) != number:
                facts.append(f"whose seeds, partners or roles differ from those of series {like}")
            in_order = sorted(series, key=lambda version: (version.measured.prompt, version.number))
            titled[f"Series {number}: {', '.join(facts)}"] = in_order
        return titled

    def _title_of(self, version: Version) -> str:
        is_latest = self._latest_texts.get(version.measured.prompt) == version.measured.orders
        return f"{version.measured.prompt[1]}, version {version.number}" + " (last compared)" * is_latest

    def _grid(self, series: Sequence[Version]) -> Grid:
        precision = Precision.of_scores(series[0].measured.game)
        rows = [
            [
                self._title_of(version),
                "no score" if version.measured.mean is None else precision.mean(version.measured.mean),
                precision.interval(version.measured.low, version.measured.high),
                _changes_in(version),
                version.measured.folder,
            ]
            for version in series
        ]
        return Grid(["prompt", "mean", "95% interval", "changes", "folder"], rows, ["mean", "95% interval"])

    def _notes(self) -> list[str]:
        return [
            "Compare scores only within a series, where all versions had the same seeds, partners and settings.",
            f'To test your next edit against the last version, give "{PREVIOUS}" as the second player of compare.',
        ]

    def _report(self) -> Report:
        if not self._versions:
            return [f"{NOTHING_YET.capitalize()}."]
        parts = (
            part for title, series in self._series().items() for part in (Heading(title), self._grid(series))
        )
        return [*parts, "", *self._notes()]

    def page(self) -> str:
        """Returns a page with each version's score, and how its text differs from the version before."""
        if not self._versions:
            raise Mistake(f"{NOTHING_YET}; give the folder of a match, a league or a study")
        series = [
            {
                "title": title,
                "scores": report_data([self._grid(versions)]),
                "versions": [
                    {
                        "title": self._title_of(version),
                        "edits": edits_between(version.edited_from, version.measured.orders),
                    }
                    for version in versions
                ],
            }
            for title, versions in reversed(self._series().items())
        ]
        game = self._versions[-1].measured.game
        return page("history", game, {"series": series, "notes": report_data(self._notes())})
