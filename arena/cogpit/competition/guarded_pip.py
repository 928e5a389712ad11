"""Runs `pip download` for an entry's image, and stops pip from following a package's URL or running any program.

pip has no option for either. This file is run as a script. Its first argument is what DESCRIBE prints in the image, and
the rest are passed to pip.
"""

import json
import os
import sys
from typing import Any

REFUSED = 77
DESCRIBE = """
import json
from pip._vendor.packaging import markers, tags
print(json.dumps({"markers": markers.default_environment(), "platforms": list(tags.platform_tags())}))
"""
_WAYS_TO_RUN = ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.system", "os.fork")


def _forbid_programs(event: str, arguments: object) -> None:
    if event in _WAYS_TO_RUN:
        raise PermissionError("nothing may be run while an entry's wheels are downloaded")


def _download(target: dict[str, Any], arguments: list[str]) -> int:
    from pip._internal.cli.main import main
    from pip._vendor.packaging import markers, requirements

    parse = requirements.Requirement.__init__

    def parse_unless_a_url(requirement: requirements.Requirement, text: str) -> None:
        parse(requirement, text)
        if requirement.url:
            print(f"It needs {text}", flush=True)  # noqa: T201
            os._exit(REFUSED)  # pip would take an exception for one bad version, and try the others

    # All dependencies pass through that class, and all conditions on them through that function.
    requirements.Requirement.__init__ = parse_unless_a_url  # type: ignore[assignment, method-assign]
    markers.default_environment = lambda: target["markers"].copy()
    sys.addaudithook(_forbid_programs)
    platforms = [f"--platform={name}" for name in target["platforms"]]
    python = f"--python-version={target['markers']['python_full_version']}"
    quietly = ["--no-input", "--progress-bar=off", "--disable-pip-version-check"]
    return main(["download", "--only-binary=:all:", python, *platforms, *quietly, *arguments])


if __name__ == "__main__":
    sys.exit(_download(json.loads(sys.argv[1]), sys.argv[2:]))
