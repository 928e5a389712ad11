"""The functions of `import cogpit`. Their keywords are the command line's flags."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cogpit.blocking import run_blocking
from cogpit.coaching import explain as explaining
from cogpit.coaching.cases.asking import CaseResults, ask_cases
from cogpit.coaching.cases.file import read_cases
from cogpit.coaching.history import record_comparison
from cogpit.coaching.improving import run as improving
from cogpit.coaching.improving.budget import budget_of
from cogpit.coaching.improving.design import read_improvement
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


__all__ = [
    "Mistake",
    "compare",
    "explain",
    "improve",
    "load",
    "play",
    "run_cases",
    "run_league",
    "run_study",
    "text_env",
]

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
    """Plays one match, saves it in `out` or a new folder, and returns its results.

    A seat is a player's description such as "prompt:TEXT", a function from a view to an action, or a `Policy` class. A
    list of seats fills the slots in order, and a dict is keyed by role. The game's default baseline fills the rest.
    `model` is one model's id, or a list of "SLOT=ID" or "ROLE=ID".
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


def compare(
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
) -> Any:
    """Plays two players on the same seeds, and returns a result that says which is better and how sure that is.

    `model` is an id for both, or a list such as ["A=claude-haiku-5-5", "B=ollama:qwen3"]. With `dry_run` nothing is
    played, and what is returned has the number of matches and their likely cost. `second` may be "previous", for the
    last version of the first player's prompt file. With `fail_if`, "worse" or "not-better", the result's `failure`
    says why the first player fails that gate, or is "".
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


def run_league(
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
) -> Any:
    """Plays a league file's matches, and returns the standings. Calling it again plays only the missing matches.

    With `dry_run` nothing is played, and what is returned has the number of matches and their likely cost.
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


def run_study(
    file: Place | Mapping[str, Any],
    *,
    replace: bool = False,
    out: Place | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    max_spend: float | None = None,
    dry_run: bool = False,
    progress: bool | Listener = True,
) -> Any:
    """Runs a study file's experiment, writes its HTML report, and returns the results. Calling it again resumes it.

    In place of a file it takes a dict with the same keys, in which a seat or a measure may be a function.
    With `dry_run` nothing is played, and what is returned has the number of matches and their likely cost.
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
) -> explaining.Explanation:
    """Says why a player scored what it did, in a match, a comparison, a league or a study. It calls no model.

    With no `folder`, it explains the latest run from the current folder. `save_cases` is a file of cases, to which the
    costliest decisions are added. In a study, `cell` has the level of each factor, and `player` may be a role.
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
    """Asks a player what it does in each situation in a file of cases, and says which expectations it meets.

    A case passes only if all its `repeats` replies do. The result's `failure` is "" if every case passes.
    """
    _require_texts(model=model)
    with listener_for(progress) as listener:
        cases = read_cases(_as_path(file))
        return run_blocking(
            ask_cases(cases, spec, listener, model=model, repeats=repeats, max_spend=max_spend)
        )


def improve(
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
) -> Any:
    """Has a coach model rewrite a prompt player's instructions, and tests on unseen seeds whether it plays better.

    It needs `max_spend` or `max_matches`. The result's `improved` is the verdict, and its `orders` is the text to use.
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
    """Returns a Gymnasium environment for one seat. An observation is a prompt, and an action is the reply's text.

    The seat is slot 0, unless a `slot` or a `role` is given. `baselines` names the programs in other seats, by slot or
    role. With `reward="own"` the rewards sum to the seat's score, and with "team" to the mean of all scores. By
    default they follow the setting `goal`. With "advantage", each is minus the loss that `explain` gives that decision.
    `fallback_penalty` is subtracted for each decision that a baseline had to make instead. With `history="new"`,
    observations omit what earlier ones held.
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
