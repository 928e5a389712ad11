"""`cogpit games`."""

import inspect
from typing import Any

from cogpit.terminal import print_table
from cogpit_baselines.registry import baselines_of
from cogpit_referee.registry import find_game, game_names


def list_games() -> None:
    games = map(find_game, game_names())
    print_table(["game", "seats", "about"], [(game.name, len(game.role_names), game.about) for game in games])


def describe(name: str) -> None:
    game = find_game(name)
    print(f"{game.name}: {game.about}\n\nroles: {', '.join(game.role_names)}\n")
    baselines = baselines_of(game.name)
    rows = []
    for known, policy in baselines.policies.items():
        about = (inspect.getdoc(policy) or "").partition("\n")[0]
        rows.append((known + " (default)" * (known == baselines.default), about))
    print_table(["baseline", "about"], rows)
    print()
    schemas = game.settings_type.model_json_schema()["properties"]
    print_table(
        ["setting", "default", "values", "about"],
        [
            (key, _default(schema), _values(schema), schema.get("description", ""))
            for key, schema in schemas.items()
        ],
    )


def _default(schema: dict[str, Any]) -> str:
    value = schema.get("default")
    if value is None:
        return "seeded"
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def _values(schema: dict[str, Any]) -> str:
    schema = schema.get("anyOf", [schema])[0]
    if "enum" in schema:
        return ", ".join(map(str, schema["enum"]))
    if schema.get("type") == "boolean":
        return "true, false"
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    return "" if low is None else f"{low}..{schema.get('maximum', '')}"
