"""A script that stands in for a model in the kitchen. It is given the text of the prompt, and nothing else."""

import itertools
import re

# The jobs that it wants its team to have, the most needed first.
WANTED = ("chop", "pass", "plate", "pot", "fryer")
# What a job is worth to the team: for the first cog that has it, and for each further one.
WORTH = {
    "chop": (10, 5, 1, 0),
    "pass": (9, 4.5, 1, 0),
    "plate": (3, 0, 0, 0),
    "pot": (2, 0, 0, 0),
    "fryer": (2, 0, 0, 0),
}
HARM = {"veg": -1, "meat": -1}


def _read(text):
    allies = re.findall(r"^ally \d, (\w+)", text, re.MULTILINE)
    legal = re.search(r"^LEGAL STATIONS: (.*)", text, re.MULTILINE)[1].split(", ")
    return allies, legal


def _requests(allies, jobs):
    return "; ".join(f"{ally}: {job}" for ally, job in zip(allies, jobs, strict=True))


def fixed_reply(jobs, text):
    """Always takes the first of those jobs, or else the first that it can reach, and asks its allies for the others."""
    allies, legal = _read(text)
    return {
        "station": next(job for job in (*jobs, *WANTED, "hold") if job in legal),
        "say": _requests(allies, jobs[1:]),
    }


def reply_to(text):
    """Shares out the jobs. It learns from the radio which jobs an ally will not take, and keeps that in its note."""
    allies, legal = _read(text)
    announced = dict(re.findall(r'^(\w+) said: "I am on (\w+)', text, re.MULTILINE))
    note = re.search(r"^Your notes:\n(.*)", text, re.MULTILINE)
    # An ally hears a request one plan turn later, and is heard to answer it one more plan turn after that.
    last, before_last, *refusals = (part.split() for part in (note[1] if note else "||||").split("|"))
    for ally, asked, refused in zip(allies, before_last, refusals, strict=False):
        if announced.get(ally, asked) != asked and asked not in refused:
            refused.append(asked)
    options = []
    for ally, refused in zip(allies, refusals, strict=True):
        # Only a wall can keep an ally that listens from a job, and a cog that can reach everything has no wall.
        is_deaf = len(refused) >= (1 if set(WANTED) <= set(legal) else 3)
        options.append([announced[ally]] if is_deaf else [job for job in WORTH if job not in refused])

    def worth(team):
        value = sum(
            WORTH.get(job, [HARM.get(job, 0)] * 4)[team[:place].count(job)] for place, job in enumerate(team)
        )
        settled = sum(job == asked for job, asked in zip(team[1:], last, strict=False))
        return (
            value
            + 0.4 * settled
            + 0.3 * sum(announced.get(ally) == job for ally, job in zip(allies, team[1:], strict=True))
        )

    own, *jobs = max(itertools.product([job for job in WORTH if job in legal], *options), key=worth)
    return {
        "station": own,
        "say": _requests(allies, jobs),
        "note": "|".join(map(" ".join, [jobs, last, *refusals])),
    }
