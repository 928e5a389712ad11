"""Sets up a class's rounds: the game, the settings that the teacher chooses, the programs, and the next round."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cogpit.classroom.record import Place, Round
from cogpit.formatting import setting_in_short
from cogpit.match.catalogue import settings_in_words
from cogpit.players.kinds import PROMPT, SpecContext
from cogpit.players.specs import scripted
from cogpit.reports.lessons import Variant, lesson_of, seats_in_order
from cogpit_referee import draws
from cogpit_referee.game import Game, Settings
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import ModelService, ModelTable
from cogpit_referee.registry import find_game
from cogpit_referee.seats.seat import Occupant

# Up to this many seeds are tried, to find one whose drawn settings all differ from the last round's.
SEEDS_TRIED = 50

# The name of a seat that no student has held.
STAND_IN = "stand-in"


def new_game(name: str, record: Round) -> Game[Any]:
    """Returns a new game with the round's seed and settings.

    The match has no overall time limit unless one was set, because the teacher ends a round.
    """
    kind = find_game(name)
    game = kind(record.seed, kind.settings_type.parse({"episode_timeout": 0, **record.settings}))
    game.use_stand_in(lesson_of(name).stand_in)
    return game


def variant_named(variants: Sequence[Variant], name: str) -> Variant:
    for variant in variants:
        if variant.name == name:
            return variant
    raise Mistake(f"There is no choice called {name!r}.")


def changes_after(game: Game[Any], record: Round) -> list[Variant]:
    """Returns the rule changes that the teacher can choose for the next round, without those already in force."""
    lesson, hidden = lesson_of(game.name), tuple(record.hidden)
    changes = [
        change._replace(hidden=hidden) for change in lesson.changes(game) if not has_settings(game, change)
    ]
    for key in hidden:
        changes.append(
            Variant(f"Show {lesson.hideable[key]}", {}, tuple(other for other in hidden if other != key))
        )
    return changes


def has_settings(game: Game[Any], variant: Variant) -> bool:
    """Returns whether the game already has all the settings of the variant."""
    settings: Settings = game.settings
    values = settings.model_dump(mode="json")
    return settings.parse(settings.amended(values, variant.settings)) == settings.parse(values)


def round_after(game: Game[Any], last: Round, change: Variant | None, *, rotate: bool) -> Round:
    """Returns the next round: the same teams on a new seed, with the teacher's `change` if there is one.

    `game` is the last round's game. With `rotate`, everyone moves on by one role.
    """
    drawn = [name for name in lesson_of(game.name).drawn if getattr(game.settings, name) is not None]
    for following in _candidates(game, last, change):
        next_game = new_game(game.name, following)
        if all(getattr(next_game.settings, name) != getattr(game.settings, name) for name in drawn):
            break
    following.teams = [_reseated(places, game, next_game, rotate=rotate) for places in last.teams]
    return following


def _candidates(game: Game[Any], last: Round, change: Variant | None) -> Iterator[Round]:
    for attempt in range(SEEDS_TRIED):
        seed = draws.integer(last.seed, f"next round {attempt}", 0, 2**draws.SEED_BITS - 1)
        changes = {**lesson_of(game.name).anew(game, seed), **(change.settings if change else {})}
        hidden = list(change.hidden if change else last.hidden)
        yield Round(
            seed=seed, settings=game.settings.amended(last.settings, changes), hidden=hidden, teams=[]
        )


def _reseated(places: Sequence[Place], before: Game[Any], after: Game[Any], *, rotate: bool) -> list[Place]:
    """Returns a team's seats arranged for the next round's game, in which the roles may have other slots.

    Everyone keeps their role, or with `rotate` moves on to the next one. An absent student keeps their stand-in.
    """
    in_order = [places[slot].model_copy(update={"holders": {}}) for slot in seats_in_order(before)]
    if rotate:
        in_order.insert(0, in_order.pop())
    by_slot = dict(zip(seats_in_order(after), in_order, strict=True))
    return [by_slot[slot] for slot in after.slots]


def settings_form(game: Game[Any], record: Round) -> dict[str, object]:
    """Returns the data for the form in which the teacher edits a round's settings. It is not for students to see."""
    lesson = lesson_of(game.name)
    left_out = {*Settings.model_fields, *lesson.technical}
    fields = [
        setting._asdict() | {"value": setting_in_short(record.settings.get(setting.name, ""))}
        for setting in settings_in_words(game.settings_type)
        if setting.name not in left_out
    ]
    return {"fields": fields, "hideable": dict(lesson.hideable), "hidden": record.hidden}


def preset_in_force(game: Game[Any], record: Round) -> str:
    """Returns the name of the game's preset that matches the round's settings and hidden figures, or else ""."""
    given = game.settings.parse(record.settings)
    for preset in lesson_of(game.name).presets:
        if given.parse(given.amended(record.settings, preset.settings)).model_dump() == given.model_dump():
            return preset.name if list(preset.hidden) == record.hidden else ""
    return ""


def typed_changes(typed: Mapping[str, str]) -> dict[str, object]:
    """Returns the settings form's fields with their text stripped. A blank one becomes None, meaning the default."""
    return {name: text.strip() or None for name, text in typed.items()}


def occupant_of(place: Place, game: type[Game[Any]], model: str) -> Occupant:
    if place.baseline:
        return scripted(game, place.baseline)
    if place.standing_orders:
        return PROMPT.with_orders(place.standing_orders, SpecContext(game), name="prompt", model=model)
    return Occupant("human", name=place.holders.get(0, STAND_IN))


async def checked_program(
    game: type[Game[Any]], baseline: str, orders: str, model: str, service: ModelService
) -> Place:
    """Returns a seat's record for the `baseline`, or else for a prompt player with the instructions `orders`.

    It raises a Mistake if that player cannot play. For a prompt, it calls the model once to check that it answers.
    """
    if baseline:
        return Place(baseline=scripted(game, baseline).value)
    if not orders.strip():
        raise Mistake("Choose a built-in program, or write a prompt.")
    if len(orders) > game.standing_orders_cap:
        raise Mistake(f"A prompt can have {game.standing_orders_cap} characters at most.")
    place = Place(standing_orders=orders.strip())
    played_on = ModelTable()[occupant_of(place, game, model).model_id]
    if played_on.lacks_key:
        raise Mistake(
            f"A prompt needs a model, and there is no API key for {played_on.id}. {played_on.how_to_give_key()}"
        )
    _, problem = await service.test(played_on)
    if problem:
        raise Mistake(problem)
    return place
