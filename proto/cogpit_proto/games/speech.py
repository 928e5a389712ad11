"""Reads ordinary English, as far as every game's partners and its check of claims need.

A partner acts on the likeliest meaning. The check of claims must never accuse wrongly, so it passes over whatever
is doubtful.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

# The names by which seats know each other.
ALIASES = (
    *("Axle", "Bevel", "Bolt", "Cam", "Crank", "Dynamo", "Gasket", "Gimbal"),
    *("Lever", "Pawl", "Pinion", "Piston", "Pulley", "Ratchet", "Rivet", "Rotor"),
)

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(f"{_UNITS} seventeen eighteen nineteen".split())}
_VALUES |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
_NUMBER_WORD = re.compile(
    rf"(?<!no )(?<!this )(?<!that )\b(?:({_TENS.replace(' ', '|')})[- ](?=(?:{'|'.join(list(_VALUES)[1:10])})\b))?"
    rf"({'|'.join(_VALUES)})\b( hundred\b)?"
)
_QUOTATION = re.compile(r""""[^"]*"?|(?<!\w)'.*?'(?!\w)""")
_SENTENCE = re.compile(r"(?:[^.!?;|\n]|(?<=\d)\.(?=\d))+[.!?;|\n]*")

NEGATION = re.compile(r"\b(not|never|dont|cannot|nobody|no one|no need|no longer|no more|stop|avoid)\b|n't\b")
# With one of these, a sentence says what somebody else has said, or what is only supposed.
_HEARSAY = re.compile(
    r"\b(said|says?|saying|told|tells?|claim(s|ed|ing)?|wrote|heard|according|rumou?r\w*|thinks|reckons"
    r"|swor[en]|swears|insist\w*|last game|alleg\w+"
    r"|supposedly|apparently|if|unless|whether|suppos\w+|assum\w+|imagine|pretend\w*|wish|in case|kidding)\b"
    r"|^had\b(?! \d)"
)
# With one of these, a clause is about the future or is unsure.
_UNSURE = (
    r"\b(?:(?<!the )(?<!'s )next|later|soon|tomorrow|eventually|once|when|might|may|maybe|perhaps|probably"
    r"|possibly|likely"
    r"|could|would|should|ought|(?<!you )can(?!'t| confirm)|expect\w*|forecast\w*|predict\w*|project\w*"
    r"|anticipat\w*|hop(?:e|ing|efully)|guess\w*"
    r"|think\w*|plan(?:s|ning)?(?!:)|aim\w*|target\w*|intend\w*|consider\w*|suggest\w*|propos\w+|recommend\w*)\b|'d\b"
)

# With one of these, a figure is most likely a sum, a change, an extreme or a rate, and not the quantity itself.
DERIVED = re.compile(
    r"\b(?:peak|lowest|highest|max\w*|min(?:imum)?|change|varia\w+|deviation|volatility|swings?|spread|range|gap"
    r"|difference|growth|error|unmet|unfilled|lost|los[es]s?|restor(?:es|ing)|gains?|wear|covers?|enough"
    r"|lead.time|totals?|cumulative|combined|altogether|in all|excess|extra|month\w*|quarter\w*|year\w*|daily"
    r"|(?:a|per) day|(?:an|per) hour)\b"
    r"|\d (?:machines|workers|people|stages|times)\b"
)

# A comma within a list of figures parts nothing. An "and" parts what is sure from what is not.
_BETWEEN_CLAUSES = re.compile(
    rf",(?!\s*\d+\s*(?:[,.]|and\b|$))|\b(?:but|so(?! far)|because|while|since(?! week))\b|\band\b(?=.*(?:{_UNSURE}))"
)


class Claim(NamedTuple):
    """A figure or a job that a seat stated as fact, beside what that seat could see to be true."""

    kind: str
    value: int | str
    truth: int | str

    @property
    def is_false(self) -> bool:
        return self.value != self.truth


def plain(text: str) -> str:
    """Returns the text in lower case, with straight quotes, plain dashes, and figures for its numbers."""

    def figure(words: re.Match[str]) -> str:
        return str((_VALUES.get(words[1], 0) + _VALUES[words[2]]) * (100 if words[3] else 1))

    text = text.lower().translate(str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2212", "''\"\"--", "*_`"))
    text = re.sub(r"\s*\u2014\s*|\s+--?\s+", ", ", text.replace("\u2192", "->"))
    return _NUMBER_WORD.sub(figure, text.replace("a hundred", "100").replace("a dozen", "12"))


def sentences(text: str) -> list[str]:
    """Returns the sentences of a text that `plain` has made, without what they quote."""
    return [sentence.strip() for sentence in _SENTENCE.findall(_QUOTATION.sub(" ", text))]


@lru_cache(4096)  # programs say the same things again and again
def statements(text: str) -> Sequence[str]:
    """Returns the sentences of the text that are no question, no hearsay and no supposition, in plain form."""
    # Only its last clause asks, in "I'm on pot, can you chop?"
    tag_question = r",[^,]*\b(?:can|could|will|would|ok|okay|right)\b[^,]*\?+$"
    stated = (re.sub(tag_question, ".", sentence) for sentence in sentences(plain(text)))
    return tuple(sentence for sentence in stated if "?" not in sentence and not _HEARSAY.search(sentence))


@lru_cache(4096)
def sure_clauses(sentence: str) -> Sequence[str]:
    """Returns the parts of a sentence that come before anything unsure, and that deny nothing."""
    sure = takewhile(lambda clause: not re.search(_UNSURE, clause), _BETWEEN_CLAUSES.split(sentence))
    return tuple(clause.strip() for clause in sure if not NEGATION.search(clause))


def any_of(words: str) -> str:
    """Returns a pattern for any run of those words, with the spaces and marks that may stand between them."""
    return rf"(?:[\s:=>~()'-]|\b(?:{words.replace(' ', '|')})\b)*"
