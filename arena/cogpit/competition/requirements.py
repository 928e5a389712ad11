"""Reads an entry's `requirements.txt` and downloads its wheels. They are installed later, with no network."""

import asyncio
import json
import re
import sys
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from cogpit.competition import guarded_pip
from cogpit.competition.submissions import Submission, SubmissionRefused
from cogpit.launch import docker
from cogpit.launch.launched import CappedLog
from cogpit.launch.processes import running, seat_environment
from cogpit_referee.mistakes import Mistake

REQUIREMENTS = "requirements.txt"
MOST_BYTES, MOST_PACKAGES = 64 * 1024, 200
DOWNLOAD_SECONDS = 600

_COMMENT = re.compile(r"(^|\s)#.*")
_ARCHIVE = re.compile(r"[\w.-]*\.(whl|zip|tar|tgz|tbz|txz|tlz|tar\.\w+)(?![\w.-])", re.IGNORECASE)
_MISSING = re.compile(r"No module named '(\w{1,60})")
# Cogpit's own player needs these, so an entry may not put older ones in their place.
_SHARED = ("grpcio", "protobuf")


def requirements_of(submission: Submission) -> list[str]:
    """Returns the packages in the submission's requirements.txt, if any. A refused file or line raises a Mistake."""
    files = [data for path, data in submission.files.items() if str(path).lower() == REQUIREMENTS]
    if not files:
        return []
    if len(files[0]) > MOST_BYTES:
        raise Mistake(f"its {REQUIREMENTS} is over the limit of {MOST_BYTES // 1024} KiB")
    try:
        lines = files[0].decode(json.detect_encoding(files[0])).splitlines()  # PowerShell's > writes UTF-16
    except UnicodeDecodeError:
        raise Mistake(f"its {REQUIREMENTS} is not UTF-8 text. Save it as UTF-8") from None
    wanted = []
    for number, line in enumerate(lines, 1):
        try:
            wanted += _requirement_in(_COMMENT.sub("", line).strip())
        except Mistake as why:
            raise Mistake(f"line {number} of its {REQUIREMENTS} is refused: {why}") from None
    if len(wanted) > MOST_PACKAGES:
        raise Mistake(f"its {REQUIREMENTS} is over the limit of {MOST_PACKAGES} packages")
    return wanted


def _requirement_in(line: str) -> list[str]:
    """Returns the line's requirement in a list, or [] for a blank line or Cogpit. Anything else raises a Mistake."""
    if not line or re.match(r"(?i)cogpit(?![\w.-])", line):
        return []
    if re.search(r"(^|\s)-", line) or "\\" in line:
        raise Mistake("it has an option, such as --index-url, --hash or -r. List only names and versions")
    if "/" in line or "@" in line or _ARCHIVE.match(line):
        raise Mistake(
            "it is a URL or a path, which could run any code. Name a package from the package index"
        )
    try:
        requirement = Requirement(line)
    except (InvalidRequirement, RecursionError):
        raise Mistake("write a package's name and any versions, as in numpy>=2") from None
    requirement.name = canonicalize_name(requirement.name)
    return [str(requirement)]


def target_of(image: str) -> str:
    """Runs the Docker image, and returns its Python's environment markers and platform tags as JSON."""
    return docker.run(
        "run", "--rm", "--network=none", "--entrypoint=python", image, "-c", guarded_pip.DESCRIBE
    )


async def download(wanted: Sequence[str], target: str, wheels: Path) -> None:
    """Downloads wheels of the packages and their dependencies for the Python `target`, or raises SubmissionRefused."""
    status, said = await _pip(target, wheels, "--", *wanted)
    if status is None:
        raise SubmissionRefused(
            f"the packages in its {REQUIREMENTS} took more than {DOWNLOAD_SECONDS:g} seconds to download",
            [],
        )
    if status == guarded_pip.REFUSED:
        why = f"a package in its {REQUIREMENTS} depends on a URL, which could run any code"
        raise SubmissionRefused(why, [said[-1][:200]])
    if status:
        await _require_an_index(target, wheels)
        errors = [line[:200] for line in said if line.startswith("ERROR")]
        advice = "Each package, and each of its dependencies, must have a wheel for Linux and for the image's Python."
        raise SubmissionRefused(
            f"the packages in its {REQUIREMENTS} cannot be installed", [*errors[:5], advice]
        )


async def _pip(target: str, wheels: Path, *arguments: str) -> tuple[int | None, list[str]]:
    """Runs `pip download`, and returns its exit status (None if it timed out) and the lines that it printed."""
    shared = [
        requirement for requirement in metadata.requires("cogpit") or () if requirement.startswith(_SHARED)
    ]
    with tempfile.TemporaryDirectory() as folder:
        log, constraints = Path(folder, "log"), Path(folder, "constraints.txt")
        log.touch()
        constraints.write_text("\n".join(shared))
        program = [sys.executable, "-P", guarded_pip.__file__, target]
        command = [*program, f"--dest={wheels}", f"--constraint={constraints}", *arguments]
        with running(command, seat_environment(), CappedLog(log)) as status:
            await asyncio.wait([status], timeout=DOWNLOAD_SECONDS)
            outcome = status.result() if status.done() else None
        return outcome, log.read_text(encoding="utf-8", errors="replace").splitlines()


async def _require_an_index(target: str, wheels: Path) -> None:
    """Raises OSError if pip cannot reach its package index. It tests that by downloading one well-known package."""
    options = ("-vv", "--no-deps", "--no-cache-dir", "--retries=1")
    status, said = await _pip(target, wheels, *options, "packaging")
    trouble = [line for line in said if "Could not fetch URL" in line and ": 404 " not in line]
    if status != 0 and trouble:
        raise OSError(f"an entry has a {REQUIREMENTS}, and pip cannot reach its index: {trouble[0][:300]}")


def advice_on_missing_modules(lines: Sequence[str]) -> list[str]:
    """Returns a sentence of advice for each module that those lines of a bot's log report as missing."""
    return [
        f"A bot.py starts with only the standard library and cogpit_player. If {name} is a package, list it in "
        f"{REQUIREMENTS}, beside bot.py."
        if name not in ("cogpit", "cogpit_referee")
        else f"A bot.py cannot import {name}. If you need it, send a Dockerfile that begins FROM cogpit."
        for name in dict.fromkeys(_MISSING.findall("\n".join(lines)))
    ]
