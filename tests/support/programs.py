"""A bot of several files, which a test can edit."""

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
