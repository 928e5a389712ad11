"""Bots of several files, which a test can edit."""

import shlex
import sys
from pathlib import Path

ASKS_ITS_MODEL = "ask(self, self.prompt)"
_BOT = """
import json, random, time, urllib.request
from pathlib import Path
from cogpit_player import Policy, serve
import tool

LEVEL = int(Path(__file__).with_name("level.txt").read_text())

def ask(bot, prompt):
    access = bot.start.model
    body = {{"model": access.model, "max_tokens": 50, "messages": [{{"role": "user", "content": prompt}}]}}
    headers = {{"x-api-key": access.key}}
    request = urllib.request.Request(access.url + "/v1/messages", json.dumps(body).encode(), headers)
    return json.loads(json.load(urllib.request.urlopen(request))["content"][-1]["text"])["order"] + tool.EXTRA

class Bot(Policy):
    label, consults_model = {label!r}, {consults}

    def consult(self, view, asked):
        self.prompt = asked.prompt
        return self.act(view)

    def act(self, view):
        {also}
        return {{"order": {order}}}

serve(Bot)
"""


def write_bot(folder, order="LEVEL + tool.EXTRA", also="", label="bot"):
    Path(folder).mkdir(exist_ok=True)
    source = _BOT.format(order=order, also=also, label=label, consults=order == ASKS_ITS_MODEL)
    for name, text in {"bot.py": source, "tool.py": "EXTRA = 0", "level.txt": "4"}.items():
        Path(folder, name).write_text(text)


PYTHON = shlex.quote(sys.executable)
# The one bot of `write_project` in each kind of seat.
SEATS = {
    "python": "python:bot/bot.py:Bot",
    "exec": f"exec:{PYTHON} bot/bot.py",
    "lines": f"lines:{PYTHON} bot/bot.py lines",
}
# Each of these files of the project adds a number to the bot's orders. The last is read only in week 3.
PARTS = ("bot/tool.py", "bot/level.txt", "lib/common.py", "data/extra.txt", "data/late.txt")
_PROJECT = """
import json, os, random, sys
from pathlib import Path

TOP = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TOP / "lib"))
import common, tool

def read(name):
    return int((TOP / name).read_text())

BASE = tool.EXTRA + common.EXTRA + read("bot/level.txt") + read("data/extra.txt") + int(os.environ.get("UNSEEN", 0))

def decide(week):
    {also}
    return {{"order": BASE + (read("data/late.txt") if week == 3 else 0) + {order}}}

if "lines" in sys.argv:
    for line in sys.stdin:
        ask = json.loads(line)
        print(json.dumps({{"id": ask["id"], "action": decide(ask["view"]["week"])}}), flush=True)
else:
    from cogpit_player import Policy, serve

    class Bot(Policy):
        wants_prompt = {wants_prompt}

        def act(self, view):
            return decide(view.week)

    serve(Bot)
"""


def write_project(order="4", also="", wants_prompt=False):
    """Writes a bot whose orders depend on files inside and outside its folder, and on the variable UNSEEN."""
    for name in PARTS:
        set_part(name, 0)
    Path("bot/bot.py").write_text(_PROJECT.format(order=order, also=also, wants_prompt=wants_prompt))


def set_part(name, number, padding=0):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(f"{'EXTRA = ' * name.endswith('.py')}{number}{' ' * padding}")
