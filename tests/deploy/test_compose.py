"""`docker compose up` in a copy of the checkout, on a real engine."""

import contextlib
import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest
from playwright.sync_api import Error as PlaywrightError
from testcontainers.compose import DockerCompose

from cogpit.competition.building import _is_the_organisers
from support.browsing import shown_scores
from support.engine import (
    BASE_IMAGE,
    COMPOSE_PREFIX,
    PROXY_PASSWORD,
    build_cogpit,
    config_with_proxies,
    docker,
    example_image,
    inspect,
    restoring_cogpits_tags,
    rogue_image,
    variant,
)
from support.fake_clock import new_game
from support.fake_model import FakeModel
from support.installing import example_game
from support.running import (
    actions,
    copy_of_checkout,
    fallbacks,
    link_from,
    play,
    started,
    turns,
    unused_port,
    wait_for,
)

pytestmark = [pytest.mark.containers, pytest.mark.xdist_group("compose")]

OWNER = os.getuid() or 4321
SERVICES = ["referee", "seat0", "seat1", "seat2", "seat3", "seat4"]
# On a busy host, a prompt's container can need more than the default to import the SDK.
PATIENT = "--set connect_timeout=240"
# The referee's lookups of a stopped seat are kept on this machine too.
OVERRIDE = """
services:
  referee: {dns: [127.0.0.1]}
  model:
    profiles: [model]
    image: %s
    init: true
    command: [python, /fake_model.py]
    environment: [DELAY]
    volumes: ["./tests/support/fake_model.py:/fake_model.py:ro"]
"""


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    build_cogpit()
    folder = copy_of_checkout(tmp_path_factory.mktemp("clone"))
    (folder / "compose.override.yaml").write_text(OVERRIDE % BASE_IMAGE)
    os.chown(folder / "matches", OWNER, -1)
    return folder


class Arena:
    def __init__(self, folder, monkeypatch):
        self.folder, self.project, self._monkeypatch = (
            folder,
            f"{COMPOSE_PREFIX}{uuid.uuid4().hex[:8]}",
            monkeypatch,
        )
        self.set(COMPOSE_PROJECT_NAME=self.project, WATCH_PORT=unused_port())
        self.compose = DockerCompose(folder, wait=False)

    def set(self, **variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, str(value))

    def start_model(self, delay=0):
        self.set(DELAY=delay)
        docker("compose", "--profile=model", "up", "--detach", "model", cwd=self.folder)
        (self.folder / ".env").write_text(
            f"ANTHROPIC_API_KEY={FakeModel.KEY}\nANTHROPIC_BASE_URL=http://model:8080\n"
        )

    def up(self, *options, build=False, **variables):
        self.set(**variables)
        command = ["docker", "compose", "up", *options, *([] if build else ["--no-build"])]
        return subprocess.run(command, cwd=self.folder, text=True, capture_output=True, timeout=600)

    def container(self, service):
        return f"{self.project}-{service}-1"

    def exit_codes(self):
        return [inspect(self.container(service))["State"]["ExitCode"] for service in SERVICES]

    @property
    def match(self):
        return wait_for(lambda: next(self.folder.glob("matches/*/replay.jsonl"), None)).parent

    def results(self):
        wait_for((self.match / "results.json").exists)
        return json.loads((self.match / "results.json").read_text())


@pytest.fixture
def arena(clone, monkeypatch):
    arena = Arena(clone, monkeypatch)
    yield arena
    docker("compose", "--profile=model", "down", "--timeout=0", cwd=clone)
    (clone / ".env").unlink(missing_ok=True)
    for match in clone.glob("matches/*/"):
        shutil.move(match, Path.cwd())
    its_own = f"--filter=label=com.docker.compose.project={arena.project}"
    assert docker("ps", "--all", "--quiet", its_own) == ""
    assert docker("network", "ls", "--quiet", its_own) == ""


@pytest.fixture
def _tags_restored(clone):
    with restoring_cogpits_tags():
        yield


@pytest.mark.processes
@pytest.mark.whole_engine
@pytest.mark.usefixtures("_tags_restored")
def test_up_plays_the_same_match_as_local_processes(arena):
    done = arena.up(build=True, SEED=7, PLAYER_SCRIPTED="mirror")
    assert done.returncode == 0, done.stderr
    assert arena.exit_codes() == [0] * 6
    assert (
        sorted(docker("compose", "ps", "--all", "--format={{.Service}}", cwd=arena.folder).split())
        == SERVICES
    )
    assert inspect(arena.container("seat0"))["Image"] == inspect("cogpit-player")["Id"]
    assert not _is_the_organisers("cogpit-player")
    for seat in arena.results()["seats"]:
        assert any(seat["alias"] in line and str(seat["score"]) in line for line in done.stdout.splitlines())
    assert {file.stat().st_uid for file in [arena.match, *arena.match.rglob("*")]} == {OWNER}
    play("bullwhip", "scripted:mirror", env={"PYTHONHASHSEED": "3"})
    assert (arena.match / "replay.jsonl").read_bytes() == Path("match/replay.jsonl").read_bytes()


def test_a_game_from_another_package_plays_in_an_image_that_has_only_its_wheel(arena):
    package, tag = example_game("commons"), f"{arena.project}-commons"
    (package / ".env").write_text("KEY=secret")
    docker("build", f"--tag={tag}", f"--file={arena.folder / 'deploy/game.Dockerfile'}", package)
    try:
        files = "compose.yaml:compose.override.yaml:deploy/compose.game.yaml"
        done = arena.up(COMPOSE_FILE=files, GAME="commons", GAME_IMAGE=tag, SEAT0_SCRIPTED="cheat")
        assert done.returncode == 0, done.stderr
        assert [round(seat["score"]) for seat in arena.results()["seats"]] == [73, 63, 63]
        assert [seat["fallbacks"] for seat in arena.results()["seats"]] == [{}] * 3
        assert (
            docker("run", "--rm", "--network=none", tag, "sh", "-c", "ls -d /package 2>/dev/null || true")
            == ""
        )
    finally:
        docker("compose", "down", "--timeout=0", cwd=arena.folder)
        docker("image", "rm", tag)


def test_a_crew_speaks_from_its_containers(arena):
    done = arena.up(
        GAME="collab-cooking",
        PLAYER_SCRIPTED="crew",
        SEAT1_SCRIPTED="crew",
        PLAY_ARGS="--set ticks=60 --set tick_timeout=20",
    )
    assert done.returncode == 0, done.stderr
    said = done.stdout + done.stderr
    for slot in (0, 1):
        orders = actions(slot, arena.match, "plan")
        assert [order["say"] for order in orders] == [f"I am on {orders[0]['station']}."] * 2
        alias = arena.results()["seats"][slot]["alias"]
        assert f"{alias}: station {orders[0]['station']}" in said
        assert f'tick 51: {alias} says "I am on {orders[0]["station"]}."' in said
    assert "watch (" not in said


def test_up_links_to_a_match_that_lasts_and_says_why_a_model_and_an_image_are_missing(arena):
    (arena.folder / ".env").write_text(
        f"ANTHROPIC_API_KEY=made-up\nANTHROPIC_BASE_URL=http://127.0.0.1:{unused_port()}"
    )
    clocks = "--set weeks=4 --set connect_timeout=25 --set reply_timeout=0.5"
    with variant(BASE_IMAGE, Cmd=["python", "-c", "import sys; sys.stdin.read()"]) as speaks_no_grpc:
        done = arena.up(PLAYER_PROMPT="Order.", SEAT1_IMAGE=speaks_no_grpc, PLAY_ARGS=clocks)
    said = done.stdout + done.stderr
    assert f"give it to no player): http://127.0.0.1:{os.environ['WATCH_PORT']}/" in said
    assert "write host.docker.internal in ANTHROPIC_BASE_URL" in said
    assert "`cogpit-player --lines`" in said


@pytest.mark.parametrize(
    ("variables", "options", "said"),
    [
        ({"GAME": "chess"}, [], "unknown game 'chess'"),
        ({"SEAT2_SCRIPTED": "brigad"}, ["--exit-code-from=referee"], "unknown baseline 'brigad'"),
    ],
)
def test_a_mistake_is_named_and_up_returns(arena, variables, options, said):
    done = arena.up(*options, **variables)
    assert said in done.stdout + done.stderr
    assert arena.exit_codes() == [2, 0, 0, 0, 0, 0]
    assert done.returncode == (2 if options else 0)


def test_a_prompt_and_an_image_play_and_learn_no_secret(arena):
    seed, orders = 4503599627370441, '{"order": 13, "secret": "rival-orders"}'
    arena.start_model()
    row = '[lab]\napi = "chat"\nbase_url = "http://model:8080"\nkey_variable = "LAB_KEY"\n'
    (arena.folder / "matches/models.toml").write_text(row)
    with (arena.folder / ".env").open("a") as variables:
        variables.write(f"LAB_KEY={FakeModel.CHAT_KEY}\n")
    with rogue_image("spy") as tag:
        before = inspect(tag)["Id"]
        done = arena.up(
            "--exit-code-from=referee",
            SEED=seed,
            SEAT0_PROMPT=orders,
            SEAT1_IMAGE=tag,
            SEAT2_SCRIPTED="mirror",
            SEAT3_PROMPT='{"order": 5}',
            COGPIT_MODELS="matches/models.toml",
            PLAY_ARGS=f"{PATIENT} --model 3=lab",
            **config_with_proxies(),
        )
        assert done.returncode == 0, done.stdout
        assert inspect(tag)["Id"] == before == inspect(arena.container("seat1"))["Image"]
    seats = arena.results()["seats"]
    assert [(seat["policy"], seat["fallbacks"]) for seat in seats[:3]] == [
        ("prompt", {}),
        ("spy", {}),
        ("mirror", {}),
    ]
    assert {action["order"] for action in actions(0, arena.match)} == {13}
    assert {action["order"] for action in actions(3, arena.match)} == {5}

    secrets = [str(seed), FakeModel.KEY, FakeModel.CHAT_KEY, PROXY_PASSWORD, "rival-orders"]
    heard = docker("logs", arena.container("seat1"))
    assert heard.count("kind:") == 36
    assert [word for word in [*secrets, "mirror", "base-stock"] if word in heard] == []
    for slot in range(5):
        container = inspect(arena.container(f"seat{slot}"))
        assert container["Mounts"] == []
        assert [word for word in secrets if word in json.dumps(container)] == ["rival-orders"] * (slot == 0)
    files = subprocess.check_output(["docker", "export", arena.container("seat3")])
    assert [word for word in secrets if word.encode() in files] == []


def test_seats_are_sealed_and_their_faults_cost_only_marked_fallbacks(arena):
    arena.start_model(delay=0.5)
    arena.set(SEAT0_PROMPT='{"order": 6}', PLAY_ARGS=f"{PATIENT} --set reply_timeout=5 --set weeks=60")
    arena.compose.start()
    wait_for(lambda: turns(arena.match))
    killed, paused, healthy = (arena.container(f"seat{slot}") for slot in (1, 2, 3))

    seat = inspect(healthy)
    (network,) = seat["NetworkSettings"]["Networks"]
    assert inspect(network)["Internal"]
    assert inspect(network)["Options"] == {"com.docker.network.bridge.inhibit_ipv4": "true"}
    assert {member["Name"] for member in inspect(network)["Containers"].values()} == {
        healthy,
        arena.container("referee"),
    }
    limits = [
        seat["HostConfig"][key] for key in ("ReadonlyRootfs", "CapDrop", "Memory", "NanoCpus", "PidsLimit")
    ]
    assert seat["Config"]["User"] == "65534:65534"
    assert limits == [True, ["ALL"], 512 * 2**20, 10**9, 128]
    (neighbour,) = inspect(paused)["NetworkSettings"]["Networks"].values()
    knock = (
        "import socket, sys; s = socket.socket(); s.settimeout(1); print(s.connect_ex((sys.argv[1], 50051)))"
    )
    assert arena.compose.exec_in_container(["python", "-c", knock, "127.0.0.1"], "seat3")[0].strip() == "0"
    assert (
        arena.compose.exec_in_container(["python", "-c", knock, neighbour["IPAddress"]], "seat3")[0].strip()
        != "0"
    )

    docker("kill", killed)
    docker("pause", paused)
    wait_for(lambda: "away" in fallbacks(2, arena.match).values())
    docker("start", killed)
    docker("unpause", paused)
    results = arena.results()
    assert results["reason"] == "complete"
    assert [set(seat["fallbacks"]) for seat in results["seats"]] == [
        set(),
        {"away"},
        {"timeout", "away"},
        set(),
    ]
    for slot in (1, 2):
        marked = fallbacks(slot, arena.match)
        assert len(marked) == sum(results["seats"][slot]["fallbacks"].values())
        assert max(marked) < 59, "it never took its place again"


def test_the_javascript_and_perl_examples_play(arena):
    arena.up(SEAT0_IMAGE=example_image("js"), SEAT1_IMAGE=example_image("perl"))
    assert arena.exit_codes() == [0] * 6
    seats = arena.results()["seats"][:2]
    assert [(seat["policy"], seat["fallbacks"]) for seat in seats] == [("bot.js", {}), ("bot.pl", {})]


def test_firm_plays_five_containers_with_a_prompt_as_manager_and_as_worker(arena):
    arena.start_model()
    manager = new_game("firm", seed=7).manager
    worker = (manager + 1) % 5
    prompts = {f"SEAT{manager}_PROMPT": '{"payroll": 55}', f"SEAT{worker}_PROMPT": '{"run": 5, "maint": 4}'}
    arena.up(GAME="firm", SEED=7, PLAY_ARGS=PATIENT, **prompts)
    assert arena.exit_codes() == [0] * 6
    assert [seat["fallbacks"] for seat in arena.results()["seats"]] == [{}] * 5
    assert [action["payroll"] for action in actions(manager, arena.match)] == [55] * 8
    assert [action["maint"] for action in actions(worker, arena.match)] == [4] * 8


@pytest.mark.parametrize("prompted", [False, True])
def test_the_kitchen_plays_to_the_end(arena, prompted):
    ticks = 100 if prompted else 900
    if prompted:
        arena.start_model(delay=5)
        arena.set(SEAT0_PROMPT='{"station": "pot"}', SEAT3_PROMPT='{"station": "pass"}')
    arena.up(GAME="collab-cooking", PLAY_ARGS=f"{PATIENT} --set ticks={ticks} --set tick_timeout=10")
    assert arena.exit_codes() == [0] * 6
    results = arena.results()
    assert results["turns"] == ticks
    assert [seat["fallbacks"] for seat in results["seats"]] == [{}] * 4
    if prompted:
        landed = [
            turn["turn"] for turn in turns(arena.match) if any(e["type"] == "order" for e in turn["events"])
        ]
        assert landed[0] > 0, "play waited for the model"
    else:
        assert results["summary"]["dishes"] >= 25


def load_while_networks_change(page, link):
    """Chromium drops the connections that it is opening whenever a seat's network comes up."""
    dropped = []
    page.on("requestfailed", lambda request: "NETWORK_CHANGED" in request.failure and dropped.append(request))
    for _ in range(5):
        dropped.clear()
        with contextlib.suppress(PlaywrightError):
            page.goto(link)
        if not dropped:
            return


@pytest.mark.browser
def test_watch_is_published_on_the_hosts_loopback(arena, page):
    arena.set(PLAY_ARGS="--watch")
    with started("sh", "-c", 'cd "$0" && exec docker compose up --no-build 2>&1', arena.folder) as up:
        link = link_from(up.stdout, "watch")
        (binding,) = inspect(arena.container("referee"))["HostConfig"]["PortBindings"].values()
        assert binding[0]["HostIp"] == "127.0.0.1"
        load_while_networks_change(page, link)
        assert up.wait() == 0
    page.keyboard.press("End")
    assert shown_scores(page) == [seat["score"] for seat in arena.results()["seats"]]
