"""Settles which matches a study has, and how they stand to those that its folder holds."""

from collections.abc import Iterator, Mapping
from importlib import metadata

from cogpit.engine import Job, Roster, match_seed
from cogpit.league.identifying import source_of
from cogpit.league.readiness import Readiness
from cogpit.match.plan import pick_seed
from cogpit.players.identity import Identity, digest, wording_of
from cogpit.players.kinds import ModelUse, kind_of
from cogpit.runs.recognition import Recognition
from cogpit.store import Cell, Player, Store, StudyRecord
from cogpit.study.cells import Design, PlannedCell
from cogpit_referee.draws import Deck
from cogpit_referee.seats.seat import Occupant


class Plan:
    """Making one changes nothing in the store."""

    def __init__(
        self,
        design: Design,
        store: Store,
        ready: Readiness,
        recognition: Recognition,
        pins: Mapping[Occupant, str],
    ) -> None:
        self._design = design
        self._store = store
        self._ready = ready
        self._identities = recognition.identities
        self._pins = pins
        self._before = before = store.state.study
        self.seed = pick_seed(store.state.seed if design.file.seed is None else design.file.seed)
        marks = recognition.marks()
        self.keys = {
            each: f"{marks.get(each) or Identity.of(each, pins[each]).fingerprint}:{digest(each.name)[:6]}"
            for each in design.players()
        }
        bounds = before.deck if before and store.has_begun() else _deck_for(design)
        self._deck = Deck("", bounds) if bounds else None
        seeds = (match_seed(self.seed, index, self._deck) for index in range(design.file.seeds))
        self.record = StudyRecord(
            versions=list(dict.fromkeys([*(before.versions if before else ()), metadata.version("cogpit")])),
            title=design.file.title.strip() or design.path.stem,
            game=design.game.name,
            measure=design.measure,
            repeats=design.file.repeats,
            roles=[design.game(seed, design.cells[0].settings).roles for seed in seeds],
            deck=bounds,
            factors=design.factors,
            cells=self._numbered(list(map(self._cell, design.cells))),
            players={key: _as_the_public_knows(each) for each, key in self.keys.items()},
            sittings=before.sittings if before else 0,
        )
        self.rosters = list(map(self._roster, design.cells))

    def groups(self) -> Iterator[list[Job]]:
        """For each run, a match of every cell. The cells take turns at going first."""
        record = self.record
        for number, run in enumerate(record.runs()):
            jobs = [
                Job(roster, *record.match_of(cell, *run))
                for roster, cell in zip(self.rosters, record.cells, strict=True)
            ]
            first = number % len(jobs)
            yield jobs[first:] + jobs[:first]

    def lineups(self) -> set[tuple[str, ...]]:
        record = self.record
        return {
            tuple(cell.seats[role] for role in roles)
            for roles in set(map(tuple, record.roles))
            for cell in record.cells
        }

    def refusal(self, *, may_replace: bool) -> str:
        """Why the matches in the folder cannot be pooled with these, or ""."""
        store, before = self._store, self._before
        if not (before and store.has_results()) or store.was_a_false_start():
            return ""
        if before.game != self.record.game or self.seed != store.state.seed:
            term = "game" if before.game != self.record.game else "seed"
            return f"the {term} is not what it was. Undo that, or give a new --out"
        for cell in self.record.cells if not may_replace else ():
            if (was := self._as_it_was(cell)) and not was.is_like(cell):
                what = (
                    "settings, or the wording of its prompts,"
                    if was.terms != cell.terms
                    else "players, or their models,"
                )
                return (
                    f"the {what} have changed in the cell {cell.title!r}. Unless you can undo that, "
                    "give --replace to play the changed cells anew, or give a new --out"
                )
        return ""

    def _as_it_was(self, cell: Cell) -> Cell | None:
        return (
            next((each for each in self._before.cells if each.levels == cell.levels), None)
            if self._before
            else None
        )

    def _cell(self, planned: PlannedCell) -> Cell:
        players, ready = planned.players.values(), self._ready
        reads_prompts = any(each in ready.model_users or each in ready.prompt_readers for each in players)
        # It does not go by who was greeted, so that a dry run finds the same matches.
        may_read = any(
            kind_of(each).model_use is ModelUse.ALWAYS or not kind_of(each).built_in for each in players
        )
        wording = wording_of(self._design.game(0, planned.settings)) if may_read else ""
        settings = planned.settings.model_dump(mode="json", exclude_defaults=True)
        return Cell(
            levels=planned.levels,
            settings=planned.settings.model_dump(mode="json"),
            seats={role: self.keys[player] for role, player in planned.players.items()},
            terms=digest([self._design.game.name, sorted(settings.items()), wording])[:12],
            copy_number=-1,
            may_drift=reads_prompts or any(kind_of(each).stays_up for each in players),
        )

    def _numbered(self, cells: list[Cell]) -> list[Cell]:
        """A cell keeps the number that it had, and so its own matches, when others like it come and go."""
        for cell in cells:
            if (was := self._as_it_was(cell)) and was.is_like(cell):
                cell.copy_number = was.copy_number
        for cell in [each for each in cells if each.copy_number < 0]:
            taken = {each.copy_number for each in cells if each.is_like(cell)}
            cell.copy_number = min(set(range(len(taken) + 1)) - taken)
        return cells

    def _roster(self, cell: PlannedCell) -> Roster:
        players = {self.keys[each]: each for each in cell.players.values()}
        return Roster(
            game=self._design.game.name,
            rules_version=self._design.game.rules_version,
            settings=cell.settings,
            seed=self.seed,
            deck=self._deck,
            occupants=players,
            pins={key: self._pins[each] for key, each in players.items()},
            sources={
                key: source_of(each, self._identities[each])
                for key, each in players.items()
                if each in self._identities
            },
            model_users={key for key, each in players.items() if each in self._ready.model_users},
            access=self._ready.access,
        )


def _deck_for(design: Design) -> dict[str, tuple[int, int]]:
    """The bounds of the first cell's that has one. A player that lasts from match to match could count the cards."""
    if any(kind_of(each).stays_up for each in design.players()):
        return {}
    decks = (design.game.deck(cell.settings) for cell in design.cells)
    return next((dict(deck.bounds) for deck in decks if deck), {})


def _as_the_public_knows(player: Occupant) -> Player:
    consults = kind_of(player).model_use is ModelUse.ALWAYS
    return Player(name=player.name, kind=player.kind, model=player.model_id if consults else player.model)
