import json
import signal
import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from monitor.cli.doctor import wheel_clash
from monitor.errors import StorageError
from monitor.infra import signatures
from monitor.infra.database import MIGRATIONS, Database
from tests.support.processes import eventually, parsed, run, succeed
from tests.support.stories import HEADLINE, body, mill


def test_kill_9_loses_no_revision_proposal_or_alert(start, site):
    site.pages["/hook"] = (500, {}, "")
    monitor, acknowledged = start("serve", notify=f"{site.url}/hook").ready(), []
    url = monitor.url

    def publish():
        for number in range(10_000):
            pair = [mill(1, article_id=str(number)), mill(2, "Six", article_id=str(number))]
            httpx.post(f"{url}/v1/revisions", json=pair).raise_for_status()
            acknowledged.append(str(number))

    with ThreadPoolExecutor() as pool:
        publishing = pool.submit(publish)
        eventually(lambda: len(acknowledged) > 25 and site.seen("/hook"))
        monitor.stop(signal.SIGKILL)
        assert isinstance(publishing.exception(), httpx.TransportError)
    site.pages["/hook"] = (200, {}, "")
    monitor.start()
    eventually(lambda: {p["article_id"] for p in monitor.proposals()} >= set(acknowledged))
    eventually(lambda: {json.loads(r.body)["article_id"] for r in site.seen("/hook", 200)} >= set(acknowledged))
    monitor.submit(mill(2, "Six", article_id=acknowledged[-1]), mill(3, article_id=acknowledged[-1]))
    assert monitor.timeline(acknowledged[-1]) == ["first_seen", "stale", "fits"]
    assert monitor.stop(signal.SIGTERM) == 0


def test_a_mixed_request_says_which_records_were_rejected_and_they_can_be_sent_again(start, tmp_path):
    monitor = start("serve").ready()
    response = monitor.post("/v1/revisions", [mill(1), mill("two", "Six")])
    assert (response.status_code, response.json()["accepted"]) == (202, 1)
    assert response.json()["rejected"][0]["position"].endswith("item 2")
    assert monitor.post("/v1/revisions", content=b"{").status_code == 422

    letters = succeed("dead-letters", data_dir=tmp_path / "data")
    assert len(parsed(letters)) == 2
    (mended := tmp_path / "mended.jsonl").write_text(letters.split("\n")[0].replace('\\"two\\"', "2"))
    succeed("dead-letters", "--resend", mended, "--port", monitor.url.rpartition(":")[2])
    assert eventually(monitor.proposals)[0]["version"] == 2


def test_tokens_and_signatures(start):
    monitor, content = start("serve", token="open-sesame", signing_secret="shh").ready(), json.dumps(mill(1)).encode()

    def status(**headers):
        return monitor.post(
            "/v1/revisions", content=content, headers={k.replace("_", "-"): v for k, v in headers.items()}
        ).status_code

    assert status(authorization="Bearer open-sesame") == 202
    assert status(x_ghost_signature=signatures.sign("shh", content)) == 202
    assert status(x_headline_signature=signatures.sign("shh", content)) == 202
    assert status() == status(authorization="Bearer wrong") == 401
    assert status(x_ghost_signature=signatures.sign("wrong", content)) == 401
    assert status(x_ghost_signature=signatures.sign("shh", content, time.time() - 600)) == 401
    assert monitor.get("/v1/proposals").status_code == monitor.post("/v1/check", {}).status_code == 401


def test_the_signature_is_ghosts():
    # printf '{}1900000000000' | openssl dgst -sha256 -hmac shh
    expected = "cf8de23002a1e3d9ce4aae737ff9f5575f18710a5ae48783538e6218bc39f5b7"
    assert signatures.sign("shh", b"{}", 1_900_000_000) == f"sha256={expected}, t=1900000000000"


def test_guards_and_limits(start):
    monitor = start("serve", max_revisions_per_second=0.1).ready()
    for headers in ({"Origin": "https://elsewhere.example"}, {"Sec-Fetch-Site": "cross-site"}, {"Origin": "null"}):
        assert monitor.post("/v1/revisions", mill(1), headers=headers).status_code == 403
    assert monitor.get("/v1/proposals", headers={"Host": "rebound.example"}).status_code == 403
    assert monitor.post("/v1/revisions", content=b" " * 32_000_001).status_code == 413
    assert {"/v1/revisions", "/v1/check", "/v1/proposals"} <= monitor.get("/openapi.json").json()["paths"].keys()

    checked = monitor.post("/v1/check", {"old": {"headline": HEADLINE, "body": body()}, "new": {"body": body("Six")}})
    assert checked.json()["proposal"]["proposed_headline"].startswith("Six injured")
    assert monitor.proposals() == []
    assert monitor.post("/v1/check", {"old": {}}).json()["detail"].startswith("new must be an object")

    monitor.submit(*map(mill, range(9)))
    refused = monitor.post("/v1/revisions", mill(10))
    assert (refused.status_code, int(refused.headers["retry-after"]) > 0) == (429, True)


def test_another_address_needs_a_token_and_a_data_folder_has_one_owner(start, tmp_path):
    assert "HEADLINE_MONITOR_TOKEN" in run("serve", "--host", "0.0.0.0", "--data-dir", tmp_path / "other").stderr
    start("serve").ready()
    assert "another process is using" in run("serve", "--port", 0, "--data-dir", tmp_path / "data").stderr


def test_a_migration_keeps_the_rows_and_a_failed_one_changes_nothing(tmp_path):
    path, later = tmp_path / "old.sqlite3", tmp_path / "next.sql"
    with Database(path) as database:
        identity = database.identity
    later.write_text("ALTER TABLE meta ADD COLUMN colour TEXT; SELECT * FROM nowhere")
    with pytest.raises(StorageError, match="nowhere"):
        Database(path, migrations=[*MIGRATIONS, later])
    later.write_text("ALTER TABLE meta ADD COLUMN colour TEXT")
    with Database(path, migrations=[*MIGRATIONS, later]) as database:
        assert (database.identity, database.value("PRAGMA user_version")) == (identity, len(MIGRATIONS) + 1)
    with pytest.raises(StorageError, match="newer release"):
        Database(path)
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("SELECT identity FROM meta").fetchall() == [(identity,)]


def test_doctor_finds_the_two_onnx_runtime_wheels():
    assert wheel_clash({"onnxruntime-gpu"}) is None
    assert "make install-gpu" in wheel_clash({"onnxruntime", "onnxruntime-gpu"})


def test_doctor_names_what_is_wrong(site, tmp_path):
    site.pages |= {"/feed": "just words", "/hook": (403, {}, "")}
    flags = ["--feed", f"{site.url}/feed", "--notify", f"{site.url}/hook?key=hunter2", "--send-test"]
    result = run("doctor", *flags, data_dir=tmp_path)
    wrong = [line for line in result.stdout.splitlines() if line.startswith("WRONG")]
    assert (result.returncode, len(wrong)) == (1, 2), result.stdout + result.stderr
    assert "it lists no story" in wrong[0] and "HTTP 403" in wrong[1]
    assert "hunter2" not in result.stdout + result.stderr


def test_damaged_state_costs_only_its_own_history(start, tmp_path):
    monitor = start("serve").ready()
    monitor.submit(mill(1), mill(2, "Six"))
    eventually(monitor.proposals)
    with closing(sqlite3.connect(tmp_path / "data" / "monitor.sqlite3")) as connection, connection:
        connection.executescript("UPDATE articles SET state = x'ff'; INSERT INTO jobs VALUES ('other', x'ff', 0)")
    monitor.submit(mill(3), mill(4, "Nine"))
    eventually(lambda: "Nine injured" in monitor.get("/v1/proposals").text)
    eventually(lambda: succeed("dead-letters", data_dir=tmp_path / "data").count("is damaged") == 2)


def test_an_unsigned_request_is_refused_before_its_body_is_read(start):
    monitor = start("serve", signing_secret="shh").ready()
    with socket.create_connection(("127.0.0.1", httpx.URL(monitor.url).port), timeout=10) as connection:
        connection.sendall(b"POST /v1/revisions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 30000000\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 401"
