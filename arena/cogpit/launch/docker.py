"""Inspects, pulls and copies images with the `docker` command, which knows the user's contexts and logins."""

import contextlib
import hashlib
import io
import json
import os
import shutil
import socket
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from cogpit.launch.processes import seat_environment
from cogpit.listener import Listener
from cogpit_referee.mistakes import Mistake

OWNER_LABEL = "cogpit.owner"
BASE_IMAGE = "python:3.13-slim"
COMMAND_SECONDS = 120
PULL_SECONDS = 1800


class EngineError(OSError):
    """Raised when Docker itself fails, which is no player's fault."""


class UnfitHost(Mistake):
    """This machine cannot run players in containers until its owner mends something. No player is at fault."""


def run(*arguments: str, seconds: float = COMMAND_SECONDS) -> str:
    """Runs `docker` with those arguments, and returns what it prints. Raises EngineError if it fails."""
    try:
        done = subprocess.run(
            ["docker", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=seat_environment(),
            timeout=seconds,
        )
    except FileNotFoundError:
        raise UnfitHost("an image: seat needs Docker, and the docker command is not installed") from None
    except subprocess.TimeoutExpired:
        raise EngineError(f"docker {arguments[0]} did not finish within {seconds:g} seconds") from None
    if done.returncode:
        raise EngineError(f"docker {arguments[0]} failed: {' '.join(done.stderr.split())[:300]}")
    return done.stdout.strip()


@cache
def require_limits() -> None:
    """Raises UnfitHost if the engine cannot hold a container to its limits, or cannot start a sealed one."""
    facts = json.loads(run("info", "--format={{json .}}"))
    if str(facts.get("DockerRootDir")).startswith("/var/snap/"):
        raise UnfitHost(
            "this Docker is Ubuntu's snap, which cannot start a sealed container. "
            "Install the package docker.io, or Docker's own package, instead"
        )
    limits = {"MemoryLimit": "memory", "PidsLimit": "processes", "CpuCfsQuota": "CPU"}
    if lacking := [what for key, what in limits.items() if facts.get(key) is False]:
        raise UnfitHost(
            f"this Docker cannot limit a container's {' or '.join(lacking)}, so one player could stop all the others. "
            "Rootless Docker needs cgroup v2, with the cpu, memory and pids controllers delegated to your user"
        )


def container_state(name: str) -> Any:
    return json.loads(run("container", "inspect", "--format={{json .State}}", name))


def image_id(reference: str, listener: Listener) -> str:
    """Returns the image's id, pulling it if need be. Raises a Mistake if it was built for another kind of CPU."""
    cpu = run("version", "--format={{.Server.Arch}}")
    inspect = ("image", "inspect", "--format={{.Id}} {{.Architecture}}", "--", reference)
    try:
        found = run(*inspect)
    except EngineError:
        listener.note(f"pulling {reference}")
        try:
            run("pull", "--quiet", "--", reference, seconds=PULL_SECONDS)
        except EngineError as error:
            raise Mistake(f"the image {reference} can be neither found nor pulled ({error})") from None
        found = run(*inspect)
    identity, _, built_for = found.partition(" ")
    if built_for != cpu:
        raise Mistake(
            f"the image {reference} is for {built_for}, and this engine runs {cpu}; build it for {cpu}"
        )
    return identity


def content_of(reference: str) -> str:
    """Returns a digest of the image's layers and settings. Unlike its id, that survives a rebuild from the cache."""
    (image,) = json.loads(run("image", "inspect", "--", reference))
    config, layers = image["Config"], image["RootFS"].get("Layers")
    settings = {key: value for key, value in config.items() if value and key not in ("Image", "Hostname")}
    return hashlib.sha256(json.dumps([layers, settings], sort_keys=True).encode()).hexdigest()


def has_image(reference: str) -> bool:
    return bool(run("images", "--quiet", "--", reference if ":" in reference else f"{reference}:latest"))


def config_of(image: str) -> Any:
    """Returns what the image's Dockerfile declares, such as its labels and volumes."""
    return json.loads(run("image", "inspect", "--format={{json .Config}}", image))


def base_image() -> str:
    return os.environ.get("BASE_IMAGE") or BASE_IMAGE


def relay_image(listener: Listener) -> str:
    """Returns the id of the Python image that relays a player container's connections, pulling it if need be."""
    try:
        return image_id(base_image(), listener)
    except Mistake as mistake:
        raise UnfitHost(
            f"{mistake}. Cogpit needs that image to relay messages to an image: seat. "
            "You can set BASE_IMAGE to any other image that has Python"
        ) from None


def owner_label() -> str:
    return f"--label={OWNER_LABEL}={socket.gethostname()}:{os.getpid()}"


def remove_leftovers() -> None:
    """Removes the containers that were made by a Cogpit process on this machine that is no longer alive."""
    columns = f'{{{{.ID}}}} {{{{.Label "{OWNER_LABEL}"}}}}'
    listing = run("ps", "--all", f"--filter=label={OWNER_LABEL}", f"--format={columns}")
    for line in listing.splitlines():
        container, _, owner = line.partition(" ")
        machine, _, pid = owner.rpartition(":")
        if machine == socket.gethostname() and pid.isdecimal() and not _alive(int(pid)):
            with contextlib.suppress(EngineError):  # another run may be removing it too
                run("rm", "--force", "--volumes", container)


def _alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


class SavedImage(NamedTuple):
    reference: str
    config: bytes
    # From the bottom up: each layer's digest, and its file.
    digests: list[str]
    files: list[Path]


def save(reference: str, folder: Path) -> SavedImage:
    """Exports the image's layers to files in the folder. Images saved in one folder share their common layers."""
    with tempfile.NamedTemporaryFile(dir=folder) as whole:
        run("save", f"--output={whole.name}", "--", reference, seconds=PULL_SECONDS)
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
    """Returns how many of those layers, counted from the bottom, this machine's Docker already has in one image."""
    images = set(run("images", "--quiet").split())
    stacks = run("image", "inspect", "--format={{json .RootFS.Layers}}", *images) if images else ""
    known = [json.loads(stack) or [] for stack in stacks.splitlines()]
    counts = range(len(digests), 0, -1)
    return next((count for count in counts if any(layers[:count] == digests[:count] for layers in known)), 0)


def write_archive(image: SavedImage, without: int, file: IO[bytes]) -> None:
    """Writes the image as an archive for `docker load`, leaving out its `without` lowest layers."""
    has_a_tag = ":" in image.reference.rpartition("/")[2]
    manifest = {
        "Config": "config.json",
        "RepoTags": [image.reference if has_a_tag else f"{image.reference}:latest"],
        "Layers": [path.name for path in image.files],
    }
    metadata = {"manifest.json": json.dumps([manifest]).encode(), "config.json": image.config}
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, content in metadata.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
        for path in set(image.files[without:]):
            archive.add(path, path.name)
