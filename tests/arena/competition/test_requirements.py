"""An entry's requirements.txt gets wheels, and has nothing of its choosing fetched or run."""

import json
import tarfile
from pathlib import Path, PurePosixPath

import pytest
from packaging.markers import default_environment

import cogpit
from cogpit.blocking import run_blocking
from cogpit.competition.requirements import download, requirements_of
from cogpit.competition.submissions import Submission, SubmissionRefused
from support.package_index import package_index, publish

# Another Python than this one, on another processor.
TARGET = {
    "markers": default_environment() | {"python_version": "3.19", "python_full_version": "3.19.1"},
    "platforms": ["manylinux_2_28_riscv64"],
}


def read(data, name="requirements.txt"):
    return requirements_of(Submission("bot.py", {PurePosixPath(name): data}))


def downloaded(*wanted):
    Path("wheels").mkdir()
    run_blocking(download(wanted, json.dumps(TARGET), Path("wheels").resolve()))
    return sorted(path.name for path in Path("wheels").iterdir())


@pytest.fixture
def index(monkeypatch):
    with package_index(monkeypatch) as server:
        yield server


def test_a_file_as_people_save_it_is_read():
    text = (
        "\ufeff# for the sums\r\nNumPy >= 1.26, < 3  # any\r\n\r\n  a_b[more]\r\ncogpit @ file:///home/me\r\n"
    )
    assert read(text.encode(), "Requirements.TXT") == ["numpy<3,>=1.26", "a-b[more]"]


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("--index-url http://127.0.0.1:9", "an option"),
        ("-r other.txt", "an option"),
        ("-e .", "an option"),
        ("numpy==2 --hash=sha256:00", "an option"),
        ("numpy==2 \\", "an option"),
        ("tool @ http://127.0.0.1:9/tool.whl", "a URL"),
        ("git+http://127.0.0.1:9/tool", "a URL"),
        ("./tool", "a URL or a path"),
        ("tool.tar.gz", "a URL or a path"),
        ("tool.tar.gz[more]", "a URL or a path"),
        (".", "a package's name"),
        ("${HOME}", "a package's name"),
        ("pip install numpy", "a package's name"),
    ],
)
def test_a_line_that_is_no_package_is_refused_with_the_reason(line, why):
    with pytest.raises(cogpit.Mistake, match=f"line 2 of its requirements.txt is refused: .*{why}"):
        read(f"numpy\n{line}".encode())


def test_what_powershell_saves_is_read():
    assert read("numpy>=2\r\n".encode("utf-16")) == ["numpy>=2"]


@pytest.mark.slow
def test_ranges_extras_and_conditions_are_met_for_the_images_python(index):
    publish("top", "2.0", ["base>=2"])
    publish(
        "top",
        "1.0",
        ["base", "added; extra == 'more'", "new; python_version > '3.18'", "old; python_version < '3.18'"],
    )
    publish("base", "1.0", tag="cp319-cp319-manylinux_2_28_riscv64")
    publish("base", "1.5", tag="cp319-cp319-win_amd64")
    for name, version in [("base", "2.0"), ("added", "1.0"), ("new", "1.0"), ("old", "1.0")]:
        publish(name, version)
    wheels = [name.split("-")[:2] for name in downloaded("top[more]", "base<2")]
    assert wheels == [["added", "1.0"], ["base", "1.0"], ["new", "1.0"], ["top", "1.0"]]


@pytest.mark.slow
def test_a_dependency_on_a_url_is_refused_and_never_fetched(index):
    publish("top", needs=["middle"])
    publish("middle", needs=[f"lure @ {index.url}/secret/lure-1.0.tar.gz"])
    with pytest.raises(SubmissionRefused, match="depends on a URL") as refusal:
        downloaded("top")
    assert "lure" in refusal.value.details[0]
    assert [path for path in index.asked if "secret" in path] == []


@pytest.mark.slow
def test_a_package_with_no_wheel_is_not_built(index, tmp_path):
    Path("setup.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    Path("index/source").mkdir(parents=True)
    with tarfile.open("index/source/source-1.0.tar.gz", "w:gz") as archive:
        archive.add("setup.py", "source-1.0/setup.py")
    with pytest.raises(SubmissionRefused, match="cannot be installed") as refusal:
        downloaded("source", "x; os_name == 'Could not fetch URL'")
    assert "No matching distribution found for source" in str(refusal.value.details)
    assert not Path("ran").exists()


@pytest.mark.slow
def test_an_index_that_is_down_is_no_entrants_fault(index):
    publish("top")
    index.is_down = True
    with pytest.raises(OSError, match="pip cannot reach its index"):
        downloaded("top")
