"""The JSON-lines protocol: each ask is a line on a program's standard input, and each answer a line on its output."""

import json
import re
from typing import NamedTuple

from google.protobuf.message import Message

from cogpit_player.players import model_text
from cogpit_proto.v1.seat_pb2 import Ask, Failure, Start
from cogpit_proto.views import as_json

# Perl and others may turn a number into a string on the way.
_ID = re.compile(r"(\d{1,18})(\.0)?", re.ASCII)
# The signs of a text that was meant as an answer, however its keys are quoted. An ask has a view too.
_ID_KEY = re.compile(rb"""[{,]\s*["']?id["']?\s*:\s*["']?(\d{1,18})""")
_ANSWER_KEY = re.compile(rb"""[{,]\s*["']?(action|text)["']?\s*:""")
_VIEW_KEY = re.compile(rb"""["']view["']\s*:""")


class Answer(NamedTuple):
    id: int
    # Text for the referee to read, or a Failure.
    response: Message
    # Whether the program asks to be sent plan asks from now on.
    takes_plans: bool = False


def ask_line(start: Start, ask: Ask, view: Message, *, with_rules: bool) -> bytes:
    """It is ASCII, so that no reader can go wrong on its encoding or find a line break in it."""
    fields = {
        "id": ask.id,
        "game": start.game,
        "kind": ask.kind,
        "role": start.role,
        "view": as_json(view),
        "prompt": ask.prompt,
        "hint": ask.hint,
    }
    if with_rules:
        fields["rules"] = "\n\n".join(filter(None, [start.rules, start.rules_for_programs]))
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def answer_in(line: bytes) -> Answer | None:
    """None for any line but an object that has an id, and an action or text."""
    try:
        fields = json.loads(line.decode("utf-8-sig", errors="replace"), strict=False)
        found = isinstance(fields, dict) and _ID.fullmatch(str(fields.get("id")))
        if not (found and fields.keys() & {"action", "text"}):
            return None
        return Answer(
            int(found[1]),
            _response(fields.get("action"), fields.get("text")),
            fields.get("takes_plans") is True,
        )
    except (ValueError, RecursionError):
        return None


def failed_answer_in(text: bytes) -> Answer | None:
    """Returns a failure that says why, if the text is plainly meant as an answer but is not one line of JSON."""
    found = text.lstrip().startswith(b"{") and _ID_KEY.search(text)
    if not (found and _ANSWER_KEY.search(text)) or _VIEW_KEY.search(text):
        return None
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        why = f"its answer is not JSON: {error}"
    else:
        if b"\n" not in text:
            return None
        why = "its answer is spread over several lines; print it on one, with no indent"
    return Answer(int(found[1]), Failure(cause=Failure.CAUSE_PARSE, detail=why))


def _response(action: object, text: object) -> Message:
    if isinstance(action, dict):
        return model_text(json.dumps(action, ensure_ascii=False))
    if action is None and isinstance(text, str):
        return model_text(text)
    detail = '"action" must be a JSON object of the action\'s fields, or else "text" a string'
    return Failure(cause=Failure.CAUSE_ERROR, detail=detail)
