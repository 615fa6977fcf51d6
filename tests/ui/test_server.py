"""The server's guards and its command, with no browser."""

import json
import re
import socket
import stat
import subprocess
from pathlib import Path

import httpx
import psutil
import pytest

from tests.support.agent import CCW, until
from tests.ui.support import Ui
from wrapper.transcript.records.tool_inputs import VOCABULARY
from wrapper.ui.server import STATIC


def test_only_the_token_from_this_origin_reaches_a_session(ui, fake):
    session = fake("app")
    path = "/api/sessions/app/messages"
    refused = [
        (401, {"Authorization": ""}),
        (401, {"Authorization": f"Bearer {ui.token[:-1]}"}),
        (401, {"Authorization": "Bearer é".encode()}),
        (401, {"Authorization": "", "Cookie": f"token={ui.token}"}),
        (403, {"Host": f"rebound.example:{ui.port}"}),
        (403, {"Host": f"127.0.0.1.rebound.example:{ui.port}"}),
        (403, {"Origin": "http://other.example"}),
        (403, {"Origin": f"http://127.0.0.1:{ui.port + 1}"}),
        (403, {"Origin": "null"}),
    ]
    for status, headers in refused:
        assert ui.http.post(path, headers=headers, params={"token": ui.token}).status_code == status, headers
        for data in ("sessions", "sessions/app/history", "sessions/app/diff", "link"):
            assert ui.http.get(f"/api/{data}", headers=headers).status_code == status, headers
    assert ui.http.get("/", headers={"Host": "rebound.example"}).status_code == 403
    assert session.requests == []

    assert ui.http.post(path, headers={"Origin": ui.origin, "Idempotency-Key": "k"}).status_code == 200
    [(method, passed, headers)] = session.requests
    assert (method, passed, headers["idempotency-key"]) == ("POST", "/v1/messages", "k")
    assert ui.token not in json.dumps(headers)
    listening = [c.laddr for c in psutil.Process(ui.process.pid).net_connections() if c.status == "LISTEN"]
    assert listening == [("127.0.0.1", ui.port)]


def test_only_the_listed_routes_are_forwarded(ui, fake):
    session = fake("app")
    routes = ["attach", "attach/keys", "session", "transcript", "%2e%2e/metrics", "approvals/%2e%2e"]
    routes += ["approvals/%2e%2e%2fattach", "events/%2e%2e/attach", "events%3f/attach", "/attach", "events/"]
    routes += ["interrupt", "steer", "messages/%2e%2e/session", "messages/a/steers/%2e%2e"]
    for route in routes:
        for method in ("GET", "POST", "PUT", "DELETE"):
            assert ui.http.request(method, f"/api/sessions/app/{route}").status_code == 404, route
    for name in ("other", "%2e%2e", "%00"):
        assert ui.http.get(f"/api/sessions/{name}/approvals").json() == {"error": "no such session"}
    assert ui.http.post("/api/sessions/app/messages", content=b"x" * (2**21 + 1)).status_code == 413
    assert session.requests == []

    session.close()
    answer = ui.http.get("/api/sessions/app/approvals")
    assert (answer.status_code, answer.json()) == (503, {"error": "app is not running"})


def test_the_pages_files_hold_no_token_and_every_answer_has_the_policy(ui):
    with httpx.Client(base_url=ui.origin, trust_env=False) as stranger:
        answers = [stranger.get(path) for path in ("/", "/main.js", "/%2e%2e/guard.py", "/api/sessions")]
    assert [answer.status_code for answer in answers] == [200, 200, 401, 401]
    for answer in answers:
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert answer.headers["referrer-policy"] == "no-referrer"
        assert "set-cookie" not in answer.headers
        assert ui.token not in answer.text


def test_the_roster_tells_hung_from_dead(ui, fake):
    fake("hung").shutdown()  # its socket still listens
    other = fake("other")
    with ui.http.stream("GET", "/api/sessions", timeout=30) as answer:
        rosters = (json.loads(line[6:]) for line in answer.iter_lines() if line)
        states = ({view["name"]: view["state"] for view in roster} for roster in rosters)
        assert any(s["other"] == "ready" for s in states)
        other.close()
        assert any(s == {"hung": "unresponsive", "other": "dead"} for s in states)


def test_the_browser_gets_a_private_file_and_not_the_token(tmp_path, page):
    browser, arguments = tmp_path / "browser", tmp_path / "arguments"
    browser.write_text(f'#!/bin/sh\necho "$@" > "{arguments}"\n')
    browser.chmod(0o700)
    ui = Ui(tmp_path, BROWSER=str(browser))
    try:
        given = until(lambda: arguments.exists() and arguments.read_text().strip())
        file = Path(given.removeprefix("file://"))
        assert ui.token not in given
        assert [stat.S_IMODE(path.stat().st_mode) for path in (file.parent, file)] == [0o700, 0o600]
        page.goto(given)
        page.get_by_text("No sessions yet").wait_for()
        assert page.url == f"{ui.origin}/"
        assert page.context.cookies() == []
    finally:
        ui.stop()
    assert not file.parent.exists()


@pytest.mark.parametrize("fault", ["port", "state"])
def test_a_bad_start_is_one_line(tmp_path, fault):
    (tmp_path / "file").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = {"port": ["--port", str(taken.getsockname()[1])], "state": ["--state-dir", tmp_path / "file"]}
        done = subprocess.run(
            [*CCW, "ui", *flags[fault]], env={"HOME": str(tmp_path)}, capture_output=True, text=True
        )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert {"port": "already in use", "state": "CCW_STATE_DIR"}[fault] in done.stderr


def test_the_scripts_spell_none_of_claudes_field_names():
    """Those that are plain words, such as `command`, have other meanings in the page too."""
    names = {
        name for words in VOCABULARY.values() for name in words.values() if re.search("[a-z][_A-Z]", name)
    }
    names.remove("api_error")  # which is also one of ccw's own stop reasons
    code = "".join(file.read_text() for file in STATIC.rglob("*.js"))
    assert "old_string" in names and not [name for name in names if name in code]
