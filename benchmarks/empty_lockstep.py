"""Four processes in lock-step over gRPC with empty messages: the most that any game could reach."""

import asyncio
import subprocess
import sys
import time

import grpc
import uvloop

TICKS = 1500


async def _echo(requests, context):
    while await context.read() is not grpc.aio.EOF:
        await context.write(b"")


async def _serve():
    server = grpc.aio.server()
    handlers = {"Play": grpc.stream_stream_rpc_method_handler(_echo)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Empty", handlers)])
    print(server.add_insecure_port("127.0.0.1:0"), flush=True)
    await server.start()
    await server.wait_for_termination()


async def _drive(ports):
    async def ask(call):
        await call.write(b"")
        await call.read()

    channels = [grpc.aio.insecure_channel(f"127.0.0.1:{port}") for port in ports]
    calls = [channel.stream_stream("/Empty/Play")(wait_for_ready=True) for channel in channels]
    await asyncio.gather(*map(ask, calls))
    began = time.perf_counter()
    for _ in range(TICKS):
        await asyncio.gather(*map(ask, calls))
    rate = TICKS / (time.perf_counter() - began)
    for channel in channels:
        await channel.close()
    return rate


def ticks_per_second():
    servers = [subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE) for _ in range(4)]
    try:
        return uvloop.run(_drive([int(server.stdout.readline()) for server in servers]))
    finally:
        for server in servers:
            server.kill()
            server.wait()


if __name__ == "__main__":
    uvloop.run(_serve())
