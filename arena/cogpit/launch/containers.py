"""Runs players in containers that are locked down as in `compose.yaml` and have no network, and watches the disk."""

import asyncio
import contextlib
import os
import posixpath
import secrets
import socket
import subprocess
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from cogpit.launch import docker, tunnel
from cogpit.launch.docker import EngineError
from cogpit.launch.launched import CappedLog, Ending, Launched, Server
from cogpit.launch.lines import Command, LinesLauncher
from cogpit.launch.processes import as_utf8, running, seat_environment
from cogpit.listener import NOBODY, Listener
from cogpit_player.subprocesses import watchdog
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.faults import Fault

# An image that has this label with the value "lines" speaks JSON lines.
PROTOCOL_LABEL = "cogpit.protocol"
# Docker gives every container the proxies of its config.json, passwords and all, unless each is set.
PROXY_VARIABLES = [
    case(f"{kind}_proxy") for kind in ("http", "https", "ftp", "all", "no") for case in (str, str.upper)
]

SEALED = (
    "--user=65534:65534",
    "--read-only",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges:true",
    "--pids-limit=128",
    "--no-healthcheck",
    # The output is read as it comes, and capped, so none of it may fill the engine's disk.
    "--log-driver=none",
    *(f"--env={name}=" for name in PROXY_VARIABLES),
)

# The exit statuses of the program that `watching_disk` runs.
HAS_GROWN, IS_NEARLY_FULL = 3, 4
LEAST_FREE_BYTES = 500 * 10**6
_DISK_WATCHER = f"""
import shutil, sys, time
least = shutil.disk_usage("/").free - int(sys.argv[1])
while (free := shutil.disk_usage("/").free) > max(least, {LEAST_FREE_BYTES}):
    time.sleep(0.1)
sys.exit({HAS_GROWN} if free <= least else {IS_NEARLY_FULL})
"""


class Container(Server):
    exit_grace = 5.0

    def __init__(
        self, name: str, address: str, status: asyncio.Future[int], log: CappedLog, relay: tunnel.Tunnel
    ) -> None:
        super().__init__(address, status, log)
        self._name = name
        self._tunnel = relay

    def gateway_url(self, port: int) -> str:
        self._tunnel.destination = port
        return f"http://127.0.0.1:{tunnel.GATEWAY_PORT}"

    async def ending(self) -> Ending | None:
        ending = await _ending_of(self._name)
        if not ending and self._tunnel.closed:
            raise EngineError("the relay to a seat's container has died. This is not the player's fault")
        return ending


async def _ending_of(name: str) -> Ending | None:
    # This raises if Docker has gone, and the match then has no result.
    state = await asyncio.to_thread(docker.container_state, name)
    if state["OOMKilled"]:
        return Fault.OUT_OF_MEMORY, f"ran out of memory (SEAT_MEMORY is {_memory()})"
    if state["Error"]:
        return Fault.EXITED, f"cannot start: {state['Error'].rpartition('caused: ')[2]}"
    return None if state["Running"] else (Fault.EXITED, f"exited with status {state['ExitCode']}")


def speaks_lines(config: Mapping[str, Any]) -> bool:
    return bool((config.get("Labels") or {}).get(PROTOCOL_LABEL, "").strip().lower() == "lines")


def _memory() -> str:
    return os.environ.get("SEAT_MEMORY") or "512m"


@contextlib.asynccontextmanager
async def container(
    reference: str, variables: Mapping[str, str], log: Path, listener: Listener
) -> AsyncIterator[Launched]:
    image = await asyncio.to_thread(docker.image_id, reference, listener)
    await asyncio.to_thread(docker.require_limits)
    await asyncio.to_thread(docker.remove_leftovers)
    config = await asyncio.to_thread(docker.config_of, image)
    options = [*_limits(config, reference), image]
    if speaks_lines(config):
        yield LinesLauncher(partial(_lines_container, reference, options), log, ())
    else:
        async with _server(reference, options, variables, log, listener) as server:
            yield server


@contextlib.contextmanager
def _lines_container(reference: str, options: Sequence[str]) -> Iterator[Command]:
    """Creates the container of a player that speaks JSON lines, yields the command to start it, then removes it."""
    with created(reference, ["--interactive", *options]) as name:
        yield Command(["docker", "start", "--attach", "--interactive", name], partial(_ending_of, name))


@contextlib.asynccontextmanager
async def _server(
    reference: str, options: Sequence[str], variables: Mapping[str, str], log: Path, listener: Listener
) -> AsyncIterator[Container]:
    relay_image = await asyncio.to_thread(docker.relay_image, listener)
    output = CappedLog(log)
    variables = {"PLAYER_PORT": str(tunnel.PLAYER_PORT), **variables}
    settings = [f"--env={key}={as_utf8(value)}" for key, value in variables.items()]
    async with contextlib.AsyncExitStack() as stack:
        name = stack.enter_context(created(reference, [*settings, *options]))
        status = stack.enter_context(_attached(name, output))
        while not status.done() and not (await asyncio.to_thread(docker.container_state, name))["Running"]:
            await asyncio.sleep(0.05)
        if status.done() and (why := docker.container_state(name)["Error"]):
            raise Mistake(f"the image {reference} cannot start: {why}")
        relay = await stack.enter_async_context(_relay(name, relay_image))
        server = await asyncio.start_server(relay.accept, "127.0.0.1", 0)
        stack.callback(server.close)
        yield Container(name, f"127.0.0.1:{server.sockets[0].getsockname()[1]}", status, output, relay)


def _attached(name: str, log: CappedLog) -> contextlib.AbstractContextManager[asyncio.Future[int]]:
    return running(["docker", "start", "--attach", name], seat_environment(), log)


def _limits(config: Mapping[str, Any], reference: str) -> list[str]:
    memory, cpus = _memory(), os.environ.get("SEAT_CPUS") or 1
    options = [f"--memory={memory}", f"--memory-swap={memory}", f"--cpus={cpus}"]
    # The engine would put a VOLUME on its own disk, with no limit.
    for path in {"/tmp", *map(posixpath.normpath, config.get("Volumes") or ())}:
        if not path.startswith("/") or ":" in path:
            raise Mistake(f"the VOLUME {path!r} of {reference} must be an absolute path with no colon")
        options.append(f"--tmpfs={path}:size=64m,mode=1777,exec")  # Java loads native libraries from there
    return options


@contextlib.contextmanager
def created(reference: str, options: Sequence[str]) -> Iterator[str]:
    """Creates a locked-down container and yields its name, then removes it. `options` go to `docker create`.

    This blocks and does not use a thread, so that Ctrl-C cannot clean up before the container exists.
    """
    name = f"cogpit-seat-{secrets.token_hex(6)}"
    with watchdog(f"docker rm --force --volumes {name}-relay {name}", seat_environment()):
        try:
            common = [f"--name={name}", docker.owner_label(), "--network=none", "--init", *SEALED]
            docker.run("create", *common, *options)
        except EngineError as error:
            docker.run("version")  # if the engine itself is down, say that instead
            raise Mistake(
                f"the image {reference} cannot start with the current values of SEAT_MEMORY and SEAT_CPUS: {error}"
            ) from None
        yield name


@contextlib.asynccontextmanager
async def _relay(seat: str, image: str) -> AsyncIterator[tunnel.Tunnel]:
    """Starts a relay container that shares the seat's network, and yields the tunnel through it.

    If the seat has exited already, so does the relay, and the tunnel turns every connection away.
    """
    options = [f"--name={seat}-relay", docker.owner_label(), f"--network=container:{seat}", "--memory=128m"]
    program = ["--entrypoint=python", image, "-I", "-c", Path(tunnel.__file__).read_text(encoding="utf-8")]
    with contextlib.suppress(EngineError):
        docker.run("create", "--interactive", *options, *SEALED, *program)
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            ["docker", "start", "--attach", "--interactive", f"{seat}-relay"],
            stdin=theirs.fileno(),
            stdout=theirs.fileno(),
            stderr=subprocess.DEVNULL,
            env=seat_environment(),
            process_group=0,
        )
    relay = tunnel.Tunnel(*await asyncio.open_unix_connection(sock=ours), inside=False)
    carrying = asyncio.create_task(relay.run())
    try:
        yield relay
    finally:
        carrying.cancel()
        process.kill()
        process.wait()


@contextlib.asynccontextmanager
async def watching_disk(most_bytes: int) -> AsyncIterator[asyncio.Future[int]]:
    """Yields a future: HAS_GROWN once Docker's disk has grown by `most_bytes`, or IS_NEARLY_FULL at 500 MB free."""
    image = await asyncio.to_thread(docker.relay_image, NOBODY)
    await asyncio.to_thread(docker.require_limits)
    with (
        created(image, ["--entrypoint=python", image, "-I", "-c", _DISK_WATCHER, str(most_bytes)]) as name,
        _attached(name, CappedLog(Path(os.devnull))) as status,
    ):
        yield status
