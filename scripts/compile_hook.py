"""The wheel's optional build step: it compiles the modules that pyproject.toml lists, with mypyc."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Other packages' types are left out, so that the code is the same whatever is installed where it is built.
SETUP = """
import sys
from mypyc.build import mypycify
from setuptools import setup

flags = ["--no-site-packages", "--ignore-missing-imports", "--follow-imports=silent"]
extensions = mypycify(flags + sys.argv[1:], opt_level="2", debug_level="0", group_name="cogpit")
setup(name="cogpit", packages=[], ext_modules=extensions, script_args=["-q", "build_ext", "--build-lib=built"])
"""


class CompileHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            self.app.display_warning("An editable install is not compiled, since that would hide your edits.")
            return
        # mypyc names a module by its path, so the packages must stand side by side, as they will when installed.
        self._work = work = Path(tempfile.mkdtemp())
        for package in map(Path, self.build_config.packages):
            shutil.copytree(self.root / package, work / package.name)
        sources = sorted(
            str(source.relative_to(work))
            for pattern in self.config["modules"]
            for source in work.glob(pattern)
            if source.name != "__init__.py"
        )
        subprocess.run([sys.executable, "-c", SETUP, *sources], cwd=work, check=True)
        for library in (work / "built").rglob("*.so"):
            build_data["force_include"][str(library)] = str(library.relative_to(work / "built"))
        build_data.update(infer_tag=True, pure_python=False)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            shutil.rmtree(self._work)
