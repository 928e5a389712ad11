"""Sets up one match's seats and gateway, plays it, and reports its progress, scores and warnings to the user."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from cogpit.formatting import Grid, Precision, Report, dollars, share
from cogpit.listener import NOBODY, Listener, Progress
from cogpit.match.plan import MatchPlan
from cogpit.players.connection import RunningPlayers, access_for, serving
from cogpit.players.journal import stored_occupants
from cogpit.players.kinds import kind_of
from cogpit_referee.failures import Cause
from cogpit_referee.gateway.gateway import Gateway
from cogpit_referee.match.loop import Match, Spectator
from cogpit_referee.models import Ledger, ModelService, ModelTable, Stakes
from cogpit_referee.replay.formats import Header, Results, SeatResult, Turn
from cogpit_referee.replay.records import Records, log_path
from cogpit_referee.seats.local import LocalSeat
from cogpit_referee.seats.remote import RemoteSeat
from cogpit_referee.seats.seat import Seat


async def run_match(plan: MatchPlan) -> Results:
    game, access, warn = plan.game, plan.access or access_for(plan.occupants), plan.listener.warn
    async with contextlib.AsyncExitStack() as stack:
        records = stack.enter_context(plan.records or Records(plan.out))
        players = plan.players or await stack.enter_async_context(
            contextlib.aclosing(RunningPlayers(access.withheld))
        )
        service = plan.service or await stack.enter_async_context(_own_service(plan))
        gateway = Gateway(
            service,
            access.offered,
            match=records.match,
            requests_per_minute=_request_budget(plan),
            calls_per_ask=game.settings.calls_per_ask,
            warn=warn,
        )
        seats = [plan.seats.get(slot) or await _seat(plan, slot, players, gateway) for slot in game.slots]
        if access.offered and not all(seat.person or _is_local(seat) for seat in seats):
            await stack.enter_async_context(serving(gateway, seats))
        match = Match(
            game,
            seats,
            records,
            gateway=gateway,
            spectators=plan.spectators,
            rated=plan.rated,
            allowance=plan.allowance,
            past=plan.past,
            last_turn=plan.last_turn,
            # A rated match's fallbacks are reported in the standings instead.
            warn=NOBODY.warn if plan.rated else warn,
            gate=plan.gate,
        )
        return await match.play()


def _request_budget(plan: MatchPlan) -> int:
    """Returns the match's model requests a minute, or 0 for no limit. A game's default limit is for its live clock."""
    settings = plan.game.settings
    is_live = not plan.rated and plan.game.turn_seconds(True)
    return (
        settings.requests_per_minute if is_live or "requests_per_minute" in settings.model_fields_set else 0
    )


def _own_service(plan: MatchPlan) -> ModelService:
    has_people = any(kind_of(occupant).person for occupant in plan.occupants)
    stakes = Stakes.WITH_PEOPLE if has_people else Stakes.ONE_MATCH
    return ModelService(Ledger(plan.max_spend), plan.listener.warn, stakes=stakes)


def _is_local(seat: Seat) -> bool:
    """Returns whether the seat is a built-in player inside this process, which needs no HTTP gateway."""
    return isinstance(seat, LocalSeat) and kind_of(seat.occupant).built_in


async def _seat(plan: MatchPlan, slot: int, players: RunningPlayers, gateway: Gateway) -> Seat:
    occupant, log = plan.occupants[slot], log_path(plan.out, slot)
    kind = kind_of(occupant)
    seat: Seat
    if slot in plan.addresses:
        seat = RemoteSeat(occupant, plan.addresses[slot])
    elif kind.built_in and plan.in_process:
        seat = kind.local_seat(occupant, gateway)
    else:
        seat = await players.seat(slot, occupant, log, plan.listener)
    seat.describe_as(kind.label(occupant))
    return seat


class Commentary(Spectator):
    """Reports a match's progress to a listener, and warns at the start of any seat that is absent or has no model."""

    def __init__(self, listener: Listener) -> None:
        self.turns_played = 0
        self._listener = listener

    def begin(self, header: Header, seats: Sequence[Seat]) -> None:
        self._start = Progress(0, header["planned_turns"], f"{header['turn_name']}s")
        for slot, seat in enumerate(seats):
            if seat.consults_model and (model := ModelTable()[seat.occupant.model_id]).lacks_key:
                advice = model.how_to_give_key()
                self._listener.warn(
                    f"seat {slot} has no API key for its model, so a baseline will play for it. {advice}"
                )
            if seat.away:
                self._listener.warn(
                    f"seat {slot} is not connected, so a baseline plays for it until it connects"
                )
        self._listener.progress(self._start)

    def turn(self, turn: Turn) -> None:
        self.turns_played = turn["turn"] + 1
        self._listener.progress(self._start._replace(done=self.turns_played))


def score_report(results: Results) -> Report:
    modelled = any(seat["model"]["id"] for seat in results["seats"])
    headings = ["slot", "player", "alias", "role", "score", "fallbacks"]
    precision = Precision.of_scores(results["game"])
    rows = []
    for seat in results["seats"]:
        who = [seat["slot"], seat["name"], seat["alias"], seat["role"]]
        row = [*who, precision.single(seat["score"]), _fallbacks(seat)]
        if modelled:
            usage = seat["model"]
            row += [usage["id"] or "", usage["requests"], dollars(usage["cost_usd"])]
        rows.append(row)
    summary = results["summary"]
    # Money has no more than cents, even where the scores have more decimals.
    amounts = Precision(min(2, precision.decimals))
    figures = [
        f"{key} {value if isinstance(value, int) else amounts.single(value)}"
        for key, value in summary.items()
        if isinstance(value, int | float)
    ]
    return [
        Grid(headings + ["model", "calls", "cost"] * modelled, rows, right=("score", "calls", "cost")),
        ", ".join([f"{results['reason']} after {results['turns']} turns", *figures]),
    ]


def _fallbacks(seat: SeatResult) -> str:
    part = sum(seat["fallbacks"].values()) / max(1, seat["decisions"])
    causes = ", ".join(f"{count} x {cause}" for cause, count in seat["fallbacks"].items())
    return share(part) + (f" ({causes})" if causes else "")


def warn_of_seats(results: Results, folder: Path, listener: Listener) -> None:
    """Warns of whatever makes a seat's score or cost misleading, such as a missing model, late replies or faults."""
    for seat in results["seats"]:
        who = f"seat {seat['slot']} ({seat['name']})"
        if Cause.DISABLED in seat["fallbacks"]:
            model = ModelTable()[stored_occupants(folder)[seat["slot"]].model_id]
            listener.warn(
                f"{who} had no API key for its model, so a baseline earned its score. {model.how_to_give_key()}"
            )
        elif seat["model"]["id"] and not seat["model"]["requests"]:
            listener.warn(f"{who} says that it uses a model, but none of its calls reached a model")
        if seat["model"]["requests"] and Cause.TRUNCATED in seat["fallbacks"]:
            listener.warn(
                f"replies of {who} were cut off; raise max_tokens in its model's row of the model table"
            )
        if seat["model"]["unmetered_requests"] and Cause.TIMEOUT in seat["fallbacks"]:
            listener.warn(f"replies of {who} were late; raise the setting reply_timeout")
        if calls := seat["model"]["unmetered_requests"]:
            listener.warn(
                f"the cost of {who} leaves out {calls} calls that ended before the service reported their tokens"
            )
        for fault in seat["faults"]:
            listener.warn(f"{who}: {fault}")
        log = log_path(folder, seat["slot"])
        if (seat["faults"] or Cause.ERROR in seat["fallbacks"]) and log.exists():
            listener.note(f"the log of {who} is {log}")
