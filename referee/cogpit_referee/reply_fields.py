"""The fields of a reply, each described once: for the referee to read it, and for a model's server to enforce it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from cogpit_referee import replies
from cogpit_referee.replies import Fields, Illegal


class ReplyField(NamedTuple):
    # The JSON schema of its value, or None if a model is not asked for it.
    schema: dict[str, Any] | None
    # Takes the whole reply and the field's name. Returns the accepted value, or raises Illegal.
    read: Callable[[Fields, str], Any]
    # A model writes such a field before the others, so that it can think there before it moves.
    comes_first: bool = False


ReplyFields = Mapping[str, ReplyField]


def whole_number(low: int, high: int, default: int | None = None) -> ReplyField:
    """Returns a field for a whole number in that range. A reply must have the field unless it has a default."""
    return ReplyField(
        {"type": "integer", "minimum": low, "maximum": high},
        lambda fields, name: replies.whole_number(fields, name, low, high, default),
    )


def one_of(options: Sequence[str], otherwise: str | None = None) -> ReplyField:
    """Any other value counts as `otherwise`, or is illegal if that is None."""

    def read(fields: Fields, name: str) -> str:
        if chosen := replies.choice(fields.get(name), options) or otherwise:
            return chosen
        was = "missing" if fields.get(name) is None else replies.shown(fields[name])
        raise Illegal(f'"{name}" must be one of {", ".join(options)}, and was {was}')

    return ReplyField({"type": "string", "enum": [*filter(None, [otherwise]), *options]}, read)


@cache
def speech(cap: int, *, is_heard: bool = True) -> ReplyField:
    """Words for other seats. If nobody would hear them, they are not asked for, and count as empty."""
    if not is_heard:
        return ReplyField(None, lambda fields, name: "")
    return ReplyField(
        {"type": "string", "maxLength": cap},
        lambda fields, name: replies.speech(text, cap) if (text := fields.get(name)) else "",
    )


def notes(cap: int) -> ReplyField:
    return ReplyField(
        {"type": "string", "maxLength": cap},
        lambda fields, name: replies.cut(text, cap) if (text := fields.get(name)) else "",
        comes_first=True,
    )


def read_fields(described: ReplyFields, fields: Fields) -> dict[str, Any]:
    return {name: field.read(fields, name) for name, field in described.items()}


def schema_of(described: ReplyFields) -> dict[str, Any]:
    """Returns the JSON schema of a whole reply. Every field is required, since strict servers take no other kind."""
    in_order = sorted(described.items(), key=lambda named: not named[1].comes_first)
    properties = {name: field.schema for name, field in in_order if field.schema}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
