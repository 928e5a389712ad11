"""Helpers for reading a player's reply, mostly for use in `Game.accept`.

A reply reaches a game as `Fields`, a mapping from field names to values that have not been checked. A hint is the
sentence that tells a player why its reply was rejected.
"""

import json
import math
import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from json.encoder import encode_basestring
from typing import Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message

from cogpit_proto.rounding import round_half_away
from cogpit_proto.strings import sendable
from cogpit_referee.model_text import defused, parts_of

Fields = Mapping[str, object]

_NUMERIC = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_LINE_BREAKS = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")


class Unreadable(Exception):
    """Raised when a reply contains no valid JSON object. The message is sent to the player as a hint."""


class Illegal(Exception):
    """Raise this when an action breaks the rules. The message is sent to the player as a hint."""


def first_object(text: str) -> Fields:
    """Returns the JSON object in a model's reply, or raises Unreadable. Every number in it is a float."""
    _, reply, lack, _ = parts_of(text)
    if not reply:
        raise Unreadable(lack)
    try:
        # As floats, since Python refuses to read a very long integer. Not strict, so a string may hold a line break.
        fields: Fields = json.loads(reply, parse_int=float, strict=False)
    except json.JSONDecodeError as error:
        raise Unreadable(f"the first {{...}} was not valid JSON: {error.msg}") from None
    except RecursionError:
        raise Unreadable("the JSON was nested too deep") from None
    return fields


def fields_of(action: Message) -> Fields:
    """Returns an action message as the fields that a model would have written. Bytes become hexadecimal text."""
    fields = _zero_fields(action.DESCRIPTOR).copy()
    for field, value in action.ListFields():
        if type(value) not in (int, str):
            value = [_plain(item) for item in value] if field.is_repeated else _plain(value)
        fields[field.name] = value
    return fields


@cache
def _zero_fields(descriptor: Descriptor) -> dict[str, Any]:
    scalars = (field for field in descriptor.fields if not field.has_presence and not field.is_repeated)
    return {field.name: _plain(field.default_value) for field in scalars}


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return value.hex()
    return fields_of(value) if isinstance(value, Message) else value


def number(value: object) -> float | None:
    """Returns the value as a number, if it is a finite number or a string that spells one. Otherwise returns None."""
    if type(value) is int:
        return value
    if isinstance(value, str) and _NUMERIC.fullmatch(value.strip()):
        value = float(value.strip())
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf:
        return value
    return None


def whole_number(fields: Fields, key: str, low: int, high: int, default: int | None = None) -> int:
    """Returns the field `key`, rounded to a whole number. Raises Illegal unless that is from `low` to `high`.

    A missing field gives `default`. If there is no default, a missing field raises Illegal too.
    """
    value = fields.get(key)
    if type(value) is int and low <= value <= high:
        return value
    if value is None and default is not None:
        return default
    found = number(value)
    if found is not None and low <= (rounded := round_half_away(found)) <= high:
        return rounded
    was = "missing" if value is None else shown(value)
    raise Illegal(f'"{key}" must be a number from {low} to {high}, and was {was}')


def choice(value: object, options: Iterable[str]) -> str | None:
    """Returns the option that the value names, or None. Letter case and surrounding spaces are ignored."""
    wanted = value.strip().lower() if isinstance(value, str) else None
    return next((option for option in options if option.lower() == wanted), None)


def cut(value: object, cap: int) -> str:
    """Returns the first `cap` characters (code points) of a text. Any value that is not a string gives ""."""
    return sendable(value[:cap]) if value and isinstance(value, str) else ""


def speech(value: object, cap: int) -> str:
    """Returns a message for other seats: trimmed, on one line, and cut to `cap` characters. A non-string gives ""."""
    return cut(_LINE_BREAKS.sub(" ", value.strip()), cap) if value and isinstance(value, str) else ""


@lru_cache(256)  # both neighbours are shown the same words
def quoted(text: str) -> str:
    """Returns a seat's words in quotes, for another seat's turn text.

    Markup is made harmless, so that a model cannot mistake the words for the rules, a reply or its own reasoning.
    """
    return in_quotes(defused(text))


def in_quotes(text: str) -> str:
    """Returns the text as a JSON string, for a report or a hint. Unlike `quoted`, it leaves markup as it is."""
    return encode_basestring(text)


def shown(value: object) -> str:
    """Returns a short description of a wrong value, for use in a hint."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    if isinstance(value, float):
        return f"{value:g}"
    return in_quotes(cut(value, 30)) if isinstance(value, str) else json.dumps(value)
