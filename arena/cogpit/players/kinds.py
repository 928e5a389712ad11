"""The kinds of seat. All that depends on an occupant's kind is decided here."""

import contextlib
import hashlib
import os
import shlex
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from cogpit.launch import docker
from cogpit.launch.containers import container
from cogpit.launch.launched import Launched
from cogpit.launch.lines import Command, LinesLauncher
from cogpit.launch.processes import BUILT_IN, process
from cogpit.limits import is_address
from cogpit.listener import NOBODY, Listener
from cogpit.players.program_files import Program, program_of
from cogpit.players.prompts import LocalPromptPlayer, orders_in_file, refuse_file_name, within_cap
from cogpit.players.python_code import PythonCode, load_code, name_of, python_seat
from cogpit_baselines.registry import UnknownBaseline, find_baseline
from cogpit_player.lines_player import label_of
from cogpit_player.players import ScriptedPlayer
from cogpit_referee.game import Game
from cogpit_referee.gateway.gateway import Gateway
from cogpit_referee.mistakes import Mistake
from cogpit_referee.replay.formats import SeatCard
from cogpit_referee.replay.records import PRIVATE
from cogpit_referee.seats.local import LocalSeat
from cogpit_referee.seats.remote import RemoteSeat
from cogpit_referee.seats.seat import PROMPT_KIND, Occupant, Seat

# The variables that a launched player must not get.
Withheld = Collection[str]
Launching = contextlib.AbstractAsyncContextManager[Launched | None]


class SpecContext(NamedTuple):
    """The context in which a SPEC (the text that names a player) is read: its game, folder and listener."""

    game: type[Game[Any]]
    # The folder in which the files that a SPEC names are looked for.
    folder: Path = Path()
    listener: Listener = NOBODY
    rated: bool = False


class ModelUse(Enum):
    """The three answers to whether a kind of player consults a model: never, always, or as the player chooses."""

    NEVER = auto()
    ALWAYS = auto()
    # Only the player can say, in its Ready.
    ITS_CHOICE = auto()


class SeatKind:
    """How one kind of player is parsed, identified, started and seated. The defaults suit a user's gRPC program."""

    name: ClassVar[str]
    # How its SPEC begins.
    prefix: ClassVar[str]
    model_use = ModelUse.ITS_CHOICE
    # Whether it is one of Cogpit's own players, which keep no state and can run inside the referee.
    built_in = False
    # Whether it is the user's code, run inside the referee. It has no clock, and no digest covers all of it.
    trusted = False
    person = False
    # Whether it is the same player on any machine, so that a cluster can play it.
    travels = False
    # Whether someone else runs it, so that it is the same process in every match.
    stays_up = False

    @property
    def outside(self) -> bool:
        """Returns whether a league runs this kind of player as a separate program, not in the referee's process."""
        return not (self.built_in or self.trusted)

    @property
    def is_sealed(self) -> bool:
        """Returns whether Cogpit can see all that decides this kind's play, as for a baseline, prompt or image."""
        return self.built_in or self.travels

    def read(self, text: str, reading: SpecContext) -> Occupant:
        """Returns the player that `text` names. For `image:my-bot`, `text` is the "my-bot" after the prefix."""
        return Occupant(self.name, text)

    def default_name(self, occupant: Occupant) -> str:
        """Returns the name that the player has in a league if the user gave it none."""
        return self.name

    def label(self, occupant: Occupant) -> str:
        """Returns the description that spectators see of the player, until the player sends its own."""
        return self.name

    def resolve(self, occupant: Occupant, listener: Listener) -> str:
        """Returns the text that identifies the player now. For an image, pulled if need be, it is a content digest."""
        return occupant.value

    def resolve_without_fetching(self, occupant: Occupant) -> str:
        """Returns the same as `resolve`, but never pulls an image. For a missing image it returns the name."""
        return self.resolve(occupant, NOBODY)

    def command(self, occupant: Occupant) -> list[str]:
        """Returns the words of the user's command that starts the player, or [] if this kind has no command."""
        return []

    def code_parts(self, occupant: Occupant, resolved: str) -> list[str]:
        """Returns the texts from which the digest of the player's main code is made."""
        return [resolved]

    def program(self, occupant: Occupant) -> Program | None:
        """Returns where the player's code is on this machine, or None if it has no files here."""
        return None

    def inputs(self, occupant: Occupant) -> list[Path]:
        """Returns the files that Cogpit itself read to make the player, such as its prompt file."""
        return []

    def restore(self, card: SeatCard, stored: Occupant | None, reading: SpecContext) -> Occupant:
        """Rebuilds a stored match's player, or raises a Mistake. The files may be a stranger's, so no code is run."""
        raise Mistake(f"that player is of the kind {self.name}")

    def launch(self, occupant: Occupant, log: Path, listener: Listener, withheld: Withheld) -> Launching:
        """Returns a context that starts the player and ends it afterwards. It yields None if nothing is started."""
        return contextlib.nullcontext()

    def seat(self, occupant: Occupant, launched: Launched | None, log: Path) -> Seat:
        """Returns a seat for the player in one match. `launched` is what `launch` yielded."""
        assert launched
        return launched.seat(occupant, dismiss=True)

    def local_seat(self, occupant: Occupant, gateway: Gateway) -> Seat:
        """Returns a seat that runs a built-in player inside the referee's process."""
        raise NotImplementedError


class _Scripted(SeatKind):
    name, prefix = "scripted", "scripted:"
    model_use = ModelUse.NEVER
    built_in = travels = True

    def read(self, text: str, reading: SpecContext) -> Occupant:
        try:
            return Occupant(self.name, find_baseline(reading.game.name, text)[0])
        except UnknownBaseline as error:
            raise Mistake(str(error)) from None

    def default_name(self, occupant: Occupant) -> str:
        return occupant.value

    label = default_name

    def restore(self, card: SeatCard, stored: Occupant | None, reading: SpecContext) -> Occupant:
        return self.read(card["policy"], reading)

    def launch(self, occupant: Occupant, log: Path, listener: Listener, withheld: Withheld) -> Launching:
        return process(BUILT_IN, {"PLAYER_SCRIPTED": occupant.value}, log, withheld)

    def local_seat(self, occupant: Occupant, gateway: Gateway) -> Seat:
        return LocalSeat(occupant, ScriptedPlayer(occupant.value), instant=True)


@dataclass(frozen=True)
class _PromptInAFile(Occupant):
    file: Path = field(kw_only=True)


class _Prompt(SeatKind):
    name, prefix = PROMPT_KIND, "prompt:"
    model_use = ModelUse.ALWAYS
    built_in = True

    def read(self, text: str, reading: SpecContext) -> Occupant:
        if not text.startswith("@"):
            refuse_file_name(text, reading.folder)
            return self.with_orders(text, reading)
        path = reading.folder / os.path.expanduser(text[1:])
        player = self.with_orders(orders_in_file(path, reading.listener, rated=reading.rated), reading)
        return _PromptInAFile(self.name, name=path.stem, standing_orders=player.standing_orders, file=path)

    def inputs(self, occupant: Occupant) -> list[Path]:
        return [occupant.file] if isinstance(occupant, _PromptInAFile) else []

    def with_orders(self, orders: str, reading: SpecContext, **fields: str) -> Occupant:
        orders = within_cap(orders, reading.game, reading.listener, rated=reading.rated)
        return Occupant(self.name, standing_orders=orders, **fields)

    def restore(self, card: SeatCard, stored: Occupant | None, reading: SpecContext) -> Occupant:
        if not stored or not stored.standing_orders.strip() or "\0" in stored.standing_orders:
            raise Mistake(f"that player's prompt is not in {PRIVATE}/")
        return self.with_orders(stored.standing_orders, reading, model=stored.model, rules=stored.rules)

    def launch(self, occupant: Occupant, log: Path, listener: Listener, withheld: Withheld) -> Launching:
        return process(BUILT_IN, _orders_variable(occupant), log, withheld)

    def local_seat(self, occupant: Occupant, gateway: Gateway) -> Seat:
        # Only its model's time counts, and the gateway charges that. Any other delay comes from Cogpit's queues.
        return LocalSeat(occupant, LocalPromptPlayer(occupant.standing_orders, gateway), clocked=False)


@dataclass(frozen=True)
class PythonOccupant(Occupant):
    """A `python:` player together with its loaded code, which is never stored with a match."""

    code: PythonCode = field(kw_only=True)


class _Python(SeatKind):
    name, prefix = "python", "python:"
    trusted = True

    def read(self, text: str, reading: SpecContext) -> Occupant:
        place, _, member = (part.strip() for part in text.rpartition(":"))
        if not place or not member.isidentifier():
            raise Mistake(
                f"cannot read the seat 'python:{text}'; write python:FILE:NAME or python:MODULE:NAME, "
                "where NAME is a function or a Policy class"
            )
        code = load_code(place, member, reading.folder)
        return PythonOccupant(self.name, f"{place}:{member}", member, code=code)

    def of(self, player: object) -> Occupant:
        """Returns a `python:` player for a function or a Policy class that was given as an object, not as text."""
        return PythonOccupant(self.name, name_of(player), name_of(player), code=PythonCode(player))

    def code(self, occupant: Occupant) -> PythonCode:
        assert isinstance(occupant, PythonOccupant)
        return occupant.code

    def resolve(self, occupant: Occupant, listener: Listener) -> str:
        return occupant.value.rpartition(":")[2]  # its file counts by its content, not by its path

    def code_parts(self, occupant: Occupant, resolved: str) -> list[str]:
        return [resolved, self.code(occupant).digest]

    def program(self, occupant: Occupant) -> Program | None:
        return self.code(occupant).program

    def seat(self, occupant: Occupant, launched: Launched | None, log: Path) -> Seat:
        return python_seat(occupant, self.code(occupant), log)


class _Image(SeatKind):
    name, prefix = "image", "image:"
    travels = True

    def default_name(self, occupant: Occupant) -> str:
        return occupant.value

    def resolve(self, occupant: Occupant, listener: Listener) -> str:
        return docker.content_of(docker.image_id(occupant.value, listener))

    def code_parts(self, occupant: Occupant, resolved: str) -> list[str]:
        with contextlib.suppress(Mistake, docker.EngineError):
            return [docker.run("image", "inspect", "--format={{.Id}}", "--", occupant.value)]
        return [resolved]

    def resolve_without_fetching(self, occupant: Occupant) -> str:
        with contextlib.suppress(Mistake, docker.EngineError):
            return docker.content_of(occupant.value)
        return occupant.value

    def launch(self, occupant: Occupant, log: Path, listener: Listener, withheld: Withheld) -> Launching:
        return container(occupant.value, _orders_variable(occupant), log, listener)


class _Exec(SeatKind):
    name, prefix = "exec", "exec:"

    def read(self, text: str, reading: SpecContext) -> Occupant:
        try:
            if not shlex.split(text)[0]:
                raise ValueError("it names no program")
        except ValueError as error:
            raise Mistake(f"cannot read the command {text!r}: {error}") from None
        return super().read(text, reading)

    def command(self, occupant: Occupant) -> list[str]:
        return shlex.split(occupant.value)

    def program(self, occupant: Occupant) -> Program:
        return program_of(self.command(occupant))

    def code_parts(self, occupant: Occupant, resolved: str) -> list[str]:
        """Returns the command's text, and digests of its program and its first file argument, where those are files."""
        program, *arguments = self.command(occupant)
        files = [program] if os.path.isfile(program) else []
        files += [word for word in arguments if os.path.isfile(word)][:1]
        return [resolved, *(hashlib.sha256(Path(file).read_bytes()).hexdigest() for file in files)]

    def launch(self, occupant: Occupant, log: Path, listener: Listener, withheld: Withheld) -> Launching:
        return process(self.command(occupant), {}, log, withheld, self.program(occupant).folder)


class _Lines(_Exec):
    name, prefix = "lines", "lines:"
    model_use = ModelUse.NEVER

    def default_name(self, occupant: Occupant) -> str:
        return label_of(self.command(occupant))

    label = default_name

    def launch(self, occupant: Occupant, log: Path, listener: Listener, withheld: Withheld) -> Launching:
        command = Command(self.command(occupant), folder=self.program(occupant).folder)
        return contextlib.nullcontext(LinesLauncher(lambda: contextlib.nullcontext(command), log, withheld))


class _Grpc(SeatKind):
    name, prefix = "grpc", "grpc://"
    stays_up = True

    def read(self, text: str, reading: SpecContext) -> Occupant:
        if not is_address(text):
            raise Mistake(f"cannot read the address {text!r}; write grpc://HOST:PORT")
        return super().read(text, reading)

    def seat(self, occupant: Occupant, launched: Launched | None, log: Path) -> Seat:
        return RemoteSeat(occupant, occupant.value)


class _Human(SeatKind):
    """The kind of seat that a person plays. The server of the person's web page makes the seat."""

    name = prefix = "human"
    model_use = ModelUse.NEVER
    person = True


class _Agent(SeatKind):
    """The kind of seat that an AI agent plays through `cogpit mcp`. It cannot be chosen with --seat."""

    name, prefix = "agent", ""
    model_use = ModelUse.NEVER


SCRIPTED, PROMPT, PYTHON, IMAGE, AGENT = _Scripted(), _Prompt(), _Python(), _Image(), _Agent()

KINDS = {
    kind.name: kind for kind in (SCRIPTED, PROMPT, PYTHON, IMAGE, _Exec(), _Lines(), _Grpc(), _Human(), AGENT)
}


def kind_of(occupant: Occupant) -> SeatKind:
    return KINDS[occupant.kind]


def _orders_variable(occupant: Occupant) -> dict[str, str]:
    return {"PLAYER_PROMPT": occupant.standing_orders} if occupant.standing_orders else {}
