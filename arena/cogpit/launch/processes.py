"""A player that is a process of ours."""

import asyncio
import contextlib
import os
import secrets
import shutil
import socket
import sys
import urllib.request
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from pathlib import Path

from cogpit.launch.launched import CappedLog, Server
from cogpit_player.subprocesses import supervised
from cogpit_referee.mistakes import Mistake

BUILT_IN = (sys.executable, "-P", "-X", "utf8", "-m", "cogpit_player")

# The system gives none of these to an outgoing connection, which could take one before its player listens.
_PORTS = range(20_000, 32_000)
# The default provider's key, the seed, and who sits in the other seats.
_WITHHELD = ("ANTHROPIC_", "PLAYER_", "SEAT", "SEED", "PLAY_ARGS", "MAKEFLAGS", "MAKEOVERRIDES")

_BOM = b"\xef\xbb\xbf"


def seat_environment(withheld: Collection[str] = ()) -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if not (name.startswith(_WITHHELD) or name in withheld)
    }


def _no_proxy_for_loopback() -> dict[str, str]:
    """So that a bot's HTTP client, which may heed the user's proxy, reaches the gateway directly."""
    proxies = urllib.request.getproxies_environment()
    exempt = proxies.pop("no", "")
    if not proxies or exempt == "*":
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{exempt},127.0.0.1".lstrip(","))


def as_utf8(text: str) -> str:
    """The string that reaches another process as this text in UTF-8, whatever the locale."""
    return os.fsdecode(text.encode())


@contextlib.contextmanager
def free_port() -> Iterator[int]:
    """A free TCP port. Its UDP twin is held meanwhile, so that no other match can pick it too."""
    while True:
        with socket.socket(type=socket.SOCK_DGRAM) as claim, socket.socket() as trial:
            try:
                claim.bind(("127.0.0.1", secrets.choice(_PORTS)))
                trial.bind(claim.getsockname())
            except OSError:
                continue
            trial.close()
            yield claim.getsockname()[1]
            return


@contextlib.contextmanager
def starting(command: Sequence[str]) -> Iterator[None]:
    """For the block that starts it. A Mistake says why it cannot start."""
    if flaw := flaw_in_first_line(command[0]):
        raise Mistake(f"cannot start the command {command[0]!r}: {flaw}")
    try:
        yield
    except OSError as error:
        raise Mistake(f"cannot start the command {command[0]!r}: {error.strerror}") from None


@contextlib.contextmanager
def running(
    command: Sequence[str], environment: Mapping[str, str], log: CappedLog
) -> Iterator[asyncio.Future[int]]:
    """Runs a command with its output in a capped log, and gives its exit status to come."""
    with contextlib.ExitStack() as stack:
        with starting(command):
            status = stack.enter_context(supervised(command, environment, log.copy))
        yield status


@contextlib.asynccontextmanager
async def process(
    command: Sequence[str], variables: Mapping[str, str], log: Path, withheld: Collection[str]
) -> AsyncIterator[Server]:
    """A player that is told, by its variables, to listen on a free port."""
    output = CappedLog(log)
    with free_port() as port:
        variables = {"PLAYER_HOST": "127.0.0.1", "PLAYER_PORT": str(port), **variables}
        own = {name: as_utf8(value) for name, value in variables.items()}
        with running(command, seat_environment(withheld) | _no_proxy_for_loopback() | own, output) as status:
            yield Server(f"127.0.0.1:{port}", status, output)


def flaw_in_first_line(program: str) -> str:
    """What is wrong with the `#!` line of the program, and what to do. It is "" if nothing is, or there is none."""
    try:
        with open(shutil.which(program) or program, "rb") as file:  # noqa: PTH123
            line = file.readline(256)
    except OSError:
        return ""
    if line.startswith(_BOM + b"#!"):
        return "it begins with a byte-order mark; save it as UTF-8 without one"
    if not line.startswith(b"#!") or not (words := line[2:].decode(errors="replace").split()):
        return ""
    # After an option, the carriage return is the interpreter's business. After a name, it spoils the name.
    if line.endswith(b"\r\n") and not any(word.startswith("-") for word in words):
        return "its first line ends in CRLF, as Windows saves text; save it with LF line ends"
    if words[0].isascii() and not shutil.which(words[0]):
        return f"its first line names {words[0]}, which is not installed"
    return ""
