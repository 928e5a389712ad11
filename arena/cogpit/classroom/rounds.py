"""What a round plays: its game, its settings as the teacher chooses them, and how it follows from the one before."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cogpit.classroom.record import Place, Round
from cogpit.match.catalogue import settings_in_words
from cogpit.players.kinds import PROMPT, Reading
from cogpit.players.specs import scripted
from cogpit.reports.lessons import Variant, lesson_of, seats_in_order
from cogpit_referee import draws
from cogpit_referee.game import Game, Settings
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import ModelService, ModelTable
from cogpit_referee.registry import find_game
from cogpit_referee.seats.seat import Occupant

# So many seeds are tried for one that draws nothing as the last round did.
SEEDS_TRIED = 50

# The name of a seat that no student has held.
STAND_IN = "stand-in"


def new_game(name: str, terms: Round) -> Game[Any]:
    """Every team's is the same. The teacher ends a round, so it has no deadline unless one was set."""
    kind = find_game(name)
    game = kind(terms.seed, kind.settings_type.parse({"episode_timeout": 0, **terms.settings}))
    game.stand_in = lesson_of(name).stand_in
    return game


def named(variants: Sequence[Variant], name: str) -> Variant:
    for variant in variants:
        if variant.name == name:
            return variant
    raise Mistake(f"There is no choice called {name!r}.")


def changes_after(game: Game[Any], terms: Round) -> list[Variant]:
    """What the teacher is offered for the next round. Each differs from this one."""
    lesson, hidden = lesson_of(game.name), tuple(terms.hidden)
    changes = [each._replace(hidden=hidden) for each in lesson.changes(game) if not has_settings(game, each)]
    for key in hidden:
        changes.append(
            Variant(f"Show {lesson.hideable[key]}", {}, tuple(each for each in hidden if each != key))
        )
    return changes


def has_settings(game: Game[Any], variant: Variant) -> bool:
    """Whether that variant would change none of the game's settings."""
    settings: Settings = game.settings
    values = settings.model_dump(mode="json")
    return settings.parse(settings.amended(values, variant.settings)) == settings.parse(values)


def round_after(game: Game[Any], last: Round, change: Variant | None, *, rotate: bool) -> Round:
    """The same teams, on new luck of the same kind. `game` is the last round's."""
    drawn = [name for name in lesson_of(game.name).drawn if getattr(game.settings, name) is not None]
    for following in _candidates(game, last, change):
        its_game = new_game(game.name, following)
        if all(getattr(its_game.settings, name) != getattr(game.settings, name) for name in drawn):
            break
    following.teams = [_reseated(places, game, its_game, rotate=rotate) for places in last.teams]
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
    """A seed deals the roles to the slots, so keeping a role can mean another slot."""
    in_order = [
        places[slot].model_copy(update={"holders": {}, "stood_in": False}) for slot in seats_in_order(before)
    ]
    if rotate:
        in_order.insert(0, in_order.pop())
    by_slot = dict(zip(seats_in_order(after), in_order, strict=True))
    return [by_slot[slot] for slot in after.slots]


def settings_form(game: Game[Any], terms: Round) -> dict[str, object]:
    """For the teacher's page. It can tell what the students must not know, so it is sent only on request."""
    lesson = lesson_of(game.name)
    left_out = {*Settings.model_fields, *lesson.technical}
    fields = [
        setting._asdict() | {"value": as_typed(terms.settings.get(setting.name, ""))}
        for setting in settings_in_words(game.settings_type)
        if setting.name not in left_out
    ]
    return {"fields": fields, "hideable": dict(lesson.hideable), "hidden": terms.hidden}


def as_typed(value: object) -> str:
    """A setting as `--set` takes it."""
    if isinstance(value, list | tuple):
        return ",".join(map(as_typed, value))
    if isinstance(value, float):
        return f"{value:.10g}"
    return str(value).lower() if isinstance(value, bool) or value is None else str(value)


def preset_in_force(game: Game[Any], terms: Round) -> str:
    """Its name, or "" if the settings are those of none."""
    given = game.settings.parse(terms.settings)
    for preset in lesson_of(game.name).presets:
        if given.parse(given.amended(terms.settings, preset.settings)).model_dump() == given.model_dump():
            return preset.name if list(preset.hidden) == terms.hidden else ""
    return ""


def typed_changes(typed: Mapping[str, str]) -> dict[str, object]:
    """A field that is left blank goes back to its default."""
    return {name: text.strip() or None for name, text in typed.items()}


def occupant_of(place: Place, game: type[Game[Any]], model: str) -> Occupant:
    if place.baseline:
        return scripted(game, place.baseline)
    if place.standing_orders:
        return PROMPT.with_orders(place.standing_orders, Reading(game), name="prompt", model=model)
    return Occupant("human", name=place.holders.get(0, STAND_IN))


async def checked_program(
    game: type[Game[Any]], baseline: str, orders: str, model: str, service: ModelService
) -> Place:
    """A place with that baseline or prompt. A prompt's model gets a test call now, while there is time to mend it."""
    if baseline:
        return Place(baseline=scripted(game, baseline).value)
    if not orders.strip():
        raise Mistake("Choose a baseline, or write the prompt's standing orders.")
    if len(orders) > game.standing_orders_cap:
        raise Mistake(f"Standing orders can have {game.standing_orders_cap} characters at most.")
    place = Place(standing_orders=orders.strip())
    played_on = ModelTable()[occupant_of(place, game, model).model_id]
    if played_on.lacks_key:
        raise Mistake(
            f"A prompt needs a model, and there is no key for {played_on.id}. {played_on.how_to_give_key()}"
        )
    _, problem = await service.test(played_on)
    if problem:
        raise Mistake(problem)
    return place
