"""An entry's build gets at nothing but its own files and the images that it may start from."""

import contextlib
import json
from pathlib import Path

import pytest

import cogpit
from cogpit.blocking import run_blocking
from cogpit.competition.building import _DIGEST, BaseImages, _is_outdated
from cogpit.competition.dockerfiles import sealed
from cogpit.competition.images import image_of
from cogpit.competition.submissions import SubmissionRefused, read_submission
from cogpit.limits import DEFAULT_BASE_IMAGES
from cogpit.listener import NOBODY
from support import engine
from support.running import wait_for
from support.submitting import submit

# RIVAL stands for the first digits of a rival's image id.
REFUSED = [
    "",
    "FROM RIVAL",
    "from sha256:RIVAL",
    "FROM cogpit-entry:RIVAL",
    "FROM cogpit:previous",
    "FROM python@sha256:RIVAL",
    "FROM RIVAL AS RIVAL",
    "FROM python.example/python",
    "FROM --platform=linux/amd64 RIVAL",
    "ARG X=RIVAL\nFROM $X",
    "ARG X\nFROM ${X:-RIVAL}",
    "ARG X=@sha256:RIVAL\nFROM python:3$X",
    "FROM cogpit\nCOPY --from=RIVAL /bot /bot",
    "FROM cogpit\nCOPY --chown=1 --from=RIVAL /bot /bot",
    "FROM cogpit\nCOPY --FROM=RIVAL /bot /bot",
    'FROM cogpit\nCOPY --fr"om"=RIVAL /bot /bot',
    'FROM cogpit\nCOPY --chown="1 --from=cogpit" --from=RIVAL /bot /bot',
    "FROM cogpit\nCOPY --fr\\\nom=RIVAL /bot /bot",
    "FROM cogpit\nCOPY \\\n# a comment\n\n  --from=RIVAL /bot /bot",
    "FROM cogpit\nCOPY\t--from=RIVAL /bot /bot",
    "FROM cogpit\nCOPY --from=1234 /bot /bot",
    "FROM cogpit AS RIVAL\nCOPY --from=RIVAL /bot /bot",
    "FROM cogpit\nCOPY --from=RIVAL /bot /bot\nFROM cogpit AS RIVAL",
    "FROM cogpit\nARG X=RIVAL\nCOPY --from=$X /bot /bot",
    "FROM cogpit AS a\nONBUILD COPY --from=RIVAL /bot /bot\nFROM a",
    "FROM cogpit\nRUN --mount=from=RIVAL,target=/x cp -r /x/bot /tmp",
    "FROM cogpit\nRUN --mount=type=cache,target=/x ls /x",
    "FROM cogpit\nRUN --network=host true",
    "FROM cogpit\nRUN true\rCOPY --from=RIVAL /bot /bot",
    "FROM cogpit\nRUN <<END\nRUN true\nEND",
    "FROM cogpit\nRUN true \\\\\n\n",
    "FROM cogpit\nADD http://127.0.0.1:9/x /x",
    'FROM cogpit\nADD ["ht\\u0074p://127.0.0.1:9/x", "/x"]',
    "FROM cogpit\nARG U=http://127.0.0.1:9/x\nADD $U /x",
    "FROM cogpit\nADD git@127.0.0.1:x.git /x",
    "# syntax=RIVAL\nFROM cogpit",
    "# escape=`\nFROM cogpit\nRUN true \\\nCOPY --from=RIVAL /bot /bot",
]


@pytest.mark.parametrize("text", REFUSED)
def test_what_cannot_be_shown_to_be_safe_is_refused(text):
    with pytest.raises(cogpit.Mistake, match="its Dockerfile"):
        sealed(text.replace("RIVAL", "a80").encode(), DEFAULT_BASE_IMAGES)


def test_an_ordinary_dockerfile_is_written_out_with_stages_of_our_naming():
    text = """\ufeff# syntax=docker/dockerfile:1
ARG VERSION=1.95
FROM docker.io/library/rust:${VERSION} as A80
RUN cargo build \\
    # with no network

    --offline
FROM debian:bookworm-slim
COPY --from=a80 --chown=1:1 /out /bin/
copy --from=0 ["/a b", "/c"]
ADD data.tar.gz /data
RUN echo $((1 << 2))
CMD ["bot"]
"""
    assert sealed(text.encode(), DEFAULT_BASE_IMAGES).splitlines() == [
        "ARG VERSION=1.95",
        "FROM rust:1.95 AS stage-0",
        "RUN cargo build     --offline",
        "FROM debian:bookworm-slim AS stage-1",
        "COPY --from=stage-0 --chown=1:1 /out /bin/",
        'COPY --from=stage-0 ["/a b", "/c"]',
        "ADD data.tar.gz /data",
        "RUN echo $((1 << 2))",
        'CMD ["bot"]',
    ]


def test_base_images_replaces_the_usual_ones_and_a_tag_there_is_the_only_one():
    assert sealed(b"FROM lab.example/base:2", ["lab.example/base:2"])
    for image in ("python", "lab.example/base:3"):
        with pytest.raises(cogpit.Mistake, match="may name only"):
            sealed(f"FROM {image}".encode(), ["lab.example/base:2"])


def built(name, files, **options):
    return run_blocking(
        image_of(
            read_submission(submit(name, files)),
            BaseImages(NOBODY),
            [engine.BASE_IMAGE],
            **options,
        )
    )


@pytest.mark.containers
@pytest.mark.usefixtures("entries_images")
def test_a_stage_named_like_a_rivals_id_gets_nothing_of_the_rivals():
    rival = built("winner", {"bot.py": "SECRET = 1"})
    digits = engine.inspect(rival)["Id"].removeprefix("sha256:")[:12]
    base = f"FROM {engine.BASE_IMAGE}"
    with pytest.raises(SubmissionRefused, match="did not build"):
        built("thief", {"Dockerfile": f"{base} AS {digits}\n{base}\nCOPY --from={digits} /bot /bot\n"})


@contextlib.contextmanager
def own_server():
    """Gives the address of a web server in a container of this test's."""
    name = engine.docker("run", "--detach", "--rm", "cogpit", "python", "-m", "http.server", "8000")
    try:
        wait_for(lambda: "Serving" in engine.docker("logs", name))
        yield engine.inspect(name)["NetworkSettings"]["IPAddress"] + ":8000"
    finally:
        engine.docker("rm", "--force", name)


@pytest.mark.containers
@pytest.mark.usefixtures("entries_images")
def test_a_build_has_a_network_only_if_the_league_gives_it_one():
    with own_server() as address:
        fetch = f"import urllib.request as u; u.build_opener(u.ProxyHandler({{}})).open('http://{address}', timeout=5)"
        files = {"Dockerfile": f"FROM {engine.BASE_IMAGE}\nRUN {json.dumps(['python', '-c', fetch])}\n"}
        assert built("fetcher", files, network=True)
        with pytest.raises(SubmissionRefused) as failure:
            built("fetcher", files)
    assert "A build has no network" in failure.value.details[-1]


@pytest.mark.containers
@pytest.mark.usefixtures("cogpit_image")
def test_the_image_of_another_cogpit_is_outdated_and_one_that_the_organiser_made_is_used(monkeypatch):
    def image_for_bots():
        return run_blocking(BaseImages(NOBODY).for_python())

    assert not _is_outdated("cogpit")
    assert image_for_bots() == "cogpit-player"
    monkeypatch.setattr("cogpit.competition.building._DIGEST", _DIGEST + "import sys; print(sys.prefix)")
    assert _is_outdated("cogpit-player")
    Path("Dockerfile").write_text("FROM cogpit-player\nENV OWN=1\n")
    with engine.image(".") as tag:
        monkeypatch.setattr("cogpit.competition.building.COGPIT_IMAGE", tag)
        assert not _is_outdated(tag)
        assert image_for_bots() == tag


@pytest.mark.containers
@pytest.mark.usefixtures("cogpit_image")
def test_an_image_with_a_new_id_and_the_same_layers_and_settings_is_the_same_player():
    """Docker's containerd store gives a rebuild from the cache a new id. Here a build with no cache does."""
    Path("Dockerfile").write_text("FROM cogpit-player\nENV PLAYER_SCRIPTED=relay\n")
    terms = {"seeds": 1, "partners": "self", "settings": {"weeks": 4}, "out": "duel"}
    with engine.image(".") as tag:
        first = engine.inspect(tag)["Id"]
        cogpit.compare("bullwhip", f"image:{tag}", "scripted:mirror", **terms)
        engine.docker("build", "--quiet", "--no-cache", "--tag", tag, ".")
        assert engine.inspect(tag)["Id"] != first
        cogpit.compare("bullwhip", f"image:{tag}", "scripted:mirror", **terms)
    assert len(list(Path("duel/matches").iterdir())) == 2
