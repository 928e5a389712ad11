"""What the pages say of the competition's terms, and of how far it has come."""

from typing import Any

from cogpit.competition.served.competition import Competition
from cogpit.competition.served.terms import PRACTICE_SEEDS, matches_of_an_entrant
from cogpit.competition.submissions import BOT, DOCKERFILE, JS_BOT, MOST_FILES, MOST_MEBIBYTES, ORDERS
from cogpit.formatting import counted, share
from cogpit.store import Phase

_PHASES = {
    Phase.OPEN: "Uploads are open.",
    Phase.CLOSED: "Uploads are closed. The final begins once those that came in time have been judged.",
    Phase.FINAL: "The final is being played.",
    Phase.PUBLISHED: "The final has been played.",
}


def notice_of(competition: Competition) -> dict[str, Any]:
    deadline, words = competition.entries.serving.deadline, _PHASES[competition.phase]
    if competition.phase is Phase.CLOSED and not any(
        each.is_waiting or each.result for each in competition.all_uploads()
    ):
        words = "Uploads are closed. Nobody has a good one, so there is no final."
    return {"phase": competition.phase, "deadline": deadline and deadline.isoformat(), "text": words}


def how_the_board_works(competition: Competition) -> list[str]:
    entries = competition.entries
    partners = ", ".join(each.name for each in entries.partners if each)
    roles = f"only as {' and '.join(entries.roles)}" if entries.roles else "in every role"
    score = "the mean of all the seats' scores" if entries.rank_by == "team" else "its own score"
    return [
        f"Each entrant's latest good upload plays the same {counted(entries.seeds, 'secret seed')}, {roles}, beside "
        f"each of these built-in partners: {partners}. That is {matches_of_an_entrant(entries)} matches. "
        f"It is ranked by {score}, and higher is better. The figures are rounded, and equal ones share a rank.",
        "The board is only a guide. At the deadline those uploads play a final on other seeds, which alone decides.",
        f"The SHA-256 of the final's seed, with a salt, is {competition.record.final.commitment}. "
        "Both are shown after the final, so that anyone can check that the seed was fixed from the start.",
    ]


def terms_for_entrants(competition: Competition) -> list[str]:
    entries = competition.entries
    return [
        f"Upload a zip of at most {MOST_MEBIBYTES} MiB and {MOST_FILES} files, or your main file by itself. "
        f"You may upload {counted(entries.serving.uploads_per_day, 'time')} in 24 hours.",
        *(_on_programs(competition) if competition.takes_programs else []),
        *_on_the_model(competition),
        f"An upload is checked, and plays {counted(min(PRACTICE_SEEDS, entries.seeds), 'practice seed')}, "
        "which you can watch. It then plays the board's seeds, of which you learn only the figures.",
        "Where your player fails or is late, a built-in one decides for it. It is rejected if that is so for over "
        f"{share(entries.max_fallbacks)} of its decisions, overall or in one role. "
        "Your last good upload then still counts.",
        *how_the_board_works(competition),
        "Some of the final's replays are published, with what your player says and notes in them. "
        "Your files, your orders and your logs are seen only by you and the organiser.",
    ]


def _on_programs(competition: Competition) -> list[str]:
    return [
        f"A program is a {BOT}, with any packages in a requirements.txt; a {JS_BOT}; or a {DOCKERFILE}. "
        "It runs with no network, may write only to /tmp, "
        f"and has {competition.entries.allowance.seconds:g} seconds for a match."
    ]


def _on_the_model(competition: Competition) -> list[str]:
    entries, model = competition.entries, competition.model
    if not model:
        return ["No language model is on offer."]
    return [
        f"A prompt is an {ORDERS} of at most {entries.game.standing_orders_cap} characters, "
        f"which is given to {model.id} after the rules. "
        f"All your uploads together may spend ${entries.serving.dollars_per_entrant:g} on that model, "
        "and the final has as much again."
    ]
