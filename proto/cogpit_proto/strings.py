"""Text that a message can carry."""

import re

_SURROGATE = re.compile("[\ud800-\udfff]")


def sendable(text: str) -> str:
    """Protobuf and the SDK both raise on a lone surrogate."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
