"""Starts a player as a process, on a free port and with an environment that holds none of the run's secrets."""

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
from cogpit.launch.tracing import sitecustomize
from cogpit_player.subprocesses import supervised
from cogpit_referee.mistakes import Mistake

BUILT_IN = (sys.executable, "-P", "-X", "utf8", "-m", "cogpit_player")

# The system never gives these ports to outgoing connections, which could take one before its player listens.
_PORTS = range(20_000, 32_000)
# Players do not get variables with these prefixes: the default provider's key, the seed, and the other seats.
_WITHHELD = ("ANTHROPIC_", "PLAYER_", "SEAT", "SEED", "PLAY_ARGS", "MAKEFLAGS", "MAKEOVERRIDES")

_BOM = b"\xef\xbb\xbf"


def seat_environment(withheld: Collection[str] = ()) -> dict[str, str]:
    variables = os.environ.items()
    return {name: value for name, value in variables if not (name.startswith(_WITHHELD) or name in withheld)}


def trace_beside(log: Path) -> Path:
    """Returns the path of the list of files that a Python bot has opened, given the path of that bot's log."""
    return log.with_suffix(".trace")


def tracing_variables(folder: Path, log: Path) -> dict[str, str]:
    """Returns the variables that make any Python process list the files that it opens, by their paths from `folder`."""
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [sitecustomize.HERE, os.environ.get("PYTHONPATH")])),
        sitecustomize.TRACE_VARIABLE: str(trace_beside(log).absolute()),
        sitecustomize.FOLDER_VARIABLE: str(folder),
    }


def _no_proxy_for_loopback() -> dict[str, str]:
    """Returns variables that exempt 127.0.0.1 from the user's proxy, so that a bot reaches the gateway directly."""
    proxies = urllib.request.getproxies_environment()
    exempt = proxies.pop("no", "")
    if not proxies or exempt == "*":
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{exempt},127.0.0.1".lstrip(","))


def as_utf8(text: str) -> str:
    """Returns the string to pass to another process so that it receives this text in UTF-8, whatever the locale."""
    return os.fsdecode(text.encode())


@contextlib.contextmanager
def free_port() -> Iterator[int]:
    """Yields a free TCP port. The UDP port of that number is held meanwhile, so that no other match picks it."""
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
    """Wraps the block that starts the command, and raises a Mistake that says why if the command cannot start."""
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
    """Runs a command for the block, with its output in a capped log, and yields a future for its exit status."""
    with contextlib.ExitStack() as stack:
        with starting(command):
            status = stack.enter_context(supervised(command, environment, log.copy))
        yield status


@contextlib.asynccontextmanager
async def process(
    command: Sequence[str],
    variables: Mapping[str, str],
    log: Path,
    withheld: Collection[str],
    folder: Path | None = None,
) -> AsyncIterator[Server]:
    """Runs a gRPC player as a process for the block. Its environment variables tell it a free port to listen on.

    `folder` is given for a user's program, and is where its code is.
    """
    output = CappedLog(log)
    with free_port() as port:
        variables = {"PLAYER_HOST": "127.0.0.1", "PLAYER_PORT": str(port), **variables}
        own = {name: as_utf8(value) for name, value in variables.items()}
        own |= tracing_variables(folder, log) if folder else {}
        with running(command, seat_environment(withheld) | _no_proxy_for_loopback() | own, output) as status:
            yield Server(f"127.0.0.1:{port}", status, output)


def flaw_in_first_line(program: str) -> str:
    """Returns what is wrong with the program's `#!` line and how to mend it, or "" if it is sound or absent."""
    try:
        with open(shutil.which(program) or program, "rb") as file:  # noqa: PTH123
            line = file.readline(256)
    except OSError:
        return ""
    if line.startswith(_BOM + b"#!"):
        return "it begins with a byte-order mark; save it as UTF-8 without one"
    if not line.startswith(b"#!") or not (words := line[2:].decode(errors="replace").split()):
        return ""
    # A carriage return after an option is left to the interpreter. After a name, it becomes part of that name.
    if line.endswith(b"\r\n") and not any(word.startswith("-") for word in words):
        return "its first line ends in CRLF, as Windows saves text; save it with LF line ends"
    if words[0].isascii() and not shutil.which(words[0]):
        return f"its first line names {words[0]}, which is not installed"
    return ""
