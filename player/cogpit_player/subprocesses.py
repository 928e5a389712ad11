"""Starts a process, and makes sure that it ends with all that it started."""

import asyncio
import contextlib
import io
import secrets
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence

# It reads a process's output to its end, on a thread of its own.
Copy = Callable[[io.BufferedReader], None]
# A child can leave its process group, but it keeps its variables. So on Linux, this script kills the processes that
# have the mark, several times over, since one may be starting another. Then it ends the group, and so itself.
_KILL_ALL = """
for _ in 1 2 3 4 5 6 7 8 9; do
  found=$(grep -ls {mark} /proc/[0-9]*/environ); [ -n "$found" ] || break
  for path in $found; do path=${{path%/*}}; kill -KILL ${{path##*/}}; done
done
kill -KILL 0
"""


@contextlib.contextmanager
def watchdog(clean_up: str, environment: Mapping[str, str]) -> Iterator[int]:
    """Runs a shell command when the block ends or this process dies, even by kill -9.

    Gives the number of a process group, which Ctrl-C does not reach and `kill 0` ends.
    """
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        ["sh", "-c", f"read _; {clean_up}"],
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
        env=environment,
        process_group=0,
    ) as shell:
        yield shell.pid


@contextlib.contextmanager
def supervised(
    command: Sequence[str],
    environment: Mapping[str, str],
    copy: Copy,
    *,
    stdin: int = subprocess.DEVNULL,
    stdout: int | None = None,
) -> Iterator[asyncio.Future[int]]:
    """Runs a command, and gives its exit status to come. At the end it is killed, with all that it started.

    `copy` gets its standard error, and its standard output too unless that is given a descriptor.
    """
    loop = asyncio.get_running_loop()
    status: asyncio.Future[int] = loop.create_future()

    def reap() -> None:
        loop.call_soon_threadsafe(status.set_result, child.wait())

    with contextlib.ExitStack() as stack:
        mark = f"COGPIT_FAMILY_{secrets.token_hex(8)}"
        group = stack.enter_context(watchdog(_KILL_ALL.format(mark=mark), environment))
        child = subprocess.Popen(
            command,
            env={**environment, mark: "1"},
            stdin=stdin,
            stdout=subprocess.PIPE if stdout is None else stdout,
            stderr=subprocess.STDOUT if stdout is None else subprocess.PIPE,
            process_group=group,
        )
        threads = [
            threading.Thread(target=reap, daemon=True),
            threading.Thread(target=copy, args=(child.stdout or child.stderr,), daemon=True),
        ]
        for thread in threads:
            thread.start()
        try:
            yield status
        finally:
            stack.close()
            child.kill()  # it may have left the group
            for thread in threads:
                thread.join(1)


def how_it_ended(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
