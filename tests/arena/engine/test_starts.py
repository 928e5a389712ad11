"""How a league starts its programs."""

import shlex
import sys
from pathlib import Path

import pytest

import cogpit
from cogpit.limits import cores
from support.leagues import by_name
from support.programs import ASKS_ITS_MODEL, write_bot

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning:cogpit")]


def compare(script, **more):
    """The bot is started by that shell script, which can count its starts in $n."""
    count = "echo >> starts.log; n=$(wc -l < starts.log)"
    Path("bot/start.sh").write_text(f"{count}\n{script}\nexec {shlex.quote(sys.executable)} bot/bot.py")
    terms = {"seeds": 1, "partners": "scripted:mirror", "settings": {"weeks": 4}} | more
    result = cogpit.compare("bullwhip", "mine=exec:sh bot/start.sh", "scripted:relay", **terms)
    return by_name(result.to_dict())["mine"], len(Path("starts.log").read_text())


def test_a_match_whose_player_never_began_is_tried_again():
    write_bot("bot")
    row, starts = compare("[ $n = 2 ] && sleep 60", settings={"weeks": 4, "connect_timeout": 6}, workers=1)
    assert row["fallback_share"] == 0
    assert starts == 1 + 4 + 1


def test_programs_start_one_at_a_time_in_a_worker(service):
    write_bot("bot", order=ASKS_ITS_MODEL)
    crowd = (
        "mkdir -p starting; touch starting/$$; ls starting | wc -l >> crowd.log; sleep 0.4; rm starting/$$"
    )
    compare(crowd, seeds=2)
    assert max(map(int, Path("crowd.log").read_text().split())) <= cores()


def test_a_limit_on_spending_costs_reused_players_no_start(service):
    write_bot("bot", order=ASKS_ITS_MODEL)
    row, starts = compare("", seeds=3, reuse_players=True, max_spend=5)
    assert row["matches"] == 12
    assert starts == 1 + 4
