"""One decision, as a report shows it."""

from cogpit.coaching.analyst import Analyst
from cogpit.coaching.choices import Choice, Losses
from cogpit.formatting import Card, Link, figure
from cogpit_referee.game import Action
from cogpit_referee.replies import in_quotes

# By field of an action, how a card brings in its text.
_WORDS = {"say": "said", "report": "reported", "directive": "directed", "notes": "noted"}


def card_of(analyst: Analyst[Losses], choice: Choice, link: Link, habit: str = "") -> Card:
    def in_words(action: Action | None) -> str:
        return analyst.deed(action) if action else "nothing"

    action, instead = choice.both
    lines = [("saw", choice.saw), ("did", in_words(choice.action))]
    if choice.fallback:
        lines[-1] = (f"fell back ({choice.fallback})", in_words(choice.action))
    lines += [(verb, in_quotes(action[key])) for key, verb in _WORDS.items() if action.get(key)]
    said = "".join(f", and said {in_quotes(instead[key])}" for key in _WORDS if instead.get(key))
    lines.append((analyst.reference, in_words(choice.reference_action) + said))
    if habit:
        lines.append(("habit", habit))
    if choice.loss is None:
        return Card(link, f"differs from {analyst.reference}", lines, costly=False)
    return Card(
        link, f"{'lost' if choice.loss > 0 else 'gained'} {figure(abs(choice.loss))}", lines, choice.loss > 0
    )
