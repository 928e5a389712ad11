"""The trials that an entry must pass, for a round and for `cogpit check FOLDER_OR_ZIP` alike."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from cogpit.competition.images import image_of, require_buildable
from cogpit.competition.requirements import on_missing_modules
from cogpit.competition.stock_images import StockImages
from cogpit.competition.submissions import BOT, ORDERS, Submission, Unfit, read_submission
from cogpit.limits import DEFAULT_BASE_IMAGES
from cogpit.listener import Listener
from cogpit.matches.check import Finding, Status, Verdict, check_occupant, games_to_try
from cogpit.matches.model_access import Access
from cogpit.matches.seat_kinds import IMAGE, PROMPT, Reading
from cogpit.matches.standing_orders import orders_in_file
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import Occupant

Found = Callable[[Finding], None]


def prompt_in(submission: Submission, game: type[Game[Any]], listener: Listener, name: str = "") -> Occupant:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ORDERS).write_bytes(submission.files[PurePosixPath(ORDERS)])
        try:
            orders = orders_in_file(Path(folder, ORDERS), listener, rated=True)
        except Mistake as why:
            raise Mistake(str(why).replace(f"{folder}/", "")) from None
    return PROMPT.with_orders(orders, Reading(game, listener=listener, rated=True), name=name)


async def try_program(
    submission: Submission,
    player: Occupant,
    games: Sequence[type[Game[Any]]],
    found: Found,
    listener: Listener,
) -> Verdict:
    """It is given no model, since that would be paid for outside --max-spend."""
    try:
        verdict = await check_occupant(player, games, Access(), found, listener)
    except Mistake as why:
        raise Unfit("its image cannot start", [str(why)]) from None
    advice = on_missing_modules(verdict.log_end) if submission.main == BOT else []
    return verdict._replace(log_end=verdict.log_end + advice)


async def check_entry(place: Path, game: str | None, found: Found, listener: Listener) -> Verdict:
    """On the terms of a league that keeps the defaults for builds."""
    games = games_to_try(game)
    try:
        submission = read_submission(place.resolve())
        if submission.main == ORDERS:
            roomiest = max(games, key=lambda each: each.standing_orders_cap)
            length = len(prompt_in(submission, roomiest, listener).standing_orders)
            fits = ", ".join(each.name for each in games if length <= each.standing_orders_cap)
            found(
                Finding(Status.OK, f"its {ORDERS}", f"{length} characters, which is within the cap of {fits}")
            )
            return Verdict(True, [])
        require_buildable(submission, DEFAULT_BASE_IMAGES)
        tag = await image_of(submission, StockImages(listener), DEFAULT_BASE_IMAGES)
        found(Finding(Status.OK, f"its {submission.main}", f"it can be seated as image:{tag}"))
        return await try_program(submission, Occupant(IMAGE.name, tag), games, found, listener)
    except Mistake as why:
        details = why.details if isinstance(why, Unfit) else []
        found(Finding(Status.FAILED, "the entry", str(why), dict.fromkeys(details, "")))
        return Verdict(False, [])
