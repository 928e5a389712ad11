"""Environments with a built Cogpit in them."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from support.running import ROOT


def build_wheel(folder):
    """By way of the source distribution, as a release is built. Tests share it through the fixture `wheel`."""
    build = [sys.executable, "-m", "build", "--no-isolation", f"--outdir={folder}", ROOT]
    subprocess.run(build, check=True, capture_output=True)


def example_game(name):
    """A copy of that example's package in the current folder, with its .proto file compiled."""
    package = shutil.copytree(ROOT / f"examples/{name}-game", Path(f"{name}-game").resolve())
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--python_out=.", f"{name}_game/{name}.proto"]
    subprocess.run(protoc, cwd=package, check=True)
    return package


def install(*packages):
    """The scripts folder of a new environment. It borrows the dependencies of this one, but not its Cogpit."""
    home = Path("environment").resolve()
    venv.create(home, symlinks=True)
    (site,) = home.glob("lib/python*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = [home / "bin/python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--no-deps", "--no-build-isolation", "--ignore-installed", *packages], check=True)
    return home / "bin"
