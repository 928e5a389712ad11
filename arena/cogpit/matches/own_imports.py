"""Keeps apart the modules of `python:` players, which share a process and may use the same names."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType


class OwnImports:
    """One player's folders on the import path, and the modules from them. They are in place only while it runs."""

    def __init__(self, folder: Path) -> None:
        self._paths = [str(folder)]
        self._modules: dict[str, ModuleType] = {}

    @property
    def files(self) -> tuple[Path, ...]:
        """Those of the modules that it has imported so far."""
        places = (getattr(module, "__file__", None) for module in self._modules.values())
        return tuple(Path(place).resolve() for place in places if place)

    @contextlib.contextmanager
    def in_place(self) -> Iterator[None]:
        others = list(sys.path)
        sys.path[:0] = self._paths
        hidden = {name: sys.modules[name] for name in self._modules if name in sys.modules}
        sys.modules.update(self._modules)
        count = len(sys.modules)
        try:
            yield
        finally:
            added = [path for path in sys.path if path not in others and not _is_installed(path)]
            self._paths = list(dict.fromkeys([*added, *self._paths]))
            # A dict keeps its order, so the new modules are the last.
            new = list(sys.modules.items())[count:] if len(sys.modules) > count else []
            self._modules.update(pair for pair in new if self._is_own(*pair))
            for name in self._modules:
                sys.modules.pop(name, None)
            sys.modules.update(hidden)
            sys.path[:] = [*others, *(path for path in sys.path if path not in (*others, *self._paths))]

    def _is_own(self, name: str, module: ModuleType) -> bool:
        facts = getattr(module, "__dict__", {})
        places = [
            place for place in (facts.get("__file__"), *facts.get("__path__", ())) if isinstance(place, str)
        ]
        return not name.startswith("cogpit") and any(
            Path(place).resolve().is_relative_to(Path(folder).resolve()) and not _is_installed(place)
            for place in places
            for folder in self._paths
        )


def _is_installed(place: str) -> bool:
    path = Path(place)
    return "site-packages" in path.parts or path.is_relative_to(Path(sys.base_prefix, "lib"))
