"""A player that is a container of ours: sealed as in `compose.yaml`, and with no network at all."""

import asyncio
import contextlib
import os
import posixpath
import secrets
import socket
import subprocess
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from cogpit.launch import docker, tunnel
from cogpit.launch.docker import EngineError
from cogpit.launch.launched import Launched
from cogpit.launch.logs import CappedLog
from cogpit.launch.processes import as_utf8, running, seat_environment, watchdog
from cogpit.listener import Listener
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.faults import Fault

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


class Container(Launched):
    exit_grace = 5.0

    def __init__(
        self, name: str, address: str, status: asyncio.Future[int], log: CappedLog, way_in: tunnel.Tunnel
    ) -> None:
        super().__init__(address, status, log)
        self._name = name
        self._tunnel = way_in

    def gateway_url(self, port: int) -> str:
        self._tunnel.destination = port
        return f"http://127.0.0.1:{tunnel.GATEWAY_PORT}"

    async def ending(self) -> tuple[Fault, str] | None:
        # This raises if the engine has gone, and the match then has no result.
        state = await asyncio.to_thread(docker.container_state, self._name)
        if state["OOMKilled"]:
            return Fault.OUT_OF_MEMORY, f"ran out of memory (SEAT_MEMORY is {_memory()})"
        if state["Running"] and self._tunnel.closed:
            raise EngineError("the relay to a seat's container has died, through no fault of its player")
        return None if state["Running"] else (Fault.EXITED, f"exited with status {state['ExitCode']}")


def _memory() -> str:
    return os.environ.get("SEAT_MEMORY") or "512m"


@contextlib.asynccontextmanager
async def container(
    reference: str, variables: Mapping[str, str], log: Path, listener: Listener
) -> AsyncIterator[Container]:
    image = await asyncio.to_thread(docker.image_id, reference, listener)
    relay_image = await asyncio.to_thread(docker.relay_image, listener)
    await asyncio.to_thread(docker.remove_leftovers)
    output = CappedLog(log)
    name = f"cogpit-seat-{secrets.token_hex(6)}"
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(watchdog(f"docker rm --force --volumes {name}-relay {name}"))
        _create(name, image, reference, variables)
        status = stack.enter_context(
            running(["docker", "start", "--attach", name], seat_environment(), output)
        )
        while not status.done() and not (await asyncio.to_thread(docker.container_state, name))["Running"]:
            await asyncio.sleep(0.05)
        if status.done() and (why := docker.container_state(name)["Error"]):
            raise Mistake(f"the image {reference} cannot start: {why}")
        way_in = await stack.enter_async_context(_relay(name, relay_image))
        server = await asyncio.start_server(way_in.accept, "127.0.0.1", 0)
        stack.callback(server.close)
        yield Container(name, f"127.0.0.1:{server.sockets[0].getsockname()[1]}", status, output, way_in)


def _create(name: str, image: str, reference: str, variables: Mapping[str, str]) -> None:
    """Not in a thread: Ctrl-C must not clean up before the container exists."""
    limits = [
        f"--memory={_memory()}",
        f"--memory-swap={_memory()}",
        f"--cpus={os.environ.get('SEAT_CPUS') or 1}",
    ]
    variables = {"PLAYER_PORT": str(tunnel.PLAYER_PORT), **variables}
    options = [f"--name={name}", docker.owner_label(), "--network=none", "--init"]
    # The engine would put a VOLUME on its own disk, with no limit.
    for path in {"/tmp", *map(posixpath.normpath, docker.volumes_of(image))}:
        if not path.startswith("/") or ":" in path:
            raise Mistake(f"the VOLUME {path!r} of {reference} must be an absolute path with no colon")
        options.append(f"--tmpfs={path}:size=64m,mode=1777")
    try:
        docker.run(
            "create",
            *options,
            *SEALED,
            *limits,
            *(f"--env={key}={as_utf8(value)}" for key, value in variables.items()),
            image,
        )
    except EngineError as error:
        docker.run("version")  # if the engine itself is down, say that instead
        raise Mistake(
            f"the image {reference} cannot start with SEAT_MEMORY and SEAT_CPUS as they are: {error}"
        ) from None


@contextlib.asynccontextmanager
async def _relay(seat: str, image: str) -> AsyncIterator[tunnel.Tunnel]:
    """If the seat has exited already, so does the relay, and the tunnel turns every connection away."""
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
    way_in = tunnel.Tunnel(*await asyncio.open_unix_connection(sock=ours), inside=False)
    carrying = asyncio.create_task(way_in.run())
    try:
        yield way_in
    finally:
        carrying.cancel()
        process.kill()
        process.wait()
