"""Reads a served league's terms, notices when they change, and makes the rules and starter bot that entrants get."""

import contextlib
import inspect
import io
import json
import math
import sys
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from google.protobuf.message import Message

from cogpit.competition.submissions import BOT, Submission
from cogpit.launch import docker
from cogpit.league.design import LeagueDesign
from cogpit.league.dropouts import Quota
from cogpit.league.league_file import read_league
from cogpit.league.run import GUESSABLE_SEEDS
from cogpit.listener import Listener
from cogpit.players.connection import access_for, first_ask, require_keys_for_prompts
from cogpit.players.kinds import PROMPT
from cogpit.runs.design import with_model
from cogpit.runs.terms import changed_terms, first_change
from cogpit.store import CompetitionRecord
from cogpit_baselines.registry import find_baseline, taking_kind
from cogpit_proto.views import as_json
from cogpit_referee.match.loop import start_message
from cogpit_referee.mistakes import Mistake
from cogpit_referee.models import Model, Tokens
from cogpit_referee.seats.seat import Occupant

PRACTICE_SEEDS = 3
# Without a limit, one slow match could keep a core from all the others for an hour.
DEFAULT_SECONDS_PER_MATCH = 60
LOG_MEBIBYTES = 200

STARTING_ORDERS = "Think about what your decision does to the later turns, and not only to this one.\n"
_BOT = '''\
"""A bot to start from. It plays like the built-in program {baseline} until you change `act`.

`act` is given a view, which is everything that your bot can see. view.json is an example of a view.
If there is a .proto file, it explains each field of the view. rules.txt has the rules of the game.
What you print is shown with your practice matches. List any packages that you need in a requirements.txt
in this folder.
"""

from cogpit_baselines import baseline
from cogpit_player import Policy, serve

built_in = baseline("{game}", "{baseline}")


class Starter(Policy):
    games = ("{game}",)

    def act(self, view{kind}):
        # Read the view's fields as attributes, and return your action as a dict, such as:
        # {action}
        return built_in(view{passed_kind})


serve(Starter)
'''


def read_terms(file: Path, listener: Listener) -> LeagueDesign:
    design = read_league(file, listener)
    if not design.submissions:
        raise Mistake(
            f'in {file}: a league that is served needs a folder for its entries, as in submissions = "entries"'
        )
    return design


def read_served_league(file: Path, listener: Listener) -> LeagueDesign:
    design = read_terms(file, listener)
    require_keys_for_prompts(design.occupants(), access_for(design.occupants()))
    try:
        _require_terms_for_a_model(design)
    except Mistake as mistake:
        raise Mistake(f"in {file}: {mistake}") from None
    if design.seed is not None:
        listener.warn(
            "the final will be played on the seed in the league file"
            + (", which a program could guess" if design.seed < GUESSABLE_SEEDS else "")
            + ". Remove `seed` from the file, and Cogpit will draw a secret seed"
        )
    if design.allowance.seconds == math.inf:
        design = replace(design, allowance=design.allowance._replace(seconds=DEFAULT_SECONDS_PER_MATCH))
    return replace(design, quota=Quota(log_mebibytes=LOG_MEBIBYTES))


def _model_of_entries(design: LeagueDesign) -> Model:
    prompt = with_model(Occupant(PROMPT.name), design.submissions_model)
    return access_for([prompt]).models[prompt.model_id]


def model_on_offer(design: LeagueDesign) -> Model | None:
    model = _model_of_entries(design)
    return None if model.lacks_key else model


def can_pay_for_prompts(design: LeagueDesign) -> bool:
    model = model_on_offer(design)
    return model is not None and bool(design.serving.dollars_per_entrant or model.cost(Tokens(1, 1)) == 0)


def _require_terms_for_a_model(design: LeagueDesign) -> None:
    model = _model_of_entries(design)
    if model.lacks_key and design.submissions_model:
        raise Mistake(
            f"the entries will use {model.id}, but no API key is set for it. {model.how_to_give_key()}"
        )
    if model.lacks_key:
        return
    if design.serving.dollars_per_entrant is None:
        raise Mistake(
            f"the entries can call {model.id} at your cost, so set dollars_per_entrant in the league file. "
            "Set it to 0 to let them spend nothing"
        )
    model.require_price("dollars_per_entrant")
    if design.mixed:
        raise Mistake(
            'under format = "mixed" an entrant would pay for its rivals\' matches, so no model can be offered'
        )


def has_docker() -> bool:
    with contextlib.suppress(Mistake, docker.EngineError):
        return bool(docker.run("version"))
    return False


def for_the_final(design: LeagueDesign, seed: int) -> LeagueDesign:
    """Returns the design of the final on that seed. If the model costs money, each entrant gets its full budget again.

    One match may then spend at most that budget divided by the number of seeds.
    """
    dollars, model = design.serving.dollars_per_entrant, model_on_offer(design)
    design = replace(design, seed=seed, title=f"{design.title}: the final")
    if dollars is None or model is None or model.cost(Tokens(1, 1)) == 0:
        return design
    per_match = min(design.allowance.dollars, dollars / design.seeds)
    return replace(
        design,
        quota=design.quota._replace(dollars=dollars),
        allowance=design.allowance._replace(dollars=per_match),
    )


def ranking_of(design: LeagueDesign) -> dict[str, Any]:
    """Returns the league's options that decide how entrants are ranked, keyed by their names in the league file."""
    keys = ("seed", "seeds", "panel", "rank_by", "max_fallbacks")
    return {key: getattr(design, key) for key in keys} | {"roles": list(design.roles)}


def changed_term(record: CompetitionRecord, design: LeagueDesign) -> str:
    """Returns a sentence on the first way in which the design differs from the stored competition's, or "".

    It compares the model, the game's setup and the ranking options. Offering a model where there was none is allowed.
    """
    model = model_on_offer(design)
    if record.model and not model:
        return f"the API key for {record.model} is no longer set"
    return (
        (record.model and first_change({"model": record.model}, {"model": model and model.id}))
        or changed_terms(record.terms, design.terms())
        or first_change(record.ranking, ranking_of(design))
    )


def rules_by_role(design: LeagueDesign) -> dict[str, str]:
    """Returns, by role, the rules that a seat is told. They come from a sample match, so they reveal no seed."""
    game = design.sample_game()
    starts = {role: start_message(game, game.roles.index(role)) for role in design.rated_roles}
    return {role: f"{start.rules}\n\n{start.rules_for_programs}".strip() for role, start in starts.items()}


def starter_for(design: LeagueDesign) -> Submission:
    game = design.sample_game()
    kind, slot = first_ask(game)
    view, (name, policy) = game.view(slot), find_baseline(game.name)
    takes_kind = "kind" in inspect.signature(policy).parameters
    files = {
        BOT: _BOT.format(
            game=game.name,
            baseline=name,
            action=as_json(taking_kind(policy)(view, kind.name)),
            kind=", kind" if takes_kind else "",
            passed_kind=", kind=kind" if takes_kind else "",
        ),
        "rules.txt": "\n\n".join(f"=== {role} ===\n{text}" for role, text in rules_by_role(design).items())
        + "\n",
        "view.json": json.dumps(as_json(view), indent=1) + "\n",
        **{path.name: path.read_text(encoding="utf-8") for path in _proto_files(view)},
    }
    return Submission(BOT, {PurePosixPath(path): text.encode() for path, text in files.items()})


def _proto_files(view: Message) -> list[Path]:
    """Returns the .proto file that describes the view, in a list, or [] if its package does not ship that file."""
    stubs = getattr(sys.modules.get(type(view).__module__), "__file__", None)
    return list(Path(stubs).parent.glob(PurePosixPath(view.DESCRIPTOR.file.name).name)) if stubs else []


def zipped(files: Mapping[PurePosixPath, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in files.items():
            archive.writestr(str(path), data)
    return content.getvalue()
