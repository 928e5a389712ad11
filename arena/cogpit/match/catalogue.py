"""Describes the installed games to a user: their settings, their baselines, and the prompts that a model is sent."""

import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

from cogpit.formatting import Grid, Report
from cogpit.listener import Listener
from cogpit.match.plan import pick_seed, read_settings
from cogpit.match.simulate import play_fallbacks
from cogpit.players.kinds import SpecContext
from cogpit.players.specs import read_spec, require_role
from cogpit_baselines.registry import baselines_of
from cogpit_player.prompting import conversation
from cogpit_proto.v1.seat_pb2 import Ask, Start
from cogpit_referee.game import Game, Settings
from cogpit_referee.match.loop import start_message
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game, game_names

_SEEDED = "seeded"


def list_of_games() -> Report:
    rows = [(game.name, len(game.role_names), game.about) for game in map(find_game, game_names())]
    return [Grid(["game", "seats", "about"], rows)]


def description_of(game: type[Game[Any]]) -> Report:
    opening = [f"{game.name}: {game.about}", "", f"roles: {', '.join(game.role_names)}", ""]
    in_words = settings_in_words(game.settings_type)
    settings = Grid(["setting", "default", "values", "about"], in_words)
    legend = ["", f'A default of "{_SEEDED}" means that the value is drawn from the seed of each match.']
    has_seeded = any(setting.default == _SEEDED for setting in in_words)
    return [*opening, _baselines(game.name), "", settings, *(legend if has_seeded else ())]


def _baselines(game: str) -> Grid:
    baselines = baselines_of(game)
    rows = []
    for known, policy in baselines.policies.items():
        about = (inspect.getdoc(policy) or "").partition("\n")[0]
        rows.append((known + " (default)" * (known == baselines.default), about))
    return Grid(["baseline", "about"], rows)


class Setting(NamedTuple):
    """One of a game's settings, as the text of a row in a table."""

    name: str
    default: str
    values: str
    about: str


def settings_in_words(settings: type[Settings]) -> list[Setting]:
    schemas = settings.model_json_schema()["properties"]
    return [
        Setting(key, _default(schema), _values(schema), schema.get("description", ""))
        for key, schema in schemas.items()
    ]


def _default(schema: dict[str, Any]) -> str:
    value = schema.get("default")
    if value is None:
        return str(schema.get("unset", _SEEDED))
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def _values(schema: dict[str, Any]) -> str:
    schema = schema.get("anyOf", [schema])[0]
    if "enum" in schema:
        return ", ".join(map(str, schema["enum"]))
    if schema.get("type") == "boolean":
        return "true, false"
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    return "" if low is None else f"{low}..{schema.get('maximum', '')}"


class Chat(NamedTuple):
    """A request to a model, as the system text and the user's prompt that a chat template takes."""

    system: str
    prompt: str


def chat_of(start: Start, prompt: str, *, orders: str = "", hint: str = "") -> Chat:
    request = conversation(start, orders, Ask(prompt=prompt, hint=hint))
    blocks = [block["text"] for block in request["system"]]
    return Chat("\n\n".join(blocks if orders else blocks[:1]), request["messages"][0]["content"].lstrip())


def preview(
    name: str,
    role: str | None,
    spec: str | None,
    turn: int,
    seed: int,
    settings: Mapping[str, object],
    listener: Listener,
) -> dict[str, Any]:
    """Returns the request that a model in that role of game `name` is sent at `turn`, after fallback play."""
    game_type = find_game(name)
    game = game_type(pick_seed(seed), read_settings(game_type, settings))
    chosen = require_role(game_type, role)
    orders = "(your prompt goes here)"
    if spec:
        orders = read_spec(spec, SpecContext(game_type, listener=listener)).standing_orders
    if not orders:
        raise Mistake("--seat must be prompt:TEXT or prompt:@FILE for this command")
    if turn >= game.turns:
        raise Mistake(f"--turn must be below {game.turns}, the length of this match")
    for _ in play_fallbacks(game):
        if game.turn == turn:
            break
    slot = game.roles.index(chosen)
    return conversation(start_message(game, slot), orders, Ask(prompt=game.prompt_text(game.view(slot))))
