"""A player, written on the bare stubs, that misbehaves as its argument or ROGUE says."""

import os
import sys
import threading
import time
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


def answers(ask, baseline):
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
                _, baseline = find_baseline(message.start.game)
                label = "\x1b[2J[red]" + "r" * 99 if MODE == "escapes" else MODE
                version = 2 if MODE == "version-2" else 1
                if MODE != "never-ready":
                    yield seat_pb2.PlayerMessage(ready=seat_pb2.Ready(protocol_version=version, label=label))
            elif message.HasField("ask"):
                yield from answers(message.ask, baseline)
            else:
                if message.end.exit and MODE != "stays":
                    dismissed.set()
                return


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
