"""`cogpit serve` in a process, and what its entrants and its organiser do."""

import csv
import io
import json
import os
import re
import shutil
import ssl
import subprocess
import urllib.error
import urllib.request
import zipfile
from contextlib import contextmanager
from pathlib import Path

from support.leagues import league_text
from support.running import COGPIT, ROOT, missing, unused_port, wait_for

OUT = Path("competitions/cup")
FAR, PAST = "2099-01-01T00:00:00Z", "2020-01-01T00:00:00Z"
_NGINX = """
daemon off; master_process off; pid {folder}/pid; error_log {folder}/errors;
events {{ worker_connections 2048; }}
http {{
  access_log off;
  client_body_temp_path {folder}; proxy_temp_path {folder};
  fastcgi_temp_path {folder}; uwsgi_temp_path {folder}; scgi_temp_path {folder};
  {server}
}}
"""


def write_terms(deadline=FAR, entrants=None, **keys):
    """Writes ./cup.toml."""
    keys = {"seed": None, "submissions": "entries", "dollars_per_entrant": 5} | keys
    Path("cup.toml").write_text(
        (f"deadline = {deadline}\n" if deadline else "") + league_text(entrants or {}, **keys)
    )


def zip_of(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def request(url, method="GET", body=None, headers=None):
    """The status and the body."""
    try:
        with urllib.request.urlopen(
            urllib.request.Request(url, body, headers or {}, method=method), timeout=120
        ) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read()


def get_json(url):
    status, body = request(url)
    assert status == 200, body
    return json.loads(body)


class Server:
    """It keeps its port from one start to the next."""

    def __init__(self, *more, docker=False, port=None):
        self.port = port or unused_port()
        self._command = [
            *COGPIT,
            "serve",
            "cup.toml",
            "--invite=names.txt",
            f"--listen=127.0.0.1:{self.port}",
            *more,
        ]
        self._variables = {} if docker else {"DOCKER_HOST": f"unix://{Path('no-engine').resolve()}"}
        self.process = None

    def start(self):
        with Path("server.log").open("a") as log:
            self.process = subprocess.Popen(
                self._command, stdout=subprocess.PIPE, stderr=log, text=True, env=os.environ | self._variables
            )
        lines = [self.process.stdout.readline() for _ in range(2)]
        assert all(lines), self.said
        self.organiser, self.board = (line.split()[-1] for line in lines)
        return self

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def restart(self):
        self.kill()
        self.start()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.communicate(timeout=120)
        finally:
            self.process.kill()
        assert "Traceback" not in self.said, self.said

    @property
    def said(self):
        return Path("server.log").read_text()

    @property
    def links(self):
        with (OUT / "invitations.csv").open(newline="", encoding="utf-8") as file:
            return {row["name"]: row["link"] for row in csv.DictReader(file)}

    def put(self, name, files):
        status, body = request(self.links[name], "PUT", files if isinstance(files, bytes) else zip_of(files))
        return status, json.loads(body)

    def status(self, name):
        return get_json(f"{self.links[name]}/status.json")

    def verdict(self, name, seconds=300):
        """Its status, once nothing of that entrant's waits any longer."""

        def settled():
            status = self.status(name)
            return (
                all(each["state"] in ("ranked", "rejected", "superseded") for each in status["uploads"])
                and status
            )

        return wait_for(settled, seconds, pause=0.1)

    def upload(self, name, orders):
        assert self.put(name, {"orders.txt": orders})[0] == 202
        return self.verdict(name)

    def standings(self):
        return {row["name"]: row for row in get_json(f"{self.board}standings.json")["standings"]}

    def order(self, action, name, **more):
        """As the organiser. Gives any problem."""
        command = json.dumps({"action": action, "name": name, **more}).encode()
        return json.loads(request(self.organiser, "POST", command)[1])["problem"]

    def wait_for_the_final(self, seconds=300):
        wait_for(
            lambda: get_json(f"{self.board}news.json")["notice"]["phase"] == "published", seconds, pause=0.1
        )


def results():
    with (OUT / "results.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def invite(*names):
    Path("names.txt").write_text("\n".join(names), encoding="utf-8")


@contextmanager
def nginx(server):
    """With that `server` block."""
    if not (program := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        missing("nginx is not installed")
    (folder := Path("nginx").resolve()).mkdir()
    (folder / "conf").write_text(_NGINX.format(folder=folder, server=server))
    with subprocess.Popen([program, "-e", folder / "errors", "-c", folder / "conf"]) as process:
        try:
            wait_for(lambda: (folder / "pid").exists() or process.poll() is not None)
            assert process.poll() is None, (folder / "errors").read_text()
            yield
        finally:
            process.kill()


def proxy_of_the_guide(port, to_port, monkeypatch):
    """Its `server` block, on loopback, with a certificate that this process now trusts."""
    making = "openssl req -x509 -newkey rsa:2048 -nodes -keyout privkey.pem -out fullchain.pem"
    names = ["-subj", "/CN=cup", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*making.split(), *names], check=True, capture_output=True)
    trusting = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile="fullchain.pem"))
    monkeypatch.setattr(urllib.request, "_opener", urllib.request.build_opener(trusting))
    block = re.search(r"(?s)```nginx.*?\n(.*?)```", (ROOT / "docs/guides/competition.md").read_text())[1]
    block = block.replace("listen 443", f"listen 127.0.0.1:{port}").replace(":8080", f":{to_port}")
    return block.replace("/etc/letsencrypt/live/example.org", str(Path.cwd()))


def ordering(request):
    """A model that orders what the standing orders say, as in "Order 7.", and otherwise talks nonsense."""
    found = re.search(r"Order (\d+)\.", json.dumps(request["system"]))
    return json.dumps({"order": int(found[1])}) if found else "MUSING of no use"
