"""Loads and seats `python:` players, and keeps their modules apart, since they share a process and may share names."""

import contextlib
import functools
import hashlib
import importlib
import inspect
import os
import pickle
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType, TracebackType
from typing import Any

from google.protobuf.message import Message

from cogpit.blocking import on_callers_thread
from cogpit.launch.launched import CappedLog
from cogpit.launch.processes import trace_beside
from cogpit.launch.tracing import sitecustomize
from cogpit.players.program_files import Program, code_digest_of
from cogpit_baselines.registry import takes_plans, taking_kind
from cogpit_player.players import failure, refuse
from cogpit_player.policy import Policy, PolicyPlayer, being_loaded
from cogpit_player.policy_thread import call_safely
from cogpit_proto.v1.seat_pb2 import Ask, Ready, Start
from cogpit_referee.mistakes import Mistake, read_input
from cogpit_referee.seats.local import LocalSeat
from cogpit_referee.seats.seat import Occupant, Seat

# A function from a view to an action, or a Policy class.
PythonPlayer = Callable[..., Any]

_being_loaded: set[str] = set()

_OUR_PACKAGES = ("cogpit", "cogpit.players", "cogpit_player", "cogpit_baselines")


class OwnImports:
    """One player's import folders and the modules loaded from them, which are visible only while that player runs."""

    def __init__(self, folder: Path) -> None:
        self.folder = str(folder)
        # The lines of the player's trace, which name the files that its code has opened in this process.
        self.trace = {sitecustomize.STARTED}
        self._paths = [self.folder]
        self._modules: dict[str, ModuleType] = {}
        _watch_opened_files()

    @contextlib.contextmanager
    def in_place(self) -> Iterator[None]:
        others = list(sys.path)
        sys.path[:0] = self._paths
        hidden = {name: sys.modules[name] for name in self._modules if name in sys.modules}
        sys.modules.update(self._modules)
        count, token = len(sys.modules), _running.set(self)
        try:
            yield
        finally:
            _running.reset(token)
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
        locations = (facts.get("__file__"), *facts.get("__path__", ()))
        places = [place for place in locations if isinstance(place, str)]
        return not name.startswith("cogpit") and any(
            Path(place).resolve().is_relative_to(Path(folder).resolve()) and not _is_installed(place)
            for place in places
            for folder in self._paths
        )


# The imports of the player whose code this thread is running.
_running: ContextVar[OwnImports | None] = ContextVar("running", default=None)


@functools.cache
def _watch_opened_files() -> None:
    """Makes Python add each file that a player's code opens to that player's trace. Only the first call acts."""

    def note(event: str, arguments: tuple[object, ...]) -> None:
        if (player := _running.get()) and len(player.trace) < sitecustomize.MOST_LINES:
            player.trace.update(sitecustomize.lines_for(event, arguments, player.folder))

    sys.addaudithook(note)


def _is_installed(place: str) -> bool:
    path = Path(place)
    return "site-packages" in path.parts or path.is_relative_to(Path(sys.base_prefix, "lib"))


# Each loaded player's imports, by the file or module that it was loaded from.
_imports: dict[str, OwnImports] = {}


class PythonCode:
    """A `python:` player's function or class. It can be pickled, and another process rebuilds it on first use."""

    def __init__(
        self,
        player: object,
        digest: str = "",
        remake: Callable[[], Any] | None = None,
        *,
        place: str = "",
        program: Program | None = None,
    ) -> None:
        """Wraps the player. If it was loaded, `place` is its file or module."""
        self.program = program
        self._place = place
        self.player = _playable(player)
        self.digest = digest or code_digest_of(player)
        self._remake = remake

    @functools.cached_property
    def player(self) -> PythonPlayer:
        assert self._remake
        return _playable(self._remake())

    def write_trace(self, path: Path) -> None:
        """Writes which files the player has opened so far, if it was loaded from a file or a module."""
        if self._place in _imports:
            sitecustomize.append(str(path), sorted(_imports[self._place].trace))

    def imports(self) -> contextlib.AbstractContextManager[None]:
        """Returns a context in which the player's own modules can be imported. Run all its code inside that."""
        return _imports[self._place].in_place() if self._place else contextlib.nullcontext()

    def __getstate__(self) -> dict[str, object]:
        self._remake = self._remake or _copier(self.player)
        return {name: value for name, value in vars(self).items() if name != "player"}


def name_of(player: object) -> str:
    if isinstance(player, functools.partial):
        return name_of(player.func)
    return str(getattr(player, "__name__", type(player).__name__)).strip("<>")


def is_policy(player: object) -> bool:
    """Returns whether the player is a Policy class, or a `functools.partial` of one."""
    if isinstance(player, functools.partial):
        return is_policy(player.func)
    return isinstance(player, type) and issubclass(player, Policy)


def _playable(player: object) -> PythonPlayer:
    name = name_of(player)
    if isinstance(player, Policy):
        raise Mistake(f"a seat takes the class, not an instance: write {name}, without ()")
    if not callable(player) or (isinstance(player, type) and not is_policy(player)):
        raise Mistake(f"{name} cannot play: a seat is a SPEC, a function of a view, or a subclass of Policy")
    if inspect.isabstract(player):
        raise Mistake(f"the Policy {name} needs a method act(self, view)")
    if inspect.iscoroutinefunction(player):
        raise Mistake(f"{name} is async; a seat's function must return its action")
    return player


def _copier(player: PythonPlayer) -> Callable[[], Any]:
    import cloudpickle

    try:
        return functools.partial(pickle.loads, cloudpickle.dumps(player))
    except Exception as error:
        return functools.partial(_refuse, str(error))


def _refuse(why: str) -> None:
    raise pickle.PicklingError(why)


def load_code(place: str, name: str, folder: Path) -> PythonCode:
    """Loads the player called `name` from a Python file or a module, either of which is looked for from `folder`."""
    path = folder / os.path.expanduser(place)
    if not place.lower().endswith(".py") and not os.path.isfile(path):
        path = folder / f"{place}.py"
        if not os.path.isfile(path):
            remake = functools.partial(_from_module, place, name, folder.resolve())
            return PythonCode(remake(), remake=remake, place=place, program=Program(folder.resolve()))
    source, path = read_input(path, "Python file"), path.resolve()
    remake = functools.partial(_from_source, source, name, path)
    return PythonCode(
        remake(), _digest(source), remake, place=str(path), program=Program(path.parent, (path,))
    )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _from_source(source: str, name: str, path: Path) -> object:
    # The module is not named after the file, which may share its name with another bot's, or with a library.
    module = types.ModuleType(f"cogpit_bot_{_digest(str(path))[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    with _loading(str(path), path.parent):
        exec(compile(source, path, "exec"), vars(module))
    return _member(module, name, str(path))


def _from_module(module_name: str, name: str, folder: Path) -> object:
    with _loading(module_name, folder):
        module = importlib.import_module(module_name)
    return _member(module, name, module_name)


def _member(module: types.ModuleType, name: str, place: str) -> object:
    if hasattr(module, name):
        return getattr(module, name)
    own = [
        key
        for key, value in vars(module).items()
        if callable(value) and getattr(value, "__module__", "") == module.__name__ and key[0] != "_"
    ]
    raise Mistake(
        f"{place} has nothing named {name!r}; it defines {', '.join(own) or 'no function or class'}"
    )


@contextlib.contextmanager
def _loading(place: str, folder: Path) -> Iterator[None]:
    """Wraps the loading of a bot: lets it import afresh from its own folder, and turns its errors into Mistakes."""
    if place in _being_loaded:
        raise Mistake(
            "it starts a match with itself as a player while it is being loaded; "
            'put that call under `if __name__ == "__main__":`, '
            "or pass the function itself as the seat"
        )
    _being_loaded.add(place)
    token = being_loaded.set(True)
    _imports[place] = OwnImports(folder)
    importlib.invalidate_caches()
    try:
        with _imports[place].in_place():
            yield
    except Mistake as mistake:
        raise Mistake(f"cannot load {place}: {mistake}") from None
    except (Exception, SystemExit) as error:
        raise Mistake(f"cannot load {place}: {summary_of(error, folder)}") from error
    finally:
        being_loaded.reset(token)
        _being_loaded.remove(place)


def summary_of(error: BaseException, folder: Path) -> str:
    """Returns the exception's type and message, with the last file and line in `folder` that it passed through."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename).parent == folder]
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"


def python_seat(occupant: Occupant, code: PythonCode, log: Path) -> Seat:
    player = code.player
    new_policy = player if is_policy(player) else functools.partial(_FunctionPolicy, player)
    return LocalSeat(occupant, _TrustedPlayer(new_policy, code, log), clocked=False)


class _FunctionPolicy(Policy):
    def __init__(self, function: PythonPlayer) -> None:
        self.label, self.takes_plans = name_of(function), takes_plans(function)
        self._function: Callable[[Any, str], Message] = taking_kind(function)

    def act(self, view: Any, kind: str = "") -> Message:
        return self._function(view, kind)


class _TrustedPlayer(PolicyPlayer):
    """Runs a `python:` player inside the referee. An exception fails that attempt, and goes to the seat's log."""

    def __init__(self, new_policy: Callable[[], Policy], code: PythonCode, log: Path) -> None:
        self._code = code
        super().__init__(functools.partial(self._with_its_imports, new_policy))
        self._log = CappedLog(log)

    async def join(self, start: Start) -> Ready:
        try:
            return await super().join(start)
        except Exception as error:
            self._log_error(error)
            return refuse(failure(error).detail)

    async def answer(self, ask: Ask, view: Message) -> Message:
        try:
            return await super().answer(ask, view)
        except Exception as error:
            self._log_error(error)
            return failure(error)

    async def run(self, call: Callable[[], object], ask: Ask) -> Any:
        call = functools.partial(self._with_its_imports, call)
        if ask.prompt:
            # It may call the gateway, which needs the event loop to be free.
            return await super().run(call, ask)
        return await on_callers_thread(functools.partial(call_safely, call))

    async def leave(self) -> None:
        self._code.write_trace(trace_beside(self._log.path))
        await super().leave()

    def _with_its_imports(self, call: Callable[[], Any]) -> Any:
        with self._code.imports():
            return call()

    def _log_error(self, error: Exception) -> None:
        lines = traceback.format_exception(type(error), error, _own_frames(error))
        self._log.write("".join(lines).encode(errors="replace"))


def _own_frames(error: Exception) -> TracebackType | None:
    """Returns the error's traceback from the point where it leaves Cogpit for the player's code."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") in _OUR_PACKAGES:
        frames = frames.tb_next
    return frames
