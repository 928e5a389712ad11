"""A key goes to its own service, and nowhere else. Nothing else of the user's goes there with it."""

import json
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from support import providers
from support.fake_model import FakeModel
from support.leagues import league, write_league
from support.providers import serving
from support.running import (
    COGPIT,
    ROOT,
    cogpit,
    flags,
    missing,
    on_a_mount,
    play,
    play_here,
    rogue,
    unused_port,
)

SEAT = 'prompt:{"order": 9}'


def stored(folder):
    return b"".join(file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()).decode(
        errors="replace"
    )


def test_a_providers_key_is_not_sent_to_a_server_that_only_a_row_names(monkeypatch):
    with serving(monkeypatch, providers.Anthropic, providers.OpenAI, providers.LlamaCpp) as (*_, local):
        Path("models.toml").write_text(local.row() + f'["openai:llama"]\nbase_url = "{local.url}"')
        local.check_request = local.check_types
        play_here("bullwhip", SEAT, SEAT, weeks=4, models=["0=llama", "1=openai:llama"])
    assert len(local.requests) == 8
    assert "made-up" not in json.dumps(local.headers)


@pytest.mark.slow
def test_the_gateways_keys_reach_no_seat_or_record_but_a_bots_own_key_does(monkeypatch):
    with serving(monkeypatch, providers.Gemini, providers.Vllm) as (gemini, lab):
        monkeypatch.setenv("A_COPY", f"Bearer {gemini.KEY}")
        monkeypatch.setenv("OPENAI_API_KEY", "made-up-for-the-bot-itself")
        gemini.script = lambda request: providers.error(400, {"error": {"message": f"no: {gemini.KEY}"}})
        path = write_league({"spy": rogue("spy"), "mine": SEAT}, seeds=1, format="mixed")
        path.write_text(f'{path.read_text()}\nmodel = "{gemini.ID}"')
        play("bullwhip", rogue("spy"), SEAT, weeks=4, more=[f"--model=1={gemini.ID}", "--in-process"])
        gemini.script = lambda request: providers.Says(json.dumps({"order": 4, "say": gemini.KEY}))
        league("--max-spend=1")
    for text in map(stored, ("match", "leagues")):
        assert "[key]" in text
        assert "made-up-for-the-bot-itself" in text
        assert [mock for mock in (gemini, lab) if mock.KEY in text] == []


@pytest.mark.slow
def test_loopback_goes_direct_and_netrc_is_never_sent(monkeypatch):
    Path(".netrc").write_text("default login me password SECRET\n")
    Path("plain.py").write_text(
        (ROOT / "deploy/model-player/bot.py").read_text().replace("trust_env=False", "")
    )
    with serving(monkeypatch, providers.Anthropic, providers.Ollama) as mocks, FakeModel() as proxy:
        bots = [
            f"exec:{sys.executable} plain.py",
            f"python:{ROOT / 'deploy/model-player/bot.py'}:SecondOpinion",
        ]
        env = {
            "http_proxy": proxy.url,
            "HTTP_PROXY": proxy.url,
            "no_proxy": "",
            "NO_PROXY": "",
            "NETRC": ".netrc",
        }
        seats = play("bullwhip", *bots, weeks=4, more=[f"--model=1={mocks[1].ID}", "--in-process"], env=env)[
            "seats"
        ]
    assert [seat["fallbacks"] for seat in seats] == [{}] * 4
    assert proxy.connections == 0
    assert not any("Authorization" in headers for mock in mocks for headers in mock.headers)


def test_a_server_elsewhere_is_reached_through_the_proxy_whose_password_is_never_shown(monkeypatch):
    with serving(monkeypatch, providers.OpenAI) as (proxy,):
        proxy.PATH = "http://model.invalid/v1/chat/completions"
        env = {"OPENAI_BASE_URL": "http://model.invalid/v1", "no_proxy": "", "NO_PROXY": ""}
        assert "ok: " in cogpit("models", proxy.ID, env=env | {"http_proxy": proxy.url}).stdout
    gone = f"http://me:SECRET@127.0.0.1:{unused_port()}"
    said = cogpit("models", proxy.ID, env=env | {"http_proxy": gone}, status=1).stderr
    assert "through the proxy (connection refused)" in said
    assert "SECRET" not in said


@pytest.fixture
def lab():
    """An Ollama behind https, whose certificate is ./cert.pem."""
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=lab -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*request.split(), "-keyout", "key.pem", "-out", "cert.pem"], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    lab = providers.Ollama()
    lab.socket = context.wrap_socket(lab.socket, server_side=True)
    lab.url = lab.url.replace("http", "https")
    with lab:
        yield lab


def test_an_untrusted_certificate_is_named_with_its_entrant_and_can_be_trusted(lab):
    env = {"OLLAMA_HOST": lab.url}
    said = cogpit(
        "compare", "bullwhip", f"mine={SEAT}", "scripted:relay", f"--model={lab.ID}", env=env, status=2
    )
    assert "the model of 'mine'" in said.stderr
    assert "certificate that is not trusted (self-signed certificate)" in said.stderr
    assert "ok: " in cogpit("models", lab.ID, env=env | {"SSL_CERT_FILE": "cert.pem"}).stdout


def test_a_python_with_no_root_certificates_uses_those_of_the_system(lab, monkeypatch):
    """As python.org's on macOS has none. Here OpenSSL's own folder is empty, and only the system's bundle has it."""
    openssl_folder = Path(ssl.get_default_verify_paths().openssl_cafile).parent
    bundle = Path("/etc/ssl/certs/ca-certificates.crt")
    if not bundle.exists() or openssl_folder in bundle.parents:
        missing("the system's certificates are not kept apart from OpenSSL's, as Debian keeps them")
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    monkeypatch.setenv("OLLAMA_HOST", lab.url)
    mounting = f"mount --bind cert.pem {bundle} && mount -t tmpfs none {openssl_folder}"
    own = "import ssl; print(ssl.create_default_context().cert_store_stats()['x509'])"
    assert on_a_mount(mounting, sys.executable, "-c", own).stdout == "0\n"
    assert "ok: " in on_a_mount(mounting, *COGPIT, "models", lab.ID).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "named"), [(("http", "https"), "does not speak https"), (("/v1", "/v2"), "is wrong")]
)
def test_a_wrong_url_is_not_taken_for_an_outage_or_an_unknown_model(monkeypatch, change, named):
    with serving(monkeypatch, providers.OpenAI) as (mock,):
        env = {"OPENAI_BASE_URL": f"{mock.url}/v1".replace(*change)}
        said = cogpit(
            "play", "bullwhip", f"--model={mock.ID}", *flags(rogue("model-poser")), env=env, status=2
        ).stderr
    assert named in said
    assert "OPENAI_BASE_URL" in said
    assert "no model" not in said
