"""Checks an upload and plays its matches. Each stage is a league of its own, so no container passes between them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from cogpit.competition.admission import Admission
from cogpit.competition.images import image_of
from cogpit.competition.stock_images import StockImages
from cogpit.competition.submissions import Submission
from cogpit.engine import Resources, Share
from cogpit.league.entries import Entries
from cogpit.league.league_file import with_entrants
from cogpit.league.options import LeagueOptions
from cogpit.league.run import hold
from cogpit.listener import NOBODY, Listener
from cogpit.ratings.rated_league import RatedLeague
from cogpit.ratings.standings import Standing
from cogpit.store import BoardResult, Refusal, Round, Store
from cogpit_referee.models import ModelService, Stakes
from cogpit_referee.seats.seat import Occupant


class Judge:
    """All its leagues share one model service and one set of workers. It is used from one event loop."""

    def __init__(self, entries: Entries, workers: int | None, listener: Listener) -> None:
        self._entries = entries
        self._workers = workers
        self._stock = StockImages(listener)
        self._resources = Resources(ModelService(warn=listener.warn, stakes=Stakes.RATED))

    async def aclose(self) -> None:
        await self._resources.aclose()

    async def prepare_for(self, starter: Submission) -> None:
        """Builds what the images of all Python bots share, so that no entrant waits for that."""
        await image_of(starter, self._stock, ())

    async def admit(self, name: str, entry: Path, image: str) -> Occupant | Refusal:
        """A program whose `image` has passed the check is not checked again."""
        this_round = Round.new(None, []).model_copy(update={"passed": [image] if image else []})
        return await Admission(self._entries, this_round, NOBODY, 1, self._stock).consider(name, [entry])

    def alone(self, player: Occupant) -> Entries:
        """The league of that player among the panel."""
        entries = replace(self._entries, references=[], mixed=False, submitted=frozenset([player.name]))
        return with_entrants(entries, [player])

    async def play(
        self,
        entries: Entries,
        folder: Path,
        dollars: float | None,
        is_over: Callable[[], bool],
        listener: Listener,
    ) -> RatedLeague:
        """It may spend so many more dollars. It raises Stopped if the league is unfinished, and can be called again."""
        max_spend = None if dollars is None else spent_in(folder) + dollars
        options = LeagueOptions(out=folder, workers=self._workers, max_spend=max_spend, replace=True)
        held = await hold(entries, options, listener, Share(self._resources, is_over))
        if held.stopped:
            raise held.stopped
        return held


def spent_in(league: Path) -> float:
    with Store.read(league) as store:
        return store.spent()


def result_of(standing: Standing) -> BoardResult:
    return BoardResult(
        by_seed=standing.by_seed(),
        matches=standing.matches,
        fallback_share=standing.conduct.overall.fallback_share,
        served=sorted(standing.health.served),
    )
