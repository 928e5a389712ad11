"""Stands in for a Python command: the fork server runs the command, with this program's files, folder and variables.

Its arguments are the server's address, the descriptors to hand over, and the command's own arguments. It passes
signals on, and ends as the command does. It imports only built-in modules, so that it starts at once.
"""

import _signal
import _socket
import _struct
import marshal
import os
import sys

# SIGKILL cannot be caught and passed on, so this signal stands for it.
KILL = _signal.SIGUSR1
PASSED_ON = {_signal.SIGINT: _signal.SIGINT, _signal.SIGTERM: _signal.SIGTERM, KILL: _signal.SIGKILL}


def main():
    address, listed, *arguments = sys.argv[1:]
    descriptors = [int(number) for number in listed.split(",")]
    _signal.pthread_sigmask(_signal.SIG_BLOCK, PASSED_ON)
    server = _socket.socket(_socket.AF_UNIX)
    server.connect(address)
    packed = _struct.pack(f"{len(descriptors)}i", *descriptors)
    server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])
    with open(server.fileno(), "rb", closefd=False) as replies:
        folder = os.getcwd()  # noqa: PTH109
        server.sendall(marshal.dumps((arguments, descriptors, folder, dict(os.environ), os.getpgrp())))
        pid = int(replies.readline())
        for number in PASSED_ON:
            _signal.signal(number, lambda number, _: _send(pid, PASSED_ON[number]))
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, PASSED_ON)
        status = int(replies.readline())
    if status < 0:
        if -status in PASSED_ON:
            _signal.signal(-status, _signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


def _send(pid, number):
    try:  # noqa: SIM105
        os.kill(pid, number)
    except ProcessLookupError:
        pass


if __name__ == "__main__":
    main()
