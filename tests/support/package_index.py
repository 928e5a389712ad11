"""A package index on loopback, with wheels that a test makes up."""

import contextlib
import functools
import http.server
import os
import threading
import zipfile
from pathlib import Path


def write_wheel(folder, name, version="1.0", needs=(), tag="py3-none-any"):
    """Its one module has VERSION."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    facts = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", "Provides-Extra: more"]
    files = {
        "METADATA": "\n".join([*facts, *(f"Requires-Dist: {each}" for each in needs)]),
        "WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(Path(folder, f"{name}-{version}-{tag}.whl"), "w") as wheel:
        wheel.writestr(f"{name}.py", f"VERSION = {version}")
        for file, text in files.items():
            wheel.writestr(f"{name}-{version}.dist-info/{file}", text)


class _Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_error(503) if self.server.is_down else super().do_GET()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def package_index(monkeypatch):
    """It serves ./index/NAME/, and pip knows no other."""
    handler = functools.partial(_Handler, directory=Path("index").resolve())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.asked, server.is_down, server.url = [], False, f"http://127.0.0.1:{server.server_port}"
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            monkeypatch.delenv(name)
        settings = {"INDEX_URL": server.url, "CONFIG_FILE": os.devnull, "NO_CACHE_DIR": "1", "RETRIES": "0"}
        for name, value in settings.items():
            monkeypatch.setenv(f"PIP_{name}", value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def publish(name, *arguments, **options):
    write_wheel(f"index/{name}", name, *arguments, **options)
