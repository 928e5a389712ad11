"""The design of a study, and the plan of its matches."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from cogpit.engine import Job, Roster, match_seed
from cogpit.formatting import counted
from cogpit.listener import Listener
from cogpit.players.identity import digest, wording_of
from cogpit.players.kinds import PROMPT, SCRIPTED, ModelUse, kind_of
from cogpit.runs.design import Design, Plan, rated_settings
from cogpit.runs.folder import Kind
from cogpit.runs.players import Players
from cogpit.runs.terms import changed_settings
from cogpit.store import Cell, PublicPlayer, State, Store, StudyRecord, Terms
from cogpit.study.cells import Layout, read_layout
from cogpit.study.probing import PlannedCell
from cogpit.study.study_file import read_source
from cogpit_baselines.registry import baselines_of
from cogpit_referee.draws import Deck
from cogpit_referee.seats.seat import Occupant


@dataclass(frozen=True, kw_only=True)
class StudyDesign(Design["StudyPlan"]):
    """What a study is to play. Each cell (a combination of factor levels) has game settings of its own.

    Its players are identified under the game's default settings, so that adding a level does not change their ids.
    """

    layout: Layout

    @property
    def title(self) -> str:
        """Returns the title that the study gives, or else its file's name, or else its game and its factors."""
        layout = self.layout
        return layout.file.title.strip() or (
            self.file.stem if self.file else " ".join([self.game.name, *layout.factors])[:200]
        )

    def occupants(self) -> list[Occupant]:
        return list(dict.fromkeys(player for cell in self.layout.cells for player in cell.players))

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
        kinds = [player.kind for player in planned.players]
        settings = planned.settings.model_dump(mode="json")
        for cell in study.cells:
            has_its_kinds = kinds == [study.players[key].kind for key in cell.lineup(self.game.role_names)]
            if has_its_kinds and not changed_settings(self.game.name, cell.settings, settings):
                return cell.terms
        return ""

    def terms_of(self, planned: PlannedCell) -> str:
        """Returns a digest of the cell's settings, and of the game's prompt text if any player may read prompts."""
        # This does not go by who was greeted, so that a dry run finds the same matches.
        kinds = map(kind_of, planned.players)
        may_read = any(kind.model_use is ModelUse.ALWAYS or not kind.built_in for kind in kinds)
        wording = wording_of(self.game(0, planned.settings)) if may_read else ""
        settings = planned.settings.model_dump(mode="json", exclude_defaults=True)
        return digest([self.game.name, sorted(settings.items()), wording])[:12]


def read_study(study: Path | Mapping[str, Any], listener: Listener) -> StudyDesign:
    layout = read_layout(read_source(study), listener)
    patience = max(cell.settings.connect_timeout for cell in layout.cells)
    return StudyDesign(
        kind=Kind.STUDY,
        game=layout.game,
        settings=rated_settings(layout.game, {"connect_timeout": patience}),
        seed=layout.file.seed,
        file=layout.source.path,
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
            title=design.title,
            game=design.game.name,
            measures=design.layout.measures.listed,
            repeats=file.repeats,
            roles=[design.game(seed, cells[0].settings).roles for seed in seeds],
            deck=bounds,
            factors=design.layout.factors,
            cells=self._numbered(list(map(self._cell, cells))),
            players=_as_the_public_knows({key: player.occupant for key, player in self.entrants.items()}),
        )
        self._cells_by_roster = {
            players.roster(
                {key: self.entrants[key] for key in cell.lineup(design.game.role_names)},
                planned.settings,
                deck,
            ): cell
            for planned, cell in zip(cells, self.study.cells, strict=True)
        }

    @property
    def measures_that_stand(self) -> list[str]:
        """Returns the names of the measures whose stored values are reused. A new release may read talk differently."""
        is_the_same_release = self._before is not None and self._before.versions == self.study.versions
        return [
            measure.name
            for measure in self.study.measures
            if measure.source == "turns" and is_the_same_release
        ]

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
                what = (
                    "a player or its model"
                    if was.seats != cell.seats
                    else "the game's rules text or turn text"
                )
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
        return f"{study.game}: {counted(len(study.cells), 'cell')}, each played {runs}."

    def forecast_row(self, roster: Roster, lineup: tuple[str, ...]) -> dict[str, str]:
        return self._cells_by_roster[roster].levels

    def _cell(self, planned: PlannedCell) -> Cell:
        players = [self.players[occupant] for occupant in planned.players]
        by_role = defaultdict(list)
        for role, occupant in zip(self.design.game.role_names, planned.players, strict=True):
            by_role[role].append(self._keys[occupant])
        stored = self.players.keeps_earlier_wording and self.design.stored_terms_of(planned, self._before)
        return Cell(
            levels=planned.levels,
            settings=planned.settings.model_dump(mode="json"),
            seats={role: keys if len(set(keys)) > 1 else keys[0] for role, keys in by_role.items()},
            terms=stored or self.design.terms_of(planned),
            copy_number=-1,
            may_drift=any(
                player.greeting.reads_prompts or kind_of(player.occupant).stays_up for player in players
            ),
            has_independent_runs=not any(
                _may_go_by_aliases(player, self.design.game.name) for player in planned.players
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


def _may_go_by_aliases(player: Occupant, game: str) -> bool:
    """Returns whether the player is a program whose play may depend on the aliases, which a repeat's cells share."""
    known = baselines_of(game).going_by_aliases
    return kind_of(player) is not PROMPT and (
        kind_of(player) is not SCRIPTED or known is None or player.value in known
    )


def _as_the_public_knows(by_key: Mapping[str, Occupant]) -> dict[str, PublicPlayer]:
    orders = list(dict.fromkeys(["", *(player.standing_orders for player in by_key.values())]))
    rules = list(dict.fromkeys(["", *(player.rules for player in by_key.values())]))
    return {
        key: PublicPlayer(
            name=player.name,
            kind=player.kind,
            model=player.model_id if kind_of(player).model_use is ModelUse.ALWAYS else player.model,
            orders_number=orders.index(player.standing_orders),
            rules_number=rules.index(player.rules),
        )
        for key, player in by_key.items()
    }
