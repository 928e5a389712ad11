"""Seating and rating players by their roles."""

import json
from collections import Counter
from pathlib import Path

import pytest

import cogpit
from support import coaching, running
from support.leagues import by_name, finished_matches, league, write_league

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:cogpit")


def players(game, *flags, out="match", seed=7):
    results = json.loads(
        running.cogpit(
            "play", game, "--in-process", "--json", f"--seed={seed}", f"--out={out}", *flags
        ).stdout
    )
    return results["seats"]


def test_as_finds_the_role_on_any_seed_and_seat_fills_the_next_free_slot():
    for seed in range(4):
        flags = [
            "--as=retailer=shop=scripted:relay",
            "--seat=scripted:mirror",
            "--as=all=scripted:novice",
            "--set=weeks=4",
        ]
        seats = players("bullwhip", *flags, out=f"match{seed}", seed=seed)
        assert [seat["name"] for seat in seats if seat["role"] == "Retailer"] == ["shop"]
        assert [seat["name"] for seat in seats if seat["role"] != "Retailer"] == [
            "mirror",
            "novice",
            "novice",
        ]


def test_a_role_of_several_seats_is_filled_by_one_player_or_by_one_each():
    seats = players("firm", "--as=Worker=scripted:shrewd")
    assert Counter((seat["role"], seat["name"]) for seat in seats) == {
        ("Worker", "shrewd"): 4,
        ("Manager", "steady"): 1,
    }
    match = cogpit.play(
        "firm", {"Worker": ["scripted:shrewd", "scripted:taskmaster"]}, in_process=True
    ).to_dict()
    assert [seat["name"] for seat in match["seats"] if seat["role"] == "Worker"] == [
        "shrewd",
        "taskmaster",
        "steady",
        "steady",
    ]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--as=Shop=scripted:relay"], "choose from Retailer, Wholesaler, Distributor, Factory"),
        (["--as=scripted:relay"], "write ROLE=SPEC"),
        (["--as=prompt:Order x=4"], "write ROLE=SPEC"),
        (["--as==scripted:relay"], "unknown role"),
        (["--as=Factory=scripted:relay"] * 2, "given 2 times, for only 1 seat"),
        (["--as=Factory=scripted:relay", *["--seat=scripted:relay"] * 4], "too many seats"),
        (["--seat=retailer=scripted:relay"], "write --as Retailer=SPEC"),
        (["--model=Shop=x"], "the roles are Distributor, Factory, Retailer, Wholesaler"),
    ],
)
def test_a_mistake_is_refused_with_what_would_be_right(flags, said):
    assert said in running.cogpit("play", "bullwhip", *flags, status=2).stderr


def test_a_model_for_a_role_that_consults_none_is_pointed_out():
    flags = ["--model=Retailer=claude-haiku-5-5", "--in-process", "--set=weeks=4"]
    assert "the Retailer uses no model" in running.cogpit("play", "bullwhip", *flags).stderr


def test_both_papers_designs_are_one_command_each(model):
    model.script = lambda request: '{"order": 5}'
    long = running.flags(
        goal="team", talk="false", weeks=25, step_week=4, step_level=8, share="demand", order_budget=100
    )
    seats = players("bullwhip", "--as=all=prompt:Order well.", *long, out="long")
    assert [seat["model"]["requests"] for seat in seats] == [25] * 4
    assert "You may still order 0 units" in model.requests[-1]["messages"][0]["content"]
    jiang = running.flags(
        demand="uniform:0,8", tell_demand="true", order_delay=2, weeks=20, share="all", talk="false"
    )
    strong = "--model=Wholesaler=claude-sonnet-5-6"
    seats = players(
        "bullwhip", "--as=all=prompt:Order well.", strong, "--model=claude-haiku-5-5", *jiang, out="jiang"
    )
    assert {seat["role"] for seat in seats if seat["model"]["id"] == "claude-sonnet-5-6"} == {"Wholesaler"}
    assert "any whole number from 0 to 8" in model.requests[-1]["system"][0]["text"]


def test_a_comparison_in_one_role_plays_only_that_and_gives_that_roles_figure():
    terms = {"seeds": 4, "seed": 1, "progress": False}
    both = ["firm", "scripted:taskmaster", "scripted:shrewd"]
    assert cogpit.compare(*both, roles="manager", dry_run=True, **terms).to_dict()["matches"] == 16
    managers = cogpit.compare(*both, roles="manager", out="managers", **terms)
    whole = cogpit.compare(*both, out="whole", **terms).to_dict()
    assert len(finished_matches("managers")) == managers.to_dict()["matches"] == 16
    assert managers.to_dict()["difference"]["by_role"] == {
        "Manager": whole["difference"]["by_role"]["Manager"]
    }
    assert managers.to_dict()["difference"]["mean"] == whole["difference"]["by_role"]["Manager"]["mean"]
    assert "rated only as Manager" in str(managers)
    assert set(managers.scores().query("rated")["role"]) == {"Manager"}
    assert list(cogpit.explain(managers, progress=False).to_dict()["by_role"]) == ["Manager"]
    assert cogpit.compare(*both, out="managers", **terms).to_dict() == whole


def test_beside_itself_a_player_is_rated_only_in_the_roles_that_are_named():
    terms = {"seeds": 2, "partners": "self", "settings": {"weeks": 6}, "roles": ["Factory", "Retailer"]}
    scores = cogpit.compare("bullwhip", "scripted:novice", "scripted:mirror", **terms).scores().query("rated")
    assert Counter(scores["role"]) == {"Factory": 4, "Retailer": 4}


def test_a_league_keeps_its_roles_through_a_mixed_format_and_its_site():
    entrants = {"amy": "scripted:relay", "zed": "scripted:novice"}
    write_league(entrants, roles=["factory"], format="mixed", seeds=3)
    table = league()
    assert table["matches"] == 18
    assert table["roles"] == ["Factory"]
    assert by_name(table)["amy"]["matches"] == 6
    assert league() == table
    running.cogpit("publish", "leagues/cup", "--out=site", "--packs=packs")
    assert "Retailer" not in Path("packs/amy/scores.csv").read_text()
    write_league(entrants, roles=["Retailer"], format="mixed", seeds=3)
    assert "`roles` has changed from" in running.cogpit("league", "cup.toml", status=2).stderr
    write_league(entrants, roles=["King"])
    assert "roles: unknown role 'King'" in running.cogpit("league", "cup.toml", status=2).stderr


@pytest.mark.slow
def test_an_improvement_in_one_role_pays_for_no_other(service):
    service.answer = coaching.both
    terms = {"max_matches": 80, "panel": "classic", "settings": {"weeks": 8}, "out": "better"}
    cogpit.improve("bullwhip", f"prompt:{coaching.POOR['bullwhip']}", roles="Factory", **terms)
    seats = [
        seat for match in finished_matches("better") for seat in match["seats"] if seat["kind"] == "prompt"
    ]
    assert {seat["role"] for seat in seats} == {"Factory"}
    with pytest.raises(cogpit.Mistake, match="`roles` has changed from"):
        cogpit.improve("bullwhip", f"prompt:{coaching.POOR['bullwhip']}", **terms)
