"""Reaching a player's gRPC server."""

import asyncio
import contextlib
import socket

import grpc

from cogpit_proto.v1 import seat_pb2 as wire
from cogpit_proto.v1.seat_pb2_grpc import PlayerStub

MAX_MESSAGE_BYTES = 1024 * 1024
CHANNEL_SECONDS = 3

Call = grpc.aio.StreamStreamCall[wire.RefereeMessage, wire.PlayerMessage]

_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # A fixed window bounds what a flooding player can make the referee hold.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 100),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.service_config_disable_resolution", 1),
]


async def dial(address: str) -> grpc.aio.Channel:
    """A connected channel. It tries for as long as the caller lets it."""
    while True:
        # A new channel each time, since one whose lookup has failed waits ever longer for the next.
        channel = grpc.aio.insecure_channel(f"dns:///{address}", options=_OPTIONS)
        try:
            if await _connects(channel):
                return channel
        except BaseException:
            await channel.close()
            raise
        await channel.close()


async def _connects(channel: grpc.aio.Channel) -> bool:
    """It polls. A wait on `channel_ready` cannot be withdrawn, and complains once its event loop has closed."""
    loop = asyncio.get_running_loop()
    began = loop.time()
    while channel.get_state(try_to_connect=True) is not grpc.ChannelConnectivity.READY:
        waited = loop.time() - began
        if waited > CHANNEL_SECONDS:
            return False
        await asyncio.sleep(min(0.02, 0.001 + waited / 10))
    return True


def open_stream(channel: grpc.aio.Channel) -> Call:
    return PlayerStub(channel).Play()


async def dismiss(address: str, patience: float) -> None:
    """Tells a player to exit, whether or not it has played. One that cannot be reached is left."""
    end = wire.End(reason=wire.End.REASON_DISMISSED, exit=True)
    with contextlib.suppress(TimeoutError, grpc.RpcError, asyncio.InvalidStateError):
        async with asyncio.timeout(patience), await dial(address) as channel:
            call = open_stream(channel)
            await call.write(wire.RefereeMessage(end=end))
            await call.done_writing()
            await call.code()


async def own_address_towards(address: str) -> str:
    """The IPv4 address at which the player at `address` can reach this machine."""
    host, _, port = address.rpartition(":")
    if host == "[::1]":
        return "127.0.0.1"
    found = await asyncio.get_running_loop().getaddrinfo(host, port, family=socket.AF_INET)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(found[0][4])  # only looks up the route: nothing is sent
        return str(probe.getsockname()[0])
