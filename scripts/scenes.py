"""The match of each game that the manual shows: as a moving picture, and on the site as a replay."""

import subprocess
import sys
from typing import NamedTuple


class Scene(NamedTuple):
    flags: list[str]
    # The turns that the moving picture shows, and for how long it shows each.
    turns: range
    milliseconds: int


def seats(*baselines):
    return [f"--seat=scripted:{name}" for name in baselines]


SCENES = {
    "bullwhip": Scene(
        ["--seed=11", "--set=step_level=12", *seats("novice", "novice", "novice", "relay")], range(2, 37), 400
    ),
    "firm": Scene(["--seed=3", *seats("shrewd", "taskmaster", "steady", "shrewd")], range(9), 1500),
    "collab-cooking": Scene(["--seed=2", "--set=kitchen=crowded", "--set=ticks=450"], range(360, 420), 220),
}


def play(game, folder):
    """Plays that game's scene in the folder, and returns the path of its replay's page."""
    command = [sys.executable, "-m", "cogpit", "play", game, "--in-process", f"--out={folder / game}"]
    subprocess.run([*command, *SCENES[game].flags], check=True, stdout=subprocess.DEVNULL, cwd=folder)
    return folder / game / "replay.html"
