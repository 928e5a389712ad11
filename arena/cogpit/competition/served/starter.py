"""What an entrant starts from: the game's rules, and a bot that can be uploaded as it is."""

import inspect
import io
import json
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from google.protobuf.message import Message

from cogpit.competition.submissions import BOT, Submission
from cogpit.league.entries import Entries
from cogpit.matches.connection import first_ask
from cogpit_baselines.registry import find_baseline, taking_kind
from cogpit_proto.views import as_json
from cogpit_referee.match import start_message

STARTING_ORDERS = "Think about what your decision does to the later turns, and not only to this one.\n"
_BOT = '''\
"""A bot to start from. It plays as the built-in {baseline} does, until you change `act`.

rules.txt has the rules, view.json a view that `act` is given, and any .proto file each field's meaning.
What you print is shown with your practice matches. List any packages in a requirements.txt beside this.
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


def rules_by_role(entries: Entries) -> dict[str, str]:
    """As a seat is told them, in a match that is none of the competition's."""
    game = entries.sample_game()
    starts = {role: start_message(game, game.roles.index(role)) for role in entries.rated_roles}
    return {role: f"{start.rules}\n\n{start.rules_for_programs}".strip() for role, start in starts.items()}


def starter_for(entries: Entries) -> Submission:
    game = entries.sample_game()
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
        "rules.txt": "\n\n".join(f"=== {role} ===\n{text}" for role, text in rules_by_role(entries).items())
        + "\n",
        "view.json": json.dumps(as_json(view), indent=1) + "\n",
        **{path.name: path.read_text(encoding="utf-8") for path in _proto_files(view)},
    }
    return Submission(BOT, {PurePosixPath(path): text.encode() for path, text in files.items()})


def _proto_files(view: Message) -> list[Path]:
    """The one that describes it, if its package has that beside the stubs."""
    stubs = getattr(sys.modules.get(type(view).__module__), "__file__", None)
    return list(Path(stubs).parent.glob(PurePosixPath(view.DESCRIPTOR.file.name).name)) if stubs else []


def zipped(files: Mapping[PurePosixPath, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in files.items():
            archive.writestr(str(path), data)
    return content.getvalue()
