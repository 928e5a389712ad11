"""Settles who a league's players are, and how they stand to those that its folder has had."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from cogpit.engine import Job, ResultCache, Roster
from cogpit.league import folders
from cogpit.league.entries import Entries
from cogpit.league.options import LeagueOptions
from cogpit.league.readiness import Readiness
from cogpit.league.resuming import changed_term, marks_by_name, terms_of, why_closed, why_not_resumed
from cogpit.league.scheduling import draw_up
from cogpit.listener import Listener
from cogpit.matches.seat_kinds import kind_of
from cogpit.matches.settings import pick_seed
from cogpit.store import MATCHES, NO_MODEL, Identity, Store, mark_of, seed_index_of, service_of
from cogpit_referee.seats.seat import Occupant


def folder_for(entries: Entries, options: LeagueOptions, pins: Mapping[Occupant, str]) -> Path:
    if options.out:
        return options.out
    fingerprints = {occupant: Identity.of(occupant, pin).fingerprint for occupant, pin in pins.items()}
    _, occupants = draw_up(entries, fingerprints)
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
        services = {each: service_of(ready.access.models[each.model_id]) for each in ready.model_users}
        services |= dict.fromkeys(ready.without_model, NO_MODEL)
        self._identities = {each: Identity.of(each, pin, services.get(each)) for each, pin in pins.items()}
        self._marks = {each: identity.mark_in(store) for each, identity in self._identities.items()}
        earlier = store.state.schedule.rows if store.state.schedule else []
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
        store, schedule, replacing = self._store, self.schedule, self._options.replace
        if self._entries.fresh and store.has_results() and not store.state.fresh:
            return (
                f"--fresh needs new seeds, and {store.folder} has used its own; give another --out, or none"
            )
        replaceable = {
            row.name for row in schedule.rows if replacing or self.shares or row.key in self.afresh
        }
        why = why_closed(store, schedule, may_withdraw=replacing) or why_not_resumed(
            store, self._entries, self.roster.seed, schedule, replaceable
        )
        return why and f"cannot resume the league in {store.folder}: {why}"

    def commit(self) -> None:
        """Makes these the league's terms and players."""
        store, state = self._store, self._store.state
        if self._known_seed is None and self.shares:
            self.roster = replace(self.roster, seed=folders.share_seed(self.roster.seed))
        # With no result yet, the terms may change. Who was to blame for a call then has to be found out again.
        if changed := changed_term(store, self._entries, self.roster.seed):
            store.forget({bought.match for bought in store.answers_bought()})
        if changed or self.afresh or self._has_another_limit():
            state.written_off = {}
        state.seed, state.terms, state.fresh = self.roster.seed, terms_of(self._entries), self._entries.fresh
        state.schedule, state.ran_to_its_end = self.schedule, False
        state.players |= marks_by_name(self.schedule)
        for occupant, mark in self._marks.items():
            self._identities[occupant].remember(store, mark)
        store.save()

    def is_settled(self) -> bool:
        """Whether the last run had this schedule, and played all of it that any run would."""
        state = self._store.state
        if not state.ran_to_its_end or self.afresh or self.refusal() or self._has_another_limit():
            return False
        before, now = self._store.schedule, self.schedule
        same = before.lineups.keys() == now.lineups.keys() and before.most_seeds == now.most_seeds
        nobody_absent = state.dropped.keys() <= state.written_off.keys()
        return same and nobody_absent and (before.most_seeds or before.seeds) == now.seeds

    def _has_another_limit(self) -> bool:
        """Whether those that the last run gave up on were judged by another max_fallbacks."""
        before = self._store.state.schedule
        return before is not None and before.max_fallbacks != self.schedule.max_fallbacks

    def others(self) -> list[Path]:
        """The comparisons that it shares seeds with."""
        roster = self.roster
        return folders.on_the_same_seeds(self._store.folder, roster.game, roster.seed) if self.shares else []

    def cache(self, listener: Listener) -> ResultCache:
        shareable = {
            key for key, occupant in self.roster.occupants.items() if self._is_shareable(key, occupant)
        }
        return ResultCache(self._store, listener, self.others(), shareable)

    def _is_shareable(self, key: str, occupant: Occupant) -> bool:
        """Whether the same key means the same player in any comparison."""
        kind = kind_of(occupant)
        return (kind.built_in or kind.travels) and mark_of(key) == self._identities[occupant].usual_mark

    def begun(self, also: Collection[Path] = ()) -> list[Job]:
        """The matches of its lineups on each seed that this league, or one of those, has anything of."""
        leagues = [league / MATCHES for league in (self._store.folder, *also) if (league / MATCHES).is_dir()]
        names = {*self._store.recorded(), *(folder.name for league in leagues for folder in league.iterdir())}
        indexes = sorted({index for index in map(seed_index_of, names) if index is not None})
        return [job for index in indexes for job in self.jobs_of(index)]

    def jobs_of(self, seed_index: int) -> list[Job]:
        return [Job(self.roster, seed_index, lineup) for lineup in self.schedule.lineups]
