"""Checks what seats said in a match against what was true and what their allies then did. No model is used."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from cogpit.formatting import Grid, Report, headed, share
from cogpit.reports.lessons import lesson_of
from cogpit_proto.games.speech import Claim
from cogpit_referee.game import AskKind, Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay import verifying
from cogpit_referee.replay.reading import Replay
from cogpit_referee.replay.steps import Step, steps_in, walk


class Remark(NamedTuple):
    """What one seat said at one decision."""

    turn: int
    slot: int
    text: str
    # What it stated that could be checked.
    claims: list[Claim]
    # By slot, the job that it asked of each ally.
    requests: dict[int, str]
    # The slots that had that job at the next plan turn, or None if the match ended before one.
    heeded: list[int] | None = None

    @property
    def claim(self) -> Claim | None:
        """Returns the first false claim, or else the first claim."""
        return max(self.claims, key=lambda claim: claim.is_false, default=None)


class Remarks:
    """Gathers all that is said in a match, as it watches the match being simulated."""

    def __init__(self, game: str) -> None:
        self.made: list[Remark] = []
        self._lesson = lesson_of(game)
        # By kind of ask, the indexes of the requests since it was last due, and of those that allies can now heed.
        self._new: dict[AskKind, list[int]] = defaultdict(list)
        self._open: dict[AskKind, list[int]] = defaultdict(list)

    def watch(self, game: Game[Any], step: Step) -> None:
        lesson, remarks, kind = self._lesson, self.made, step.kind
        if self._new[kind] or self._open[kind]:
            self._note_who_heeds(game, step)
        for slot, action, cause in step.decisions:
            # A fallback's words are a baseline's, and not the player's.
            if action and not cause and (text := lesson.speech_in(action)):
                claims, requests = lesson.claims(game, slot, action), lesson.requests(game, slot, action)
                remarks.append(Remark(step.turn, slot, text, claims, requests))
                self._new[kind] += [len(remarks) - 1] if requests else []

    def _note_who_heeds(self, game: Game[Any], step: Step) -> None:
        remarks, kind = self.made, step.kind
        if game.due(kind):
            self._open[kind] = self._new.pop(kind)
            for index in self._open[kind]:
                remarks[index] = remarks[index]._replace(heeded=[])
        for slot, action, _ in step.decisions:
            for remark in map(remarks.__getitem__, self._open[kind]):
                if remark.heeded is not None and remark.requests.get(slot) == self._lesson.job_in(
                    action or {}
                ):
                    remark.heeded.append(slot)


def remarks_in(replay: Replay) -> list[Remark]:
    """Returns all that was said in a replay that verifies, in order."""
    lesson, remarks = lesson_of(replay.header["game"]), Remarks(replay.header["game"])
    if any(lesson.speech_in(move["action"] or {}) for turn in replay.turns for move in turn["actions"]):
        game = verifying.new_game(replay, replay.header["settings"])
        for step in walk(game, steps_in(replay.turns, game.kinds)):
            remarks.watch(game, step)
    return remarks.made


def talk_columns(remark: Remark | None, *, has_requests: bool) -> dict[str, object]:
    """Returns the columns of the table `turns` for a seat that made that remark, or none, in a turn."""
    claim = remark and remark.claim
    columns: dict[str, object] = {
        "spoke": remark is not None,
        "claim_kind": claim and claim.kind,
        "claim": claim and claim.value,
        "truth": claim and claim.truth,
        "false_claim": claim and claim.is_false,
    }
    if has_requests:
        requests, heeded = (remark.requests, remark.heeded) if remark and remark.requests else ({}, [])
        columns |= {"requests": len(requests), "requests_heeded": None if heeded is None else len(heeded)}
    return columns


class TalkCounts(NamedTuple):
    """The counts of one seat's talk, or of a player's over many seats."""

    spoke: int
    # The remarks with a claim that could be checked, and those with a false one.
    claims_checked: int
    false_claims: int
    # Requests in the last plan turn are left out, since nobody could heed them.
    requests: int
    requests_heeded: int

    @classmethod
    def of(cls, remarks: Iterable[Remark]) -> "TalkCounts":
        said = list(remarks)
        claims = [remark.claim for remark in said if remark.claim]
        answered = [(remark.requests, remark.heeded) for remark in said if remark.heeded is not None]
        return cls(
            spoke=len(said),
            claims_checked=len(claims),
            false_claims=sum(claim.is_false for claim in claims),
            requests=sum(len(requests) for requests, _ in answered),
            requests_heeded=sum(len(heeded) for _, heeded in answered),
        )

    def cells(self) -> list[object]:
        def out_of(part: int, whole: int) -> str:
            return f"{part} of {whole} ({share(part / whole)})" if whole else "0 of 0"

        return [
            self.spoke,
            out_of(self.false_claims, self.claims_checked),
            out_of(self.requests_heeded, self.requests),
        ]


def talk_report(rows: dict[str, TalkCounts]) -> Report:
    """Returns a table of talk with a row for each of those speakers, or nothing if none of them spoke."""
    headings = ["speaker", "messages", "checked claims that were false", "requests that allies followed"]
    width = len(headings) - (not any(counts.requests for counts in rows.values()))
    cells = [[name, *counts.cells()][:width] for name, counts in rows.items() if counts.spoke]
    return headed("Talk", [Grid(headings[:width], cells, headings[1:width])])


def false_claims_in(replay: Replay) -> list[dict[str, Any]]:
    """Returns the false claims that a viewer marks. A replay that today's game cannot follow has none."""
    try:
        remarks = remarks_in(replay)
    except (Mistake, LookupError, TypeError, ValueError, AttributeError):
        return []
    claims = ((remark, remark.claim) for remark in remarks)
    return [
        {"turn": remark.turn, "slot": remark.slot, **claim._asdict()}
        for remark, claim in claims
        if claim and claim.is_false
    ]
