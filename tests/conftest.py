import asyncio
import contextlib
import fcntl
import gc
import math
import os
import random
import shutil

import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from cogpit_referee.registry import game_names
from cogpit_referee.replay.reading import read_replay
from cogpit_referee.replay.verifying import verify
from support import engine
from support.browsing import lapses_for_a_screen_reader, with_retried_loads
from support.fake_model import FakeModel
from support.fork_server import ForkingPopen, fork_server
from support.in_process import keep_matches_in_process
from support.installing import build_wheel
from support.running import missing
from support.service import Service

MOST_VERIFIED = 40
# A test may add more. These are looked up only once, since each look reads every installed package.
GAMES = game_names()
PROVIDERS = ("ANTHROPIC_", "OPENAI_", "OPENROUTER_", "GEMINI_", "GOOGLE_", "OLLAMA_", "AWS_")
for name in list(os.environ):
    if name.startswith((*PROVIDERS, "PLAYER_", "SEAT")) or name in (
        "GAME",
        "SEED",
        "PLAY_ARGS",
        "COGPIT_MODELS",
        "COGPIT_LOG",
    ):
        del os.environ[name]

# The default threshold makes the garbage collector take a third of the time of an import.
gc.set_threshold(50_000)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # pytest's workers share the one server
        running = contextlib.ExitStack()
        running.enter_context(fork_server())
        config.add_cleanup(running.close)


def pytest_itemcollected(item):
    # They share one engine, and each checks that it has left nothing there, so they run one after another.
    if item.get_closest_marker("containers") and not item.get_closest_marker("xdist_group"):
        item.add_marker(pytest.mark.xdist_group("containers"))


def pytest_collection_modifyitems(items):
    """Puts the slow tests first, so that no worker is left with one at the end.

    Browser tests come next, since the Compose tests are likely to have finished changing the host's networks by then.
    Those that need the whole engine come last in their group, when they are least likely to have to wait for it.
    """

    def place(item):
        marks = {mark.name for mark in item.iter_markers()}
        return "whole_engine" in marks, not marks & {"browser", "containers", "slow"}, "browser" in marks

    items.sort(key=place)


def pytest_collection_finish():
    # What the tests have imported lives to the end, so the garbage collector need not go through it again.
    gc.freeze()


@pytest.fixture(autouse=True)
def _few_new_interpreters(request):
    """Python's imports take longer than most matches, so a test pays for them only if its marks ask for that."""
    marks = {mark.name for mark in request.node.iter_markers()}
    with pytest.MonkeyPatch.context() as patch:
        if "unforked" not in marks:
            patch.setattr("subprocess.Popen", ForkingPopen)
        if not marks & {"processes", "unforked"}:
            keep_matches_in_process(patch)
        yield


@pytest.fixture(autouse=True)
def _share_of_the_engine(request):
    """The Compose tests run beside the other container tests, but none runs beside one marked `whole_engine`."""
    marks = {mark.name for mark in request.node.iter_markers()}
    with contextlib.ExitStack() as stack:
        if "containers" in marks:
            stack.enter_context(engine.locked("engine", shared="whole_engine" not in marks))
        yield


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Each test has an empty folder, and the matches that it finishes there must verify. Of many, a sample must."""
    monkeypatch.chdir(tmp_path)
    yield
    finished = sorted(tmp_path.rglob("results.json"))
    for results in random.Random(0).sample(finished, min(len(finished), MOST_VERIFIED)):
        if not {"tampered", "source", "environment"} & set(results.parts):
            replay = read_replay(results.parent)
            if replay.header["game"] in GAMES or replay.header["game"] in game_names():
                verify(replay)


@pytest.fixture
def model(monkeypatch):
    """A Messages server on loopback, with the environment pointed at it."""
    with FakeModel() as fake:
        monkeypatch.setenv("ANTHROPIC_API_KEY", fake.KEY)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
        yield fake


@pytest.fixture
def service(request, monkeypatch):
    """The same for leagues: one that takes many calls at once. A test's parameter for it gives its keywords."""
    with Service(**getattr(request, "param", {})) as served:
        for name, value in served.environment.items():
            monkeypatch.setenv(name, value)
        yield served


@pytest.fixture
def long_outage(monkeypatch):
    """A single match in this process gives a call one try, as if the service had been failing for a long time."""
    monkeypatch.setattr("cogpit_referee.models.service.throttle.Throttle.seconds_failing", math.inf)


@pytest.fixture
def cogpit_image():
    """The image `cogpit` is built, and the test leaves no container or network behind."""
    engine.build_cogpit()
    networks = engine.networks_outside_compose()
    yield
    assert engine.seat_containers() == []
    assert engine.networks_outside_compose() == networks


@pytest.fixture
def entries_images(cogpit_image):
    """The images that the test builds of a competition's entries are removed after it. Their shared steps stay."""
    listing = ("images", "--format={{.Repository}}:{{.Tag}}", "cogpit-entry")
    before = set(engine.docker(*listing).split())
    yield
    for tag in set(engine.docker(*listing).split()) - before:
        engine.docker("image", "rm", "--no-prune", tag)


@pytest.fixture(scope="session")
def wheel(tmp_path_factory, worker_id):
    """Cogpit's wheel. It is built once, by whichever of pytest's workers needs it first."""
    own = tmp_path_factory.getbasetemp()
    folder = (own if worker_id == "master" else own.parent) / "wheel"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            build_wheel(folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def shared_browser():
    # The headless shell is the same engine without the browser's own windows, and opens a page far sooner.
    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        missing("chromium is not installed")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        its_loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield launched, its_loop
        asyncio._set_running_loop(its_loop)


@pytest.fixture
def browser(shared_browser):
    """Playwright leaves its event loop marked as running, which would keep other tests from running their own."""
    launched, its_loop = shared_browser
    asyncio._set_running_loop(its_loop)
    yield launched
    for context in launched.contexts:
        context.close()
    asyncio._set_running_loop(None)


@pytest.fixture
def page(browser):
    """A tab in headless Chromium. Its console must stay clean, and it may load nothing from elsewhere."""
    tab = with_retried_loads(browser.new_page())
    tab.set_default_timeout(60_000)
    complaints = []
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("pageerror", lambda error: complaints.append(str(error)))
    own = ("file:", "data:", "http://127.0.0.1:")
    tab.on("request", lambda request: request.url.startswith(own) or complaints.append(request.url))
    yield tab
    # Chromium drops the connections that it is opening whenever Docker adds a network to the host.
    assert [each for each in complaints if "ERR_NETWORK_CHANGED" not in each] == []
    # This comes last, since it also collects the errors of requests that the test's server cut off as it ended.
    assert tab.is_closed() or lapses_for_a_screen_reader(tab) == []
