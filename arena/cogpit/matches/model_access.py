"""Which models a run's players may call, and the keys that must therefore be kept from them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cogpit.matches.seat_kinds import ModelUse, kind_of
from cogpit_referee.models import Model, ModelTable, variables_holding
from cogpit_referee.seats.seat import Occupant


class Access(NamedTuple):
    """It holds no key, so it can be sent to a worker."""

    # By id, the model of each player that might consult one.
    models: Mapping[str, Model] = {}
    # Of those, the ones that have a key, or need none.
    offered: Mapping[str, Model] = {}
    # The variables that a launched player does not get. Any other key is not the gateway's, and may be a bot's own.
    withheld: frozenset[str] = frozenset()


def access_for(occupants: Iterable[Occupant]) -> Access:
    kinds = {occupant: kind_of(occupant) for occupant in occupants}
    ids = {occupant.model_id for occupant, kind in kinds.items() if kind.model_use is not ModelUse.NEVER}
    if not (ids or any(kind.command(occupant) for occupant, kind in kinds.items())):
        return Access()
    table = ModelTable()
    models = {model_id: table[model_id] for model_id in sorted(ids)}
    offered = {model_id: model for model_id, model in models.items() if not model.lacks_key}
    holding_keys = table.key_variables().union(*(model.key_variables for model in offered.values()))
    return Access(models, offered, variables_holding(holding_keys))


def users_by_model(users: Iterable[Occupant]) -> dict[str, str]:
    """By a model's id, the names of those that consult it, for a message."""
    names = defaultdict(list)
    for occupant in users:
        names[occupant.model_id].append(repr(occupant.name))
    return {model_id: ", ".join(dict.fromkeys(names[model_id])) for model_id in sorted(names)}
