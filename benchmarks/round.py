"""Times one round of a competition among bot.py entrants, and then publishing it. It removes the images that it built.

python benchmarks/round.py [ENTRANTS [SEEDS]]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cogpit.competition.images import tag_of
from cogpit.competition.submissions import read_submission

STARTER = Path(__file__).parents[1] / "examples/competition/starter/bot/bot.py"


def timed(folder, *arguments):
    began = time.monotonic()
    subprocess.run([sys.executable, "-m", "cogpit", *arguments], cwd=folder, check=True)
    return time.monotonic() - began


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


if __name__ == "__main__":
    entrants, seeds = [*map(int, sys.argv[1:]), 30, 30][:2]
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        for number in range(entrants):
            (folder := home / f"entries/bot{number}").mkdir(parents=True)
            (folder / "bot.py").write_text(
                STARTER.read_text().replace("WANTED = 24", f"WANTED = {10 + number}")
            )
        terms = f'game = "bullwhip"\nseeds = {seeds}\nsubmissions = "entries"\nreuse_players = true\n'
        (home / "cup.toml").write_text(terms)
        try:
            playing = timed(home, "league", "cup.toml", "--new-round")
            publishing = timed(home, "publish", "leagues/cup", "--out=site", "--packs=packs")
        finally:
            tags = [tag_of(read_submission(folder)) for folder in home.glob("entries/*")]
            subprocess.run(["docker", "image", "rm", *tags], capture_output=True)
        print(f"the round: {playing / 60:.1f} min; publishing: {publishing / 60:.1f} min")
        print(f"the site: {megabytes(home / 'site'):.0f} MB; the packs: {megabytes(home / 'packs'):.0f} MB")
