"""What a user is told of the installed games."""

import inspect
from typing import Any, NamedTuple

from cogpit.formatting import Grid, Report
from cogpit_baselines.registry import baselines_of
from cogpit_referee.game import Game, Settings
from cogpit_referee.registry import find_game, game_names


def list_of_games() -> Report:
    games = map(find_game, game_names())
    return [
        Grid(["game", "seats", "about"], [(game.name, len(game.role_names), game.about) for game in games])
    ]


def description_of(game: type[Game[Any]]) -> Report:
    opening = [f"{game.name}: {game.about}", "", f"roles: {', '.join(game.role_names)}", ""]
    settings = Grid(["setting", "default", "values", "about"], settings_in_words(game.settings_type))
    return [*opening, _baselines(game.name), "", settings]


def _baselines(game: str) -> Grid:
    baselines = baselines_of(game)
    rows = []
    for known, policy in baselines.policies.items():
        about = (inspect.getdoc(policy) or "").partition("\n")[0]
        rows.append((known + " (default)" * (known == baselines.default), about))
    return Grid(["baseline", "about"], rows)


class Setting(NamedTuple):
    """One of a game's settings, in words."""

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
        return str(schema.get("unset", "seeded"))
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def _values(schema: dict[str, Any]) -> str:
    schema = schema.get("anyOf", [schema])[0]
    if "enum" in schema:
        return ", ".join(map(str, schema["enum"]))
    if schema.get("type") == "boolean":
        return "true, false"
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    return "" if low is None else f"{low}..{schema.get('maximum', '')}"
