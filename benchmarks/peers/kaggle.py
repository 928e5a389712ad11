"""Prints the steps a second of kaggle-environments with two HTTP agents, on its lightest game."""

import socket
import subprocess
import sys
import time

from kaggle_environments import make

STEPS = 200

ports, servers = [], []
try:
    for _ in range(2):
        with socket.create_server(("127.0.0.1", 0)) as free:
            ports.append(free.getsockname()[1])
        command = [
            sys.executable,
            "-m",
            "kaggle_environments.main",
            "http-server",
            "--host=127.0.0.1",
            f"--port={ports[-1]}",
        ]
        servers.append(subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    for port in ports:
        for _ in range(600):
            with socket.socket() as knock:
                if knock.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
    env = make("rps", {"episodeSteps": STEPS})
    began = time.perf_counter()
    steps = env.run([f"http://127.0.0.1:{port}/?agents[]=rock" for port in ports])
    seconds = time.perf_counter() - began
    assert len(steps) == STEPS
    assert all(agent.status == "DONE" for agent in steps[-1])
    print((STEPS - 1) / seconds)
finally:
    for server in servers:
        server.kill()
