"""A run uses the cores that it may, and not all that the machine has."""

import os
import subprocess
import sys

import pytest

from support.engine import docker

COUNTING = "from cogpit.limits import cores; print(cores())"


def test_it_keeps_to_its_affinity():
    core = min(os.sched_getaffinity(0))
    assert subprocess.check_output(["taskset", "-c", str(core), sys.executable, "-c", COUNTING]) == b"1\n"


@pytest.mark.containers
@pytest.mark.usefixtures("cogpit_image")
def test_it_keeps_to_its_containers_quota():
    assert docker("run", "--rm", "--network=none", "--cpus=1", "cogpit", "python", "-c", COUNTING) == "1"
