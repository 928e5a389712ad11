"""Submissions, in ./entries."""

import zipfile
from pathlib import Path


def submit(name, files):
    for path, text in files.items():
        Path("entries", name, path).parent.mkdir(parents=True, exist_ok=True)
        Path("entries", name, path).write_bytes(text.encode())
    return Path("entries", name)


def zipped(path, files):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return Path(path)
