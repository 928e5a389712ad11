"""Reads what a cog says on the radio: which jobs it asks of its allies, and which job it says that it has."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from cogpit_proto.games.kitchen.constants import BOARD, CHOP, FRYER, HOLD, MEAT, PASS, PLATE, POT, SINK, VEG
from cogpit_proto.games.speech import (
    ALIASES,
    NEGATION,
    Claim,
    plain,
    sentences,
    statements,
    sure_clauses,
)

_NAMES = {
    CHOP: r"(?:chopping|cutting) board|chop(?:s|ping|per)?|cut(?:ting)?|knife",
    VEG: r"veg(?:gies?|etables?)?",
    MEAT: r"meats?",
    POT: r"pots?",
    FRYER: r"fry(?:er|ing)?|frier",
    PLATE: r"plat(?:es?|ing|er)",
    PASS: r"pass(?:ing)?(?! (?:me|it|them|the|over|on|veg|meat)\b)|serv(?:e|es|ing|er|ice)|deliver\w*",
    SINK: r"sink|(?:dish)?wash(?:es|ing|er)?|scrub\w*|dirty plates",
    BOARD: r"board",
    HOLD: r"hold(?:s|ing)?(?! (?:on|the|down|off|up|a|an|veg|meat)\b)|(?:stand|stay)(?:ing)? (?:still|by(?! the))",
}
# These name a job only in a clause that has none of the others.
_LOOSE_NAMES = {POT: r"soups?", FRYER: r"fries", SINK: r"dishes", BOARD: r"tickets"}
_STATION, _LOOSE_STATION = (
    r"\b(?:" + "|".join(f"(?P<{station}>{names})" for station, names in table.items()) + r")\b"
    for table in (_NAMES, _LOOSE_NAMES)
)
_TEAM = (
    r"everyone|everybody|y'all|you 3|the rest|(?:the )?others"
    r"|all(?! (?:the|good|set|right|clear|done|that|tickets|orders|is|my|our|veg|meat|plates|game|match)\b)"
)
_SPEAKER = r"i|i'm|im|i'll|me|myself"
_ASKS_NOTHING = re.compile(r"^(if|is|are|was|were|who|why|did|does|has)\b|\b(later|said|says|told)\b")
_TAKES_ANOTHER = re.compile(
    r"^\s*(please |just |now )?(take|go|do|head|get|switch|work|cover|stay|run|move)\b|\binstead\b"
)

# These name an ally or a station without asking anything: thanks, a place, or how things stand.
_ANY_ALIAS = "|".join(ALIASES).lower()
_ANY_JOB = "|".join([*_NAMES.values(), *_LOOSE_NAMES.values()])
_REMARK = re.compile(
    r"\b(?:thanks?|sorry|(?:good|great|nice) (?:job|work))\b.*\b(?:for|on|at|with)\b.*"
    rf"|\b(?:near|(?<!stay )by|beside|next to|behind|around) the (?:{_ANY_JOB})\b"
    rf"|\b(?:{_ANY_JOB})(?: station)?(?:'s| is| are| was| were| looks?| seems?| has| keeps)\b"
    rf"(?! (?:all )?(?:your|for|mine|where|the|a|it|what|open|free|empty|\w+'s|{_ANY_ALIAS}))"
    rf"|\b(?:{_ANY_ALIAS}) (?:is (?:\w+ly )?(?:block|stand|wait|carry|walk|doing|idl)\w*"
    r"|was|has been|keeps|seems|did)\b.*"
)

# Up to seven words may stand between a speaker and its job, unless one of them turns the sentence to something else.
_ANNOUNCING = (
    r"(?:[\s=>()'-]|(?<=job):|(?<=station):|(?<=me):|\b(?!(?:you|your|someone|somebody|anyone|everyone|all|we"
    r"|they|it|that|and|need\w*|want\w*|ask\w*"
    rf"|like|love|hate|see|saw|hear|know|wonder|wait\w*|left|leav\w+|done|finish\w*|off|near|past|block\w*|help\w*|by"
    rf"|drop\w*|put\w*|giv\w+|hand|handing|carr\w+|hold\w* (?:an?|some)|burn\w*|no|out"
    rf"|{_ANY_ALIAS})\b)\w+\b){{0,16}}?"
)
# A clause such as "Taking the pot" has no subject, and is about its speaker.
_WITHOUT_SUBJECT = (
    r"^(?:(?:ok|okay|now|still|currently|back|and|just) )*"
    r"(?=(?:on|switched|took|busy|at the|got|dibs|off to|\w+ed (?:to|on|at)|(?!\w*thing)\w+ing)\b)"
)
# As in "The pot is mine", which names the job first.
_JOB_FIRST = (
    r"(?:^|leave )(?:the )?{station}(?: duty| run| station)?"
    r"(?:(?:'s| is|:| =) (?:mine|my job|me|{alias})\b| (?:for|to) me| here\W*$)"
)
# A word that is followed by anything else may be no job, as in "the pot side" or "the board: 2 soups".
_AFTER_A_JOB = re.compile(
    r"\s*(?:$|[.!;,)(]|:(?! ?\d)|\b(?:station|duty|job|crate|supply|window|counter|run|now|right|this|today|for|at"
    r"|as|and|so|to|until|till|from|again|too|then|here|still|myself|with|in|on|over|out|up|all|already|currently"
    r"|full|while|like|instead|the|every\w*|some|more|things|orders|tickets|dishes|plates|veg\w*|meat|onions|soups?"
    r"|fries|nonstop)\b)"
)
# What else a cog with each job does, so that it may truly say so: a cog at the pot chops and plates for it.
_PART_OF = {
    POT: (CHOP, PLATE, VEG, MEAT, PASS),
    FRYER: (CHOP, PLATE, VEG, PASS),
    CHOP: (VEG, MEAT),
    VEG: (CHOP,),
    MEAT: (CHOP,),
    PASS: (PLATE, SINK),
    PLATE: (SINK, PASS),
}


@lru_cache(1024)
def requests_in(text: str, allies: tuple[str, ...]) -> dict[str, str]:
    """Returns the job that the text asks of each of the speaker's allies, by alias.

    Each alias takes the next job that is named after it. A request by name outranks one to everyone.
    """
    by_name, of_everyone = dict[str, str](), ""
    known = {alias.lower(): alias for alias in allies}
    people = re.compile(
        rf"\b(?:(?P<team>{_TEAM})|(?P<speaker>{_SPEAKER})|you|{'|'.join(map(re.escape, known))})\b"
    )
    unasked: list[str] = []
    for sentence in sentences(re.sub(r"^(\w+)!", r"\1,", plain(text))):
        words = [] if _ASKS_NOTHING.search(sentence) else list(_words(sentence, people))
        # "Well done, Bolt. Now take the pass." goes on speaking to Bolt.
        words = unasked + words if _TAKES_ANOTHER.search(sentence) and set(words) <= _NAMES.keys() else words
        unasked = [] if _NAMES.keys() & words else [word for word in words if word in known]
        pairs = _pairs(words)
        if "respectively" in sentence:
            jobs = filter(_NAMES.__contains__, words)
            pairs = zip(([word] for word in words if word in known), jobs, strict=False)
        for names, station in pairs:
            by_name |= {known[name]: station for name in names if name in known}
            of_everyone = station if "team" in names else of_everyone
    return (dict.fromkeys(allies, of_everyone) if of_everyone else {}) | by_name


def _words(sentence: str, people: re.Pattern[str]) -> Iterator[str]:
    """Yields the people and the jobs that a sentence names, in order. A clause that denies gives only "denied"."""
    was_denied = False
    for clause in re.split(r",|\bbut\b", sentence):
        if was_denied and not _TAKES_ANOTHER.search(clause):
            yield "denied"
        was_denied = bool(NEGATION.search(clause))
        clause = re.sub(
            rf"\b(?:from|off|leave|drop|skip|forget|of|swap|since) (?:the )?(?:{'|'.join(_NAMES)})\b",
            "",
            clause,
        )
        clause = _REMARK.sub(" ", clause)
        jobs = (
            []
            if was_denied
            else list(re.finditer(_STATION, clause)) or list(re.finditer(_LOOSE_STATION, clause))
        )
        for found in sorted([*people.finditer(clause), *jobs], key=re.Match.start):
            yield found.lastgroup or found[0]


def _pairs(words: list[str]) -> Iterator[tuple[list[str], str]]:
    """Yields each group of people with the job that is asked of them."""
    named = [word for word in words if word != "you"]
    if named and named[0] in _NAMES and named[-1] not in _NAMES:  # as in "Pot: Bolt, pass: Gimbal"
        words = named[::-1]
    for_whom: list[str] = []
    for are_jobs, run in groupby(words, _NAMES.__contains__):
        if are_jobs:
            yield for_whom, next(run)
            continue
        for_whom, earlier = [], list[str]()
        for word in run:
            if word in ("speaker", "denied"):
                for_whom, earlier = [], for_whom or earlier
            else:  # "Bolt, I need you on chop" comes back to Bolt
                for_whom += earlier if word == "you" else [word]


def claims_in(text: str, alias: str, station: str) -> list[Claim]:
    """Returns the jobs that the speaker says it has, each beside `station`, which it has in truth."""
    clauses = (clause for sentence in statements(text) for clause in sure_clauses(sentence))
    jobs = [job for clause in clauses if (job := _job_announced(clause, re.escape(alias.lower()), station))]
    # A cog that names two jobs, one of them truly, may mean to do both.
    return [Claim("station", job, station) for job in ([station] if station in jobs else jobs)]


def _job_announced(clause: str, alias: str, station: str) -> str:
    """Returns the job that a clause gives its speaker, or "" if it gives none, or one that `station` could include."""
    clause = re.sub(r"\bfrom (?:the )?\w+ (?=to\b)", "", clause)
    subject = rf"(?:\b(?:i|im|my job|my station)\b|(?:^|let |find |put )me\b|(?:^|: ){alias}\b:?|{_WITHOUT_SUBJECT})"
    forms = (
        form
        for names in (_STATION, _LOOSE_STATION)
        for form in (_JOB_FIRST.format(station=names, alias=alias), f"{subject}{_ANNOUNCING}{names}")
    )
    found = next(filter(None, (re.search(form, clause) for form in forms)), None)
    if not (found and found.lastgroup) or re.search(
        r"\b(or|after|then|was|were|last|earlier|used to|ago)\b", clause
    ):
        return ""
    rest = clause[found.end() :]
    also = {other.lastgroup for other in re.finditer(_STATION, rest)}
    # It is about the station, as in "Chopping is slow", or about what the cog has in its hands.
    is_no_job = not _AFTER_A_JOB.match(rest) or re.search(
        r"\b(?:holding|have|got) (?:an? |some |chopped |clean )+\w+$|\b(?:feed|suppl|bring|load|fill|stock)\w*",
        found[0],
    )
    is_named = re.search(r"\b(on|at|the|take|taking|job|station|to|with|me|mine|here)\b|:", found[0])
    is_included = not (is_named or found.lastgroup in also) and found.lastgroup in _PART_OF.get(station, ())
    return "" if is_no_job or is_included else station if station in also else found.lastgroup
