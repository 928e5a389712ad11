import os

import pytest
from hypothesis import HealthCheck, settings

from support import engine
from support.fake_model import FakeModel

for name in list(os.environ):
    if name.startswith(("ANTHROPIC_", "PLAYER_", "SEAT")) or name in (
        "GAME",
        "SEED",
        "PLAY_ARGS",
        "COGPIT_MODELS",
    ):
        del os.environ[name]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_itemcollected(item):
    # They share one engine, and the tag `cogpit`.
    if item.get_closest_marker("containers"):
        item.add_marker(pytest.mark.xdist_group("containers"))


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model(monkeypatch):
    """A Messages server on loopback, with the environment pointed at it."""
    with FakeModel() as fake:
        monkeypatch.setenv("ANTHROPIC_API_KEY", fake.KEY)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
        yield fake


@pytest.fixture
def cogpit_image():
    """The image `cogpit` is built, and the test leaves no container or network behind."""
    engine.build_cogpit()
    networks = engine.docker("network", "ls", "--quiet")
    yield
    assert (engine.seat_containers(), engine.docker("network", "ls", "--quiet")) == ([], networks)
