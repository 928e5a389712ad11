"""Settles who a league's players are, and how they stand to those that its folder has had."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from cogpit.league import folders, published, terms
from cogpit.league.backlog import Backlog
from cogpit.league.entries import Entries
from cogpit.league.options import LeagueOptions
from cogpit.league.readiness import Readiness
from cogpit.league.roster import Roster
from cogpit.league.schedule import Job, draw_up, fingerprint, mark_of, seed_index_of
from cogpit.league.store import MATCHES, Store
from cogpit.limits import DEFAULT_MAX_FALLBACKS
from cogpit.listener import Listener
from cogpit.matches.seat_kinds import kind_of
from cogpit.matches.settings import pick_seed
from cogpit_referee.seats.seat import Occupant


def folder_for(entries: Entries, options: LeagueOptions, pins: Mapping[Occupant, str]) -> Path:
    if options.out:
        return options.out
    _, occupants = draw_up(entries, {occupant: fingerprint(occupant, pin) for occupant, pin in pins.items()})
    return folders.default_folder(entries, occupants)


class Enrolment:
    """Making one changes nothing in the store."""

    def __init__(
        self,
        entries: Entries,
        options: LeagueOptions,
        store: Store,
        pins: Mapping[Occupant, str],
        ready: Readiness,
    ) -> None:
        self._options = options
        self._store = store
        # Comparisons that are given no folder share their seeds and their matches.
        self.shares = not (entries.file or options.out or entries.fresh)
        self._fingerprints = {occupant: fingerprint(occupant, pin) for occupant, pin in pins.items()}
        self._services = {
            occupant: terms.service_of(ready.access.models[occupant.model_id])
            for occupant in ready.model_users
        }
        self._services |= dict.fromkeys(ready.without_model, terms.NO_MODEL)
        self._marks = {
            occupant: terms.mark_in(store, known_as, self._services.get(occupant))
            for occupant, known_as in self._fingerprints.items()
        }
        earlier = store.schedule().rows if store.has_schedule() else []
        self.schedule, occupants = draw_up(entries, self._marks, earlier)
        self._entries = entries
        self._known_seed = folders.known_seed(entries, store, shares=self.shares)
        self.roster = Roster(
            game=entries.game.name,
            rules_version=entries.game.rules_version,
            settings=entries.settings,
            seed=pick_seed(self._known_seed),
            occupants=occupants,
            pins={key: pins[occupant] for key, occupant in occupants.items()},
            model_users={key for key, occupant in occupants.items() if occupant in ready.model_users},
            access=ready.access,
            allowance=entries.allowance,
        )
        # Their code may have changed where no fingerprint can see, so they are played afresh.
        self.afresh = {
            key for key, occupant in occupants.items() if kind_of(occupant).trusted and not options.out
        }

    def refusal(self) -> str:
        """Why the matches in the folder cannot be pooled with these, or ""."""
        if self._entries.fresh and self._store.has_results() and not self._store.facts().get("fresh"):
            return f"--fresh needs new seeds, and {self._store.folder} has used its own; give another --out, or none"
        if closed := published.refusal(self._store, self.schedule, may_withdraw=self._options.replace):
            return closed
        replaceable = {
            row.name
            for row in self.schedule.rows
            if self._options.replace or self.shares or row.key in self.afresh
        }
        return terms.refusal(self._store, self._entries, self.roster.seed, self.schedule, replaceable)

    def commit(self) -> None:
        """Makes these the league's terms and players."""
        store = self._store
        if self._known_seed is None and self.shares:
            self.roster = replace(self.roster, seed=folders.share_seed(self.roster.seed))
        folders.keep_seed(store.folder, self.roster.seed)
        own_terms = terms.terms_of(self._entries, self.roster.seed)
        # With no result yet, the terms may change. Who was to blame for a call then has to be found out again.
        if changed := terms.changed_terms(store, self._entries, self.roster.seed):
            store.forget(store.answers_by_match()[0])
        if changed or self.afresh or self._has_another_limit():
            store.set_facts({"written off": {}})
        store.set_facts({**own_terms, "unfinished": "it is being played", "fresh": self._entries.fresh})
        store.set_players(terms.marks_by_name(self.schedule))
        for occupant, mark in self._marks.items():
            if self._services.get(occupant) or not store.marks(self._fingerprints[occupant]):
                store.set_mark(self._fingerprints[occupant], self._services.get(occupant), mark)
        store.keep_marks()

    def is_settled(self) -> bool:
        """Whether the last run had this schedule and played all that it ever will, though that may not be all of it."""
        facts = self._store.facts()
        if facts.get("unfinished") != "" or self.afresh or self.refusal() or self._has_another_limit():
            return False
        before, now = self._store.schedule(), self.schedule
        same = before.lineups.keys() == now.lineups.keys() and before.most_seeds == now.most_seeds
        nobody_absent = facts.get("dropped", {}).keys() <= facts.get("written off", {}).keys()
        return same and nobody_absent and (before.most_seeds or before.seeds) == now.seeds

    def _has_another_limit(self) -> bool:
        """Whether those that the last run gave up on were judged by another max_fallbacks."""
        stored = self._store.facts().get("schedule", {})
        return bool(stored.get("max_fallbacks", DEFAULT_MAX_FALLBACKS) != self.schedule.max_fallbacks)

    def others(self) -> list[Path]:
        """The comparisons that it shares seeds with."""
        roster = self.roster
        return folders.on_the_same_seeds(self._store.folder, roster.game, roster.seed) if self.shares else []

    def backlog(self, listener: Listener) -> Backlog:
        shareable = {
            key for key, occupant in self.roster.occupants.items() if self._is_shareable(key, occupant)
        }
        return Backlog(self.roster, self._store, self.others(), shareable, listener)

    def _is_shareable(self, key: str, occupant: Occupant) -> bool:
        """Whether the same key means the same player in any comparison."""
        kind = kind_of(occupant)
        usual = terms.usual_mark(self._fingerprints[occupant], self._services.get(occupant))
        return (kind.built_in or kind.travels) and mark_of(key) == usual

    def begun(self, also: Collection[Path] = ()) -> list[Job]:
        """The matches of its lineups on each seed that this league, or one of those, has anything of."""
        leagues = [league / MATCHES for league in (self._store.folder, *also) if (league / MATCHES).is_dir()]
        names = {*self._store.recorded(), *(folder.name for league in leagues for folder in league.iterdir())}
        indexes = sorted({index for index in map(seed_index_of, names) if index is not None})
        return [job for index in indexes for job in self.schedule.matches_of(index)]
