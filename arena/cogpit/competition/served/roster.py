"""Reads a list of names or a gradebook's table, and recognises the people in it who are invited already."""

import csv
import io
import itertools
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cogpit.store import Entrant
from cogpit_referee.mistakes import MAX_INPUT_BYTES, Mistake

# A table's headings may stand below a title, within this many rows.
HEADING_ROWS = 10
MOST_NAMESAKES = 50
# A shorter cell is more likely to be the number of a row than an ID.
SHORTEST_ID = 3
_SEPARATORS = ",;\t|"
# The ways in which a table can give names, the best first. Each has a pattern for each column's heading.
_NAME_COLUMNS = (
    ("(student|full)?name",),
    ("(first|given)name", "(last|family|sur)name"),
    ("student",),
)
# What gradebooks put in the column of names, in rows that are nobody's.
_NO_STUDENT = re.compile(r"(?i)|date|points( possible)?|totals?|(class |overall )?average|mean|`+")
# The accounts with which a teacher tries a course. They have IDs, as students do.
_TEST_STUDENT = re.compile(r"(?i)student, test|.*_previewuser")
_ADVICE = (
    'Give the column of names the heading "Name" or "Student", '
    'or use two columns with the headings "First name" and "Last name"'
)
# A comma in a name is followed by a space and a word. Any other separator marks a row of a table.
_TABLE_ROW = re.compile(r"\S *[;\t|]|,\S|,\s*\S*(\d{3}|@)")
_PRIVATE_CELL = re.compile(r"[,;\t|].*\d{3}|\d{3}.*[,;\t|]|[,; \t]\S+@\S+\.\w|@\S+\.\w+[,; \t]")
# A cell may identify a person if its heading or its own form says so. 100 is more likely to be a grade.
_ID_HEADING = re.compile(r"(?i)id\b|\bno\b|\bnr\b|number|nummer|matrikel|login|user|mail|\buin\b|candidate")
_ID_CELL = re.compile(r"(?!100$)[A-Za-z]*\d{3,}\w*|\S+@\S+")


class Invitee(NamedTuple):
    name: str
    # By heading, the cells of the invitee's row in a table. They are private.
    columns: Mapping[str, str] = {}


def read_roster_file(path: Path) -> list[Invitee]:
    try:
        with path.open("rb") as file:
            return read_roster(file.read(MAX_INPUT_BYTES + 1))
    except (OSError, Mistake) as error:
        raise Mistake(f"cannot read the list of names {path}: {getattr(error, 'strerror', error)}") from None


def read_roster(content: bytes) -> list[Invitee]:
    """Returns the people in a list with a name on each line, or in a table as a spreadsheet saves it."""
    if len(content) > MAX_INPUT_BYTES:
        raise Mistake("it is over 1 MiB")
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise Mistake('it is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8"') from None
    try:
        invitees = _in_a_table(text)
        invitees = _in_a_list(text) if invitees is None else invitees
    except csv.Error as error:
        raise Mistake(f"it cannot be read as a table: {error}") from None
    return [invitee for invitee in invitees if invitee.name]


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def require_nothing_private(name: str) -> None:
    if _PRIVATE_CELL.search(name):
        raise Mistake("names are public, so give each name without a student number or an e-mail address")


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return ([cell.strip() for cell in row] for row in rows if "".join(row).strip())


def _in_a_table(text: str) -> list[Invitee] | None:
    """Returns the people in the table, or None if no row near the top has the heading of a column of names."""
    for separator in _SEPARATORS:
        rows = _rows(text, separator)
        for headings in itertools.islice(rows, HEADING_ROWS):
            if not (places := _places_of_names(headings)) or _TEST_STUDENT.fullmatch(", ".join(headings)):
                continue
            if len(headings) == 1:
                return _in_a_list("\n".join(f"{separator} ".join(row) for row in rows))
            invitees = [_invitee_in(row, headings, places) for row in rows if row != headings]
            invitees = list(filter(_is_a_person, invitees))
            if not invitees:
                raise Mistake(f"its column {headings[places[0]]} has no names")
            if 2 * sum(bool(re.search(r"\d{4}", each.name)) for each in invitees) > len(invitees):
                raise Mistake(
                    f"its column {headings[places[0]]} contains numbers, which would be shown in public. {_ADVICE}"
                )
            return invitees
    return None


def _is_a_person(row: Invitee) -> bool:
    """Returns whether a table's row is someone's. It raises a Mistake if the row has an ID or the like, but no name."""
    marks = [cell for heading, cell in row.columns.items() if cell and _ID_HEADING.search(heading)]
    if marks and not row.name:
        raise Mistake(f"the row with {marks[0][:40]!r} has no name")
    # Mean and Date are people's names too.
    is_a_summary = _NO_STUDENT.fullmatch(row.name) and not any(map(_ID_CELL.fullmatch, marks))
    return not (is_a_summary or _TEST_STUDENT.fullmatch(row.name))


def _places_of_names(headings: Sequence[str]) -> list[int]:
    plain = [re.sub(r"[\s_:.*-]", "", heading.casefold()) for heading in headings]
    for patterns in _NAME_COLUMNS:
        found = [[place for place, text in enumerate(plain) if re.fullmatch(one, text)] for one in patterns]
        if all(found):
            return [places[0] for places in found]
    return []


def _invitee_in(row: Sequence[str], headings: Sequence[str], places: Sequence[int]) -> Invitee:
    if any(row[len(headings) :]):
        raise Mistake(
            f"the row that begins {row[0][:40]!r} has more cells than there are headings. "
            "Put quotes around any cell that contains the separator, such as a comma"
        )
    cells, columns = [*row, *[""] * len(headings)], dict[str, str]()
    for number, (heading, cell) in enumerate(zip(headings, cells, strict=False), 1):
        if heading or cell:
            columns[heading if heading not in ("", *columns) else f"{heading} (column {number})".strip()] = (
                cell
            )
    return Invitee(tidy(" ".join(cells[place] for place in places)), columns)


def _in_a_list(text: str) -> list[Invitee]:
    # A spreadsheet puts quotes around a name that has a comma, and may add empty columns.
    lines = [line.strip(f"{_SEPARATORS} ") for line in text.splitlines()]
    names = [re.sub(r'^"([^"]*)"$', r"\1", line) for line in lines if line]
    if 2 * sum(bool(_TABLE_ROW.search(name)) for name in names) > len(names):
        raise Mistake(f"it is a table with no column of names. {_ADVICE}")
    return [Invitee(tidy(name)) for name in names]


def _shared_cells(people: Sequence[Invitee] | Sequence[Entrant]) -> set[tuple[str, str]]:
    """Returns the headings and cells that several of those people have, and that therefore identify nobody."""
    counts = Counter(cell for person in people for cell in person.columns.items())
    return {cell for cell, count in counts.items() if count > 1}


def recognise(invitees: Sequence[Invitee], entrants: Sequence[Entrant]) -> dict[int, Entrant]:
    """Returns, by place in `invitees`, the entrant whom that row stands for, if there is one.

    A row stands for an entrant of its name, unless their IDs, logins and addresses all differ. It stands for an
    entrant of another name if those all agree. Where there is a choice, the pair with the most in common goes together.
    """
    shared = _shared_cells(invitees) | _shared_cells(
        [entrant for entrant in entrants if not entrant.is_removed]
    )

    def marks_of(person: Invitee | Entrant) -> dict[str, str]:
        cells = (
            cell for cell in person.columns.items() if cell not in shared and len(cell[1]) >= SHORTEST_ID
        )
        return {
            heading: cell
            for heading, cell in cells
            if _ID_HEADING.search(heading) or _ID_CELL.fullmatch(cell)
        }

    index, pairs = defaultdict[object, dict[str, Entrant]](dict), []
    for entrant in entrants:
        for sign in (entrant.invited_as.casefold(), entrant.name.casefold(), *marks_of(entrant).items()):
            index[sign][entrant.key] = entrant
    for place, row in enumerate(invitees):
        own, namesakes = marks_of(row), index[row.name.casefold()]
        certain = {
            heading: cell for heading, cell in own.items() if _ID_HEADING.search(heading) or "@" in cell
        }
        others = {key: entrant for mark in certain.items() for key, entrant in index[mark].items()}
        for key, entrant in (others | namesakes).items():
            theirs = marks_of(entrant)
            agree = [cell == theirs[heading] for heading, cell in own.items() if heading in theirs]
            is_certain = all(theirs.get(heading, cell) == cell for heading, cell in certain.items())
            if (any(agree) or not agree) if key in namesakes else is_certain:
                in_common = len(row.columns.items() & entrant.columns.items())
                pairs.append(
                    ((not entrant.is_removed, key in namesakes, sum(agree), in_common), place, entrant)
                )
    found, taken = dict[int, Entrant](), set[str]()
    for _, place, entrant in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if place not in found and entrant.key not in taken:
            found[place] = entrant
            taken.add(entrant.key)
    return found
