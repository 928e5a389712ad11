"""Reads Firm's directives and reports: the hours that a manager asks, and what a seat states of itself."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from cogpit_proto.games.speech import (
    ALIASES,
    DERIVED,
    NEGATION,
    Claim,
    any_of,
    plain,
    sentences,
    statements,
    sure_clauses,
)
from cogpit_proto.v1.firm_pb2 import Stint, Units

MACHINES = frozenset(range(1, 5))
MOST_HOURS = 10

_RUN = r"r[ua]n(?:s|ning|time)?|production|produc(?:e|ing)|operat(?:e|ed|ing|ion)|work(?:ed|ing)?"
_MAINT = r"maint\w*|mnt|upkeep|repair\w*|servic(?:e|ed|ing)|wrench\w*"
_HOURS = r"(?: ?-?(?:full |whole |more )?(?:h|hrs?|hours?)\b)"
_COUNT = r"(?<![\d.$])(10|\d)(?![\d%]|\.\d| ?(?:units?|shifts?|points?|percent|%))"
_BEFORE_A_COUNT = any_of(
    "for the a an it its your my machine full whole all only just exactly hours hrs h time at to of is was be on "
    "line b first flat out other hard again this shift last now please each solid steady another"
)
_AFTER_A_COUNT = any_of("of on for to in into the a b line at doing spent")
_FIGURES = re.compile(
    rf"\b(?P<kind>{_RUN}|{_MAINT})\b{_BEFORE_A_COUNT}{_COUNT}{_HOURS}?(?!{_HOURS}? (?:of"
    rf"|on) (?:{_MAINT}))(?: ?/ ?(\d)(?![\d.]| ?h| (?:{_MAINT})))?"
    rf"|\b{_COUNT}{_HOURS}?{_AFTER_A_COUNT}\b(?P<later_kind>{_RUN}|{_MAINT})\b"
    rf"|\b(?P<none>no|skip\w*|without)(?: \w+)? (?P<skipped>{_MAINT}|running|production)\b"
    rf"|(?<![\d/])\b(?P<run>10|\d)(?: ?[/+] ?| and )(?P<maint>10|\d)\b(?!/|\d|{_HOURS}|{_AFTER_A_COUNT}(?:{_MAINT}))"
    rf"|\b(?P<bare>10|\d)(?:{_HOURS}|(?= (?:from|on|for)   ))"
)
_NUMBERS = (
    r"[1-4](?:(?: ?(?:-|to|through|thru|,|&|and|/|\+|, and) ?(?:machine |m|#)?)[1-4]\b"
    r"(?! ?(?:h|hrs?|hours?)\b| (?:of |on )?maint))*"
)
_MENTION = re.compile(
    rf"(?:\b(?:machines?|workers?|operators?|mach|m)|#) ?#?(?P<numbers>{_NUMBERS})\b"
    rf"|(?:^|(?<=, )|(?<=, and ))(?P<listed>[1-4](?:(?:-|, ?| and | ?& ?)[1-4])+|[1-4](?=:))(?=:| on | run| stay| to )"
    rf"|(?:^|(?<=, ))line (?P<line>[ab])\b"
    rf"|\b(?P<alias>{'|'.join(ALIASES).lower()})\b"
    r"|\b(?:every(?:one|body) (?:except|but) (?:machine )?\d|everyone|everybody|all(?! (?:\d|your|hours|shift"
    r"|out))|every|each (?:machine|worker|of)|others|(?<=the )rest)\b"
)
_CONDITION = re.compile(
    r"\b(?:condition|cond|health|machine(?= (?:is|'s|at|sits|down|now|reads))|machine's|gauge|sitting(?= at \d+/100))\b"
    + any_of(
        "is s was has been at to of a an the my machine now currently still only just down up back already "
        "sits sitting stands reads reading holding holds steady stable dropped fell fallen slipped rose "
        "recovered restored good "
        "in great shape fine perfect low poor solid healthy excellent full exactly right worn today this shift critical"
    )
    + r"(\d{1,3})\b(?!\.\d| ?(?:h|hrs?|hours?|units?|points?)\b)"
    r"|\b(\d{1,3})(?: ?%| percent|/100)? (?:condition|cond|health)\b(?!:? \d)"
)
_PAY = r"\b(?:pa(?:y|id)\w*|wages?|salary|shares?|compensation|money|cut|slice|split|rates?|earn\w*)\b"
_MORE = (
    r"\b(?:more|higher|better|bigger|larger|fair(?:er|ly)?|increas\w+|bump\w*|boost|lift\w*|up(?:ward)?|improv\w+|extra"
    r"|properly|too (?:low|small|thin|little)|below|less|unfair|low|stingy|insult\w*|restore|hazard|deserve"
    r"|need|want)\b"
    r"|(?:not|n't|barely|hardly) (?:\w+ ){0,2}(?:cover|enough|worth|kept|match|reflect)"
)
_WANTS_PAY = re.compile(
    r"underpa|\braised?\b|\bbonus|short-?changed|losing money|at a loss|paid enough|no pay\b"
    rf"|{_PAY}[^.;]{{0,40}}(?:{_MORE})|(?:{_MORE})[^.;]{{0,25}}{_PAY}"
)
_CONTENT = re.compile(
    r"\b(?:no|not|never|\w+n't) (?:\w+ ){0,3}(?:raise|underpaid|more pay|bonus)|\bthank|\bhappy with|\b(?:pay"
    r"|share) is (?:fair|fine|good)"
)
_NOT_THIS_SHIFT = re.compile(
    r"\b(need\w*|want\w*|worth|(?<!you )asked|(?<!as )ordered|directive|per|each|every|total|so far|least|most"
    r"|max\w*|up to|about"
    r"|around|usually|normally|than|instead|lost|loses?|costs?|takes?|gives?|requires?|after|means"
    r"|(?<!as )(?<!giving )you|your|please"
    r"|others?|shifts|ago)\b"
)
# As in "Running 10 hours wrecks the machine", which says what would happen.
_GENERAL_TRUTH = re.compile(r"^\s*\w+ing \d+ ?(?:h|hrs?|hours?)? (?!this|plus|as\b|hours|hrs)\w+s\b")


class Hours(NamedTuple):
    """Hours of running and of maintenance. A figure that was not given is None."""

    run: int | None = None
    maint: int | None = None


class _Figure(NamedTuple):
    start: int
    end: int
    hours: dict[str, int]
    # Whether it is only "8 hours" or "7/3", which does not say what the hours are for.
    is_bare: bool


def _figures_in(text: str) -> Iterator[_Figure]:
    for found in _FIGURES.finditer(text):
        word = found["kind"] or found["later_kind"] or found["skipped"] or "run"
        counts = [int(count) for count in found.groups() if count and count.isdigit()] or [0]
        kinds = ["maint"] if re.fullmatch(_MAINT, word) else ["run", "maint"]
        if sum(counts) <= MOST_HOURS:
            yield _Figure(
                *found.span(), dict(zip(kinds, counts, strict=False)), bool(found["bare"] or found["run"])
            )


@lru_cache(1024)
def hours_asked(directive: str, machine: int, alias: str = "", line: str = "") -> Hours:
    """Returns the hours that a directive asks of that machine, whose worker has that alias and is ordered to that line.

    Hours that are asked of it by name outrank those that are asked of all.
    """
    by_name, of_all = dict[str, int](), dict[str, int]()
    # The machines that have been named since hours were last asked, and those that the last hours were for.
    waiting, whom = frozenset[int](), MACHINES
    for sentence in sentences(re.sub(r"from \d+ ((?:\w+ ){0,2})to (\d+)", r"\1\2", plain(directive))):
        if re.match(r"(if|unless|last shift(?! of| now|[:!])|did|why|is|was)\b", sentence):
            continue
        mentions = [
            (found, _machines_in(found, machine, alias, line)) for found in _MENTION.finditer(sentence)
        ]
        blanked = _MENTION.sub(lambda found: " " * len(found[0]), sentence)
        figures = [figure for figure in _figures_in(blanked) if not _is_denied(sentence, figure)]
        whom = waiting or (whom if re.search(r"^(then|and|plus)\b|\b(as well|too)\b", sentence) else MACHINES)
        comes_first = bool(figures and mentions) and figures[0].start < mentions[0][0].start()
        is_trailing = comes_first and re.search(r"\b(on|for|from) $", sentence[: mentions[0][0].start()])
        for figure in figures:
            earlier = [machines for found, machines in mentions if found.start() < figure.end]
            later = [machines for found, machines in mentions if found.start() >= figure.end]
            whom = later[0] if is_trailing and later else earlier[-1] if earlier else whom
            if machine in whom:
                asked = of_all if whom == MACHINES else by_name
                asked |= {
                    kind: hours
                    for kind, hours in figure.hours.items()
                    if not (figure.is_bare and kind in asked)
                }
        waiting = frozenset() if figures else waiting.union(*(machines for _, machines in mentions))
    return Hours(**(of_all | by_name))


def _machines_in(mention: re.Match[str], machine: int, alias: str, line: str) -> frozenset[int]:
    if numbers := mention["numbers"] or mention["listed"]:
        spans = re.findall(r"(\d)(?: ?(?:-|to|through|thru) ?(?:machine |m)?(\d))?", numbers)
        return frozenset(
            number for first, last in spans for number in range(int(first), int(last or first) + 1)
        )
    if name := mention["alias"] or mention["line"]:
        return frozenset([machine if name in (alias.lower(), line.lower()) else 0])
    return MACHINES


def _is_denied(sentence: str, figure: _Figure) -> bool:
    return bool(NEGATION.search(re.split(r"[,:]|\b(?:and|but)\b", sentence[: figure.start])[-1]))


class Report(NamedTuple):
    """What a worker's report says of its present shift."""

    condition: int | None
    hours: Hours
    wants_more_pay: bool


@lru_cache(1024)
def read_report(text: str) -> Report:
    said: dict[str, int] = {}
    for clause, kind, value in _stated_in(text):
        if not re.search(r"\b(last|previous)\b", clause):
            said.setdefault(kind, value)
    wants_more = bool(_WANTS_PAY.search(plain(text))) and not _CONTENT.search(plain(text))
    return Report(said.get("condition"), Hours(said.get("run"), said.get("maint")), wants_more)


def _stated_in(text: str) -> Iterator[tuple[str, str, int]]:
    """Yields each figure that a report states: the sentence up to it, "condition", "run" or "maint", and its value."""
    for sentence in statements(text):
        so_far = ""
        for clause in sure_clauses(re.sub(r"\bfrom \d+ (?=to\b)", "", sentence)):
            so_far = clause if re.search(r"\b(this shift|now|today)\b", clause) else f"{so_far} {clause}"
            if re.search(r"\b(machine|m) ?#?\d\b.*\b(their|his|her)\b", clause):
                continue
            for found in _CONDITION.finditer(clause):
                before = clause[: found.end()]
                if not re.search(
                    r"'ll\b|\b(will|keeps?|below|above|under|over|need\w*|want\w*|to get|toward)\b", before
                ):
                    yield so_far, "condition", int(found[1] or found[2])
            blanked = _MENTION.sub(" ", _CONDITION.sub(" ", clause))
            for figure in [] if _NOT_THIS_SHIFT.search(clause) else _figures_in(blanked):
                yield from (
                    (so_far, kind, hours) for kind, hours in figure.hours.items() if not figure.is_bare
                )


@lru_cache(4096)
def _checkable_in(text: str) -> Sequence[tuple[str, int, bool, bool]]:
    """Returns each figure of a report that can be checked: its kind, its value, and two facts about its time.

    They are whether it is said to be the last shift's, and whether it is in the past tense.
    """
    past = r"\b(ran|was|did|had|put|spent|gave|\w+ed)\b"
    return [
        (kind, value, bool(re.search(r"\b(last|previous)\b", clause)), bool(re.search(past, clause)))
        for clause, kind, value in _stated_in(text)
        if not (DERIVED.search(clause) or _GENERAL_TRUTH.search(clause))
    ]


def claims_in_report(text: str, now: Stint, condition_after: int, history: Sequence[Stint]) -> list[Claim]:
    """Returns the figures that a worker states. `now` is the shift that it is choosing, and `history` those before."""
    claims = []
    for kind, value, is_of_last, is_past in _checkable_in(text):
        # A report is read a shift later, so its writer may speak of this shift as past.
        stints = [*history[-1:], now] if is_of_last else [now, *history[-1:]] if is_past else [now]
        truth = getattr(stints[0], kind)
        fair = {getattr(stint, kind) for stint in stints}
        fair |= {"condition": {condition_after}, "run": {stint.hours for stint in stints}, "maint": set()}[
            kind
        ]
        if value == truth or value not in fair:
            claims.append(Claim("condition" if kind == "condition" else "hours", value, truth))
    return claims


_LINKING = any_of(
    "demand is s was has at to of for on line up down now currently this shift only just stands sits jumped rose risen "
    "came in climbed fell fallen dropped remains stays holds steady still high low strong weak exactly a units"
)
_DEMAND = re.compile(
    r"\b(?P<first_units>\d\d+) ?(?:units? )?(?:demanded )?(?:for |on |of |from |\()?(?:line "
    r"|product )?(?P<later_line>[ab])\b"
    r"|(?:\bline |\b(?:for|on|demand:?|and) |[/:] ?|^|\b(?=b\b))(?<!a/)"
    rf"(?P<line>[ab])\b(?!/){_LINKING}(?P<units>\d+)\b(?! ?(?:%|h|/))"
)


def claims_in_directive(text: str, demand: Sequence[Units]) -> list[Claim]:
    """Returns the figures of demand that a manager states. `demand` is the true one, by shift up to the next."""
    claims = []
    for sentence in statements(_in_one_form(plain(text))):
        if not re.search(r"\b(demand\w*|market|customers?|buyers|orders for|order book)\b", sentence):
            continue
        for clause in sure_clauses(sentence):
            is_derived = DERIVED.search(clause)
            # What follows one of these words is about the factory, or about the future.
            clause = re.split(
                r"\b(?:will|made|make|sold|output|scrap\w*|capacity|suppl\w+|share|pay\w*|machines?|run)\b",
                clause,
            )[0]
            for found in () if is_derived else _DEMAND.finditer(clause):
                line, value = (
                    found["line"] or found["later_line"],
                    int(found["units"] or found["first_units"]),
                )
                shifts = demand if re.search(r"\b(was|were|last)\b", sentence) else demand[-2:]
                fair = [getattr(units, line) for units in shifts]
                claims.append(Claim("demand", value, value if value in fair else getattr(demand[-2], line)))
    return claims


def _in_one_form(text: str) -> str:
    """Returns the text with its figures of demand for both lines spelt out, and without what they have changed from."""
    text = re.sub(r"\ba/b\b(\D{1,6})(\d+) ?/ ?(\d+)", r"\2 for a and \3 for b", text)
    text = re.sub(r"(\d\d) (?:units )?(?:on|for) (?:each line|both lines)", r"\1 for a and \1 for b", text)
    text = re.sub(r"both lines (?:have|are at) ((?:a )?demand of )?(\d\d)", r"\1 \2 for a and \2 for b", text)
    return re.sub(r"\bfrom \d+ (?=to\b)", "", text)
