"""Starts Python commands by forking a process that has imported Cogpit already.

The imports of a new process take far longer than most tests' matches. A forked command is still a process
of its own, with its own files, variables and exit status, and it can be killed. But its parent is the server,
and it has more modules loaded than it needs. A test that depends on either is marked `unforked`.
"""

import atexit
import contextlib
import fcntl
import gc
import importlib
import marshal
import os
import pkgutil
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
import types
from pathlib import Path

import pytest

from cogpit.launch.tracing import sitecustomize
from cogpit_baselines.registry import baselines_of
from cogpit_proto.grpc_settings import GRPC_VARIABLES
from cogpit_referee.registry import find_game, game_names
from support import fork_client, in_process

ADDRESS_VARIABLE = "COGPIT_TESTS_FORK_SERVER"
PACKAGES = ("cogpit", "cogpit_referee", "cogpit_player", "cogpit_baselines")
LIBRARIES = ("aiohttp.web", "anthropic.resources", "genai_prices.data", "scipy.optimize", "scipy.special")
# These run a command when they are imported, or need a large library that few commands use.
NOT_IMPORTED = {"__main__", "agents", "pettingzoo", "spaces", "training"}
# Python and its libraries read these as they start, so a command that sets one needs a new interpreter.
READ_AT_START = ("PYTHON", "SSL_", "LANG", "LC_", "LOCPATH", "TZ", "TMPDIR")
INTERPRETER_OPTIONS = ("-u", "-P", "-X", "utf8")
MOST_DESCRIPTORS = 16


def _read_at_start(variables):
    """Cogpit's own entry in PYTHONPATH is left out, since a fork does what that entry would."""
    paths = [path for path in variables.get("PYTHONPATH", "").split(os.pathsep) if path != sitecustomize.HERE]
    variables = {**variables, "PYTHONPATH": os.pathsep.join(paths)}
    return {name: value for name, value in variables.items() if name.startswith(READ_AT_START)}


_SERVERS_VARIABLES = _read_at_start(os.environ)


def _without_options(arguments):
    while arguments and arguments[0] in INTERPRETER_OPTIONS:
        arguments = arguments[1:]
    return arguments


def _can_be_forked(command, options):
    """Returns whether the command is Cogpit's command line, its player, a worker or a script, on this Python."""
    if not isinstance(command, list | tuple) or str(command[0]) != sys.executable:
        return False
    if options.get("start_new_session") or options.get("preexec_fn"):
        return False
    if _read_at_start(options.get("env") or os.environ) != _SERVERS_VARIABLES:
        return False
    match _without_options([str(word) for word in command[1:]]):
        case ["-m", module, *_]:
            return module in PACKAGES
        case ["-c", code, *_]:
            return "cogpit.engine" in code
        case [script, *_]:
            return script.endswith(".py") and Path(options.get("cwd") or "", script).is_file()
    return False


class ForkingPopen(subprocess.Popen):
    """Has the server run the commands that it can. Until the server is ready, all commands start as usual."""

    def __init__(self, args, *more, **options):
        address = os.environ.get(ADDRESS_VARIABLE)
        self._is_forked = address and _can_be_forked(args, options) and Path(address).exists()
        if self._is_forked:
            descriptors = ",".join(map(str, (0, 1, 2, *options.get("pass_fds", ()))))
            args = [sys.executable, "-I", "-S", fork_client.__file__, address, descriptors, *args[1:]]
        super().__init__(args, *more, **options)

    def send_signal(self, number):
        super().send_signal(fork_client.KILL if self._is_forked and number == signal.SIGKILL else number)


@contextlib.contextmanager
def fork_server():
    """Runs the server, and puts its address in this process's variables."""
    with tempfile.TemporaryDirectory(prefix="forks") as folder:
        os.environ[ADDRESS_VARIABLE] = f"{folder}/socket"
        with subprocess.Popen(
            [sys.executable, "-c", f"import {__name__} as server; server.serve()"],
            cwd=Path(__file__).parents[1],
            env=GRPC_VARIABLES | os.environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            process_group=0,
        ) as server:
            try:
                yield
            finally:
                server.kill()


def _import_all_of(name):
    module = importlib.import_module(name)
    for part in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if part.name not in NOT_IMPORTED:
            _import_all_of(f"{name}.{part.name}")


def serve():
    """Forks once for each client, until its standard input closes."""
    gc.disable()
    for name in LIBRARIES:
        importlib.import_module(name)
    for name in PACKAGES:
        _import_all_of(name)
    for game in game_names():  # each of these looks through the installed packages, and keeps its answer
        find_game(game)
        baselines_of(game)
    subprocess.Popen = ForkingPopen
    del sys.path[0]
    gc.freeze()
    gc.enable()
    address = os.environ[ADDRESS_VARIABLE]
    listener = socket.create_server(f"{address}.new", family=socket.AF_UNIX, backlog=256)
    Path(f"{address}.new").rename(address)
    while listener in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as client:
            if not os.fork():
                listener.close()
                try:
                    _attend(client)
                finally:
                    os._exit(0)
        _reap_children()


def _reap_children():
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _attend(client):
    """Forks the client's command, and tells the client its pid and then its exit status."""
    received = socket.recv_fds(client, 1, MOST_DESCRIPTORS)[1]
    with client.makefile("rb") as request:
        arguments, descriptors, folder, variables, group = marshal.load(request)
    if not (pid := os.fork()):
        client.close()
        os.setpgid(0, group)
        _renumber(received, descriptors)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
        if in_process.VARIABLE in variables:
            in_process.keep_matches_in_process(pytest.MonkeyPatch())
        if sitecustomize.TRACE_VARIABLE in variables:
            sitecustomize.start()
        _exit(_status_of(arguments))
    for descriptor in received:
        os.close(descriptor)
    threading.Thread(target=_kill_when_gone, args=(client, pid), daemon=True).start()
    with contextlib.suppress(OSError):
        client.sendall(b"%d\n" % pid)
    client.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _kill_when_gone(client, pid):
    with contextlib.suppress(OSError):
        client.recv(1)
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def _renumber(received, wanted):
    """Gives each file the number that it has in the client. They go by way of higher numbers, so that none is lost."""
    copies = [fcntl.fcntl(descriptor, fcntl.F_DUPFD, max(received + wanted) + 1) for descriptor in received]
    for descriptor in received:
        os.close(descriptor)
    for copy, number in zip(copies, wanted, strict=True):
        os.dup2(copy, number)
        os.close(copy)


def _status_of(arguments):
    try:
        _run(arguments)
    except SystemExit as ending:
        if isinstance(ending.code, int | None):
            return ending.code or 0
        print(ending.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def _run(arguments):
    """Runs what `python` would with those arguments."""
    program = _without_options(arguments)
    options = arguments[: -len(program)]
    if "-u" in options:
        sys.stdout.reconfigure(line_buffering=True)
    if "-P" not in options:
        sys.path.insert(
            0, str(Path.cwd() if program[0] in ("-m", "-c") else Path(program[0]).resolve().parent)
        )
    match program:
        case ["-m", module, *rest]:
            sys.argv = ["-m", *rest]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case ["-c", code, *rest]:
            sys.argv = ["-c", *rest]
            sys.modules["__main__"] = main = types.ModuleType("__main__")
            exec(code, vars(main))
        case [script, *_]:
            sys.argv = program
            runpy.run_path(str(Path(script).absolute()), run_name="__main__")


def _exit(status):
    """Ends as Python does, but without freeing the server's modules one by one, which is slow."""
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)
