"""Turns submissions into entrants. A submission that cannot play is refused with a reason, and the others go on."""

import asyncio
import contextlib
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from cogpit.competition.building import BaseImages
from cogpit.competition.images import HOW_TO_REMOVE, image_of, require_buildable, tag_of
from cogpit.competition.requirements import advice_on_missing_modules
from cogpit.competition.submissions import (
    BOT,
    ORDERS,
    SPACES,
    Submission,
    SubmissionRefused,
    places_in,
    read_submission,
)
from cogpit.formatting import counted
from cogpit.launch import docker
from cogpit.league.design import LeagueDesign
from cogpit.league.league_file import require_free_name, with_entrants
from cogpit.limits import DEFAULT_BASE_IMAGES, cores
from cogpit.listener import NOBODY, Listener, Prefixed, Progress
from cogpit.match.check import Finding, Status, Verdict, check_occupant, games_to_try
from cogpit.players.connection import Access, access_for
from cogpit.players.kinds import IMAGE, PROMPT, SpecContext
from cogpit.players.prompts import orders_in_file
from cogpit.runs.design import with_model
from cogpit.store import Refusal, Round
from cogpit_referee.clock import has_hurried_asks
from cogpit_referee.game import Game
from cogpit_referee.mistakes import Mistake
from cogpit_referee.seats.seat import NAME_CAP, Occupant

Found = Callable[[Finding], None]


async def admit(
    design: LeagueDesign, places: Mapping[str, list[Path]], this_round: Round, listener: Listener
) -> LeagueDesign:
    """Builds and checks the submissions at `places`, and returns the league's design with those that passed added.

    It records in `this_round` which passed and which were refused. It raises a Mistake if nobody is left to play.
    """
    admission = Admission(design, this_round, listener, len(places))
    if any(admission.needs_an_image(name, paths) for name, paths in places.items()):
        docker.run("version")  # without Docker, the round stops here and refuses nobody
    tasks = [asyncio.create_task(admission.consider(name, paths)) for name, paths in places.items()]
    try:
        verdicts = dict(zip(places, await asyncio.gather(*tasks), strict=True))
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    this_round.refused = {
        _listed_as(design, name): verdict
        for name, verdict in verdicts.items()
        if isinstance(verdict, Refusal)
    }
    entered = [verdict for verdict in verdicts.values() if isinstance(verdict, Occupant)]
    if any(player.kind == IMAGE.name for player in entered):
        listener.note(f"the entrants' images are kept for later rounds. To remove them all: {HOW_TO_REMOVE}")
    return _with_submissions(design, entered, this_round)


def as_if_admitted(design: LeagueDesign, this_round: Round, listener: Listener) -> LeagueDesign:
    """Returns the league's design with each well-formed submission added, for a dry run. It builds and runs none."""
    assert design.submissions
    admission, entered = Admission(design, this_round, listener, 0), []
    for name, paths in places_in(design.submissions, listener).items():
        try:
            submission = admission.read(name, paths)
            entered.append(
                admission.prompt(name, submission)
                if submission.main == ORDERS
                else admission.program(name, admission.tag_in_round(submission) or tag_of(submission))
            )
        except Mistake as why:
            listener.warn(f"{name} would be turned away: {why}")
    for model_id in sorted({player.model_id for player in entered if _lacks_a_key(player)}):
        listener.warn(f"no API key is set for {model_id}, and the prompts cannot play without one")
    return _with_submissions(design, entered, this_round)


def require_a_key(design: LeagueDesign, *, expects_prompts: bool) -> None:
    """Raises a Mistake if some submissions are prompts, and the API key for their model is not set.

    It does so only if `expects_prompts`, or the league names a model for them, or all readable submissions are prompts.
    """
    player = with_model(Occupant(PROMPT.name), design.submissions_model)
    if not (design.submissions and _lacks_a_key(player)):
        return
    admission, mains = Admission(design, Round.new(None, []), NOBODY, 0), {}
    for name, paths in places_in(design.submissions, NOBODY).items():
        with contextlib.suppress(Mistake):
            mains[name] = admission.read(name, paths).main
    prompts = [name for name, main in mains.items() if main == ORDERS]
    if prompts and (expects_prompts or design.submissions_model or len(prompts) == len(mains)):
        advice = access_for([player]).models[player.model_id].how_to_give_key()
        raise Mistake(
            f"the entries include {counted(len(prompts), 'prompt')}, such as {prompts[0]!r}, "
            f"but no API key is set for their model. {advice}"
        )


def _lacks_a_key(player: Occupant) -> bool:
    return player.kind == PROMPT.name and player.model_id not in access_for([player]).offered


def _listed_as(design: LeagueDesign, name: str) -> str:
    """Returns the name to list a refused submission under. If a player has that name, " (submission)" is added."""
    taken = {player.name for player in (*design.entrants, *design.references)}
    return f"{name} (submission)" if name in taken else name


def _with_submissions(design: LeagueDesign, entered: list[Occupant], this_round: Round) -> LeagueDesign:
    whole = with_entrants(design, [*design.entrants, *entered])
    if not (whole.entrants or whole.references):
        raise Mistake(f"nobody can play: no entry in {design.submissions} was accepted")
    return replace(
        whole,
        submitted=frozenset(player.name for player in entered),
        refused={name: refusal.why for name, refusal in this_round.refused.items()},
    )


class Admission:
    """Reads, builds and checks the submissions of one round of a league, at most one at a time for each core."""

    def __init__(
        self,
        design: LeagueDesign,
        this_round: Round,
        listener: Listener,
        total: int,
        stock: BaseImages | None = None,
    ) -> None:
        self._design = design
        self._round = this_round
        self._listener = listener
        self._stock = stock or BaseImages(listener)
        self._progress = Progress(0, total, "entries checked")
        # If the game has short timeouts, starting one entry could make another miss a move.
        self._at_once = asyncio.Semaphore(1 if has_hurried_asks(design.sample_game()) else cores())

    def needs_an_image(self, name: str, paths: list[Path]) -> bool:
        with contextlib.suppress(Mistake):
            return self.read(name, paths).main != ORDERS
        return False

    def read(self, name: str, paths: list[Path]) -> Submission:
        if len(paths) > 1:
            raise Mistake(
                f"{' and '.join(path.name for path in paths)} have the same name. Keep only one of them"
            )
        if not (0 < len(name) <= NAME_CAP and paths[0].name.translate(SPACES).isprintable()):
            raise Mistake(f"its name must have 1 to {NAME_CAP} printable characters")
        require_free_name(self._design, name)
        submission = read_submission(paths[0])
        if not self.tag_in_round(submission):
            require_buildable(submission, self._design.base_images)
        return submission

    async def consider(self, name: str, paths: list[Path]) -> Occupant | Refusal:
        async with self._at_once:
            try:
                submission = self.read(name, paths)
                if submission.main == ORDERS:
                    return self._with_a_key(self.prompt(name, submission))
                return await self._checked(submission, self.program(name, await self._image_of(submission)))
            except docker.UnfitHost:
                raise
            except Mistake as why:
                details = why.details if isinstance(why, SubmissionRefused) else []
                self._listener.warn(f"{name} is turned away: {why}", details)
                return Refusal(why=str(why), details=details)
            finally:
                self._progress = self._progress._replace(done=self._progress.done + 1)
                self._listener.progress(self._progress)

    def prompt(self, name: str, submission: Submission) -> Occupant:
        player = prompt_in(submission, self._design.game, Prefixed(name, self._listener), name)
        return with_model(player, self._design.submissions_model)

    def program(self, name: str, tag: str) -> Occupant:
        return with_model(Occupant(IMAGE.name, tag, name), self._design.submissions_model)

    def tag_in_round(self, submission: Submission) -> str:
        """Returns the tag of an image of these same files that already passed this round's test, or else ""."""
        return next((tag for tag in reversed(self._round.passed) if tag.startswith(tag_of(submission))), "")

    async def _image_of(self, submission: Submission) -> str:
        tag = self.tag_in_round(submission)
        is_there = await asyncio.to_thread(docker.has_image, tag) if tag else False
        if is_there:
            return tag
        design = self._design
        return await image_of(submission, self._stock, design.base_images, network=design.build_network)

    def _with_a_key(self, player: Occupant) -> Occupant:
        if _lacks_a_key(player):
            raise Mistake(f"it is a prompt, and the organiser has set no API key for {player.model_id}")
        return player

    async def _checked(self, submission: Submission, player: Occupant) -> Occupant:
        """Returns the player if its image passes a test, or did so this round. Otherwise raises SubmissionRefused."""
        if player.value in self._round.passed:
            return player
        findings: list[Finding] = []
        verdict = await try_program(submission, player, [self._design.game], findings.append, self._listener)
        if not verdict.sound:
            failure = next(finding for finding in findings if finding.status is Status.FAILED)
            details = [line for pair in failure.remedies.items() for line in pair if line]
            raise SubmissionRefused(
                f"it failed this part of the check: {failure.trial}", details + verdict.log_end
            )
        self._round.passed.append(player.value)
        return player


def prompt_in(submission: Submission, game: type[Game[Any]], listener: Listener, name: str = "") -> Occupant:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ORDERS).write_bytes(submission.files[PurePosixPath(ORDERS)])
        try:
            orders = orders_in_file(Path(folder, ORDERS), listener, rated=True)
        except Mistake as why:
            raise Mistake(str(why).replace(f"{folder}/", "")) from None
    return PROMPT.with_orders(orders, SpecContext(game, listener=listener, rated=True), name=name)


async def try_program(
    submission: Submission,
    player: Occupant,
    games: Sequence[type[Game[Any]]],
    found: Found,
    listener: Listener,
) -> Verdict:
    """Tests that a submission's program follows the protocol, with no access to a model, and returns the verdict.

    It raises SubmissionRefused if the program's image cannot start.
    """
    try:
        verdict = await check_occupant(player, games, Access(), found, listener)
    except docker.UnfitHost:
        raise
    except Mistake as why:
        raise SubmissionRefused("its image cannot start", [str(why)]) from None
    advice = advice_on_missing_modules(verdict.log_end) if submission.main == BOT else []
    return verdict._replace(log_end=verdict.log_end + advice)


async def check_entry(place: Path, game: str | None, found: Found, listener: Listener) -> Verdict:
    """Builds and tests the submission at `place` as a default league would, and reports each finding to `found`."""
    games = games_to_try(game)
    try:
        submission = read_submission(place.resolve())
        if submission.main == ORDERS:
            roomiest = max(games, key=lambda tried: tried.standing_orders_cap)
            length = len(prompt_in(submission, roomiest, listener).standing_orders)
            fits = ", ".join(tried.name for tried in games if length <= tried.standing_orders_cap)
            note = f"{length} characters, which is within the limit for {fits}"
            found(Finding(Status.OK, f"its {ORDERS}", note))
            return Verdict(True, [])
        require_buildable(submission, DEFAULT_BASE_IMAGES)
        tag = await image_of(submission, BaseImages(listener), DEFAULT_BASE_IMAGES)
        found(
            Finding(Status.OK, f"its {submission.main}", f"it was built, and you can play it as image:{tag}")
        )
        return await try_program(submission, Occupant(IMAGE.name, tag), games, found, listener)
    except docker.UnfitHost:
        raise
    except Mistake as why:
        details = why.details if isinstance(why, SubmissionRefused) else []
        found(Finding(Status.FAILED, "the entry", str(why), dict.fromkeys(details, "")))
        return Verdict(False, [])
