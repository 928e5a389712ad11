"""Holds a league or a comparison, from its entries to its table."""

import datetime

from cogpit.engine import Engine, EngineOptions, ResultCache, Share
from cogpit.league import advice, readiness
from cogpit.league.dropouts import Dropouts
from cogpit.league.enrolment import Enrolment, folder_for
from cogpit.league.entries import Entries, named_by_labels
from cogpit.league.identifying import Examiner, served_names
from cogpit.league.options import LeagueOptions
from cogpit.league.resuming import as_begun
from cogpit.listener import Listener
from cogpit.players.connection import access_for
from cogpit.players.kinds import kind_of
from cogpit.reports.league import write_reports
from cogpit.runs.verifying import have_rules_changed
from cogpit.stats.comparison import is_decided
from cogpit.stats.intervals import looks_within
from cogpit.stats.standings import RatedLeague, tabulate
from cogpit.store import Store
from cogpit.web.league_page import write_page
from cogpit_referee.errors import Stopped
from cogpit_referee.mistakes import Mistake


async def hold(
    entries: Entries, options: LeagueOptions, listener: Listener, share: Share | None = None
) -> RatedLeague:
    """Plays the matches that have no result, and writes the standings."""
    if warning := advice.on_a_guessable_seed(entries):
        listener.warn(warning)
    access = access_for(entries.everyone())
    readiness.require_model_for_prompts(entries, access)
    pins = {occupant: kind_of(occupant).pin(occupant, listener) for occupant in entries.everyone()}
    with Store.claim(folder_for(entries, options, pins)) as store:
        if store.state.study:
            raise Mistake(f"--out {store.folder} holds a study; choose another folder")
        entries, cache = as_begun(entries, store), ResultCache(store, listener)
        ready = await readiness.examine(entries, access, listener)
        named = named_by_labels(entries, ready.labels)
        new = dict(zip(entries.everyone(), named.everyone(), strict=True))
        entries, ready, pins = named, ready.renamed(new), {new[each]: pin for each, pin in pins.items()}
        how = EngineOptions(
            options.workers, options.scheduler, options.max_spend, entries.reuse_players, entries.is_practice
        )
        async with Engine(cache, how, listener, share) as engine:
            enrolment = Enrolment(
                entries, options, cache, pins, ready, await served_names(ready, engine.service)
            )
            examiner = Examiner(entries, ready, enrolment.recognition, listener)
            await _admit(entries, enrolment, examiner, store, listener)
            notes = [advice.on_adding_seeds(store, enrolment.schedule)]
            records = enrolment.commit()
            for occupant in ready.model_users:
                engine.service.expect(access.models[occupant.model_id], records[occupant].served)
            if enrolment.afresh:
                cache.discard(
                    [job for job in enrolment.begun() if not enrolment.afresh.isdisjoint(job.lineup)]
                )
            roster = enrolment.roster
            absent = {
                key: ready.absent[each] for key, each in roster.occupants.items() if each in ready.absent
            }
            stopped = await _play(
                engine, enrolment, Dropouts(roster, enrolment.schedule, store, absent, entries.quota), store
            )
        await examiner.confirm(records, store)
        unfinished = str(stopped or "")
        if unfinished and enrolment.afresh:
            unfinished += f". Give --out {store.folder} when you do, or its python: players start afresh"
        cache.tell_of_reuse()
        table = tabulate(store.schedule, store)
        if table.matches > cache.resumed:
            store.state.date = datetime.date.today().isoformat()
            table = table._replace(date=store.state.date)
        store.state.ran_to_its_end = not unfinished
        store.save()
        write_reports(table, store.folder)
        write_page(table, store.folder)
        notes += [
            advice.on_shared_seeds(1 + len(enrolment.others())),
            advice.on_starting_players(entries, engine.timing),
        ]
        return RatedLeague(
            store.folder,
            store.schedule,
            table,
            store.spent(),
            unfinished,
            tuple(filter(None, notes)),
            stopped,
        )


async def _admit(
    entries: Entries, enrolment: Enrolment, examiner: Examiner, store: Store, listener: Listener
) -> None:
    """Settles which of the stored matches stand. It raises a Mistake if the user must decide."""
    recognition = enrolment.recognition
    rules_have_changed = await have_rules_changed(store, entries.sample_game(), listener)
    for occupant, known in recognition.suspects():
        if rules_have_changed or enrolment.is_played_afresh(occupant):  # none of its matches is kept anyway
            stands = recognition.looks_the_same(occupant, known)
        else:
            stands = await examiner.stands(occupant, known)
        if stands:
            recognition.accept(occupant, known)
    enrolment.settle()
    if refusal := enrolment.refusal(rules_have_changed=rules_have_changed):
        raise Mistake(refusal)
    if rules_have_changed:
        listener.note(
            f"the game has changed, so every match is played anew. The old ones are in {store.set_all_aside()}"
        )
        store.state.written_off = {}
        recognition.retire(recognition.with_earlier_wording())
        enrolment.settle()


async def _play(engine: Engine, enrolment: Enrolment, dropouts: Dropouts, store: Store) -> Stopped | None:
    """Plays up to each look in turn, and stores the schedule as far as that. Gives what has stopped it, if anything."""
    whole, played = enrolment.schedule, 0
    for look in looks_within(whole.seeds) if whole.most_seeds else [whole.seeds]:
        store.state.schedule = whole.model_copy(update={"seeds": look})
        store.save()
        seeds = map(enrolment.jobs_of, range(played, look))
        try:
            await engine.play(
                seeds, done=played * whole.matches_per_seed, total=whole.count(), supervisor=dropouts
            )
        except Stopped as why:
            return why
        played = look
        if look < whole.seeds and is_decided(tabulate(store.schedule, store)):
            break
    return None
