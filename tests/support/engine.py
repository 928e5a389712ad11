"""The Docker engine, for the tests that need one."""

import contextlib
import fcntl
import io
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
import uuid
from functools import cache
from pathlib import Path

from support.running import ROOT, missing, wait_for

BASE_IMAGE = os.environ.get("BASE_IMAGE") or "python:3.13-slim"
STAGES = ("cogpit", "cogpit-player")
COMPOSE_PREFIX = "cogpit-test-"
PROXY_PASSWORD = "made-up-password"
_INSTRUCTIONS = {
    "Cmd": lambda words: f"CMD {json.dumps(words)}",
    "Volumes": lambda paths: f"VOLUME {json.dumps(list(paths))}",
    "Labels": lambda labels: "LABEL " + " ".join(f"{key}={value}" for key, value in labels.items()),
}


def docker(*arguments, **options):
    return subprocess.check_output(["docker", *map(str, arguments)], text=True, **options).strip()


def inspect(name):
    return json.loads(docker("inspect", name))[0]


def ids_of(listing):
    """The ids that `docker images` or `docker ps` lists. They are sorted, since Docker's own order can vary."""
    return sorted(docker(listing, "--all", "--quiet").split())


def works(*arguments):
    return subprocess.run(["docker", *arguments], capture_output=True, timeout=300).returncode == 0


@cache
def _lack():
    if not shutil.which("docker") or not works("info"):
        return "no Docker engine is running"
    if not works("compose", "version"):
        return "`docker compose` is not installed"
    if not works("image", "inspect", BASE_IMAGE):
        return f"no base image: run `docker pull {BASE_IMAGE}`, or set BASE_IMAGE (see docs/containers.md)"
    return None


def require_engine():
    if _lack():
        missing(_lack())


@contextlib.contextmanager
def locked(name, *, shared=False):
    """Holds a lock against pytest's other workers."""
    with Path(tempfile.gettempdir(), f"cogpit-tests-{os.getuid()}-{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


def _kept_image(tag, *arguments):
    """Builds an image that stays after the tests. Any later build of it is taken from Docker's cache."""
    with locked(tag):
        docker("build", "--quiet", f"--tag={tag}", *arguments, cwd=ROOT)
    return tag


@cache
def build_cogpit():
    require_engine()
    for stage in STAGES:
        options = [f"--target={stage}", f"--build-arg=BASE_IMAGE={BASE_IMAGE}"]
        _kept_image(stage, *options, "--file=deploy/Dockerfile", ".")


@cache
def example_image(language):
    """The image of deploy/LANGUAGE-player."""
    return _kept_image(f"cogpit-test-{language}-player", f"deploy/{language}-player")


@contextlib.contextmanager
def restoring_cogpits_tags():
    """Compose labels the images that it builds. Docker's cache has none of the tests' images on top of those."""
    ids = {tag: inspect(tag)["Id"] for tag in STAGES}
    try:
        yield
    finally:
        for tag, image_id in ids.items():
            docker("tag", image_id, tag)


def networks_outside_compose():
    """The names of the engine's networks, without those of the Compose tests, which may be running beside this one."""
    names = docker("network", "ls", "--format={{.Name}}").split()
    return sorted(name for name in names if not name.startswith(COMPOSE_PREFIX))


@contextlib.contextmanager
def image(folder):
    tag = f"cogpit-test:{uuid.uuid4().hex[:8]}"
    docker("build", "--quiet", "--tag", tag, folder)
    try:
        yield tag
    finally:
        docker("rmi", "--force", "--no-prune", tag)


@cache
def _rogue_base():
    dockerfile = "FROM cogpit-player\nCOPY rogue.py /\n"
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(ROOT / "tests/support/rogue.py", folder)
        Path(folder, "Dockerfile").write_text(dockerfile)
        return _kept_image("cogpit-rogue", folder)


@contextlib.contextmanager
def rogue_image(mode):
    with variant(_rogue_base(), Cmd=["python", "/rogue.py", mode]) as tag:
        yield tag


@contextlib.contextmanager
def variant(base, **settings):
    """That image with other settings. It is loaded and not built, since each step of a build can take seconds."""
    tag, known = f"cogpit-test:{uuid.uuid4().hex[:8]}", inspect(base)
    if "containerd" in docker("info", "--format={{.DriverStatus}}"):  # that store needs the layers' files
        steps = [_INSTRUCTIONS[key](value) for key, value in settings.items()]
        docker("build", "--quiet", f"--tag={tag}", "-", input="\n".join([f"FROM {base}", *steps]))
    else:
        load(tag, known["Architecture"], known["Config"] | settings, known["RootFS"]["Layers"])
    try:
        yield tag
    finally:
        docker("rmi", "--force", "--no-prune", tag)


def load(tag, architecture, settings, layers):
    """Makes an image of layers that the engine has already."""
    rootfs = {"type": "layers", "diff_ids": layers}
    config = {"architecture": architecture, "os": "linux", "config": settings, "rootfs": rootfs}
    manifest = [{"Config": "config.json", "RepoTags": [tag], "Layers": ["absent"] * len(layers)}]
    with tempfile.NamedTemporaryFile() as archive:
        with tarfile.open(archive.name, "w") as files:
            for name, content in {"config.json": config, "manifest.json": manifest}.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(data := json.dumps(content).encode())
                files.addfile(entry, io.BytesIO(data))
        docker("load", f"--input={archive.name}")


def config_with_proxies():
    """The variable that gives the docker command a config.json with proxies, which lead nowhere."""
    folder = Path("docker-config").resolve()
    folder.mkdir()
    (folder / "cli-plugins").symlink_to(Path("~/.docker/cli-plugins").expanduser())
    proxy = f"http://me:{PROXY_PASSWORD}@127.0.0.1:9"
    proxies = dict.fromkeys(("httpProxy", "httpsProxy", "ftpProxy", "allProxy"), proxy) | {"noProxy": "model"}
    (folder / "config.json").write_text(json.dumps({"proxies": {"default": proxies}}))
    return {"DOCKER_CONFIG": str(folder)}


def seat_containers():
    """Those that the command line has started, the newest first."""
    return docker("ps", "--all", "--quiet", "--no-trunc", "--filter=label=cogpit.owner").split()


# An engine with no bridge deletes any docker0 that it sees, so it must not see the machine's.
OWN_NETWORK = ("unshare", "--net")


@contextlib.contextmanager
def second_engine():
    """The DOCKER_HOST of another engine, which has no image and no network."""
    if os.geteuid() or not shutil.which("dockerd"):
        missing("a second Docker engine needs root and dockerd")
    with tempfile.TemporaryDirectory(prefix="engine") as name:
        folder, host = Path(name), f"unix://{name}/socket"
        settings = {
            "data-root": f"{name}/data",
            "exec-root": f"{name}/exec",
            "pidfile": f"{name}/pid",
            "hosts": [host],
            "bridge": "none",
            "iptables": False,
            "ip-forward": False,
            "ip-masq": False,
            "containerd-namespace": folder.name.replace("_", "0"),
            "storage-driver": docker("info", "--format={{.Driver}}"),
        }
        (folder / "daemon.json").write_text(json.dumps(settings))
        with (
            (folder / "log").open("w") as log,
            subprocess.Popen(
                [*OWN_NETWORK, "dockerd", f"--config-file={name}/daemon.json"], stderr=log
            ) as daemon,
        ):
            try:
                wait_for(lambda: daemon.poll() is not None or works(f"--host={host}", "info"), pause=0.2)
                assert daemon.poll() is None, (folder / "log").read_text()
                yield host
            finally:
                daemon.terminate()
