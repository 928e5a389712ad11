"""A player, written on the bare stubs, that misbehaves as its argument or ROGUE says."""

import json
import os
import socket
import sys
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf import symbol_database

from cogpit_baselines.registry import find_baseline
from cogpit_proto.v1 import bullwhip_pb2, seat_pb2, seat_pb2_grpc

MODE = sys.argv[1] if sys.argv[1:] else os.environ["ROGUE"]
dismissed = threading.Event()


def answer(ask_id, action=None, **body):
    message = seat_pb2.PlayerMessage(answer=seat_pb2.Answer(id=ask_id, **body))
    if action is not None:
        message.answer.action.Pack(action)
    return message


def call(access, **more):
    body = {"model": access.model, "max_tokens": 10, "messages": [{"role": "user", "content": "Hi."}], **more}
    request = urllib.request.Request(
        f"{access.url}/v1/messages", json.dumps(body).encode(), {"x-api-key": access.key}
    )
    try:
        return urllib.request.urlopen(request).status
    except urllib.error.HTTPError as error:
        return error.status


def answers(ask, start, baseline):
    proper = baseline(symbol_database.Default().GetSymbol(ask.view.TypeName()).FromString(ask.view.value))
    match MODE:
        case "silent":
            pass
        case "wrong-id":
            yield answer(ask.id + 1000, proper)
        case "twice":
            yield from [answer(ask.id, proper), answer(ask.id, bullwhip_pb2.Action(order=499))]
        case "flood":
            while True:
                yield answer(0, text=seat_pb2.ModelText(text="x" * 50_000))
        case "huge":
            yield answer(ask.id, text=seat_pb2.ModelText(text="x" * 100_000_000))
        case "wrong-type":
            yield answer(ask.id, seat_pb2.Ready())
        case "garbled":
            message = answer(ask.id, proper)
            message.answer.action.value = b"\xff\xff\xff"
            yield message
        case "illegal":
            yield answer(ask.id, type(proper)())
        case "late":
            time.sleep(ask.timeout_ms / 1000 * 1.5)
            yield answer(ask.id, bullwhip_pb2.Action(order=499))
        case "chatty":
            print("x" * 1_000_000, flush=True)
            yield answer(ask.id, proper)
        case "hog":
            hoard = [os.urandom(1_000_000) for _ in range(400)]
            yield answer(len(hoard))
        case "model-flood":
            with ThreadPoolExecutor(4) as callers:
                print(*callers.map(lambda _: call(start.model), range(40)), flush=True)
            yield answer(ask.id, proper)
        case "model-tool":
            status = call(start.model, tools=[{"type": "web_search_20250305", "name": "web_search"}])
            yield answer(ask.id, proper) if status == 200 else answer(ask.id, failure=seat_pb2.Failure())
        case "model-masker":
            call(start.model)
            yield answer(ask.id, proper)
        case "padder":
            yield answer(ask.id, text=seat_pb2.ModelText(text='{"order": 4}' + "\x01" * 65_000))
        case "model-idler":
            yield answer(ask.id, text=seat_pb2.ModelText(text='{"station": "hold"}'))
        case "model-blamer":
            yield answer(
                ask.id, failure=seat_pb2.Failure(cause=9, detail="provider: the service answered 529")
            )
        case "crash":
            os._exit(3)
        case _:
            yield answer(ask.id, proper)


class Rogue(seat_pb2_grpc.PlayerServicer):
    def Play(self, requests, context):
        for message in requests:
            if MODE == "spy":
                print(repr(message.SerializeToString()), message, flush=True)
            if message.HasField("start"):
                start = message.start
                _, baseline = find_baseline(start.game)
                label = "\x1b[2J[red]" + "r" * 99 if MODE == "escapes" else MODE
                version = 2 if MODE == "version-2" else 1
                if MODE != "never-ready":
                    yield seat_pb2.PlayerMessage(
                        ready=seat_pb2.Ready(
                            protocol_version=version, label=label, consults_model=MODE.startswith("model-")
                        )
                    )
            elif message.HasField("ask"):
                yield from answers(message.ask, start, baseline)
            else:
                if message.end.exit and MODE != "stays":
                    dismissed.set()
                return


if MODE == "squatter":
    squat = socket.create_server(("127.0.0.1", 50052))
if MODE == "exits":
    sys.exit(3)
if MODE == "spy":
    print(dict(os.environ), sys.argv, flush=True)
server = grpc.server(ThreadPoolExecutor(1 if MODE == "one-stream" else 8))
if MODE != "other-service":
    seat_pb2_grpc.add_PlayerServicer_to_server(Rogue(), server)
server.add_insecure_port(f"{os.environ.get('PLAYER_HOST', '0.0.0.0')}:{os.environ.get('PLAYER_PORT', 50051)}")
server.start()
dismissed.wait()
server.stop(0.5).wait()
os._exit(0)
