"""The gRPC server that any player plugs into."""

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable

import grpc
import uvloop

from cogpit_player.players import Player
from cogpit_player.stream import Stream
from cogpit_proto import DEFAULT_PORT
from cogpit_proto.v1.seat_pb2 import PlayerMessage, RefereeMessage
from cogpit_proto.v1.seat_pb2_grpc import PlayerServicer, add_PlayerServicer_to_server

log = logging.getLogger(__name__)


class _Servicer(PlayerServicer):
    def __init__(self, new_player: Callable[[], Player]) -> None:
        self._new_player = new_player
        self.dismissed = asyncio.Event()

    async def Play(  # type: ignore[override]  # grpc.aio also takes a coroutine that writes
        self, request_iterator: object, context: grpc.aio.ServicerContext[RefereeMessage, PlayerMessage]
    ) -> None:
        end = await Stream(self._new_player(), context).run()
        if end and end.exit:
            self.dismissed.set()


def start_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(message)s")
    logging.getLogger("cogpit_player").setLevel(logging.INFO)


def run_server(new_player: Callable[[], Player]) -> None:
    """Serves a new player on each stream, until the referee or a signal says to exit."""
    start_logging()
    gc.freeze()  # what the imports made is never garbage, and need not be searched again and again
    uvloop.run(_serve(new_player))


async def _serve(new_player: Callable[[], Player]) -> None:
    port = os.environ.get("PLAYER_PORT") or str(DEFAULT_PORT)
    if not (port.isdecimal() and 0 < int(port) < 65536):
        log.error("PLAYER_PORT must be a number from 1 to 65535, not %r", port)
        sys.exit(2)
    address = f"{os.environ.get('PLAYER_HOST') or '[::]'}:{port}"
    # With reuseport, a second player on this port would silently take half of the streams.
    server = grpc.aio.server(options=[("grpc.so_reuseport", 0)])
    servicer = _Servicer(new_player)
    add_PlayerServicer_to_server(servicer, server)
    try:
        server.add_insecure_port(address)
    except RuntimeError:
        log.error("cannot listen on %s; set PLAYER_PORT to a free port", address)
        sys.exit(1)
    await server.start()
    log.info("listening on %s", address)
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, servicer.dismissed.set)
    await servicer.dismissed.wait()
    await server.stop(grace=0.5)
