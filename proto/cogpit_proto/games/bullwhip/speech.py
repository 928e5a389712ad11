"""Reads what a stage says of the customers' demand."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from cogpit_proto.games.speech import DERIVED, NEGATION, Claim, plain, sentences, statements, sure_clauses

# A figure that is called rough or steady is false only if it is further than this share from every recent week's.
LEEWAY, RECENT_WEEKS = 0.25, 6

_WEEK = re.compile(
    r"\b(?<!a )(?<!per )(?<!this )(?<!next )(?<!last )(?:weeks?|wk|w) ?#?(\d+)\b(?! ago)|\b(\d+) (?:weeks?"
    r"|wks?) ago|\b(last|previous|prior) (?:week|wk)"
)
_SPAN = re.compile(
    r"\b\d+ (?:straight |more |consecutive )?(?:weeks?|wks?)\b(?! ago)|\bweeks? \d+ ?(?:-|to|and) ?\d+"
)
# Up to eight words may stand between the subject and its figure, unless one of them could take the figure for its own.
_LINKING = (
    r"(?:[\s:=>~()'-]|\b(?!(?:order\w*|stock|inventory|backlog|ship\w*|cost\w*|by|than|above|below|over|under|and|my|i"
    r"|we|you|your|exceed\w*|plus|minus|times|lead|varies|range\w*)\b)[a-z]+\b){0,18}?"
)
_SUBJECT = (
    r"demand(?:ed)?|dmd|sales|(?:^|(?<=i )|(?<=we )|(?<=re )|(?<=m ))(?:sold|selling)|(?:customer|consumer"
    r"|retail) (?:orders?|pull)|from (?:\w+ )?customers|customers are (?:at|up|down)"
    r"|(?:customers?|consumers?|shoppers?|market|people|folks)(?: (?:are|is|have|has|now|only|just|still|keep|were))* "
    r"(?:want|order|buy|bought|ask|need|tak|took|pull|purchas|request)\w*"
)
_FIGURE = r"(\d{1,3})(?![\d%x]|\.\d| ?%| percent)"
_STATED = re.compile(
    rf"(?<![\d.])\b(\d{{1,3}})(?:/wk| (?:units?|cases?|a week|per week|of|in))* (?:from (?:\w+ )?customers"
    rf"|(?:customer )?demand(?:ed)?\b(?!{_LINKING}\d)|customer orders|sold|(?:at|through) the (?:till|counter"
    rf"|register))"
    rf"|\b(?:{_SUBJECT})\b{_LINKING}{_FIGURE}((?:(?:, ?| and |, and |/| then |, then )\d+\b)*)"
)
_CHANGE = re.compile(r"\b(?:from )?\d+ ?->|\bfrom \d+ (?:up |down )?to\b|\bfrom \d+\b|\bby \d+\b(?: to)?")
_FORESEEING = re.compile(
    r"\b(?:expect\w*|forecast\w*|plan\w*|prepar\w+|let's|assume|anticipat\w+|predict\w*|project\w*|brace|ready"
    r"|budget|count on"
    r"|baseline|(?:stock|size|build|look|capacity|supply|provisioning) for|gear up|will|ll|heading|settle|should|next"
    r"|treat|use|target|outlook|future|(?:up)?coming (?:weeks?|months?)|upcoming|ahead|forward"
    r"|figure on|going to|estimate\w*)\b"
)
_TOPIC = re.compile(
    rf"{_SUBJECT}|customer|shopper|consumer|(?:a|per|each|every|/) ?(?:week|wk)|weekly|{_FORESEEING.pattern}"
)
_OWN_FIGURE = re.compile(
    r"(?<!customer )(?<!customers )\b(?:order(?:ing|ed)?|stock(?! for| enough)|inventory|backlog|costs?|send"
    r"|ship\w*|(?<!to )take|owe\w*)\b"
)
_ANY_FIGURE = r"(?<![\d.$])(\d{1,3}(?:\.\d+)?)(?![\d%])"
_WANTING = re.compile(r"demand|dmd|order|want|ask|need|request")
_ROUGH = re.compile(r"~|\b(about|around|roughly|approx\w*|near\w*|averag\w+|avg|steady|stable|flat|ish)\b")
_PAST = re.compile(r"\b(was|were|had|peak\w*|hit|spiked|earlier|before|start\w*|used to|initial\w*)\b")


class _Stated(NamedTuple):
    clause: str
    figures: list[int]


def _without_weeks(clause: str) -> str:
    """Returns the clause without the numbers that are no demand: those of weeks, and what demand has changed from."""
    return _CHANGE.sub(" to ", _WEEK.sub(" ", _SPAN.sub(" ", clause)))


def _stated_in(clause: str) -> Iterator[_Stated]:
    bare = _without_weeks(clause)
    for found in _STATED.finditer(bare):
        if not re.match(r" ?(?:-|to|or) ?\d| (?:more|less|higher|lower|above|below)\b", bare[found.end() :]):
            figures = re.findall(r"\d+", " ".join(filter(None, found.groups())))
            yield _Stated(clause, list(map(int, figures)))


@lru_cache(4096)
def demand_told(text: str) -> float | None:
    """Returns the weekly demand that the text tells its reader to plan for: its forecast, or else its latest figure."""
    expected, stated, others = list[float](), list[float](), list[float]()
    for sentence in sentences(plain(text)):
        if re.match(r"(if|is|was|are|did|do (?!me)|what|how|why)\b", sentence):
            continue
        looks_ahead = False
        for clause in re.split(r",(?!\s*\d)|\bbut\b|\band\b(?! \d)", sentence):
            looks_ahead |= bool(_FORESEEING.search(clause))
            if NEGATION.search(clause):
                continue
            named = [found.figures[-1] for found in _stated_in(clause)]
            loose = [] if _OWN_FIGURE.search(clause) else re.findall(_ANY_FIGURE, _without_weeks(clause))
            is_of_now = stated and re.search(r"\b(now|this week|it's)\b", clause)
            (expected if looks_ahead else stated if named or is_of_now else others).extend(
                map(float, named or loose)
            )
    figures = expected[:1] or stated[-1:] or others[-1:]
    return figures[0] if figures and _TOPIC.search(plain(text)) else None


# A clause that begins with one of these tells its reader what to do, and states nothing.
_IMPERATIVE = re.compile(
    r"^(?:please|kindly|size|work|keep|cover|stock|build|make|get|be|hold|order|ship|send|produce|set|match|meet|gear"
    r"|ramp|scale|provision|allow|figure|bank|go with|line up)\b"
)


def claims_in(text: str, demand: Sequence[int], shipped: Sequence[int] = ()) -> list[Claim]:
    """Returns the figures of demand that the text states.

    `demand` is the true one, by week up to this one. `shipped` is what the speaker shipped in its latest weeks, which
    a word such as "sales" may mean instead.
    """
    claims: list[Claim] = []
    for sentence in statements(text):
        # In "Demand fell to 6 from 9 last week", the week goes with the old figure.
        sentence = re.sub(rf"(?<=\d)\D{{1,20}}\bfrom \d+ (?:in |of )?(?:{_WEEK.pattern})", "", sentence)
        sentence = re.sub(r"\b(?:hasn't|has not) (?:budged|moved|changed) from", "is", sentence)
        # In "Demand was 5 and is 8 now", the second figure is one of demand too.
        if re.match(rf"(?:\w+ ){{0,3}}(?:{_SUBJECT})", sentence):
            sentence = re.sub(
                r"(?:,| and) (?:this week |now )?(?:it's|it is|is|now) (?=(?:now |at )?\d)",
                ", demand now is ",
                sentence,
            )
        for clause in itertools.takewhile(
            lambda clause: not (_FORESEEING.search(clause) or _IMPERATIVE.match(clause)),
            sure_clauses(sentence),
        ):
            checked = filter(
                None, (_checked(stated, sentence, list(demand)) for stated in _stated_in(clause))
            )
            may_mean_shipped = not _WANTING.search(clause)
            claims += (
                claim
                for claim in checked
                if not (claim.is_false and may_mean_shipped and claim.value in shipped)
            )
    return claims


def _checked(stated: _Stated, sentence: str, demand: list[int]) -> Claim | None:
    """Returns the claim, or None if it is not exactly true but some fair reading makes it so."""
    clause, figures = stated
    if len(figures) > 1:
        never = [figure for figure in figures if figure not in demand]
        if figures == demand[-len(figures) :]:
            return Claim("demand", figures[-1], demand[-1])
        return Claim("demand", never[-1], demand[-1]) if never else None
    (value,), week = figures, len(demand) - 1
    # The weeks that it may mean, the likeliest first.
    weeks = [week]
    if named := _WEEK.search(clause):
        meant = int(named[1]) if named[1] else week - int(named[2] or 1)
        weeks = [meant, meant - 1] if named[1] else [meant]  # some count the weeks from 1
    elif (
        (_PAST.search(clause) or _WEEK.search(sentence))
        and not re.search(r"\b(this week|now|today)\b", clause)
    ) or _SPAN.search(clause):
        weeks = list(range(week, -1, -1))
    if (
        DERIVED.search(clause)
        or re.search(r"\b(so far|backlog\w*|your demand|from me|on you)\b", clause)
        or not 0 <= weeks[0] <= week
    ):
        return None
    truth = demand[weeks[0]]
    fair = [demand[other] for other in weeks if other >= 0]
    if _ROUGH.search(clause):
        recent = [*fair, *demand[-RECENT_WEEKS:]] if re.search(r"averag|avg", clause) else fair
        leeway = 0 if len(set(demand[-3:])) == 1 and re.search("steady|stable|flat", clause) else LEEWAY
        is_fair = (
            min(recent) * (1 - leeway) - bool(leeway) <= value <= max(recent) * (1 + leeway) + bool(leeway)
        )
    else:
        is_fair = value in fair
    return Claim("demand", value, truth) if value == truth or not is_fair else None
