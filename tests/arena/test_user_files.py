"""Orders, scripts and TOML as users really save them."""

import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.leagues import write_league
from support.running import cogpit, flags, play


def test_orders_that_only_mention_a_file_are_orders():
    Path("orders.txt").write_text("Order four.")
    for spec in ("prompt:@orders.txt", "prompt:Do as in orders.txt", "prompt:" + "x" * 3000):
        assert cogpit("prompt", "bullwhip", f"--seat={spec}").stderr == ""


@pytest.mark.parametrize(
    "markup",
    [
        r"{\rtf1\ansi\ansicpg1252 Order four.\par}",
        '<?xml version="1.0"?>\n<w:wordDocument xmlns:w="http://schemas.microsoft.com/office/word/2003/wordml">',
        '<html xmlns:w="urn:schemas-microsoft-com:office:word">Order four.',
    ],
    ids=["rtf", "word-xml", "word-html"],
)
def test_a_word_processors_markup_gets_a_warning(markup):
    Path("orders.txt").write_text(markup)
    assert "save it as plain text" in cogpit("prompt", "bullwhip", "--seat=prompt:@orders.txt").stderr


def test_a_word_file_is_named():
    with zipfile.ZipFile("Orders.DOCX", "w") as document:
        document.writestr("word/document.xml", "<w:t>Order four.</w:t>")
    said = cogpit("play", "bullwhip", "--seat=prompt:@Orders.DOCX", status=2).stderr
    assert "is a Word or other document; save it as plain text" in said


@pytest.mark.slow
@pytest.mark.processes
def test_japanese_orders_arrive_whole_under_a_latin_1_locale(model, tmp_path):
    subprocess.run(["localedef", "-i", "en_US", "-f", "ISO-8859-1", tmp_path / "latin"], check=True)
    env = {"LOCPATH": str(tmp_path), "LC_ALL": "latin", "PYTHONUTF8": "0"}
    asked = [sys.executable, "-c", "import sys; print(sys.getfilesystemencoding())"]
    assert subprocess.check_output(asked, env=env, text=True) == "iso8859-1\n"
    Path("orders.txt").write_text("在庫を少なく保つ é", encoding="utf-8")
    model.script = lambda request: '{"order": 4}'
    play("bullwhip", "prompt:@orders.txt", weeks=4, env=env)
    assert model.requests[0]["system"][1]["text"].endswith("\n在庫を少なく保つ é")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "named"),
    [
        (b"#!/bin/sh\r\nexit\r\n", "its first line ends in CRLF"),
        (b"#!/usr/bin/env python3\r\n", "its first line ends in CRLF"),
        (b"\xef\xbb\xbf#!/bin/sh\n", "byte-order mark"),
        (b"#!/no/such/python\n", "names /no/such/python, which is not installed"),
    ],
)
def test_why_a_script_cannot_start_is_named(script, named):
    Path("run.sh").write_bytes(script)
    Path("run.sh").chmod(0o755)
    assert named in cogpit("play", "bullwhip", "--in-process", *flags("exec:./run.sh"), status=2).stderr


def test_a_command_whose_file_is_beside_the_league_file_is_explained():
    Path("cup").mkdir()
    Path("cup/bot.py").touch()
    write_league({"mine": f"exec:{shlex.quote(sys.executable)} bot.py"}, seeds=1).rename("cup/cup.toml")
    done = cogpit("league", "cup/cup.toml")
    for part in ("mine is not ready to play: it exited with status 2", "bot.py is in cup", "can't open file"):
        assert part in done.stderr
    assert "mine is unranked" in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "named"),
    [
        (('"bullwhip"', "\u201cbullwhip\u201d"), "line 1 has curly quotes"),
        (('"scripted:mirror"', '"scripted:mirror\u201d'), "line 9 has curly quotes"),
        (
            ("seeds = 2", "seeds\u00a0= 2"),
            "line 2 has a no-break or other special space (U+00A0) at column 6",
        ),
        (("seeds = 2", "seeds = " + "9" * 5000), "too many digits"),
    ],
    ids=["curly", "one curly", "no-break", "digits"],
)
def test_what_an_editor_did_to_a_league_file_is_named(change, named):
    path = write_league({"mine": "scripted:mirror"})
    path.write_text(path.read_text().replace(*change), encoding="utf-8")
    assert named in cogpit("league", path, status=2).stderr


@pytest.mark.parametrize("name", ["small2.5-7b", "a.b.c", "llama3:8b", "org/model"])
def test_a_model_id_that_needs_quotes_is_named(name):
    Path("models.toml").write_text(f"[{name}]\nmax_tokens = 9\n[{name}.options]\ntop_k = 1")
    path = write_league({"mine": "prompt:Win."})
    said = cogpit("league", path, "--dry-run", env={"COGPIT_MODELS": "models.toml"}, status=2).stderr
    assert f'write ["{name}"]' in said
