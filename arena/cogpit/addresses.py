"""HOST:PORT, as a seat's SPEC and --listen take it."""

import re

# The hosts that stand for all of this machine's addresses, and how those begin that only it can reach.
EVERY_ADDRESS = ("0.0.0.0", "[::]")
LOOPBACK = ("127.", "localhost:", "[::1]:")

_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", re.ASCII)


def is_address(text: str) -> bool:
    found = _ADDRESS.fullmatch(text)
    return found is not None and int(found[1]) < 65536
