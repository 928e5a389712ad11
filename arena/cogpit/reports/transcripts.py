"""Turns what each model seat was sent and answered into a transcript in ATIF, the format that Inspect Scout reads."""

import contextlib
import json
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from cogpit.listener import Listener
from cogpit.players.journal import Attempt
from cogpit.reports.publishing import OutputFolder
from cogpit.reports.stored import Stored, StoredMatch, for_each_match
from cogpit.reports.tables import AttemptFinder, replay_of
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import MALFORMED, blocks_in, tokens_in
from cogpit_referee.replay.records import write_whole
from cogpit_referee.replay.steps import moves_in

SCHEMA_VERSION = "ATIF-v1.6"

Step = dict[str, Any]


def transcripts_of(match: StoredMatch) -> list[dict[str, Any]]:
    """Returns a transcript for each seat of the match whose model calls are on record."""
    if match.results and not any(seat["model"]["requests"] for seat in match.results["seats"]):
        return []
    replay = replay_of(match)
    finder, by_slot = AttemptFinder(replay), [_Steps() for _ in match.seats]
    for turn in replay.turns:
        for move, cause in moves_in(turn):
            facts = {"turn": turn["turn"], "kind": move["kind"], "action": move["action"], "fallback": cause}
            for attempt, _ in finder.attempts(turn["turn"], move, cause):
                by_slot[move["slot"]].add(attempt, facts)
    return [
        _transcript(match, slot, steps, replay.header["game"], replay.scores[slot])
        for slot, steps in enumerate(by_slot)
        if steps.listed
    ]


def _transcript(match: StoredMatch, slot: int, steps: "_Steps", game: str, score: float) -> dict[str, Any]:
    seat = match.seats[slot]
    usage: Mapping[str, Any] = match.results["seats"][slot]["model"] if match.results else {}
    levels = [
        f"{key.removeprefix('level_')} {value}"
        for key, value in match.terms.items()
        if key.startswith("level_")
    ]
    notes = [
        f"{seat['player']} played {game} as the {seat['role']}, in slot {slot} of the match {seat['match']}.",
        *[f"Its cell was {', '.join(levels)}."] * bool(levels),
        "A user step that opens a new request stands alone: the model did not see the steps before it, "
        "apart from the latest system step.",
        *["Later calls are missing, since the seat's journal was full."] * steps.is_cut_short,
    ]
    metrics = [step["metrics"] for step in steps.listed if "metrics" in step]
    totals = {
        f"total_{key}": sum(used[key] for used in metrics)
        for key in ("prompt_tokens", "completion_tokens", "cached_tokens")
    }
    return {
        "schema_version": SCHEMA_VERSION,
        "session_id": f"{seat['match']}-seat{slot}",
        "agent": {
            "name": seat["player"],
            "version": metadata.version("cogpit"),
            "model_name": usage.get("id"),
        },
        "steps": steps.listed,
        "notes": " ".join(notes),
        "final_metrics": totals | {"total_cost_usd": usage.get("cost_usd"), "total_steps": len(steps.listed)},
        "extra": {"game": game, **seat, "score": score, **match.terms},
    }


class _Steps:
    """Builds one seat's steps from its model calls, in order."""

    def __init__(self) -> None:
        self.listed: list[Step] = []
        self.is_cut_short = False
        self._system = ""
        # The messages of the latest request. A bot's next one may go on from them, and from their answer.
        self._sent: list[Any] = []

    def add(self, attempt: Attempt, decision: Mapping[str, Any]) -> None:
        self.is_cut_short |= "usage" in attempt and "calls" not in attempt
        rejected = (
            {"rejected": attempt["cause"], "why": attempt.get("detail", "")} if "cause" in attempt else {}
        )
        for call in attempt.get("calls", ()):
            with contextlib.suppress(*MALFORMED):  # a bot's request may be anything, and was then refused
                self._add_request(call["request"])
                if call["status"] == 200:
                    self._add_answer(call, {**decision, **rejected})

    def _step(self, source: str, message: str, **more: object) -> None:
        self.listed.append({"step_id": len(self.listed) + 1, "source": source, "message": message, **more})

    def _add_request(self, request: Mapping[str, Any]) -> None:
        system, messages = _text_of(request.get("system", "")), list(request["messages"])
        goes_on = (
            bool(self._sent) and len(messages) > len(self._sent) and messages[: len(self._sent)] == self._sent
        )
        if system != self._system:
            self._step("system", system)
        for message in messages[len(self._sent) + 1 :] if goes_on else messages:
            self._step("user" if message["role"] == "user" else "agent", _text_of(message["content"]))
        self._system, self._sent = system, messages

    def _add_answer(self, call: Mapping[str, Any], extra: Mapping[str, Any]) -> None:
        body = call["response"].encode(errors="replace")
        blocks, more = blocks_in(body), dict[str, Any](extra=extra)
        if thought := "\n".join(block["thinking"] for block in blocks if block.get("thinking")):
            more["reasoning_content"] = thought
        if tokens := tokens_in(body, stream=bool(call["request"].get("stream"))):
            fresh, output, read, written = tokens
            more["metrics"] = {
                "prompt_tokens": fresh + read + written,
                "completion_tokens": output,
                "cached_tokens": read,
            }
        self._step("agent", _text_of(blocks), model_name=call.get("served") or None, **more)


def _text_of(content: Any) -> str:
    """Returns a message's content as text. A call of a tool, or its result, is given as JSON."""
    if isinstance(content, str):
        return content
    shown = (block for block in content if "thinking" not in block["type"])
    return "\n\n".join(
        str(block["text"]) if block["type"] == "text" else json.dumps(block) for block in shown
    )


def _files_of(match: StoredMatch) -> dict[str, str]:
    return {f"{one['session_id']}.json": json.dumps(one, indent=1) + "\n" for one in transcripts_of(match)}


async def write_transcripts(stored: Stored, out: Path, listener: Listener) -> int:
    """Writes each transcript as a file in that folder, in place of any earlier export's. Returns how many it wrote."""
    folder: OutputFolder | None = None
    count = 0

    def write(files: dict[str, str]) -> None:
        nonlocal folder, count
        for name, text in files.items():
            folder, count = folder or OutputFolder(out, []), count + 1
            write_whole(folder.path_for(name), [text])

    await for_each_match(stored, sum(1 for _ in stored.matches()), _files_of, write, listener)
    if folder is None:
        raise Mistake(
            "there are no transcripts: no seat called a model, or the matches' private/ folders are missing"
        )
    folder.remove_stale_files()
    return count
