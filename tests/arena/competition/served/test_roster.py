"""A gradebook goes in as a spreadsheet saves it, and every invitee's result comes out."""

import csv
import io
import json
import shutil
import zipfile
from pathlib import Path

import pytest

from cogpit.competition.served.roster import read_roster, recognise
from cogpit.store import Entrant
from cogpit_referee.mistakes import Mistake
from support.running import ROOT, cogpit, wait_for
from support.serving import OUT, PAST, Server, get_json, invite, ordering, request, results, write_terms
from support.simulated import CALL_COST

HEADINGS = ["Student", "ID", "SIS User ID", "SIS Login ID"]
ROWS = [["Quill, Ada", "01041", "S2200417", "aquill"], ["Åberg, Zoë", "1042", "S2200418", "zaberg"]]


def saved(rows, separator=",", encoding="utf-8", line_end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows(rows)
    return text.getvalue().encode(encoding)


@pytest.mark.parametrize("above", [[], [["Grades, autumn"], []]])
@pytest.mark.parametrize(
    "form", [(",", "utf-8", "\n"), (";", "utf-8-sig", "\r\n"), ("\t", "utf-16", "\r\n"), ("|", "utf-8", "\r")]
)
def test_a_gradebook_reads_the_same_however_it_is_saved(form, above):
    rows = [
        *above,
        HEADINGS,
        ["    Points Possible", "", "", ""],
        ROWS[0],
        [""] * 4,
        HEADINGS,
        ROWS[1],
        ["Total"],
    ]
    assert read_roster(saved(rows, *form)) == [
        (row[0], dict(zip(HEADINGS, row, strict=True))) for row in ROWS
    ]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("LAST NAME,first_name,Student\nQuill,Ada,1041", ["Ada Quill"]),
        ("Student;Name\n1041;Ada", ["Ada"]),
        ("ID,Name,Grade\n1041,Ada,7\n1042,Mean,9\n,Mean,8", ["Ada", "Mean"]),
        ('name\nQuill, Ada\n"Roe, Ben"', ["Quill, Ada", "Roe, Ben"]),
        ('Quill, Ada\n\n"Roe, Ben",,\nTeam 7', ["Quill, Ada", "Roe, Ben", "Team 7"]),
    ],
)
def test_names_come_from_the_right_columns_or_from_a_list(text, names):
    assert [invitee.name for invitee in read_roster(text.encode())] == names


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (saved(ROWS), 'no column of names. Give the column of names the heading "Name" or "Student"'),
        (b"Person,Login\nAda,aquill", "no column of names"),
        (b"Student,Grade\n2200417,A", "contains numbers, which would be shown in public"),
        (b"ID,Name\n1041,\n1042,Ben", "the row with '1041' has no name"),
        (b"ID,Name\n", "its column Name has no names"),
        (b"ID,Name\n1041,Quill, Ada", "more cells than there are headings"),
        (saved([HEADINGS, *ROWS], encoding="cp1252"), "CSV UTF-8"),
        (b"Ada\n" * 300_000, "over 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_table_that_could_be_misread_is_refused(content, why):
    with pytest.raises(Mistake, match=why):
        read_roster(content)


@pytest.mark.slow
def test_namesakes_keep_their_own_links_through_renaming_removing_and_a_new_export(service):
    write_terms(seeds=1, roles=["Retailer"])
    namesake = ["Quill, Ada", "2001", "S2300001", "aquill2"]
    Path("names.txt").write_bytes(saved([HEADINGS, *ROWS, namesake]))
    with Server() as server:
        links = server.links
        server.upload("Quill, Ada (2)", "Order 4.")
        assert "has that name" in server.order("rename", "Quill, Ada (2)", new_name="quill, ada")
        assert server.order("rename", "Quill, Ada (2)", new_name="Ada B.") == ""
        assert list(server.standings()) == ["Ada B."]
        assert server.order("remove", "Åberg, Zoë") == ""
        Path("names.txt").write_bytes(
            saved([[*HEADINGS, "rank"], [*namesake, "B"], [*ROWS[1], "C"], [*ROWS[0], "A"]])
        )
        server.restart()
        assert server.links == {"Quill, Ada": links["Quill, Ada"], "Ada B.": links["Quill, Ada (2)"]}
        assert request(f"{links['Åberg, Zoë']}/status.json")[0] == 404
        assert [(row["name"], row["ID"], row["rank (roster)"], row["status"]) for row in results()] == [
            ("Quill, Ada", "01041", "A", "no upload"),
            ("Ada B.", "2001", "B", "on the board"),
        ]
        assert server.order("invite", "Quill, Ada (2)") == ""
        assert server.status("Quill, Ada (2)")["uploads"] == []


@pytest.mark.slow
def test_an_entrant_chooses_its_upload_and_every_page_has_the_finals_ranks(service):
    terms = {"seeds": 1, "roles": ["Retailer"]}
    write_terms(**terms)
    invite("ada", "ben", "cy", "dee", "eve")
    with Server() as server:

        def choose(number):
            return request(f"{server.links['ada']}/counts", "POST", json.dumps({"upload": number}).encode())[
                0
            ]

        for name, orders in [
            ("ada", "Order 4."),
            ("ben", "Order 9."),
            ("cy", "Dither."),
            ("eve", "Order 4."),
        ]:
            server.upload(name, orders)
        server.order("withdraw", "eve")
        assert [choose(number) for number in (2, "1", 1)] == [400, 400, 200]
        for order in range(30, 34):
            status = server.upload("ada", f"Order {order}.")
        assert (status["counts"], status["rank"], status["state"]) == (1, 1, "ranked")
        assert [choose(2), choose(None), server.status("ada")["rank"], choose(1)] == [400, 200, 2, 200]
        # The model now plays ada's first upload badly, and only that one.
        service.answer = lambda request: json.dumps({"order": 60 if "Order 4." in json.dumps(request) else 5})
        service.seconds = 0.5
        write_terms(PAST, **terms)
        server.restart()
        wait_for(lambda: "of 4 matches" in (get_json(f"{server.organiser}status.json")["final"] or ""))
        assert choose(5) == 400
        server.wait_for_the_final()
        for _ in range(2):
            overview = get_json(f"{server.organiser}status.json")
            assert [each["rank"] for each in overview["entrants"]] == [2, 1, None, None, None]
            assert [server.status(name)["rank"] for name in ("ada", "ben")] == [2, 1]
            assert overview["dollars"] == pytest.approx(service.calls * CALL_COST, abs=0.001)
            server.restart()
        means = {name: str(row["mean"]) for name, row in server.standings().items()}
    assert [(row["status"], row["rank"], row["mean"], bool(row["uploaded_at"])) for row in results()] == [
        ("ranked", "2", means["ada"], True),
        ("ranked", "1", means["ben"], True),
        ("rejected", "", "", True),
        ("no upload", "", "", False),
        ("withdrawn", "", "", True),
    ]
    assert "gave no usable answer in 100%" in results()[2]["reason"]


@pytest.mark.slow
def test_a_second_competition_with_the_same_folder_of_submissions_shares_nothing(service):
    terms, asked = {"seeds": 1, "roles": ["Retailer"]}, []
    service.answer = lambda request: asked.append(request) or ordering(request)
    for uploads in ({"ada": "Order 4. FIRST", "old": "Order 5. FIRST"}, {"ben": "Order 9."}):
        if OUT.exists():
            OUT.rename("first")
        write_terms(**terms)
        invite("ada", *uploads.keys() - {"ada"})
        with Server() as server:
            asked.clear()
            for name, orders in uploads.items():
                server.upload(name, orders)
            write_terms(PAST, **terms)
            server.restart()
            server.wait_for_the_final()
            assert server.standings().keys() == uploads.keys()
            status, pack = request(f"{server.links['ada']}/pack.zip")
            assert zipfile.is_zipfile(io.BytesIO(pack)) if "ada" in uploads else status == 404
    assert "Order 9." in str(asked)
    assert "FIRST" not in str(asked)


def test_a_dry_run_gives_an_entrants_cost_and_writes_nothing(service):
    write_terms(seeds=6, roles=["Retailer"], dollars_per_entrant=2)
    Path("names.txt").write_bytes(saved([HEADINGS, *ROWS]))
    said = cogpit("serve", "cup.toml", "--invite=names.txt", "--dry-run").stdout
    rows = {
        words[0]: (int(words[1]), float(words[2][1:])) for words in map(str.split, said.splitlines()[2:5])
    }
    assert [rows[stage][0] for stage in ("practice", "leaderboard", "final")] == [6, 12, 12]
    assert rows["leaderboard"][1] == pytest.approx(2 * rows["practice"][1], abs=0.0002) != 0
    assert "2 names. Together they can spend at most $8.00" in said
    assert (service.calls + service.tests, OUT.exists()) == (0, False)


@pytest.mark.slow
def test_a_competition_of_format_2_opens(service):
    shutil.copytree(ROOT / "tests/data/format-5/competition", ".", dirs_exist_ok=True)
    with Server() as server:
        assert list(server.links) == ["Ada"]
        assert (server.status("Ada")["counts"], len(server.status("Ada")["uploads"])) == (1, 2)
    assert [(row["name"], row["ID"], row["rank"]) for row in results()] == [("Ada", "1041", "1")]


@pytest.mark.parametrize(
    ("before", "after", "known"),
    [
        (
            "Name;Vorname;Matr\nRoe;Jo;111\nRoe;Anna;222",
            "Name;Vorname;Matr\nRoe;Anna;222\nRoe;Bea;333",
            {0: 1},
        ),
        ("Name,NetID,Section ID\nPat,pp1,S101\nBo,bo2,S101", "Name,NetID,Section ID\nPat,pp9,S101", {}),
        ("Name,ID,Email\nAda Roe,501,a@x.org", "Name,ID,Email\nAda King,501,a@x.org", {0: 0}),
        ("Name,ID,Email\nAda,501,a@x.org", "Name,ID,Email\nAda,510,a@x.org", {0: 0}),
        ("No,Name,Quiz\n1,Ada,100\n2,Bo,7", "No,Name,Quiz\n1,Al,100\n2,Ada,95\n3,Bo,250", {1: 0, 2: 1}),
        ("Ada\nStudent, Test", "Last Name,First Name,Email\nDate,,\nPoints,,\n,Ada,a@x.org", {0: 0}),
    ],
    ids=["a new namesake", "one section", "a new name", "a mended ID", "numbered rows", "a list at first"],
)
def test_a_row_of_a_new_export_stands_for_the_same_person_and_no_other(before, after, known):
    entrants = [
        Entrant(name=name, key=str(place), invited_as=name, columns=columns, token="")
        for place, (name, columns) in enumerate(read_roster(before.encode()))
    ]
    found = recognise(read_roster(after.encode()), entrants)
    assert {place: int(entrant.key) for place, entrant in found.items()} == known


@pytest.mark.slow
def test_a_restart_with_an_older_export_undoes_nothing_and_a_dropped_student_is_named(service):
    write_terms(seeds=1)
    invite("Name,ID,Quiz", "Ada,501,5", "Ben,502,6")
    with Server() as server:
        told = request(f"{server.organiser}roster", "POST", b"Name,ID,Quiz\nAda King,501,9")[1].decode()
        assert "'Ada' is called 'Ada King'" in told
        assert "this roster does not list 'Ben'" in told
        server.order("remove", "Ben")
        server.order("invite", "Ben")
        server.restart()
    assert [(row["name"], row["ID"], row["Quiz"]) for row in results()] == [
        ("Ada", "501", "9"),
        ("Ben", "502", "6"),
    ]
