"""Wrong links, hostile names and uploads, and terms that cannot be served."""

import socket
import stat
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.running import cogpit, unused_port, wait_for
from support.serving import (
    OUT,
    PAST,
    Server,
    get_json,
    invite,
    nginx,
    proxy_of_the_guide,
    request,
    write_terms,
    zip_of,
)

pytestmark = pytest.mark.slow
GOOD = {"orders.txt": "Order 4."}


def begun_upload(link, length):
    """A connection on which the head of a PUT has been sent, and two bytes."""
    address = urlsplit(link)
    connection = socket.create_connection((address.hostname, address.port), timeout=120)
    connection.sendall(
        f"PUT {address.path} HTTP/1.1\r\nHost: cup\r\nContent-Length: {length}\r\n\r\nPK".encode()
    )
    return connection


def test_bad_uploads_are_refused_and_trouble_nobody_else(service):
    write_terms(seeds=1, uploads_per_day=2)
    invite("ada", "eve")
    with Server() as server, begun_upload(server.links["eve"], 1000) as slow:
        with begun_upload(server.links["eve"], 51 << 20) as huge:
            assert b" 413 " in huge.recv(100)
        assert request(server.links["eve"], "PUT", iter([bytes(1 << 20)] * 51))[0] == 413
        begun_upload(server.links["eve"], 1000).close()
        hostile = {
            b"": "it is empty",
            b"orders": "not a zip file",
            zip_of({"../../orders.txt": "Order 4."}): "points outside the entry's folder",
            zip_of({"orders.txt": "Order 4.", "bomb": bytes(60 << 20)}): "over the limit",
            zip_of({"notes.txt": ""}): "it has no orders.txt",
        }
        for body, cause in hostile.items():
            status, answer = server.put("eve", body)
            assert status == 400
            assert cause in answer["reason"]
        assert [each["state"] for each in server.status("eve")["uploads"]] == ["rejected"]
        assert "takes only prompts" in server.put("eve", {"bot.py": "pass"})[1]["reason"]
        for _ in range(2):
            assert "characters" in server.upload("eve", "Order 4. " * 1000)["reason"]
        assert server.put("eve", GOOD)[0] == 429
        assert b" 408 " in slow.recv(100)
        server.restart()
        assert server.put("eve", GOOD)[0] == 429
        assert request(f"{server.links['ada']}/Orders.TXT", "PUT", b"\xef\xbb\xbfOrder 4.\r\n")[0] == 202
        assert server.verdict("ada")["state"] == "ranked"
        assert request(server.links["ada"], "POST", b"")[0] == 405
        for wrong in (server.links["ada"][:-1], server.board + "x" * 2000, server.board + "%00"):
            assert request(wrong, "PUT", zip_of(GOOD))[0] == request(f"{wrong}/status.json")[0] == 404
    assert list((OUT / "incoming").iterdir()) == []
    write_terms(seeds=2)
    assert "`seeds` has changed from" in cogpit("serve", "cup.toml", status=2).stderr


def test_links_are_made_revoked_and_renewed_and_last(service):
    write_terms(seeds=1, baselines=True)
    Path("names.txt").write_bytes(
        "\ufeffAda  Åm\r\n\r\nADA ÅM\r\n=1+1\r\nmirror\r\nbell\x07\r\nben\r\n".encode()
    )
    with Server() as server:
        assert list(server.links) == ["Ada Åm", "'=1+1", "ben"]
        assert "mirror is not invited: 'mirror' is taken" in server.said
        assert "bell\\x07 is not invited" in server.said
        assert "is not invited" in server.order("invite", "cy\n" + "x" * 65)
        old = server.links
        server.upload("ben", "Order 4.")
        server.order("renew", "ben")
        server.order("revoke", "Ada Åm")
        for _ in range(2):
            assert [request(old[name] + "/status.json")[0] for name in ("ben", "Ada Åm", "cy")] == [
                404,
                404,
                200,
            ]
            assert server.status("ben")["state"] == "ranked"
            assert "Ada Åm" not in server.links
            server.restart()
        server.order("withdraw", "ben")
        assert server.put("ben", GOOD)[0] == 403
        wait_for(lambda: "ben" not in server.standings())
        server.order("restore", "ben")
        wait_for(lambda: "ben" in server.standings())
        assert "is already being served" in cogpit("serve", "cup.toml", status=2).stderr
    for secret in (OUT, OUT / "invitations.csv", OUT / "competition.json"):
        assert stat.S_IMODE(secret.stat().st_mode) & 0o077 == 0
    assert (
        "already contains a served competition"
        in cogpit("league", "cup.toml", f"--out={OUT}", status=2).stderr
    )


def test_a_deadline_that_nobody_met_can_move_and_a_proxy_may_keep_its_path(service):
    write_terms(PAST, seeds=1)
    invite("ada")
    port = unused_port()
    with Server(f"--url=http://127.0.0.1:{port}/the/cup/", port=port) as server:
        assert server.put("ada", GOOD) == (
            403,
            {"problem": "The upload is refused: the deadline has passed."},
        )
        write_terms(seeds=2)
        server.restart()
        assert server.upload("ada", "Order 4.")["state"] == "ranked"
        assert b"<title>" in request(server.links["ada"])[1]
        assert b"<title>" in request(server.board.rstrip("/"))[1]


@pytest.mark.parametrize(
    ("terms", "flags", "message"),
    [
        ({"dollars_per_entrant": None}, [], "so set dollars_per_entrant"),
        ({"submissions": None, "baselines": True}, [], "needs a folder for its entries"),
        ({"deadline": "2030-01-01"}, [], "deadline: give a date and a time"),
        ({"deadline": '"2030-01-01T10:00:00"'}, [], "with no quotes"),
        ({"uploads_per_day": 0}, [], "uploads_per_day"),
        ({"model": "openai:gpt-5"}, [], "but no API key is set for it"),
        ({"format": "mixed"}, [], "would pay for its rivals"),
        ({}, ["--url=example.org/cup"], "cannot read --url"),
        ({}, ["--invite=absent.txt"], "cannot read the list of names"),
    ],
)
def test_terms_that_cannot_be_served(service, terms, flags, message):
    write_terms(**terms)
    assert message in cogpit("serve", "cup.toml", *flags, status=2).stderr
    assert not OUT.exists()


def test_a_name_that_is_given_twice_or_with_an_address_is_pointed_out(service):
    write_terms(seeds=1)
    invite("Ben", "", "ben", "Ada,ada@example.org", "")
    with Server() as server:
        assert list(server.links) == ["Ben"]
        answer = request(server.organiser, "POST", b'{"action": "invite", "name": "BEN"}')[1]
        assert b"BEN is not invited: someone has that name already" in answer


def test_a_mistyped_deadline_can_be_mended_until_the_final_is_published(service):
    write_terms(seeds=1, roles=["Retailer"])
    invite("ada")
    with Server() as server:
        server.put("ada", {"orders.txt": "Order 4."})
        server.verdict("ada")
        service.seconds = 5
        write_terms(PAST, seeds=1, roles=["Retailer"])
        server.restart()
        wait_for((OUT / "entries/ada.zip").exists)
        service.seconds = 0
        write_terms(seeds=1, roles=["Retailer"])
        server.restart()
        assert server.status("ada")["notice"]["phase"] == "open"
        assert server.status("ada")["counts"] == 1
        assert not (OUT / "entries/ada.zip").exists()


def test_a_damaged_upload_is_set_aside_and_its_entrant_and_the_organiser_are_told(service):
    terms = {"seeds": 1, "roles": ["Retailer"]}
    write_terms(**terms)
    invite("ada", "ben", "cy")
    with Server() as server:
        for name, order in [("ada", 4), ("ada", 5), ("ben", 6), ("cy", 7)]:
            server.upload(name, f"Order {order}.")
        (OUT / "entrants/ada/2/upload.json").write_text("")
        (OUT / "entrants/ben/1/entry.zip").unlink()
        server.restart()
        assert [server.status(name)["counts"] for name in ("ada", "ben", "cy")] == [1, None, 1]
        assert all("damaged on the server" in server.status(name)["reason"] for name in ("ada", "ben"))
        troubles = get_json(f"{server.organiser}status.json")["troubles"]
        assert [trouble[:15] for trouble in troubles] == ["upload 2 of ada", "upload 1 of ben"]
        assert server.upload("ada", "Order 3.")["counts"] == 3
        write_terms(PAST, **terms)
        server.restart()
        server.wait_for_the_final()
        assert server.standings().keys() == {"ada", "cy"}
    assert (OUT / "entrants/ada/2/entry.zip").exists()


@pytest.mark.containers
@pytest.mark.usefixtures("entries_images")
def test_with_no_dollars_no_prompt_is_offered_and_one_costs_no_upload(service):
    write_terms(seeds=1, dollars_per_entrant=0)
    invite("ada")
    with Server(docker=True) as server:
        assert [request(f"{server.links['ada']}/{name}")[0] for name in ("starter.zip", "orders.txt")] == [
            200,
            404,
        ]
        assert "takes only programs" in server.put("ada", GOOD)[1]["reason"]
        assert server.status("ada")["uploads_left"] == 10


def test_the_guides_proxy_logs_no_link_while_the_server_is_down(monkeypatch):
    port = unused_port()
    with nginx(proxy_of_the_guide(port, unused_port(), monkeypatch)):
        assert request(f"https://127.0.0.1:{port}/cup/SECRET/")[0] == 502
    assert "SECRET" not in Path("nginx/errors").read_text()
