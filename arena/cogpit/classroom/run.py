"""Starts a class in a new folder, or resumes the class that a folder holds, and serves it."""

import ipaddress
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import ifaddr

from cogpit.classroom.record import ClassRecord, Place, Round, StartArguments, record_path
from cogpit.classroom.room import Room
from cogpit.classroom.routes import Routes
from cogpit.formatting import setting_in_short
from cogpit.limits import (
    EVERY_ADDRESS,
    LOOPBACK,
    MAX_TEAMS,
    allow_open_files,
    require_dollars,
    require_whole_number,
)
from cogpit.listener import Listener
from cogpit.match.plan import new_folder, pick_seed, read_settings
from cogpit.players.specs import read_model_id
from cogpit.runs.folder import Kind, require_kind
from cogpit.store import lock_folder
from cogpit.web.site import Site
from cogpit_referee.mistakes import Mistake
from cogpit_referee.registry import find_game
from cogpit_referee.replay.records import PRIVATE

# A whole class may come from one address. This allows the largest class several connections for each phone.
CONNECTIONS_PER_HOST = 3000

# Network adapters whose names start with these lead only to containers, virtual machines or a VPN.
_VIRTUAL = (
    "docker",
    "br-",
    "bridge",
    "veth",
    "virbr",
    "vbox",
    "vmnet",
    "tun",
    "utun",
    "tap",
    "wg",
    "tailscale",
)


class ClassOptions(NamedTuple):
    seed: int | None = None
    listen: str | None = None
    out: Path | None = None
    model: str | None = None
    max_spend: float | None = None


class Invitation(NamedTuple):
    """The links, address, code and folder that the teacher is given once a class is being served."""

    teacher: str
    projector: str
    join: str
    address: str
    code: str
    folder: Path


async def serve_class(
    game: str,
    teams: int,
    settings: Mapping[str, object],
    options: ClassOptions,
    listener: Listener,
    opened: Callable[[Invitation], None],
) -> None:
    """Starts or resumes a class, and serves it until this task is cancelled.

    It calls `opened` with the class's links once the server is listening.
    """
    require_dollars(options.max_spend)
    asked = _new_record(game, teams, settings, options)
    folder = options.out or new_folder("classes", asked.terms.game)
    allow_open_files()
    require_kind(folder, Kind.CLASS)
    if not os.path.isfile(record_path(folder)) and _holds_something(folder):
        raise Mistake(f"--out {folder} has files in it, and is not a class. Choose an empty or new folder")
    with lock_folder(
        folder / PRIVATE, f"the class in {folder} is already being served by another process", 0o700
    ):
        record = _stored_record(folder, asked, options, listener) if record_path(folder).exists() else asked
        room = Room(folder, record, options.max_spend, listener)
        async with room.service, _site(options.listen, record.port, listener) as site:
            record.port = site.port
            record.save(folder)
            routes = Routes(room, site)
            links = routes.teacher_link, routes.projector_link, routes.join_link
            opened(Invitation(*links, site.origin, record.code, folder))
            await room.run()


def _new_record(name: str, teams: int, values: Mapping[str, object], options: ClassOptions) -> ClassRecord:
    game = find_game(name)
    require_whole_number("--teams", teams, 1, MAX_TEAMS)
    settings = read_settings(game, values).model_dump(mode="json", exclude_unset=True)
    places = [[Place() for _ in game.role_names] for _ in range(teams)]
    return ClassRecord(
        terms=StartArguments(game=game.name, teams=teams, settings=settings),
        model=read_model_id(options.model) if options.model else "",
        clock=settings.get("reply_timeout", 0),
        rounds=[Round(seed=pick_seed(options.seed), settings=settings, teams=places)],
    )


def _stored_record(
    folder: Path, asked: ClassRecord, options: ClassOptions, listener: Listener
) -> ClassRecord:
    record = ClassRecord.read(folder)
    terms = record.terms
    if terms != asked.terms or options.seed not in (None, record.rounds[0].seed):
        sets = "".join(
            f" --set {key}={setting_in_short(value)}"
            for key, value in terms.settings.items()
            if "\n" not in str(value)
        )
        was = f"`{terms.game} --teams {terms.teams}{sets}`" if terms != asked.terms else "another seed"
        raise Mistake(
            f"{folder} has a class that was started with {was}. "
            "To resume that class, use the same options again. To start a new class, give another --out"
        )
    record.model = asked.model or record.model
    if record.phase == "ended":
        listener.note(
            f"The class in {folder} has ended, so its links show the debrief. A new class needs another --out."
        )
    else:
        listener.note(f"Resuming the class in {folder}.")
    return record


def _holds_something(folder: Path) -> bool:
    """Returns whether the folder has any content other than hidden files and an empty `private/` folder."""
    places = filter(os.path.isdir, (folder, folder / PRIVATE))
    names = (path.name for place in places for path in place.iterdir())
    return any(name != PRIVATE and not name.startswith(".") for name in names)


def _site(listen: str | None, former_port: int, listener: Listener) -> Site:
    """Returns the web server for a class, which by default listens on every network address.

    Unless `listen` names a port other than 0, it reuses `former_port`, so that a resumed class's links still work.
    """
    listen = listen or f"{EVERY_ADDRESS[0]}:0"
    host, _, port = listen.rpartition(":")
    link_host = ""
    if host in EVERY_ADDRESS:
        link_host, *others = local_addresses() or ["127.0.0.1"]
        if others:
            listener.note(
                f"This machine also has these addresses: {', '.join(others)}. "
                "To use one of them in the links, give --listen ADDRESS:0."
            )
    if link_host.startswith(LOOPBACK) or listen.startswith(LOOPBACK):
        listener.warn(
            "only this machine can reach the class. "
            "For phones to join, the class must listen on a network that the phones are on too"
        )
    return Site(
        f"{host}:{former_port}" if port == "0" else listen, link_host=link_host, per_host=CONNECTIONS_PER_HOST
    )


def local_addresses() -> list[str]:
    """Returns this machine's IPv4 addresses, leaving out loopback, link-local and virtual networks."""
    found = []
    for adapter in ifaddr.get_adapters():
        own = [ipaddress.IPv4Address(address.ip) for address in adapter.ips if isinstance(address.ip, str)]
        # WSL2 gives its loopback adapter a second address, which looks like an ordinary one.
        if not (adapter.name.startswith(_VIRTUAL) or any(address.is_loopback for address in own)):
            found += [str(address) for address in own if not address.is_link_local]
    return found
