"""A game's message as plain JSON, for a program that has no protobuf."""

from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor
from google.protobuf.message import Message

_SCALARS = frozenset([int, str, float, bool])


def as_json(message: Message) -> dict[str, Any]:
    """With the .proto file's own names. Zeros and empty lists are written out, and bytes are in hex.

    Only a field that can be unset, and is, is left out. It is far quicker than protobuf's `json_format`.
    """
    fields = _empty_fields(message.DESCRIPTOR).copy()
    for field, value in message.ListFields():
        fields[field.name] = value if type(value) in _SCALARS else _plain(value)
    return fields


@cache
def _empty_fields(descriptor: Descriptor) -> dict[str, Any]:
    return {field.name: _plain(field.default_value) for field in descriptor.fields if not field.has_presence}


def _plain(value: Any) -> object:
    if isinstance(value, Message):
        return as_json(value)
    if isinstance(value, bytes):
        return value.hex()
    if type(value) in _SCALARS:
        return value
    if hasattr(value, "items"):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value]
