"""Settles who a league's players are, and how they stand to those that its folder has had."""

import contextlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from cogpit.engine import Job, Lender, ResultCache, Roster
from cogpit.league import folders
from cogpit.league.entries import Entries
from cogpit.league.identifying import identities_of, source_of
from cogpit.league.options import LeagueOptions
from cogpit.league.readiness import Readiness
from cogpit.league.resuming import (
    changed_term,
    marks_by_name,
    terms_of,
    why_closed,
    why_not_resumed,
    why_not_under_new_rules,
)
from cogpit.league.scheduling import draw_up
from cogpit.match.plan import pick_seed
from cogpit.players.identity import Identity, Mark, code_of
from cogpit.players.kinds import kind_of
from cogpit.runs.recognition import Recognition, is_shared
from cogpit.store import MATCHES, Schedule, State, Store, mark_of, seed_index_of
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import Occupant


def folder_for(entries: Entries, options: LeagueOptions, pins: Mapping[Occupant, str]) -> Path:
    if options.out:
        return options.out
    fingerprints = {occupant: Identity.of(occupant, pin).fingerprint for occupant, pin in pins.items()}
    _, occupants = draw_up(entries, fingerprints)
    return folders.default_folder(entries, occupants)


class Enrolment:
    """Making one changes nothing in the store. Once the suspects have been judged, `settle` draws up the schedule."""

    schedule: Schedule
    roster: Roster

    def __init__(
        self,
        entries: Entries,
        options: LeagueOptions,
        cache: ResultCache,
        pins: Mapping[Occupant, str],
        ready: Readiness,
        served: Mapping[str, str],
    ) -> None:
        """`served` has, by a model's id, the name under which it is answered now."""
        self._entries = entries
        self._options = options
        self._cache = cache
        self._store = store = cache.store
        self._pins = pins
        self._ready = ready
        # Comparisons that are given no folder share their seeds and their matches.
        self.shares = not (entries.file or options.out or entries.fresh)
        self._known_seed = folders.known_seed(entries, store, shares=self.shares)
        self._seed = pick_seed(self._known_seed)
        self._game_code = code_of(entries.game)
        self._others = self._states_of_others()
        elsewhere = [known for state in self._others.values() for known in state.marks]
        self.recognition = Recognition(store, identities_of(entries, pins, ready, served), elsewhere)

    def settle(self) -> None:
        self._draw_up()
        while outdated := self._marks_to_be_added_to():
            self.recognition.retire(outdated)
            self._draw_up()

    def _draw_up(self) -> None:
        entries, store, ready = self._entries, self._store, self._ready
        earlier = store.state.schedule.rows if store.state.schedule else []
        self.schedule, occupants = draw_up(entries, self.recognition.marks(), earlier)
        self.roster = Roster(
            game=entries.game.name,
            rules_version=entries.game.rules_version,
            settings=entries.settings,
            seed=self._seed,
            dealt=entries.dealt,
            occupants=occupants,
            pins={key: self._pins[occupant] for key, occupant in occupants.items()},
            sources={
                key: source_of(occupant, self.recognition.identities[occupant])
                for key, occupant in occupants.items()
            },
            model_users={key for key, occupant in occupants.items() if occupant in ready.model_users},
            access=ready.access,
            allowance=entries.allowance,
        )
        self._deal_roles()
        self.afresh = {key for key, occupant in occupants.items() if self.is_played_afresh(occupant)}
        self._cache.has_other_code = store.state.has_other_code_than(self._game_code)
        self._cache.lenders = [
            Lender(folder, self._keys_shared_with(state), state.has_other_code_than(self._game_code))
            for folder, state in self._others.items()
        ]

    def _deal_roles(self) -> None:
        if self._entries.roles:
            seeds = map(self.roster.seed_of, range(self.schedule.seeds))
            self.schedule.slots_by_seed = [tuple(self._entries.rated_slots(seed)) for seed in seeds]

    def is_played_afresh(self, occupant: Occupant) -> bool:
        """A `python:` player with no files to go by is, unless it is given a folder."""
        return self._needs_no_leave(occupant) and not self.recognition.identities[occupant].files

    def _needs_no_leave(self, occupant: Occupant) -> bool:
        """Whether a change to it is played anew even without --replace."""
        return kind_of(occupant).trusted and not self._options.out

    def _keys_shared_with(self, other: State) -> set[str]:
        theirs = {known.mark: known for known in other.marks}
        return {
            key
            for key, occupant in self.roster.occupants.items()
            if kind_of(occupant).is_sealed
            and mark_of(key) in theirs
            and is_shared(self.recognition.identities[occupant], theirs[mark_of(key)])
        }

    def _marks_to_be_added_to(self) -> set[str]:
        """Of the players whose matches have the prompts of release 0.1, those with a match to play."""
        if not (earlier := self.recognition.with_earlier_wording()):
            return set()
        is_settled, marks = self.is_settled(), set()
        seeds = range(self._store.schedule.seeds if is_settled else self.schedule.seeds)
        not_played = self._store.state.written_off.keys() if is_settled else set[str]()
        for mark in earlier:
            jobs = (
                job
                for index in seeds
                for job in self.jobs_of(index)
                if mark in map(mark_of, job.lineup) and not_played.isdisjoint(job.lineup)
            )
            if not all(map(self._cache.is_there, jobs)):
                marks.add(mark)
        return marks

    def refusal(self, *, rules_have_changed: bool = False) -> str:
        """Why the matches in the folder cannot be pooled with these, or ""."""
        store, schedule, replacing = self._store, self.schedule, self._options.replace
        if self._entries.fresh and store.has_results() and not store.state.fresh:
            return (
                f"--fresh needs new seeds, and {store.folder} has used its own; give another --out, or none"
            )
        replaceable = {
            row.name
            for row in schedule.rows
            if replacing or schedule.comparison or self._needs_no_leave(self.roster.occupants[row.key])
        }
        identities = {each.name: identity for each, identity in self.recognition.identities.items()}
        why = why_closed(store, schedule, may_withdraw=replacing) or why_not_resumed(
            store, self._entries, self.roster.seed, schedule, replaceable, identities
        )
        if rules_have_changed and not changed_term(store, self._entries, self.roster.seed):
            why = why_not_under_new_rules(store, may_replace=replacing or schedule.comparison) or why
        return why and f"cannot resume the league in {store.folder}: {why}"

    def commit(self) -> dict[Occupant, Mark]:
        """Makes these the league's terms and players. Gives what is now on record of each."""
        store, state = self._store, self._store.state
        if self._known_seed is None and self.shares:
            self.roster = replace(self.roster, seed=folders.share_seed(self.roster.seed))
            self._deal_roles()
        # With no result yet, the terms may change. Who was to blame for a call then has to be found out again.
        if changed := changed_term(store, self._entries, self.roster.seed):
            store.forget({bought.match for bought in store.answers_bought()})
        if changed or self.afresh or self._has_another_limit():
            state.written_off = {}
        records = self.recognition.remember(self.schedule.lineups)
        state.seed, state.terms, state.fresh = self.roster.seed, terms_of(self._entries), self._entries.fresh
        state.file, state.game_code = folders.owner_of(self._entries, store), self._game_code
        state.schedule, state.ran_to_its_end = self.schedule, False
        state.players |= marks_by_name(self.schedule)
        store.save()
        return records

    def is_settled(self) -> bool:
        """Whether the last run had this schedule, and played all of it that any run would."""
        state = self._store.state
        if (
            not state.ran_to_its_end
            or self.afresh
            or changed_term(self._store, self._entries, self._seed)
            or self._has_another_limit()
        ):
            return False
        before, now = self._store.schedule, self.schedule
        same = before.lineups.keys() == now.lineups.keys() and (before.most_seeds, before.roles) == (
            now.most_seeds,
            now.roles,
        )
        nobody_absent = state.dropped.keys() <= state.written_off.keys()
        return same and nobody_absent and (before.most_seeds or before.seeds) == now.seeds

    def _has_another_limit(self) -> bool:
        """Whether those that the last run gave up on were judged by another max_fallbacks."""
        before = self._store.state.schedule
        return before is not None and before.max_fallbacks != self.schedule.max_fallbacks

    def others(self) -> list[Path]:
        """The comparisons that it shares seeds with."""
        game = self._entries.game.name
        return folders.on_the_same_seeds(self._store.folder, game, self._seed) if self.shares else []

    def _states_of_others(self) -> dict[Path, State]:
        states = {}
        for folder in self.others():
            # A damaged one lends nothing.
            with contextlib.suppress(Mistake, OSError), Store.read(folder) as other:
                states[folder] = other.state
        return states

    def begun(self, also: Collection[Path] = ()) -> list[Job]:
        """The matches of its lineups on each seed that this league, or one of those, has anything of."""
        leagues = [league / MATCHES for league in (self._store.folder, *also) if (league / MATCHES).is_dir()]
        names = {*self._store.recorded(), *(folder.name for league in leagues for folder in league.iterdir())}
        indexes = sorted({index for index in map(seed_index_of, names) if index is not None})
        return [job for index in indexes for job in self.jobs_of(index)]

    def jobs_of(self, seed_index: int) -> list[Job]:
        return [Job(self.roster, *scheduled) for scheduled in self.schedule.matches_of(seed_index)]
