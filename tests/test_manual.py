"""The guides' commands run and print what the guides show, and every link of the manual leads somewhere."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import coaching
from support.browsing import fetch
from support.installing import install
from support.running import ROOT, copy_of_checkout, started

BLOCK = re.compile(r"^```(\w*) ?(.*)\n((?s:.*?))^```$", re.MULTILINE)
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("examples/*/README.md")]
MANUAL = {str(page.relative_to(ROOT / "docs"))[:-3]: page for page in ROOT.glob("docs/**/*.md")}
WITH_DOCKER = ["containers", "guides/competition"]
# They run until they are stopped. By command, the lines that they print first.
SERVERS = {"cogpit view": 1, "cogpit class": 3, "cogpit serve": 2}
# The test's environment has these already.
INSTALLS = ("python3 -m venv", "pip install '.[", "pip install grpcio-tools")


@pytest.fixture(scope="module")
def installed(tmp_path_factory, wheel):
    """The variables of a shell in which the wheel is installed, and pip fetches nothing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("manual"))
        scripts = install(wheel)
    for module in ("pip", "pytest"):
        (scripts / module).write_text(f'#!/bin/sh\nexec {scripts}/python -m {module} "$@"\n')
        (scripts / module).chmod(0o755)
    # pip reads its negative options the wrong way round.
    offline = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    return {"PATH": f"{scripts}:{os.environ['PATH']}", **offline}


def output_of(command, variables):
    if command.startswith(INSTALLS):
        return ""
    if command.startswith("cd "):
        os.chdir(command.removeprefix("cd "))
        return ""
    if "--dry-run" not in command and (first_lines := SERVERS.get(" ".join(command.split()[:2]))):
        with started(*shlex.split(command), "--listen=127.0.0.1:0", env=variables) as server:
            lines = [server.stdout.readline() for _ in range(first_lines)]
            assert "<title>" in fetch(lines[0].split()[-1])
            server.send_signal(signal.SIGTERM)
            notes = server.stderr.read()
        assert "Traceback" not in notes
        return "".join(lines) + notes
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, shell=True, text=True, env=os.environ | variables, **merged)
    # The guide to prompts shows cases that fail.
    assert done.returncode == command.startswith("cogpit cases"), f"{command}\n{done.stdout}"
    return done.stdout


def require_shown(shown, printed):
    """Each line that a guide shows is printed, in that order. `...` stands for any text."""
    unread = (" ".join(line.split()) for line in printed.splitlines())
    for line in shown.splitlines():
        if line.strip(". "):
            pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
            assert any(re.fullmatch(pattern, each) for each in unread), f"{line}\nis not in\n{printed}"


def examples_in(page):
    """Returns the code blocks that are run: all of a guide's, and those of any other page before its first section."""
    text = page.read_text()
    return BLOCK.findall(text if page.parent.name == "guides" else re.split(r"(?m)^## ", text)[0])


def follow(page, variables, show=require_shown):
    """Saves its files, runs its commands and compares their output, in a copy of the checkout."""
    os.chdir(copy_of_checkout(Path("source").resolve()))
    printed, compared = "", 0
    for language, name, text in examples_in(page):
        if name:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        elif language == "sh":
            printed = "".join(output_of(each, variables) for each in text.replace("\\\n", "").splitlines())
        elif language == "text":
            show(text, printed)
            compared += 1
    return compared


@pytest.mark.slow
@pytest.mark.xdist_group("manual")
@pytest.mark.parametrize("page", sorted(set(MANUAL) - set(WITH_DOCKER) - {"performance"}))
def test_a_page_shows_what_its_commands_print(page, installed, service):
    service.answer = coaching.both
    assert follow(MANUAL[page], installed)


@pytest.mark.containers
@pytest.mark.usefixtures("entries_images")
@pytest.mark.parametrize("page", WITH_DOCKER)
def test_a_page_shows_what_its_commands_print_with_docker(page):
    assert follow(MANUAL[page], {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"})


def anchors_in(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_in(page):
    for target in re.findall(r"\]\(([^)]+)\)", BLOCK.sub("", page.read_text())):
        if not target.startswith("https://"):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_somewhere_and_the_readme_leads_to_every_page():
    broken = [
        (page.name, target.name, anchor)
        for page in PAGES
        for target, anchor in links_in(page)
        if not target.exists() or (anchor and anchor not in anchors_in(target))
    ]
    assert broken == []
    assert set(ROOT.glob("docs/**/*.md")) <= {target for target, _ in links_in(ROOT / "README.md")}
