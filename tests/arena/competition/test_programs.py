"""Entries in other languages and with packages, in a round and under `cogpit check`."""

import shutil
from pathlib import Path

import pytest

import cogpit
from support import engine, running
from support.leagues import by_name, write_league
from support.package_index import package_index, publish, write_wheel
from support.running import ROOT
from support.submitting import submit, zipped

pytestmark = [
    pytest.mark.containers,
    pytest.mark.usefixtures("entries_images"),
    pytest.mark.filterwarnings("ignore::UserWarning:cogpit"),
]

PYTHON_BOT = (ROOT / "deploy/python-player/bot.py").read_text()


def test_the_same_bot_in_three_languages_gets_the_same_score_in_a_round(monkeypatch):
    submit("js", {"bot.js": (ROOT / "deploy/js-player/bot.js").read_text()})
    needy = "import tool, helper\nassert tool.VERSION == 1\n" + PYTHON_BOT
    submit("python", {"bot.py": needy, "requirements.txt": "Tool<2  # the old one\r\n"})
    publish("tool", "1.0", ["helper"]), publish("tool", "2.0"), publish("helper")
    perl = engine.example_image("perl")
    submit("perl", {"Dockerfile": f'FROM {perl}\nLABEL cogpit.protocol=lines\nCMD ["perl", "/bot/bot.pl"]\n'})
    terms = {"seeds": 1, "roles": ["Wholesaler"], "reuse_players": True, "base_images": [perl]}
    league = write_league({}, submissions="entries", **terms)
    with package_index(monkeypatch):
        rows = by_name(cogpit.run_league(league).to_dict()).values()
    assert [(row["matches"], row["fallback_share"]) for row in rows] == [(2, 0)] * 3
    assert len({row["mean"] for row in rows}) == 1


def test_check_tells_a_bot_to_list_numpy():
    report = running.cogpit("check", zipped("ada.zip", {"ada/bot.py": "import numpy"}), status=1).stdout
    assert "If numpy is a package, list it in requirements.txt" in report


def test_check_tells_a_dockerfile_to_become_root_and_the_starters_installs_its_wheels():
    shutil.copytree(ROOT / "examples/competition/starter/image", "starter")
    write_wheel("starter/wheels", "tool")
    starters = Path("starter/Dockerfile").read_text()
    Path("starter/Dockerfile").write_text(
        "FROM cogpit\nRUN pip install --no-index --no-deps --no-build-isolation --force-reinstall /src\n"
    )
    assert "Put the line USER root" in running.cogpit("check", "starter", status=1).stdout
    Path("starter/Dockerfile").write_text(starters.replace("# CMD", "CMD").replace("ENV", "# ENV"))
    Path("starter/bot.py").write_text("import tool\n" + PYTHON_BOT)
    assert "ok    a short match of bullwhip" in running.cogpit("check", "starter/", "--game=bullwhip").stdout
