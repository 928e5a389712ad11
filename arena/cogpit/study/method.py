"""Records how a study was done: in words for its page, and as a folder from which it can be run again."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cogpit.formatting import Grid, Report, counted, listed, setting_as_text
from cogpit.players.kinds import PROMPT, PYTHON, SCRIPTED
from cogpit.players.python_code import name_of
from cogpit.players.specs import split_spec
from cogpit.reports.lessons import lesson_of
from cogpit.reports.publishing import file_name
from cogpit.reports.study import caveats, measure_title, served_in
from cogpit.stats.study import RatedStudy
from cogpit.store import Cell, Measure, PublicPlayer, StudyRecord
from cogpit.study.design import StudyPlan
from cogpit.study.measures import FUNCTION
from cogpit.web.league_page import LONGEST_SETTING, settings_shown
from cogpit_referee.registry import find_game
from cogpit_referee.replay.records import write_whole

METHOD, STUDY_FILE, FACTS_FILE = "method", "study.toml", "method.json"


def method_report(study: RatedStudy) -> Report:
    """Returns the Method of a study's page. It names prompts by number, and never gives their text."""
    record = study.record
    settings = [lesson_of(record.game).settings_as_rated(cell.settings) for cell in record.cells]
    shared = {
        key: value for key, value in settings[0].items() if all(own.get(key) == value for own in settings)
    }
    rows = [
        [cell.title, _players_in_words(record, cell), _own_settings(own, {*shared, *cell.levels})]
        for cell, own in zip(record.cells, settings, strict=True)
    ]
    columns = 3 if any(row[2] for row in rows) else 2
    return [
        _on_the_design(study),
        _on_the_matches(record, shared),
        Grid(["cell", "players", "further settings"][:columns], [row[:columns] for row in rows]),
        *_on_the_players(study),
        " ".join(map(_definition_of, record.measures)),
        *_on_the_analysis(study),
        *filter(None, [" ".join(caveats(study))]),
    ]


def _on_the_design(study: RatedStudy) -> str:
    record = study.record
    factors = [
        f"{name} ({', '.join(level.name for level in levels)})" for name, levels in record.factors.items()
    ]
    shape = " \N{MULTIPLICATION SIGN} ".join(str(len(levels)) for levels in record.factors.values())
    design = f"We used a {shape} factorial design, with the factors {listed(factors)}." if factors[1:] else ""
    design = design or (f"We varied one factor, {factors[0]}." if factors else "We varied no factor.")
    cells = f"Each of the {len(record.cells)} cells" if record.cells[1:] else "The only cell"
    times = "once" if record.repeats == 1 else f"{record.repeats} times"
    seeds = f"each of the same {record.seeds} seeds" if record.seeds > 1 else "one seed"
    played = f"; {study.matches} of them were finished" if study.matches < record.count() else ""
    repeats = (
        " The repeats of a seed differed in the seats' aliases (the names by which the players know each other)."
        * (record.repeats > 1)
    )
    return (
        f"{design} {cells} was played {times} on {seeds}, which makes {counted(record.count(), 'match', 'matches')}"
        f"{played}. A seed determines the roles and everything else that the game draws at random.{repeats}"
    )


def _on_the_matches(record: StudyRecord, shared: Mapping[str, Any]) -> str:
    drawn = [name for name in lesson_of(record.game).drawn if name in shared and shared[name] is None]
    return " ".join(
        [
            f"The game was {record.game} ({find_game(record.game).about.rstrip('.')}), "
            f"as implemented in Cogpit {listed(record.versions)}.",
            "Matches ran in lockstep: the game waited for every decision.",
            *[
                f"Every cell had these settings: {'; '.join(shown)}."
                for shown in [settings_shown(record.game, shared)]
                if shown
            ],
            "Any setting that is not named here had that release's default.",
            *[
                f"The settings {listed(drawn)} were drawn from the seed wherever the game needed them."
                for _ in drawn[:1]
            ],
        ]
    )


def _own_settings(settings: Mapping[str, Any], already_told: set[str]) -> str:
    texts = {key: "not set" if value is None else setting_as_text(value) for key, value in settings.items()}
    return "; ".join(
        f"{key} {text}"
        for key, text in texts.items()
        if key not in already_told and len(text) <= LONGEST_SETTING and "\n" not in text
    )


def _player_in_words(player: PublicPlayer) -> str:
    if player.kind == SCRIPTED.name:
        return f"the baseline {player.name}"
    words = f"the program {player.name}"
    if player.kind == PROMPT.name:
        words = f"prompt {player.orders_number}" + f" ({player.name})" * (player.name != PROMPT.name)
    return (
        words
        + f" on {player.model}" * bool(player.model)
        + f" with rules text {player.rules_number}" * bool(player.rules_number)
    )


def _players_in_words(record: StudyRecord, cell: Cell) -> str:
    by_role = {
        role: ", ".join(
            _player_in_words(record.players[key]) for key in ([keys] if isinstance(keys, str) else keys)
        )
        for role, keys in cell.seats.items()
    }
    if all(isinstance(keys, str) for keys in cell.seats.values()) and len(set(by_role.values())) == 1:
        return f"every seat: {next(iter(by_role.values()))}"
    return "; ".join(f"{role}: {words}" for role, words in by_role.items())


def _on_the_players(study: RatedStudy) -> list[str]:
    players = study.record.players.values()
    sentences = [
        f"Calls to {model} were answered by a model that gave its name as {' and as '.join(names)}."
        for model, names in served_in(study).items()
    ]
    if any(player.orders_number or player.rules_number for player in players):
        sentences.insert(
            0, "Each distinct prompt and rules text has a number. The texts are in the study's method folder."
        )
    if any(player.kind != SCRIPTED.name for player in players):
        sentences.append(
            "A player whose reply could not be used was asked again once, where the game allows that. If it failed "
            "again, a baseline made the decision, which we call a fallback. Retries and fallbacks are given as "
            "shares of the decisions of all players that are not baselines."
        )
    return [" ".join(sentences)] if sentences else []


def _definition_of(measure: Measure) -> str:
    seats = f"the {measure.role} seats" if measure.role else "all seats"
    meanings = {
        "score": f"the mean final score of {seats}",
        "summary": f"the game's statistic {measure.figure} for the whole match",
        "stat": f"the mean, over {seats}, of the game's statistic {measure.figure}",
        "turns": f"the mean of {measure.figure} over every turn of {seats} in which it has a value",
        "function": f"the value of our own function {measure.figure} for the match",
    }
    claims = " A claim is a statement in a message that fixed rules can check against the game's state."
    return f'The measure "{measure_title(measure)}" is {meanings[measure.source]}.' + claims * (
        measure.figure == "false_claim"
    )


def _on_the_analysis(study: RatedStudy) -> list[str]:
    main, count = study.analyses[0], len(study.analyses)
    unit = "The unit of analysis was the seed" + ", whose repeats were averaged first" * (
        study.record.repeats > 1
    )
    if study.unit == "run":
        unit = "The unit of analysis was the match. All matches were on one seed, so other seeds may give other results"
    sentences = [
        f"{unit}. A cell's interval is Student's t interval"
        + (
            ", and its SD is the standard deviation between the repeats of a seed."
            if study.record.repeats > 1
            else "."
        )
    ]
    if main.effects:
        unpaired = [study.unit == "run" and cell.has_independent_runs for cell in study.record.cells]
        paired = f"paired by {'seed' if study.unit == 'seed' else 'repeat'}, with Student's t intervals"
        welch = "compared as independent samples, with Welch's t intervals"
        mixed = (
            f"{welch}. If a cell had a program whose play may depend on the aliases, the cells were {paired}"
        )
        sentences += [
            "An effect is the mean at one level of a factor minus the mean at its first level, "
            "averaged equally over any other factors.",
            f"Cells were {welch if all(unpaired) else mixed if any(unpaired) else paired}.",
        ]
    if (claims := len(main.effects) * count) > 1:
        sentences.append(
            f"We applied Bonferroni's correction to the {claims} intervals of effects and interactions on "
            f"{counted(count, 'measure')}, so that with 95% confidence all of them contain their true values."
        )
    if main.simple_effects:
        sentences.append(
            f"The {len(main.simple_effects) * count} effects within levels were corrected as a second family, "
            "with 99% confidence."
        )
    if main.effects:
        sentences.append(
            "An effect is a finding if its interval excludes zero, and neither fallbacks nor a change in a model's "
            "service could account for it."
        )
    return [" ".join([*sentences, "Each interval is cut to the values that are possible."])]


def write_method(plan: StudyPlan, folder: Path) -> None:
    """Writes the `method` folder: a file that repeats the study, each prompt as it was sent, and each cell's terms."""
    import tomlkit

    (method := folder / METHOD).mkdir(exist_ok=True)
    content = _Copier(plan, method).study()
    write_whole(method / STUDY_FILE, [tomlkit.dumps(content)], secret=True)
    players = {}
    for key, entrant in plan.entrants.items():
        player, public = entrant.occupant, plan.study.players[key]
        players[key] = public.model_dump(include={"name", "kind", "model"})
        texts = {
            "orders": (player.standing_orders, public.orders_number),
            "rules": (player.rules, public.rules_number),
        }
        for what, (text, number) in texts.items():
            if text:
                players[key][what] = name = f"{what}-{number}-{file_name(player.name)}.txt"
                write_whole(method / name, [text, "\n"])
    # Another run may have given the same number to another text.
    written = {name for player in players.values() for name in player.values()}
    for path in [*method.glob("orders-[0-9]*-*.txt"), *method.glob("rules-[0-9]*-*.txt")]:
        if path.name not in written and path.name not in json.dumps(content):
            path.unlink()
    cells = [cell.model_dump(include={"levels", "settings", "seats"}) for cell in plan.study.cells]
    facts = {"cogpit": plan.study.versions, "seed": plan.players.seed, "players": players, "cells": cells}
    write_whole(method / FACTS_FILE, [json.dumps(facts, indent=1), "\n"], secret=True)


class _Copier:
    """Copies the files that a study names into its `method` folder, and rewrites the study to name the copies."""

    def __init__(self, plan: StudyPlan, method: Path) -> None:
        self._plan, self._method, self._layout = plan, method, plan.design.layout
        # By its name in the folder, the file that each copy was made from.
        self._sources: dict[str, Path | None] = dict.fromkeys([STUDY_FILE, FACTS_FILE])

    def study(self) -> dict[str, Any]:
        content = {"title": "", "seed": 0} | self._setup(self._layout.source.content)
        content |= {"title": self._plan.study.title, "seed": self._plan.players.seed}
        content["measure"] = list(map(self._measure, self._layout.file.measure))
        content["factors"] = {
            factor: {name: self._setup(setup) for name, setup in levels.items()}
            if isinstance(levels, dict)
            else [self._setting(factor, "none" if value is None else value) for value in levels]
            for factor, levels in self._layout.file.factors.items()
        }
        return content

    def _copy(self, name: str) -> str:
        """Copies the file, and returns the copy's path from the folder. It keeps its name, which may be a player's."""
        source = (self._layout.source.folder / os.path.expanduser(name)).resolve()
        base = Path(name).name
        places = (f"{number}/{base}" if number else base for number in range(len(self._sources) + 1))
        place = next(place for place in places if self._sources.setdefault(place, source) == source)
        (self._method / place).parent.mkdir(exist_ok=True)
        (self._method / place).write_bytes(source.read_bytes())
        return place

    def _setup(self, setup: Mapping[str, Any]) -> dict[str, Any]:
        changed = {
            "settings": {
                key: self._setting(key, value)
                for key, value in setup.get("settings", {}).items()
                if value is not None
            },
            "seats": {role: self._seat(seat) for role, seat in setup.get("seats", {}).items()},
            "add_orders": {
                role: f"@{self._copy(text[1:])}"
                if text.startswith("@") and self._is_a_file(text[1:])
                else text
                for role, text in setup.get("add_orders", {}).items()
            },
        }
        return {key: changed.get(key, value) for key, value in setup.items() if value is not None}

    def _is_a_file(self, name: str) -> bool:
        return os.path.isfile(self._layout.source.folder / os.path.expanduser(name))

    def _setting(self, key: str, value: Any) -> Any:
        given, read_files = {key: value}, self._layout.game.settings_type.read_files
        names_a_file = isinstance(value, str) and self._is_a_file(value)
        return (
            self._copy(value)
            if names_a_file and read_files(given, self._layout.source.folder) != given
            else value
        )

    def _seat(self, seat: Any) -> Any:
        if isinstance(seat, list):
            return list(map(self._seat, seat))
        if isinstance(seat, dict):
            rules = {"rules": self._copy(seat["rules"])} if self._is_a_file(seat.get("rules") or "") else {}
            own = {"seat": self._seat(seat["seat"])} if "seat" in seat else {}
            return {key: value for key, value in (seat | rules | own).items() if value is not None}
        if callable(seat):
            return f"{PYTHON.prefix}FILE.py:{name_of(seat)}"
        opening, prefix, text = split_spec(seat)
        if prefix == PROMPT.prefix and text.startswith("@") and self._is_a_file(text[1:]):
            return f"{opening}@{self._copy(text[1:])}"
        place, _, member = text.rpartition(":")
        # A bot may read any of the files beside it, so it stays where it is.
        for name in filter(self._is_a_file, (place, f"{place}.py") if prefix == PYTHON.prefix else ()):
            path = (self._layout.source.folder / os.path.expanduser(name)).resolve()
            return f"{opening}{os.path.relpath(path, self._method.resolve())}:{member}"
        return seat

    def _measure(self, measure: Any) -> str:
        if callable(measure):
            return f"{FUNCTION}FILE.py:{name_of(measure)}"
        place, _, member = measure.strip()[len(FUNCTION) :].rpartition(":")
        files = filter(
            self._is_a_file, (place, f"{place}.py") if measure.strip().lower().startswith(FUNCTION) else ()
        )
        return next((f"{FUNCTION}{self._copy(name)}:{member}" for name in files), str(measure))
