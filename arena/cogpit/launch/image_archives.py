"""Takes an image from one Docker engine to another, without the layers that the other has already."""

import io
import json
import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import IO, NamedTuple

from cogpit.launch import docker


class SavedImage(NamedTuple):
    reference: str
    config: bytes
    # From the bottom up: each layer's digest, and its file.
    digests: list[str]
    files: list[Path]


def save(reference: str, folder: Path) -> SavedImage:
    """Images that are saved in one folder share the files of their common layers."""
    with tempfile.NamedTemporaryFile(dir=folder) as whole:
        docker.run("save", f"--output={whole.name}", "--", reference, seconds=docker.PULL_SECONDS)
        with tarfile.open(whole.name) as archive:
            manifest = json.load(_member(archive, "manifest.json"))[0]
            config = _member(archive, manifest["Config"]).read()
            digests = json.loads(config)["rootfs"].get("diff_ids", [])
            files = [folder / digest.replace(":", "-") for digest in digests]
            for name, path in zip(manifest["Layers"], files, strict=True):
                if not path.exists():
                    with path.open("wb") as file:
                        shutil.copyfileobj(_member(archive, name), file)
    return SavedImage(reference, config, digests, files)


def _member(archive: tarfile.TarFile, name: str) -> IO[bytes]:
    file = archive.extractfile(name)
    assert file
    return file


def layers_here(digests: list[str]) -> int:
    """How many of them, from the bottom, this engine has in some image."""
    images = set(docker.run("images", "--quiet").split())
    stacks = docker.run("image", "inspect", "--format={{json .RootFS.Layers}}", *images) if images else ""
    known = [json.loads(stack) or [] for stack in stacks.splitlines()]
    counts = range(len(digests), 0, -1)
    return next((count for count in counts if any(each[:count] == digests[:count] for each in known)), 0)


def write_archive(image: SavedImage, without: int, file: IO[bytes]) -> None:
    """As `docker load` takes it, with so many of the lowest layers left out."""
    has_a_tag = ":" in image.reference.rpartition("/")[2]
    manifest = {
        "Config": "config.json",
        "RepoTags": [image.reference if has_a_tag else f"{image.reference}:latest"],
        "Layers": [path.name for path in image.files],
    }
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, content in {
            "manifest.json": json.dumps([manifest]).encode(),
            "config.json": image.config,
        }.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
        for path in set(image.files[without:]):
            archive.add(path, path.name)
