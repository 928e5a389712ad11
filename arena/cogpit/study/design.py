"""The design of a study, and the plan of its matches."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from cogpit.engine import Job, Roster, match_seed
from cogpit.formatting import counted
from cogpit.listener import Listener
from cogpit.players.identity import digest, wording_of
from cogpit.players.kinds import ModelUse, kind_of
from cogpit.runs.design import Design, Plan, rated_settings
from cogpit.runs.folder import Kind
from cogpit.runs.players import Players
from cogpit.runs.terms import changed_settings
from cogpit.store import Cell, PublicPlayer, State, Store, StudyRecord, Terms
from cogpit.study.cells import Layout, PlannedCell, read_layout
from cogpit_referee.draws import Deck
from cogpit_referee.seats.seat import Occupant


@dataclass(frozen=True, kw_only=True)
class StudyDesign(Design["StudyPlan"]):
    """What a study is to play. Each cell (a combination of factor levels) has game settings of its own.

    Its players are identified under the game's default settings, so that adding a level does not change their ids.
    """

    file: Path
    layout: Layout

    def occupants(self) -> list[Occupant]:
        return list(dict.fromkeys(player for cell in self.layout.cells for player in cell.players.values()))

    def plan(self, players: Players, store: Store) -> "StudyPlan":
        return StudyPlan(self, players, store)

    def terms(self) -> Terms:
        return Terms(game=self.game.name, rules_version=self.game.rules_version)

    def has_other_wording_than(self, state: State) -> bool:
        return any(
            self.stored_terms_of(cell, state.study) not in ("", self.terms_of(cell))
            for cell in self.layout.cells
        )

    def stored_terms_of(self, planned: PlannedCell, study: StudyRecord | None) -> str:
        """Returns the digest that `terms_of` gave a stored cell with the same settings and kinds of player, or ""."""
        if study is None:
            return ""
        kinds = {role: player.kind for role, player in planned.players.items()}
        settings = planned.settings.model_dump(mode="json")
        for cell in study.cells:
            has_its_kinds = kinds == {role: study.players[key].kind for role, key in cell.seats.items()}
            if has_its_kinds and not changed_settings(self.game.name, cell.settings, settings):
                return cell.terms
        return ""

    def terms_of(self, planned: PlannedCell) -> str:
        """Returns a digest of the cell's settings, and of the game's prompt text if any player may read prompts."""
        # This does not go by who was greeted, so that a dry run finds the same matches.
        kinds = map(kind_of, planned.players.values())
        may_read = any(kind.model_use is ModelUse.ALWAYS or not kind.built_in for kind in kinds)
        wording = wording_of(self.game(0, planned.settings)) if may_read else ""
        settings = planned.settings.model_dump(mode="json", exclude_defaults=True)
        return digest([self.game.name, sorted(settings.items()), wording])[:12]


def read_study(path: Path, listener: Listener) -> StudyDesign:
    layout = read_layout(path, listener)
    patience = max(cell.settings.connect_timeout for cell in layout.cells)
    return StudyDesign(
        kind=Kind.STUDY,
        game=layout.game,
        settings=rated_settings(layout.game, {"connect_timeout": patience}),
        seed=layout.file.seed,
        file=path,
        further_inputs=layout.inputs,
        needs_every_player=True,
        keeps_order=True,
        layout=layout,
    )


class StudyPlan(Plan):
    """The matches of a study: one for each combination of factor levels, on every seed and repeat."""

    def __init__(self, design: StudyDesign, players: Players, store: Store) -> None:
        self.design = design
        self._keys = players.keys_of(design.occupants())
        super().__init__(players, {key: players[occupant] for occupant, key in self._keys.items()})
        self._before = before = store.state.study
        file, cells = design.layout.file, design.layout.cells
        bounds = before.deck if before and store.has_begun() else _deck_for(design)
        deck = Deck("", bounds) if bounds else None
        seeds = (match_seed(players.seed, index, deck) for index in range(file.seeds))
        self.study = StudyRecord(
            versions=list(dict.fromkeys([*(before.versions if before else ()), metadata.version("cogpit")])),
            title=file.title.strip() or design.file.stem,
            game=design.game.name,
            measure=design.layout.measure,
            repeats=file.repeats,
            roles=[design.game(seed, cells[0].settings).roles for seed in seeds],
            deck=bounds,
            factors=design.layout.factors,
            cells=self._numbered(list(map(self._cell, cells))),
            players={key: _as_the_public_knows(player.occupant) for key, player in self.entrants.items()},
        )
        self._cells_by_roster = {
            players.roster(
                {key: self.entrants[key] for key in cell.seats.values()}, planned.settings, deck
            ): cell
            for planned, cell in zip(cells, self.study.cells, strict=True)
        }

    def groups(self) -> Iterator[list[Job]]:
        """Yields a list with one match per study cell, for each seed and repeat. Cells take turns at going first."""
        for number, run in enumerate(self.study.runs()):
            jobs = [
                Job(roster, *self.study.match_of(cell, *run))
                for roster, cell in self._cells_by_roster.items()
            ]
            first = number % len(jobs)
            yield jobs[first:] + jobs[:first]

    def changes(self) -> list[str]:
        """Returns a sentence on each study cell whose settings, players or prompt text differ from those stored."""
        sentences = self.players.changes(filter(self.players.has_new_wording, self.entrants.values()))
        if self._before is None:  # the database is lost, and only the players' names and keys are known
            earlier = self.players.earlier_keys
            gone = {name for key, name in earlier.items() if key not in self.entrants}
            new = (player.name for key, player in self.entrants.items() if key not in earlier)
            sentences += [f"the player {name!r} has changed" for name in new if name in gone]
        for cell in self.study.cells:
            if (was := _stored_cell(cell, self._before)) and not was.is_like(cell):
                what = "a player, or its model," if was.seats != cell.seats else "the wording of the prompts"
                change = (
                    changed_settings(self.study.game, was.settings, cell.settings) or f"{what} has changed"
                )
                sentences.append(f"{change} in the cell {cell.title!r}")
        return sentences

    def record(self, state: State) -> None:
        state.study = self.study

    def overview(self) -> str:
        study = self.study
        runs = f"{counted(study.repeats, 'time')} on {counted(study.seeds, 'seed')}"
        return f"{study.game}: {counted(len(study.cells), 'cell')}, each {runs}."

    def forecast_row(self, roster: Roster, lineup: tuple[str, ...]) -> dict[str, str]:
        return self._cells_by_roster[roster].levels

    def _cell(self, planned: PlannedCell) -> Cell:
        players = [self.players[occupant] for occupant in planned.players.values()]
        stored = self.players.keeps_earlier_wording and self.design.stored_terms_of(planned, self._before)
        return Cell(
            levels=planned.levels,
            settings=planned.settings.model_dump(mode="json"),
            seats={role: self._keys[occupant] for role, occupant in planned.players.items()},
            terms=stored or self.design.terms_of(planned),
            copy_number=-1,
            may_drift=any(
                player.greeting.reads_prompts or kind_of(player.occupant).stays_up for player in players
            ),
        )

    def _numbered(self, cells: list[Cell]) -> list[Cell]:
        """Sets `copy_number` to tell identical cells apart, and returns them. A stored cell keeps its number."""
        for cell in cells:
            if (was := _stored_cell(cell, self._before)) and was.is_like(cell):
                cell.copy_number = was.copy_number
        for cell in [cell for cell in cells if cell.copy_number < 0]:
            taken = {other.copy_number for other in cells if other.is_like(cell)}
            cell.copy_number = min(set(range(len(taken) + 1)) - taken)
        return cells


def _stored_cell(cell: Cell | PlannedCell, study: StudyRecord | None) -> Cell | None:
    """Returns the stored study's cell that has the same levels, if there is one."""
    return next((stored for stored in (study.cells if study else ()) if stored.levels == cell.levels), None)


def _deck_for(design: StudyDesign) -> dict[str, tuple[int, int]]:
    """Returns the ranges that define the scenarios to deal seeds from, taken from the first cell that has any, or {}.

    It also returns {} if a player stays alive between matches, since that player could work out which are left.
    """
    if any(kind_of(occupant).stays_up for occupant in design.occupants()):
        return {}
    decks = (design.game.deck(cell.settings) for cell in design.layout.cells)
    return next((dict(deck.bounds) for deck in decks if deck), {})


def _as_the_public_knows(player: Occupant) -> PublicPlayer:
    consults = kind_of(player).model_use is ModelUse.ALWAYS
    return PublicPlayer(
        name=player.name, kind=player.kind, model=player.model_id if consults else player.model
    )
