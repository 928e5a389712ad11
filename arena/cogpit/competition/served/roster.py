"""Reads a list of names or a gradebook's table, and recognises the people in it who are invited already."""

import csv
import io
import itertools
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cogpit.store import Entrant
from cogpit_referee.mistakes import MAX_INPUT_BYTES, Mistake

# A table's headings may stand below a title, within this many rows.
HEADING_ROWS = 10
MOST_NAMESAKES = 50
_SEPARATORS = ",;\t|"
# The ways in which a table can give names, the best first. Each has a pattern for each column's heading.
_NAME_COLUMNS = (
    ("(student|full)?name",),
    ("(first|given)name", "(last|family|sur)name"),
    ("student",),
)
# Canvas puts this in the column of names, in a row below the headings.
_NO_STUDENT = "points possible"
_ADVICE = "head the names' column Name or Student, or head two columns First name and Last name"
# A comma in a name is followed by a space and a word. Any other separator marks a row of a table.
_TABLE_ROW = re.compile(r"\S *[;\t|]|,\S|,\s*\S*(\d{3}|@)")
_PRIVATE_CELL = re.compile(r"[,;\t|].*\d{3}|\d{3}.*[,;\t|]|[,; \t]\S+@\S+\.\w|@\S+\.\w+[,; \t]")
_IDENTIFYING = re.compile(r"(?i)(?<![a-z])id\b|number|login|user|mail")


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
    return [invitee for invitee in invitees if invitee.name.casefold() not in ("", _NO_STUDENT)]


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def require_nothing_private(name: str) -> None:
    if _PRIVATE_CELL.search(name):
        raise Mistake("names are public, so give each without a student number or an e-mail address")


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return ([cell.strip() for cell in row] for row in rows if "".join(row).strip())


def _in_a_table(text: str) -> list[Invitee] | None:
    """Returns the people in the table, or None if no row near the top has the heading of a column of names."""
    for separator in _SEPARATORS:
        rows = _rows(text, separator)
        for headings in itertools.islice(rows, HEADING_ROWS):
            if not (places := _places_of_names(headings)):
                continue
            if len(headings) == 1:
                return _in_a_list("\n".join(f"{separator} ".join(row) for row in rows))
            invitees = [_invitee_in(row, headings, places) for row in rows if row != headings]
            if 2 * sum(bool(re.search(r"\d{4}", each.name)) for each in invitees) > len(invitees):
                raise Mistake(
                    f"its column {headings[places[0]]} holds numbers, which would be public; {_ADVICE}"
                )
            return invitees
    return None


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
            "Put quotes around a cell that has the separator in it"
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
        raise Mistake(f"it is a table with no column of names; {_ADVICE}")
    return [Invitee(tidy(name)) for name in names]


def recognise(invitees: Sequence[Invitee], entrants: Sequence[Entrant]) -> dict[int, Entrant]:
    """Returns, by place in `invitees`, the entrant whom that row stands for, if there is one.

    A row stands for an entrant of its name, unless their student numbers, logins and addresses all differ. Among
    namesakes, the rows and entrants that have the most cells in common go together.
    """
    by_name, pairs = defaultdict(list), []
    for entrant in entrants:
        for name in {entrant.invited_as.casefold(), entrant.name.casefold()}:
            by_name[name].append(entrant)
    for place, (name, columns) in enumerate(invitees):
        for entrant in by_name[name.casefold()]:
            same = {
                key: cell == entrant.columns[key]
                for key, cell in columns.items()
                if cell and entrant.columns.get(key)
            }
            marks = [is_same for key, is_same in same.items() if _IDENTIFYING.search(key)]
            if any(marks) or not marks:
                pairs.append(((sum(marks), sum(same.values()), not entrant.is_removed), place, entrant))
    found, taken = dict[int, Entrant](), set[str]()
    for _, place, entrant in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if place not in found and entrant.key not in taken:
            found[place] = entrant
            taken.add(entrant.key)
    return found
