"""An integration test to copy. It builds the image in this folder, and plays it against the referee.

It needs `pip install pytest testcontainers`, and Cogpit's two images, which `docker compose build` makes.
"""

import json
from pathlib import Path

import pytest
from testcontainers.core.container import DockerContainer
from testcontainers.core.image import DockerImage
from testcontainers.core.network import Network


@pytest.fixture(scope="module")
def seat():
    """The results of your player's seat, in one match among baselines."""
    with (
        DockerImage(Path(__file__).parent) as image,
        Network(docker_network_kw={"internal": True}) as network,
        DockerContainer(str(image), network=network, network_aliases=["player"]),
        DockerContainer("cogpit", command="sleep infinity", network=network, init=True) as referee,
    ):
        played = referee.exec(
            "cogpit play bullwhip --seed 7 --seat grpc://player:50051 --in-process --out match"
        )
        assert played.exit_code == 0, played.output.decode()
        return json.loads(referee.exec("cat match/results.json").output)["seats"][0]


def test_it_makes_every_decision_itself(seat):
    assert seat["decisions"] == 36
    assert seat["fallbacks"] == {}
    assert seat["faults"] == []


def test_its_costs_stay_low(seat):
    assert seat["score"] > -400
