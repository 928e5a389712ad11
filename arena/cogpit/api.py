"""The functions of `import cogpit`. Their keywords are the command line's flags.

Four of them have overloads, which tell an editor that the result is a `DryRun` only with `dry_run=True`.
"""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from cogpit.blocking import run_blocking
from cogpit.coaching import explain as explaining
from cogpit.coaching.cases.asking import CaseResults, ask_cases
from cogpit.coaching.cases.file import read_cases
from cogpit.coaching.explain import Explanation
from cogpit.coaching.history import record_comparison
from cogpit.coaching.improving import run as improving
from cogpit.coaching.improving.budget import budget_of
from cogpit.coaching.improving.design import read_improvement
from cogpit.coaching.improving.result import Improvement
from cogpit.competition.rounds import run_round
from cogpit.display import Display, listener_for
from cogpit.league.comparison import read_comparison, run_comparison
from cogpit.league.gate import GATES, with_gate
from cogpit.league.league_file import read_league
from cogpit.limits import DEFAULT_SEEDS, require_choice, require_extra
from cogpit.listener import Listener
from cogpit.match.plan import PlayOptions, plan_play
from cogpit.match.run import warn_of_seats
from cogpit.players.specs import Spec
from cogpit.present import present
from cogpit.recent import latest_run, note_latest_run
from cogpit.reports.league import unranked_notes
from cogpit.reports.shown import DryRun
from cogpit.results import LeagueResult, MatchResult, Result, StudyResult, open_result
from cogpit.runs.run import RunOptions
from cogpit.stats.standings import RatedLeague
from cogpit_referee.mistakes import Mistake

if TYPE_CHECKING:
    from gymnasium import Env


Place = str | os.PathLike[str]


def play(
    game: str,
    seats: Spec | Iterable[Spec] | Mapping[str, Spec | Iterable[Spec]] = (),
    *,
    seed: int | None = None,
    settings: Mapping[str, object] | None = None,
    out: Place | None = None,
    in_process: bool = False,
    model: str | Iterable[str] = (),
    max_spend: float | None = None,
    watch: bool = False,
    listen: str | None = None,
    progress: bool | Listener = True,
) -> MatchResult:
    """Plays one match, saves it, and returns its results.

    Args:
        game: The game's name, as `cogpit games` lists it.
        seats: The players. A player is a SPEC such as "prompt:@orders.txt", a function from a view to an action, or
            a `Policy` class. A list fills the slots from 0, and a dict is keyed by role. The game's default baseline
            plays every other seat.
        seed: The number from which the match's chance events are drawn. By default it is random.
        settings: Changes to the game's settings, such as `{"weeks": 20}`.
        out: The folder for the match. By default it is a new folder under `matches/`.
        in_process: Whether baselines and prompts play inside this process, which starts sooner.
        model: The id of the model for all prompts, or a list of "SLOT=ID" or "ROLE=ID".
        max_spend: The most dollars that may be spent on model calls.
        watch: Whether to serve a page on which the match can be watched.
        listen: The "HOST:PORT" at which pages are served.
        progress: Whether to show a progress bar.
    """
    models = [_typed("model", model_id, str) for model_id in _as_list(model)]
    options = PlayOptions(_optional_path(out), in_process, models, max_spend, watch, listen)
    if isinstance(seats, Mapping):
        by_role = [
            (_typed("a role", role, str), spec) for role, specs in seats.items() for spec in _as_list(specs)
        ]
        seats, options = (), options._replace(by_role=by_role)
    with listener_for(progress) as listener:
        game = _typed("game", game, str)
        plan = plan_play(game, _as_list(seats), seed, _settings(settings), options, listener)
        results = run_blocking(present(plan, options))
    warn_of_seats(results, plan.out, listener)
    return MatchResult(plan.out)


@overload
def compare(*arguments: Any, dry_run: Literal[True], **keywords: Any) -> DryRun: ...
@overload
def compare(
    game: str,
    first: Spec,
    second: Spec,
    *,
    seeds: int = ...,
    seed: int | None = ...,
    partners: Spec | Iterable[Spec] = ...,
    settings: Mapping[str, object] | None = ...,
    model: str | Iterable[str] | None = ...,
    panel: str = ...,
    rank_by: str = ...,
    roles: str | Iterable[str] | None = ...,
    stop_early: bool = ...,
    fresh: bool = ...,
    reuse_players: bool = ...,
    fail_if: str | None = ...,
    out: Place | None = ...,
    workers: int | None = ...,
    scheduler: str | None = ...,
    max_spend: float | None = ...,
    dry_run: bool = ...,
    progress: bool | Listener = ...,
) -> LeagueResult: ...
def compare(  # type: ignore[misc]  # the first overload takes any arguments
    game: str,
    first: Spec,
    second: Spec,
    *,
    seeds: int = DEFAULT_SEEDS,
    seed: int | None = None,
    partners: Spec | Iterable[Spec] = (),
    settings: Mapping[str, object] | None = None,
    model: str | Iterable[str] | None = None,
    panel: str = "classic",
    rank_by: str = "own",
    roles: str | Iterable[str] | None = None,
    stop_early: bool = False,
    fresh: bool = False,
    reuse_players: bool = False,
    fail_if: str | None = None,
    out: Place | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    max_spend: float | None = None,
    dry_run: bool = False,
    progress: bool | Listener = True,
) -> LeagueResult | DryRun:
    """Plays two players on the same seeds, and returns which is better and how sure that is.

    Args:
        game: The game's name, as `cogpit games` lists it.
        first: One player, in any form that `play` takes.
        second: The other player. "previous" means the last version of the first player's prompt file.
        seeds: How many seeds both players play.
        seed: The number from which those seeds are drawn.
        partners: The players for the other seats, in place of the panel's partners.
        settings: Changes to the game's settings.
        model: The id of the model for both players, or a list such as `["A=claude-haiku-5-5", "B=ollama:qwen3"]`.
        panel: The set of partners and settings: "classic", "wide" or "talk".
        rank_by: "own" compares the players' own scores, and "team" compares the mean scores of their teams.
        roles: The roles that the players play. By default they play every role.
        stop_early: Whether to check the result up to five times, and stop once it is clear.
        fresh: Whether to play on new seeds, which no other comparison shares.
        reuse_players: Whether one process or container may play many matches.
        fail_if: "worse" or "not-better". If the first player is that, the result's `failure` says so.
        out: The folder in which the comparison is kept, and from which it resumes.
        workers: How many worker processes play the matches.
        scheduler: The address of a Dask scheduler, on whose workers the matches are played.
        max_spend: The most dollars that may be spent on model calls.
        dry_run: If true, nothing is played, and the result has only the number of matches and their likely cost.
        progress: Whether to show a progress bar.
    """
    gate = None if fail_if is None else require_choice("--fail-if", fail_if, GATES)
    if gate and dry_run:
        raise Mistake("a dry run has no result, so it cannot go with --fail-if")
    with listener_for(progress) as listener:
        design = read_comparison(
            _typed("game", game, str),
            (first, second),
            listener,
            seeds=seeds,
            seed=seed,
            partners=_as_list(partners),
            settings=_settings(settings),
            models=[_typed("model", model_id, str) for model_id in _as_list(model)],
            panel=panel,
            rank_by=rank_by,
            roles=[_typed("a role", role, str) for role in _as_list(roles)],
            stop_early=stop_early,
            fresh=fresh,
            reuse_players=reuse_players,
        )
        options = RunOptions(
            listener=listener, workers=workers, scheduler=scheduler, max_spend=max_spend, dry_run=dry_run
        )
        league = run_blocking(run_comparison(design, _optional_path(out), options))
        if isinstance(league, DryRun):
            return league
        league = league._replace(advice=(*record_comparison(design, league), *league.advice))
        return _league_result(with_gate(league, gate) if gate else league, listener)


@overload
def run_league(*arguments: Any, dry_run: Literal[True], **keywords: Any) -> DryRun: ...
@overload
def run_league(
    file: Place,
    *,
    replace: bool = ...,
    new_round: bool = ...,
    out: Place | None = ...,
    workers: int | None = ...,
    scheduler: str | None = ...,
    max_spend: float | None = ...,
    dry_run: bool = ...,
    progress: bool | Listener = ...,
) -> LeagueResult: ...
def run_league(  # type: ignore[misc]  # the first overload takes any arguments
    file: Place,
    *,
    replace: bool = False,
    new_round: bool = False,
    out: Place | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    max_spend: float | None = None,
    dry_run: bool = False,
    progress: bool | Listener = True,
) -> LeagueResult | DryRun:
    """Plays the matches of a league file, and returns the standings. A second call plays only the missing matches.

    `out`, `workers`, `scheduler`, `max_spend`, `dry_run` and `progress` mean the same as in `compare`.

    Args:
        file: The league's TOML file.
        replace: Whether an entrant that has changed plays its matches again. Otherwise the change is refused.
        new_round: Whether to keep the last round, and play another round on new secret seeds.
    """
    with listener_for(progress) as listener:
        design = read_league(_as_path(file), listener)
        options = RunOptions(
            listener=listener,
            workers=workers,
            scheduler=scheduler,
            max_spend=max_spend,
            replace=replace,
            dry_run=dry_run,
        )
        league = run_blocking(run_round(design, _optional_path(out), options, new_round=new_round))
        return _league_result(league, listener)


@overload
def run_study(*arguments: Any, dry_run: Literal[True], **keywords: Any) -> DryRun: ...
@overload
def run_study(
    file: Place | Mapping[str, Any],
    *,
    replace: bool = ...,
    out: Place | None = ...,
    workers: int | None = ...,
    scheduler: str | None = ...,
    max_spend: float | None = ...,
    dry_run: bool = ...,
    progress: bool | Listener = ...,
) -> StudyResult: ...
def run_study(  # type: ignore[misc]  # the first overload takes any arguments
    file: Place | Mapping[str, Any],
    *,
    replace: bool = False,
    out: Place | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    max_spend: float | None = None,
    dry_run: bool = False,
    progress: bool | Listener = True,
) -> StudyResult | DryRun:
    """Plays the matches of a study, writes its page, and returns the results. A second call resumes the study.

    `out`, `workers`, `scheduler`, `max_spend`, `dry_run` and `progress` mean the same as in `compare`.

    Args:
        file: The study's TOML file, or a dict with the same keys. In a dict, a seat or a measure may be a function.
        replace: Whether cells that have changed are played again. Otherwise the change is refused.
    """
    from cogpit.study import run as studying
    from cogpit.study.design import read_study

    with listener_for(progress) as listener:
        options = RunOptions(
            listener=listener,
            workers=workers,
            scheduler=scheduler,
            max_spend=max_spend,
            replace=replace,
            dry_run=dry_run,
        )
        design = read_study(file if isinstance(file, Mapping) else _as_path(file), listener)
        study = run_blocking(studying.run_study(design, _optional_path(out), options, MatchResult))
    if isinstance(study, DryRun):
        return study
    note_latest_run(study.folder)
    if study.unfinished:
        listener.stress(f"the study is unfinished: {study.unfinished}")
    return StudyResult(study)


def load(folder: Place) -> Result:
    """Returns the results of a stored match, comparison, league or study. It runs no match and no player's code."""
    return open_result(_as_path(folder), Display(progress=False))


def explain(
    folder: Place | Result | None = None,
    *,
    slot: int | None = None,
    player: str | None = None,
    cell: Mapping[str, object] | None = None,
    against: str | None = None,
    save_cases: Place | None = None,
    progress: bool | Listener = True,
) -> Explanation:
    """Says why a player scored what it did, in a match, a comparison, a league or a study. It calls no model.

    Args:
        folder: The folder to explain, or a result from another function. By default it is whatever was played last
            from the current folder.
        slot: In a single match, the number of the seat to explain.
        player: The name of the player to explain. In a study, it may be a role.
        cell: In a study, the level of each factor, such as `{"talk": True}`.
        against: The baseline that the player is measured against. By default the game chooses one.
        save_cases: A file of cases, to which the player's costliest decisions are added.
        progress: Whether to show a progress bar.
    """
    _require_texts(player=player, against=against)
    with listener_for(progress) as listener:
        if folder is None:
            folder = latest_run()
            listener.note(f"the latest run is in {folder}")
        place = folder.folder if isinstance(folder, Result) else _as_path(folder)
        return run_blocking(
            explaining.explain(
                place,
                listener,
                slot=slot,
                player=player,
                cell=_typed("cell", cell or {}, Mapping),
                against=against,
                cases_file=_optional_path(save_cases),
            )
        )


def run_cases(
    file: Place,
    spec: Spec,
    *,
    model: str | None = None,
    repeats: int = 1,
    max_spend: float | None = None,
    progress: bool | Listener = True,
) -> CaseResults:
    """Asks a player what it does in each situation in a file of cases, and returns which cases it passes.

    Args:
        file: The TOML file of cases.
        spec: The player, in any form that `play` takes.
        model: The id of the player's model.
        repeats: How many times each case is asked. A case passes only if every reply passes.
        max_spend: The most dollars that may be spent on model calls.
        progress: Whether to show a progress bar.
    """
    _require_texts(model=model)
    with listener_for(progress) as listener:
        cases = read_cases(_as_path(file))
        return run_blocking(
            ask_cases(cases, spec, listener, model=model, repeats=repeats, max_spend=max_spend)
        )


@overload
def improve(*arguments: Any, dry_run: Literal[True], **keywords: Any) -> DryRun: ...
@overload
def improve(
    game: str,
    spec: str,
    *,
    model: str | None = ...,
    coach: str | None = ...,
    max_spend: float | None = ...,
    max_matches: int | None = ...,
    partners: Spec | Iterable[Spec] = ...,
    panel: str | None = ...,
    rank_by: str = ...,
    roles: str | Iterable[str] | None = ...,
    settings: Mapping[str, object] | None = ...,
    out: Place | None = ...,
    dry_run: bool = ...,
    progress: bool | Listener = ...,
) -> Improvement: ...
def improve(  # type: ignore[misc]  # the first overload takes any arguments
    game: str,
    spec: str,
    *,
    model: str | None = None,
    coach: str | None = None,
    max_spend: float | None = None,
    max_matches: int | None = None,
    partners: Spec | Iterable[Spec] = (),
    panel: str | None = None,
    rank_by: str = "own",
    roles: str | Iterable[str] | None = None,
    settings: Mapping[str, object] | None = None,
    out: Place | None = None,
    dry_run: bool = False,
    progress: bool | Listener = True,
) -> Improvement | DryRun:
    """Has a second model, the coach, rewrite a prompt. It then tests on unseen seeds whether the new prompt is better.

    It needs `max_spend` or `max_matches`. `partners`, `panel`, `rank_by`, `roles`, `settings`, `out`, `dry_run` and
    `progress` mean the same as in `compare`.

    Args:
        game: The game's name, as `cogpit games` lists it.
        spec: The prompt to start from, as "prompt:TEXT" or "prompt:@FILE".
        model: The id of the model that plays.
        coach: The id of the model that rewrites the prompt. By default it is the model that plays.
        max_spend: The most dollars that may be spent on model calls.
        max_matches: The most matches that may be played.
    """
    budget = budget_of(max_matches, max_spend)
    _require_texts(model=model, coach=coach)
    with listener_for(progress) as listener:
        design = read_improvement(
            _typed("game", game, str),
            spec,
            listener,
            model=model,
            coach=coach,
            panel=panel,
            rank_by=rank_by,
            roles=[_typed("a role", role, str) for role in _as_list(roles)],
            settings=_settings(settings),
            budget=budget,
            partners=_as_list(partners),
        )
        improvement = run_blocking(improving.improve(design, _optional_path(out), listener, dry_run=dry_run))
    if improvement.unfinished:
        listener.stress(f"the improvement is unfinished: {improvement.unfinished}")
    return improvement


def text_env(
    game: str,
    *,
    slot: int | None = None,
    role: str | None = None,
    baselines: Mapping[int, str] | Mapping[str, str] | None = None,
    settings: Mapping[str, object] | None = None,
    standing_orders: str = "",
    fallback_penalty: float = 0,
    reward: str | None = None,
    history: str = "whole",
) -> "Env[str, str]":
    """Returns a Gymnasium environment for one seat. An observation is the text that a model would be sent, and an
    action is the text of its reply.

    Args:
        game: The game's name, as `cogpit games` lists it.
        slot: The number of the seat. By default it is 0.
        role: The role of the seat, in place of `slot`.
        baselines: The names of the baselines in the other seats, by slot or by role.
        settings: Changes to the game's settings.
        standing_orders: A prompt, which is added after the rules.
        fallback_penalty: What is subtracted from the reward whenever a baseline has to decide for the seat.
        reward: With "own" the rewards add up to the seat's score, and with "team" to the mean of all the scores. With
            "advantage", a decision earns minus the loss that `explain` gives it. By default the setting `goal`
            chooses between "own" and "team".
        history: With "whole", each observation is complete. With "new", it leaves out what earlier ones had.
    """
    require_extra("gymnasium", "gymnasium", "text_env needs Gymnasium")
    from cogpit.training.dialogue import TextOptions
    from cogpit.training.text import TextEnvironment

    terms = TextOptions(_typed("standing_orders", standing_orders, str), fallback_penalty, history)
    return TextEnvironment(game, slot, role, baselines or {}, _settings(settings), reward, terms)


def _require_texts(**optional: object) -> None:
    for name, text in optional.items():
        _typed(name, "" if text is None else text, str)


def _league_result(league: RatedLeague | DryRun, listener: Listener) -> LeagueResult | DryRun:
    if isinstance(league, DryRun):
        return league
    note_latest_run(league.folder)
    for note in unranked_notes(league.table):
        listener.stress(note)
    if league.unfinished:
        listener.stress(f"the league is unfinished: {league.unfinished}")
    return LeagueResult(league)


def _typed(name: str, value: Any, wanted: type) -> Any:
    if not isinstance(value, wanted):
        type_name = "dict" if wanted is Mapping else wanted.__name__
        raise Mistake(f"{name} must be a {type_name}, not {type(value).__name__}")
    return value


def _settings(settings: object) -> dict[str, object]:
    return dict(_typed("settings", settings or {}, Mapping))


def _as_path(place: Place) -> Path:
    if not isinstance(place, str | os.PathLike) or place == "":
        raise Mistake(f"a file or a folder is named by a path, not by {place!r}")
    return Path(os.path.expanduser(place))


def _optional_path(place: Place | None) -> Path | None:
    return None if place is None else _as_path(place)


def _as_list(given: Any) -> list[Any]:
    """Returns the argument as a list: [] for None, and [given] for a string or one value. A dict raises a Mistake."""
    if given is None:
        return []
    if isinstance(given, Mapping):
        raise Mistake("partners, roles and models are given as a list, not a dict")
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
