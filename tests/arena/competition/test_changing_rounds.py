"""What stays an entrant's own while others come and go, and what a published round keeps."""

import json
import re
import shutil
from pathlib import Path

import pytest

import cogpit
from support import running
from support.leagues import by_name, write_league
from support.submitting import submit

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning:cogpit")]

SAME = {"orders.txt": '{"order": 4}'}


def publish():
    running.cogpit("publish", "cup.toml", "--out=site", "--packs=packs")


def matches_of(name, result):
    return set(result.scores().query("player == @name")["match"])


def names_in_pack(name):
    seats = (json.loads(path.read_text()) for path in Path("packs", name).rglob("seats.json"))
    return {seat["name"] for match in seats for seat in match if seat.get("name")}


def test_the_same_files_from_another_student_get_none_of_the_first_ones_matches(model):
    league = write_league({}, submissions="entries", seeds=1)
    submit("zed", SAME)
    zeds = matches_of("zed", cogpit.run_league(league))
    submit("amy", SAME)
    assert matches_of("zed", cogpit.run_league(league)) == zeds
    shutil.rmtree("entries/zed")
    submit("bob", SAME)
    cogpit.run_league(league)
    publish()
    assert names_in_pack("amy") == {"amy"}
    assert names_in_pack("bob") == {"bob"}


def test_students_who_trade_entries_have_both_changed(model):
    other = {"orders.txt": '{"order": 5}'}
    submit("amy", SAME), submit("zed", other)
    cogpit.run_league(write_league({}, submissions="entries", seeds=1))
    submit("amy", other), submit("zed", SAME)
    with pytest.raises(cogpit.Mistake, match="'amy' has changed"):
        cogpit.run_league("cup.toml")


def test_twins_in_the_file_keep_their_own_matches_wherever_they_stand():
    def play(*names):
        return cogpit.run_league(write_league(dict.fromkeys(names, "scripted:novice"), seeds=1))

    zeds = matches_of("zed", play("zed"))
    both = play("amy", "zed")
    amys = matches_of("amy", both)
    assert matches_of("zed", both) == zeds
    assert amys & zeds == set()
    assert matches_of("amy", play("amy")) == amys


def test_a_published_round_keeps_its_standings_unless_an_entrant_is_taken_out_on_purpose():
    both = {"amy": "scripted:relay", "zed": "scripted:novice"}
    published = cogpit.run_league(write_league(both, seeds=1)).to_dict()
    publish()
    for entrants, keys, why in [
        ({"amy": "scripted:relay"}, {}, "'zed' is missing"),
        (both, {"seeds": 2}, "`seeds` has changed from 1 to 2"),
        (both, {"rank_by": "team"}, "`rank_by` has changed from own to team"),
        (both, {"max_fallbacks": 0.5}, "`max_fallbacks` has changed from 0.2 to 0.5"),
    ]:
        with pytest.raises(cogpit.Mistake, match=f"has been published.*{why}"):
            cogpit.run_league(write_league(entrants, **{"seeds": 1} | keys))
    assert cogpit.run_league(write_league(both, seeds=1)).to_dict() == published
    rest = write_league({"amy": "scripted:relay"}, seeds=1)
    assert by_name(cogpit.run_league(rest, replace=True).to_dict()).keys() == {"amy"}
    assert by_name(cogpit.run_league(rest).to_dict()).keys() == {"amy"}


def test_publishing_again_keeps_the_organisers_files_in_a_pack():
    cogpit.run_league(
        write_league({"amy": "scripted:relay", "bob": "scripted:mirror", "zed": "scripted:novice"})
    )
    publish()
    first_matches = set(Path("packs/amy/matches").iterdir())
    for name in ("amy", "zed"):
        Path("packs", name, "grade.txt").write_text("A")
    cogpit.run_league(write_league({"amy": "scripted:mirror"}), new_round=True)
    publish()
    assert Path("packs/amy/grade.txt").read_text() == "A"
    assert not Path("packs/bob").exists()
    assert list(Path("packs/zed").iterdir()) == [Path("packs/zed/grade.txt")]
    assert first_matches.isdisjoint(Path("packs/amy/matches").iterdir())
    submit("amy", SAME)
    refused = running.cogpit("publish", "cup.toml", "--out=site", "--packs=entries", status=2)
    assert "Cogpit did not write it" in refused.stderr


def test_an_entrant_that_takes_a_baselines_name_does_not_take_its_earlier_rank():
    terms = {"baselines": True, "panel": "wide", "seeds": 1, "settings": "weeks = 12"}
    cogpit.run_league(write_league({"amy": "scripted:relay"}, **terms))
    write_league({"planner": "scripted:relay"}, **terms)
    rows = by_name(cogpit.run_league("cup.toml", new_round=True).to_dict())
    assert rows["planner"]["earlier_ranks"] == [None]
    assert rows["planner (baseline)"]["earlier_ranks"] == [None]


def test_a_new_round_and_its_hash_are_offered_only_where_they_can_be_had(service):
    write_league({"amy": "prompt:One."}, seeds=5)
    running.cogpit("league", "cup.toml", "--new-round", "--max-spend=0.003", status=1)
    write_league({"amy": "prompt:Two."}, seeds=5)
    assert "--new-round" not in running.cogpit("league", "cup.toml", "--new-round", status=2).stderr
    assert "Announce" in running.cogpit("league", "cup.toml", "--replace").stderr
    write_league({"amy": "prompt:Three."}, seeds=5)
    assert "--new-round" in running.cogpit("league", "cup.toml", status=2).stderr
    publish()
    write_league({"amy": "prompt:Two."}, seeds=5)
    assert "Announce" not in running.cogpit("league", "cup.toml").stderr


def test_a_pack_names_the_first_failure_and_the_file_that_reproduces_it(service):
    service.answer = lambda request: (
        "No." if re.search("Week 2:", request["messages"][0]["content"]) else '{"order": 4}'
    )
    cogpit.run_league(write_league({"amy": "prompt:Go."}, seeds=1, max_fallbacks=1))
    publish()
    text = Path("packs/amy/README.txt").read_text()
    assert re.search(r"week 2: parse: .*no JSON object", text)
    assert Path("packs/amy", re.search(r"--from PACK/(\S+)", text)[1]).exists()
