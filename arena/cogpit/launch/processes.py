"""A player that is a process of ours."""

import asyncio
import contextlib
import os
import secrets
import socket
import subprocess
import sys
import threading
import urllib.request
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from pathlib import Path

from cogpit.launch.launched import Launched
from cogpit.launch.logs import CappedLog
from cogpit.launch.scripts import flaw_in_first_line
from cogpit_referee.mistakes import Mistake

BUILT_IN = (sys.executable, "-P", "-X", "utf8", "-m", "cogpit_player")

# The system gives none of these to an outgoing connection, which could take one before its player listens.
_PORTS = range(20_000, 32_000)
# The default provider's key, the seed, and who sits in the other seats.
_WITHHELD = ("ANTHROPIC_", "PLAYER_", "SEAT", "SEED", "PLAY_ARGS", "MAKEFLAGS", "MAKEOVERRIDES")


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
def watchdog(clean_up: str) -> Iterator[int]:
    """Runs a shell command when the block ends or this process dies, even by kill -9.

    Gives the number of a process group, which Ctrl-C does not reach and `kill 0` ends.
    """
    script = f"read _; {clean_up}"
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        ["sh", "-c", script],
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
        env=seat_environment(),
        process_group=0,
    ) as shell:
        yield shell.pid


@contextlib.contextmanager
def running(
    command: Sequence[str], environment: Mapping[str, str], log: CappedLog
) -> Iterator[asyncio.Future[int]]:
    """Runs a command with its output in a capped log, and gives its exit status to come.

    At the end the command is killed with all that it started.
    """
    loop = asyncio.get_running_loop()
    status: asyncio.Future[int] = loop.create_future()

    def reap() -> None:
        loop.call_soon_threadsafe(status.set_result, child.wait())

    with contextlib.ExitStack() as stack:
        group = stack.enter_context(watchdog("kill -KILL 0"))
        try:
            child = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                process_group=group,
            )
        except OSError as error:
            raise Mistake(f"cannot start the command {command[0]!r}: {error.strerror}") from None
        threads = [
            threading.Thread(target=reap, daemon=True),
            threading.Thread(target=log.copy, args=(child.stdout,), daemon=True),
        ]
        for thread in threads:
            thread.start()
        try:
            yield status
        finally:
            stack.close()
            child.kill()  # it may have left the group
            for thread in threads:
                thread.join(1)


@contextlib.asynccontextmanager
async def process(
    command: Sequence[str], variables: Mapping[str, str], log: Path, withheld: Collection[str]
) -> AsyncIterator[Launched]:
    """A player that is told, by its variables, to listen on a free port."""
    if flaw := flaw_in_first_line(command[0]):
        raise Mistake(f"cannot start the command {command[0]!r}: {flaw}")
    output = CappedLog(log)
    with free_port() as port:
        variables = {"PLAYER_HOST": "127.0.0.1", "PLAYER_PORT": str(port), **variables}
        own = {name: as_utf8(value) for name, value in variables.items()}
        with running(command, seat_environment(withheld) | _no_proxy_for_loopback() | own, output) as status:
            yield Launched(f"127.0.0.1:{port}", status, output)
