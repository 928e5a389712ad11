"""`--seat image:REF`, on a real engine."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.engine import (
    BASE_IMAGE,
    PROXY_PASSWORD,
    config_with_proxies,
    docker,
    example_image,
    inspect,
    load,
    rogue_image,
    seat_containers,
    variant,
)
from support.installing import install
from support.providers import Bedrock, Gemini, serving
from support.running import COGPIT, ROOT, cogpit, flags, play, started, turns, unused_port, wait_for

pytestmark = [pytest.mark.containers, pytest.mark.usefixtures("cogpit_image")]


def test_the_python_example_plays_from_an_empty_folder_with_only_the_wheel(wheel):
    command = install(wheel) / "cogpit"
    Path("empty").mkdir()
    tag = example_image("python")
    output = subprocess.check_output(
        [command, "play", "bullwhip", "--json", f"--seat=image:{tag}"], cwd="empty"
    )
    assert cogpit("check", f"image:{tag}").stdout.count("ok  ") == 4
    seat = json.loads(output)["seats"][0]
    assert seat["kind"] == "image"
    assert seat["policy"] == "OrderUpTo"
    assert seat["fallbacks"] == {}


def test_the_model_examples_image_plays_on_either_api(monkeypatch):
    tag = example_image("model")
    with serving(monkeypatch, Bedrock, Gemini) as mocks:
        models = [f"--model={slot}={mock.ID}" for slot, mock in enumerate(mocks)]
        seats = play("bullwhip", *[f"image:{tag}"] * 2, weeks=4, more=[*models, "--in-process"])["seats"]
    assert [(seat["fallbacks"], seat["model"]["output_tokens"]) for seat in seats[:2]] == [({}, 80)] * 2
    assert [[request["stream"] for request in mock.requests] for mock in mocks] == [[True] * 4] * 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.unforked
def test_a_seat_is_sealed_and_is_removed_however_the_run_ends(model, number):
    with (
        rogue_image("late") as tag,
        started(
            *COGPIT,
            "play",
            "bullwhip",
            "--out=match",
            *flags(f"image:{tag}", reply_timeout=1),
            env=config_with_proxies(),
        ) as referee,
    ):
        wait_for(turns)
        relay, seat = map(inspect, seat_containers())
        assert list(seat["NetworkSettings"]["Networks"]) == ["none"]
        assert seat["Mounts"] == []
        assert relay["HostConfig"]["NetworkMode"] in (
            f"container:{seat['Id']}",
            f"container:{seat['Name'][1:]}",
        )
        limits = [
            seat["HostConfig"][key]
            for key in ("ReadonlyRootfs", "CapDrop", "Memory", "NanoCpus", "PidsLimit")
        ]
        assert seat["Config"]["User"] == "65534:65534"
        assert limits == [True, ["ALL"], 512 * 2**20, 10**9, 128]
        assert [word for word in (model.KEY, PROXY_PASSWORD) if word in json.dumps([seat, relay])] == []
        referee.send_signal(number)
        referee.wait()
        wait_for(lambda: not seat_containers(), 0 if number == signal.SIGINT else 30)


def test_what_a_dead_run_left_is_removed_by_the_next_and_a_live_runs_is_not():
    with subprocess.Popen(["true"]) as dead:
        pass
    labels = [f"--label=cogpit.owner={socket.gethostname()}:{pid}" for pid in (dead.pid, os.getpid())]
    _, live = (docker("create", label, "cogpit") for label in labels)
    try:
        play("bullwhip", "image:cogpit", weeks=4)
        assert seat_containers() == [live]
    finally:
        docker("rm", live)


@pytest.mark.parametrize(("mode", "fault"), [("hog", "ran out of memory"), ("exits", "exited with status 3")])
def test_a_container_that_dies_costs_its_own_turns_and_is_reported(mode, fault):
    with rogue_image(mode) as tag:
        seats = play("bullwhip", f"image:{tag}", env={"SEAT_MEMORY": "128m"})["seats"]
        assert fault in cogpit("check", f"image:{tag}", status=1, env={"SEAT_MEMORY": "128m"}).stdout
    assert [seat["fallbacks"] for seat in seats] == [{"away": 36}, {}, {}, {}]
    assert fault in seats[0]["faults"][0]


def test_a_volume_holds_no_more_than_tmp_does():
    fill = "head -c 100000000 /dev/zero > /data/hoard; wc -c /data/hoard; exec cogpit-player"
    with variant("cogpit-player", Volumes={"/data/": {}, "/tmp": {}}, Cmd=["sh", "-c", fill]) as tag:
        assert play("bullwhip", f"image:{tag}", weeks=4)["seats"][0]["fallbacks"] == {}
    assert f"{64 * 2**20} /data/hoard" in Path("match/private/seat0.log").read_text()
    with variant("cogpit-player", Volumes={"/data:exec": {}}) as tag:
        assert "with no colon" in cogpit("play", "bullwhip", f"--seat=image:{tag}", status=2).stderr


def test_an_image_that_cannot_play_here_is_named_before_play():
    absent = f"127.0.0.1:{unused_port()}/bot"
    assert (
        f"{absent} can be neither found nor pulled"
        in cogpit("play", "bullwhip", f"--seat=image:{absent}", status=2).stderr
    )

    load("cogpit-test-foreign:latest", "s390x", {}, [])
    try:
        assert (
            "is for s390x" in cogpit("play", "bullwhip", "--seat=image:cogpit-test-foreign", status=2).stderr
        )
    finally:
        docker("rmi", "cogpit-test-foreign")
    assert not list(Path().glob("matches/*"))


def test_a_player_that_takes_the_gateways_port_harms_nobody_else():
    with rogue_image("squatter") as tag:
        results = play("bullwhip", f"image:{tag}", weeks=4, more=["--in-process"])
    assert results["reason"] == "complete"
    assert [seat["fallbacks"] for seat in results["seats"][1:]] == [{}] * 3


def test_an_image_that_speaks_lines_is_sealed_and_its_death_is_reported():
    source = """
import json, os, sys
print(os.listdir("/sys/class/net"), os.getuid(), os.access("/", os.W_OK), file=sys.stderr)
for line in sys.stdin:
    ask = json.loads(line)
    hoard = b"x" * 2**28 if ask["view"]["week"] == 2 else b""
    print(json.dumps({"id": ask["id"], "action": {"order": 9}}), flush=True)
"""
    with variant(BASE_IMAGE, Labels={"cogpit.protocol": "lines"}, Cmd=["python", "-c", source]) as tag:
        seat = play("bullwhip", f"image:{tag}", weeks=4, more=["--in-process"], env={"SEAT_MEMORY": "64m"})[
            "seats"
        ][0]
    assert "['lo'] 65534 False" in Path("match/private/seat0.log").read_text()
    assert seat["fallbacks"] == {"away": 2}
    assert seat["fault_kinds"] == ["out_of_memory"]


def test_a_prompt_behind_a_published_port_is_refused_with_the_remedy(model):
    port = unused_port()
    name = docker(
        "run", "--detach", f"--publish=127.0.0.1:{port}:50051", "--env=PLAYER_PROMPT=Go.", "cogpit-player"
    )
    try:
        refusal = cogpit(
            "play", "bullwhip", "--in-process", f"--seat=grpc://127.0.0.1:{port}", status=2
        ).stderr
    finally:
        docker("rm", "--force", name)
    assert "seat its image with image:REF, or run it with --network=host" in refusal


def test_the_players_image_is_small_and_has_no_referee_and_the_referees_plays_with_no_out():
    assert inspect("cogpit-player")["Size"] - inspect(BASE_IMAGE)["Size"] <= 140 * 10**6
    script = (
        "find /opt /src -name cogpit_referee; PLAYER_SCRIPTED=runner PLAYER_PORT=0 /bin/collab-cooking-player"
    )
    said = docker("run", "--rm", "--network=none", "cogpit-player", "sh", "-c", f"{script} 2>&1 | head -1")
    assert said == "INFO playing the baseline runner"
    assert "complete after 36" in docker(
        "run", "--rm", "--network=none", "cogpit", "cogpit", "play", "bullwhip", "--in-process"
    )


def test_the_integration_test_that_users_copy():
    shutil.copytree(ROOT / "deploy/python-player", "player")
    # Its reaper is an image that would have to be pulled.
    env = os.environ | {"TESTCONTAINERS_RYUK_DISABLED": "true"}
    done = subprocess.run([sys.executable, "-m", "pytest", "player"], env=env, capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout


def test_a_seat_can_load_a_native_library_that_it_has_unpacked_to_tmp():
    copy = "import _ctypes, ctypes, shutil; ctypes.CDLL(shutil.copy(_ctypes.__file__, '/tmp'))"
    with variant("cogpit-player", Cmd=["sh", "-c", f'python -c "{copy}" && exec cogpit-player']) as tag:
        assert play("bullwhip", f"image:{tag}", weeks=4)["seats"][0]["fallbacks"] == {}
