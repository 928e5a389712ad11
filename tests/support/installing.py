"""Environments with a built Cogpit in them."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from support.running import ROOT


def wheel():
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "--outdir=dist", ROOT],
        check=True,
        capture_output=True,
    )
    return next(Path("dist").glob("*.whl"))


def install(*packages):
    """The scripts folder of a new environment. It borrows the dependencies of this one, but not its Cogpit."""
    home = Path("environment").resolve()
    venv.create(home, symlinks=True)
    (site,) = home.glob("lib/python*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = [home / "bin/python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--no-deps", "--no-build-isolation", "--ignore-installed", *packages], check=True)
    return home / "bin"
