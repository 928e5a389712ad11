"""Lays an installed Cogpit out as a checkout, so that its image can be built by the one Dockerfile."""

import shutil
import tomllib
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

RECIPE = "deploy/Dockerfile"
# The wheel carries the files that the Dockerfile needs beside the source in this folder of its metadata.
_CARRIED = "extra_metadata"


def write_build_context(folder: Path) -> None:
    for file in metadata.files("cogpit") or ():
        if file.parts[1:2] == (_CARRIED,):
            copy = folder.joinpath(*file.parts[2:])
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file.locate(), copy)
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))
    for package in map(Path, project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]):
        found = find_spec(package.name)
        assert found and found.origin
        shutil.copytree(
            Path(found.origin).parent, folder / package, ignore=shutil.ignore_patterns("__pycache__")
        )
