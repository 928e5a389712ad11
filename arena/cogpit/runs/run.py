"""The one procedure behind every run: claim the folder, resolve the players, refuse or resume, play, and close.

async with open_run(folder, design, options) as run:
    if options.dry_run:
        return run.forecast()
    await run.play(run.plan.groups(), total=...)
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple

from cogpit.engine import (
    Engine,
    Job,
    OtherComparison,
    Pool,
    ResultCache,
    Scheduler,
    SchedulerOptions,
    Supervisor,
    Timing,
    open_engine,
    open_scheduler,
)
from cogpit.limits import cores, require_dollars, require_extra, require_whole_number
from cogpit.listener import NOBODY, Listener
from cogpit.match.plan import pick_seed
from cogpit.players.connection import (
    Access,
    Greeting,
    ModelStatus,
    access_for,
    greet,
    require_keys_for_prompts,
    users_by_model,
)
from cogpit.players.identity import PlayerRecord
from cogpit.players.kinds import kind_of
from cogpit.reports.shown import DryRun
from cogpit.runs.design import Design, P
from cogpit.runs.folder import open_folder, path_from
from cogpit.runs.forecast import count_matches, forecast
from cogpit.runs.players import Players
from cogpit.runs.rechecking import Workers
from cogpit.runs.recognition import Recognition, needs_lineups
from cogpit.runs.terms import changed_since
from cogpit.runs.verifying import check_matches, game_code_digest
from cogpit.store import State, Store
from cogpit_referee.errors import Stopped
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Call, Delivery, Ledger, ModelService, Payer, Served
from cogpit_referee.seats.seat import Occupant


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """The options for carrying out a league, study or other run, such as workers and a spending limit."""

    listener: Listener = NOBODY
    workers: int | None = None
    # The address of a Dask scheduler.
    scheduler: str | None = None
    max_spend: float | None = None
    # Whether a changed player is played anew, and not refused.
    replace: bool = False
    # A dry run starts no player, calls no model, and writes nothing.
    dry_run: bool = False
    # An engine that other runs use too. By default the run has its own, with those workers and that scheduler.
    engine: Engine | None = None
    # Once this returns true, the run stops, so that the others can have the engine.
    must_make_way: Callable[[], bool] = lambda: False

    def __post_init__(self) -> None:
        require_dollars(self.max_spend)
        if self.workers is not None:
            require_whole_number("--workers", self.workers, 1)
        if self.scheduler:
            require_extra("dask", "distributed", "--scheduler needs Dask")


class _Settled(NamedTuple, Generic[P]):
    """A plan of matches, with the cache of its stored results and any reason why it cannot be resumed."""

    plan: P
    results: ResultCache
    # Why the stored run cannot go on with this plan, or "".
    refusal: str
    # Why no match may be added to the stored run, or "".
    why_closed: str = ""


class _Playing(NamedTuple):
    service: ModelService
    ledger: Ledger
    scheduler: Scheduler
    recognition: Recognition


class Run(Generic[P]):
    """A league, study or other run that is ready to play, with its players identified. `open_run` makes it."""

    def __init__(
        self, store: Store, settled: _Settled[P], listener: Listener, playing: _Playing | None
    ) -> None:
        self.store = store
        self.plan = settled.plan
        self.players = settled.plan.players
        # Why a dry run's folder could not be resumed, or "". A real run would have raised it.
        self.refusal = settled.refusal
        # Why no match may be added, or "". That is so once a new release has reworded a finished run's prompts.
        self.why_closed = settled.why_closed
        self._results = settled.results
        self._listener = listener
        self._playing_unless_dry = playing

    @property
    def _playing(self) -> _Playing:
        assert self._playing_unless_dry, "a dry run plays nothing"
        return self._playing_unless_dry

    @property
    def service(self) -> ModelService:
        return self._playing.service

    @property
    def timing(self) -> Timing:
        return self._playing.scheduler.timing

    @property
    def matches_resumed(self) -> int:
        """Returns how many of the matches that `play` was given had been played by an earlier run."""
        return self._results.resumed

    def forecast(self) -> DryRun:
        """Returns how many of the plan's matches remain, and what they are likely to cost."""
        if self.refusal:
            self._listener.warn(self.refusal)
        return forecast(self.plan, self._results)

    async def play(
        self,
        groups: Iterable[Sequence[Job]],
        *,
        total: int,
        done: int = 0,
        supervisor: Supervisor | None = None,
    ) -> None:
        """Plays the jobs that have no result yet, and stores their results. It raises Stopped if it cannot finish.

        `done` and `total` say how the whole run stands, for its progress bar.
        """
        supervisor = supervisor or Supervisor()
        try:
            await self._playing.scheduler.play(
                self._noted(groups, supervisor), done=done, total=total, supervisor=supervisor
            )
        except Stopped:
            await self._check_files()
            raise
        await self._check_files()

    async def call_model(self, call: Call) -> Delivery:
        """Makes a model call that belongs to no match. The run pays for it, and keeps its answer."""
        if self.why_closed:
            raise Mistake(self.why_closed)
        ledger = self._playing.ledger
        delivering = asyncio.create_task(self.service.deliver(call, payer=Payer(ledger, self.store)))

        async def end_call() -> None:
            delivering.cancel()
            await asyncio.gather(delivering, return_exceptions=True)

        try:
            return await asyncio.shield(delivering)
        except asyncio.CancelledError:
            await ledger.stop(end_call, self._listener.note)
            raise

    def limit_spending(self, dollars: float | None) -> None:
        """Replaces the limit that --max-spend set on the run's total dollars. None means no limit."""
        self._playing.ledger.set_limit(dollars)

    def _noted(self, groups: Iterable[Sequence[Job]], supervisor: Supervisor) -> Iterator[Sequence[Job]]:
        """Yields the groups unchanged, after saving each new lineup in the records of players that may be rechecked.

        It raises a Mistake at an unplayed match if the stored matches had prompts that were worded differently.
        """
        seen: set[tuple[str, ...]] = set()
        tracked = {
            player.id
            for player in self.players.by_occupant.values()
            if needs_lineups(player.occupant, player.record)
        }
        for group in groups:
            if self.why_closed and not all(
                self._results.has(job) or supervisor.leaves_out(job) for job in group
            ):
                raise Mistake(self.why_closed)
            if tracked and (new := [job.lineup for job in group if job.lineup not in seen]):
                seen.update(new)
                self._change_records(lambda known: known.with_lineups(new) if known.id in tracked else known)
            yield group

    async def _check_files(self) -> None:
        """Records the files that programs have loaded. Raises a Mistake if an edit has changed how one plays."""
        records, recognition = (
            {known.id: known for known in self.store.state.known_players},
            self._playing.recognition,
        )
        files = {
            player.id: await recognition.files_after_play(player, records[player.id])
            for player in self.players.by_occupant.values()
        }
        self._change_records(lambda known: known._replace(files=files[known.id]))

    def _change_records(self, change: Callable[[PlayerRecord], PlayerRecord]) -> None:
        """Applies the change to the record of each of this run's players, and saves the state if any differs."""
        state, ids = self.store.state, {player.id for player in self.players.by_occupant.values()}
        changed = [change(known) if known.id in ids else known for known in state.known_players]
        if changed != state.known_players:
            state.known_players = changed
            self.store.save()


@contextlib.asynccontextmanager
async def open_run(folder: Path, design: Design[P], options: RunOptions) -> AsyncIterator[Run[P]]:
    """Opens or begins a league, study or other run in that folder. Raises a Mistake if it cannot be resumed.

    It locks the folder, starts each bot once and checks each model. A dry run does none of that, and only notes
    the reason against resuming in `Run.refusal`.
    """
    listener, access = options.listener, access_for(design.occupants())
    if not options.dry_run:
        require_keys_for_prompts(design.occupants(), access)
    resolved = resolve_values(design, options)
    async with contextlib.AsyncExitStack() as stack:
        store = stack.enter_context(open_folder(folder, design.kind, read_only=options.dry_run))
        design = design.as_begun(store)
        greetings = await _greet_all(design, access, options)
        unnamed, design = design.occupants(), design.after_greeting(greetings)
        old_names = dict(zip(design.occupants(), unnamed, strict=True))
        resolved = {new: resolved[old] for new, old in old_names.items()}
        greetings = {new: greetings[old] for new, old in old_names.items()}
        workers = Workers(Pool(), min(options.workers or cores(), cores()))
        recognition = Recognition(design, store, access, resolved, greetings, workers, listener)
        opening = _Opening(folder, design, options, store, recognition)
        if options.dry_run:
            yield Run(store, await opening.as_finished_earlier() or await opening.settle({}), listener, None)
            return
        ledger = Ledger(options.max_spend, store.spent(), store.save_spent)
        engine = options.engine or await stack.enter_async_context(
            open_engine(listener, ledger, options.workers, options.scheduler)
        )
        checked = await check_matches(store, design.sample_game(), listener)
        rules_have_changed = checked.rules_have_changed
        settled = None if rules_have_changed else await opening.as_finished_earlier()
        if not settled:
            served = await _test_models(
                engine.service, greetings, access, must_pass=design.needs_every_player
            )
            settled = await opening.settle(served, rules_have_changed=rules_have_changed)
        opening.commit(settled, rules_have_changed=rules_have_changed)
        for match in checked.to_record:
            settled.results.record_again(match)
        for match in () if settled.why_closed else checked.damaged:
            settled.results.set_aside_as_damaged(match)
        for player in settled.plan.players.by_occupant.values():
            if player.uses_model:
                engine.service.expect(access.models[player.occupant.model_id], player.record.served)
        how = SchedulerOptions(
            design.reuse_players, design.is_practice, options.must_make_way, design.keeps_order
        )
        scheduler = await stack.enter_async_context(
            open_scheduler(engine, settled.results, ledger, how, listener)
        )
        yield Run(store, settled, listener, _Playing(engine.service, ledger, scheduler, recognition))
        settled.results.report_reuse()


def resolve_values(design: Design[P], options: RunOptions) -> dict[Occupant, str]:
    """Returns what each occupant refers to now, such as an image's digest. Except in a dry run, it pulls images."""
    return {
        occupant: kind_of(occupant).resolve_without_fetching(occupant)
        if options.dry_run
        else kind_of(occupant).resolve(occupant, options.listener)
        for occupant in dict.fromkeys(design.occupants())
    }


async def _greet_all(design: Design[P], access: Access, options: RunOptions) -> dict[Occupant, Greeting]:
    """Starts each bot once, except in a dry run, and returns what every player says of itself.

    If the design needs every player, it raises a Mistake for one that is absent or lacks its model's API key.
    """
    if options.dry_run:
        return {occupant: Greeting.assumed(occupant) for occupant in design.occupants()}
    greetings = {}
    for occupant in dict.fromkeys(design.occupants()):
        greetings[occupant] = greeting = await greet(
            occupant, design.sample_game(), access, options.listener, design.file
        )
        if design.needs_every_player and greeting.why_absent:
            raise Mistake(f"{occupant.name} was not ready to play: {greeting.why_absent}")
        if design.needs_every_player and greeting.model is ModelStatus.LACKS_KEY:
            advice = access.models[occupant.model_id].how_to_give_key()
            raise Mistake(
                f"{occupant.name} uses a model, but there is no API key for it, so its results would mean "
                f"nothing. {advice}"
            )
    return greetings


async def _test_models(
    service: ModelService, greetings: Mapping[Occupant, Greeting], access: Access, *, must_pass: bool
) -> dict[str, Served]:
    """Sends each model in use a test call, and returns what its service says of it. Failures raise if `must_pass`."""
    users = users_by_model(
        occupant for occupant in greetings if greetings[occupant].model is ModelStatus.IN_USE
    )
    for model in users if must_pass else ():
        await service.check(access.models[model], users[model])
    return {model: await service.served(access.models[model], users[model]) for model in users}


class _Opening(Generic[P]):
    """Checks whether a design can resume the run that is stored in a folder, and saves the design there if it can."""

    def __init__(
        self, folder: Path, design: Design[P], options: RunOptions, store: Store, recognition: Recognition
    ) -> None:
        self._folder = folder
        self._design = design
        self._options = options
        self._store = store
        self._recognition = recognition
        known_seed = store.state.seed if design.seed is None else design.seed
        self._seed = (
            design.new_seed(is_dry_run=options.dry_run) if known_seed is None else pick_seed(known_seed)
        )
        self._changed_term = changed_since(store.state, design.terms(), self._seed)
        self._game_code = game_code_digest(design.game)
        self._others = _states_in(design.others_on(self._seed, folder))

    async def as_finished_earlier(self) -> _Settled[P] | None:
        """Returns the plan if the stored run is complete, but used an earlier release's prompt text. Else None."""
        design = self._design
        has_new_wording = design.has_other_wording_than(self._store.state)
        is_built_in = design.game.__module__.startswith("cogpit_referee.")
        may_be_reworded = has_new_wording or self._recognition.knows_another_wording()
        if self._changed_term or not (is_built_in and may_be_reworded):
            return None
        by_looks = await self._recognition.resolve(self._seed, {}, [], asks_again=False, any_wording=True)
        if not (has_new_wording or any(player.is_reworded for player in by_looks.by_occupant.values())):
            return None
        plan, results, refusal, _ = await self.settle({}, any_wording=True)
        if refusal or count_matches(plan, results)[1]:
            return None
        self._options.listener.note(
            f"an earlier release played this {design.kind}, and sent the models different rules text or turn text"
        )
        why_closed = (
            f"an earlier release played the {design.kind} in {self._folder}, and sent the models different text. "
            "Its results still count, but no match can be added to them; give a new --out"
        )
        return _Settled(plan, results, "", why_closed)

    async def settle(
        self, served: Mapping[str, Served], *, rules_have_changed: bool = False, any_wording: bool = False
    ) -> _Settled[P]:
        """Identifies the players and plans their matches. `served` has what each model's service says of it."""
        store, options = self._store, self._options
        elsewhere = [known for state in self._others.values() for known in state.known_players]
        # If the rules have changed, no match is kept anyway.
        asks_again = not (options.dry_run or rules_have_changed)
        players = await self._recognition.resolve(
            self._seed, served, elsewhere, asks_again=asks_again, any_wording=any_wording
        )
        plan = self._design.plan(players, store)
        others = [
            OtherComparison(
                folder, _ids_shared_with(state, players), state.has_other_code_than(self._game_code)
            )
            for folder, state in self._others.items()
        ]
        has_other_code = store.state.has_other_code_than(self._game_code)
        results = ResultCache(
            store, NOBODY if options.dry_run else options.listener, others, has_other_code=has_other_code
        )
        why = self._refusal(plan, rules_have_changed=rules_have_changed)
        return _Settled(
            plan, results, why and f"cannot resume the {self._design.kind} in {self._folder}: {why}"
        )

    def _refusal(self, plan: P, *, rules_have_changed: bool) -> str:
        """Returns why the stored run cannot be resumed with this plan, such as a changed setting or player, or ""."""
        store = self._store
        if own := plan.refusal(rules_have_changed=rules_have_changed, may_replace=self._options.replace):
            return own
        # Until a result counts, the user may change anything.
        is_binding = store.state.published is not None or (
            store.has_results() and not store.was_a_false_start()
        )
        if is_binding and self._changed_term:
            return f"{self._changed_term}. Undo that, or give a new --out"
        if self._options.replace:
            return ""
        if rules_have_changed and not self._changed_term:
            change, replacing = (
                "the game has changed, and its stored matches no longer replay the same way",
                "play every match again",
            )
        elif (is_binding or store.has_lost_results()) and (changes := plan.changes()):
            change, replacing = changes[0], "play the affected matches again (all the others are reused)"
        else:
            return ""
        remedies = "".join(f"{remedy}, " for remedy in plan.remedies(replacing))
        return f"{change}. Undo that change, {remedies}or give a new --out to start again"

    def commit(self, settled: _Settled[P], *, rules_have_changed: bool) -> None:
        """Saves the plan's settings and players in the store, or raises a Mistake if the plan was refused.

        If the game's rules or the run's conditions have changed, it first sets aside or forgets the stored matches.
        """
        if settled.refusal:
            raise Mistake(settled.refusal)
        design, plan, store, state = self._design, settled.plan, self._store, self._store.state
        if rules_have_changed:
            self._options.listener.note(
                f"the game has changed, so every match is played again. The old matches are in {store.set_all_aside()}"
            )
        if (
            self._changed_term
        ):  # so no result counts yet, and who was to blame for a call must be found out again
            store.forget({*store.recorded(), *(bought.match for bought in store.answers_bought())})
        if rules_have_changed or self._changed_term:
            state.written_off = {}
        latest = {player.id: player.record for player in plan.players.by_occupant.values()}
        state.known_players = [
            *(known for known in state.known_players if known.id not in latest),
            *latest.values(),
        ]
        state.players |= {player.name: player.id for player in plan.entrants.values()}
        state.keys |= {key: player.name for key, player in plan.entrants.items()}
        state.seed, state.terms, state.game_code = self._seed, design.terms(), self._game_code
        state.file = path_from(store.folder, design.file) if design.file else ""
        state.run_from = path_from(store.folder, Path())
        plan.record(state)
        store.save()


def _states_in(folders: Iterable[Path]) -> dict[Path, State]:
    """Reads the state of each of those runs. A damaged run is left out."""
    states = {}
    for folder in folders:
        with contextlib.suppress(Mistake, OSError), Store.read(folder) as other:
            states[folder] = other.state
    return states


def _ids_shared_with(other: State, players: Players) -> set[str]:
    """Returns the ids of the prompts, baselines and images among `players` whose matches in `other` can be reused."""
    theirs = {known.id: known for known in other.known_players}
    return {
        player.id
        for player in players.by_occupant.values()
        if kind_of(player.occupant).is_sealed
        and player.id in theirs
        and player.identity.can_share_matches_with(theirs[player.id])
    }
