"""A run's players once it knows who they are, and the keys and rosters that are made from them."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from cogpit.engine import Roster
from cogpit.players.connection import Access, Greeting, ModelStatus
from cogpit.players.identity import Identity, PlayerRecord, digest, player_id_of
from cogpit.players.kinds import kind_of
from cogpit_referee.clock import Allowance
from cogpit_referee.draws import Deck
from cogpit_referee.game import Game, Settings
from cogpit_referee.seats.seat import Occupant


@dataclass(frozen=True, kw_only=True)
class Player:
    occupant: Occupant
    # What the occupant's value stands for now. For an image, that is a digest of its content.
    resolved: str
    greeting: Greeting
    identity: Identity
    # What the run puts on record of it.
    record: PlayerRecord
    # The digest of each of a program's source files, by which an edit during the run is noticed.
    source: Mapping[Path, str]

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def name(self) -> str:
        return self.occupant.name

    @property
    def uses_model(self) -> bool:
        return self.greeting.model is ModelStatus.IN_USE

    @property
    def is_reworded(self) -> bool:
        """Returns whether the game now words its prompts differently than it did in this player's stored matches."""
        return not self.record.has_the_wording(self.identity.wording)

    @property
    def has_no_files(self) -> bool:
        return has_no_files(self.occupant, self.identity)

    def key_as(self, part: str) -> str:
        """Returns "ID:part", which identifies this player in a lineup when it serves as, for example, a "partner"."""
        return f"{self.id}:{part}"

    def renamed(self, name: str) -> Self:
        return replace(self, occupant=replace(self.occupant, name=name))

    def with_orders(self, occupant: Occupant) -> Self:
        """Returns this player with that occupant's prompt (standing orders), and with the id that follows from it."""
        player_id = Identity.of(occupant, self.resolved).code_digest
        return replace(self, occupant=occupant, record=self.record._replace(id=player_id))


@dataclass(frozen=True, kw_only=True)
class Players:
    """All of a run's players, with what their matches share and what the store knew of players before this run."""

    by_occupant: Mapping[Occupant, Player]
    game: type[Game[Any]]
    seed: int
    access: Access
    allowance: Allowance
    # The names of the players that strangers have submitted.
    submitted: frozenset[str]
    # By name, the record of the player that had that name before.
    earlier: Mapping[str, PlayerRecord]
    # By key, the name of the player that had that key before.
    earlier_keys: Mapping[str, str]
    # Whether the stored matches count although their prompts were worded otherwise.
    keeps_earlier_wording: bool = False

    def __getitem__(self, occupant: Occupant) -> Player:
        return self.by_occupant[occupant]

    def keys_of(self, occupants: Iterable[Occupant]) -> dict[Occupant, str]:
        """Returns a key "ID:N" for each occupant, where N tells apart identical players that have different names.

        Stored matches are found by key, so a name keeps the key that it had. A new name takes over an unused key of the
        same player, so a renamed player plays nothing again. A submitted player never does: the same files under
        another name are another person's, who must not get the first one's logs.
        """
        wanted = {occupant: (self[occupant].id, occupant.name) for occupant in occupants}
        had = {(player_id_of(key), name): key for key, name in self.earlier_keys.items()}
        keys = {who: had[who] for who in wanted.values() if who in had}
        for player_id, name in [who for who in dict.fromkeys(wanted.values()) if who not in keys]:
            inherited = (key for who, key in had.items() if who[0] == player_id and key != _own_key(*who))
            numbered = (f"{player_id}:{copy}" for copy in itertools.count(1))
            free = (key for key in itertools.chain(inherited, numbered) if key not in keys.values())
            keys[player_id, name] = _own_key(player_id, name) if name in self.submitted else next(free)
        return {occupant: keys[who] for occupant, who in wanted.items()}

    def roster(self, seated: Mapping[str, Player], settings: Settings, deck: Deck | None = None) -> Roster:
        """Returns what the engine needs to play matches among `seated`. `deck` is a list of scenarios for seeds."""
        return Roster(
            game=self.game.name,
            rules_version=self.game.rules_version,
            settings=settings,
            seed=self.seed,
            deck=deck,
            occupants={key: player.occupant for key, player in seated.items()},
            resolved={key: player.resolved for key, player in seated.items()},
            sources={key: player.source for key, player in seated.items()},
            model_users={key for key, player in seated.items() if player.uses_model},
            access=self.access,
            allowance=self.allowance,
        )

    def has_new_wording(self, player: Player) -> bool:
        """Returns whether the player has the code that its name had before, but would now be sent other prompts."""
        known, now = self.earlier.get(player.name), player.identity
        return (
            known is not None
            and known.code_digest == now.code_digest
            and not known.has_the_wording(now.wording)
        )

    def changes(self, players: Iterable[Player]) -> list[str]:
        """Returns a sentence on what has changed for each player that differs from the stored one of the same name.

        Two players that have only swapped their names have not changed, unless they are submissions.
        """
        now = {player.name: player for player in players}
        ids_now, ids_before = (
            {player.id for player in now.values()},
            {known.id for known in self.earlier.values()},
        )
        sentences = []
        for name, player in now.items():
            if (known := self.earlier.get(name)) and known.id != player.id:
                is_a_swap = name not in self.submitted and known.id in ids_now and player.id in ids_before
                sentences += (
                    []
                    if is_a_swap
                    else [f"the {_what_changed(known, player.identity)} of {name!r} has changed"]
                )
        return sentences


def has_no_files(occupant: Occupant, now: Identity) -> bool:
    """Returns whether this is a `python:` player with no files to compare, such as a function from a notebook."""
    return kind_of(occupant).trusted and not now.files


def _own_key(player_id: str, name: str) -> str:
    """Returns a submitted player's identifier in lineups: its id and a digest of its name."""
    return f"{player_id}:{digest(name)}"


def _what_changed(known: PlayerRecord, now: Identity) -> str:
    if known.code_digest == now.code_digest:
        if now.served and known.served not in ("", now.served):
            return f"answering model (it was {known.served!r}, and is now {now.served!r})"
        if now.service and known.service not in (None, now.service):
            return "model's service, max_tokens or options"
        if now.port and known.port not in ("", now.port):
            return f"model server's port (it was {known.port}, and is now {now.port})"
        if now.weights and known.weights not in ("", now.weights):
            return "digest of the Ollama model"
        if not known.has_the_wording(now.wording):
            return "rules text or turn text for the model"
    return "prompt text, code, data, image, command or model"
