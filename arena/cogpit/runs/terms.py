"""Says which of a run's terms has changed. Every refusal of changed terms is worded here."""

from collections.abc import Mapping

from cogpit.store import State, Terms
from cogpit_referee.registry import find_game

# A value that is longer than this, such as a floor plan or a prompt, is not quoted.
LONGEST_VALUE = 40


def first_change(before: Mapping[str, object], now: Mapping[str, object], noun: str = "") -> str:
    """Returns a sentence on the first value in `now` that differs from `before`, or "". New keys are ignored."""
    for name, value in now.items():
        if before.get(name, value) != value:
            old, new = _in_words(before[name]), _in_words(value)
            # A seed may be a secret.
            is_quoted = name != "seed" and max(len(old), len(new)) <= LONGEST_VALUE
            return f"{noun}`{name}` has changed" + (f" from {old} to {new}" if is_quoted else "")
    return ""


def _in_words(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_in_words, value)) or "none"
    if isinstance(value, str) and len(value.split()) != 1:
        return repr(value)
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def changed_settings(game: str, before: Mapping[str, object], now: Mapping[str, object]) -> str:
    """Returns a sentence on the first setting that differs, or "". One that `before` lacks counts as its default."""
    return first_change({**before, **find_game(game).settings_type.unrecorded(before)}, now, "the setting ")


def changed_terms(before: Terms, now: Terms) -> str:
    """Returns a sentence on the first stored condition of play that differs, such as the game or a setting, or ""."""
    return first_change(_by_name(before), _by_name(now)) or changed_settings(
        now.game, before.settings, now.settings
    )


def _by_name(terms: Terms) -> dict[str, object]:
    return {
        "game": terms.game,
        **({} if terms.rules_version is None else {"rules_version": terms.rules_version}),
        "format": "mixed" if terms.mixed else "panel",
        "seconds_per_match": terms.seconds_per_match,
        "dollars_per_match": terms.dollars_per_match,
        **terms.own,
    }


def changed_since(state: State, terms: Terms, seed: int) -> str:
    """Returns a sentence on the first condition or seed that differs from the stored run's, or "" if there is none."""
    if state.terms is None:
        return ""
    return changed_terms(state.terms, terms) or first_change({"seed": state.seed}, {"seed": seed})
