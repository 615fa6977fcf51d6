"""`ccw send`, against a session in memory."""

import pytest

from tests.client.support import Canned, ending, said, stream, view
from wrapper.base.errors import INTERRUPTED, CcwError, SettingError
from wrapper.cli.commands import send as module
from wrapper.cli.group import ccw
from wrapper.client.api import Client
from wrapper.client.errors import Gone
from wrapper.config.settings import Settings
from wrapper.protocol import events as ev
from wrapper.protocol.bodies import Accepted, OpenApproval
from wrapper.protocol.turns import Denial, Turn
from wrapper.store.folder import SessionDir

RESULT = "GET /v1/messages/mine"


@pytest.fixture
def session():
    session = Canned()
    session.on("GET /v1/session", view(last_seq=7))
    session.on("POST /v1/messages", Turn(turn_id="mine", state="running"))
    session.on("GET /v1/events", stream(ending(9)))
    session.on(RESULT, Turn(turn_id="mine", state="complete", final_text="Done.\n", output={"n": 1}))
    return session


@pytest.fixture
def send(session, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TRACEPARENT", raising=False)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.setattr(module, "client_of", lambda *_: Client(session))
    (tmp_path / "schema.json").write_text('{"type": "object"}')
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1")

    def run(*arguments):
        ccw.main(["send", "api", *arguments], standalone_mode=False)
        return capfd.readouterr()

    return run


@pytest.mark.parametrize(
    ("flags", "fields"),
    [
        ([], {}),
        (["--fresh"], {"fresh": True}),
        (["--verify"], {"verify": True}),
        (["--no-verify"], {"verify": False}),
        (["--on-approval", "deny"], {"onApproval": "deny"}),
        (["--timeout", "90"], {"timeoutSeconds": 90}),
        (["--max-cost-usd", "0.5"], {"maxCostUsd": 0.5}),
        (["--output-schema", "schema.json"], {"outputSchema": {"type": "object"}}),
        (["--file", "a.pdf"], {"attachments": [{"mediaType": "application/pdf", "data": "JVBERi0x"}]}),
    ],
)
def test_each_flag_sets_its_field_and_no_other(send, session, flags, fields):
    send("Go", *flags)
    assert session.bodies("POST") == [{"text": "Go", "queue": True} | fields]


def test_a_slash_command_needs_its_flag(send, session):
    assert send(" /compact\n", "--command").err == ""
    assert "this goes to the model as words" in send("/compact", "--no-wait").err
    assert send("/etc/hosts is wrong", "--no-wait").err == ""
    assert session.bodies("POST")[:2] == [
        {"command": "/compact", "queue": True},
        {"text": "/compact", "queue": True},
    ]


def test_the_turn_joins_the_callers_trace(send, session, monkeypatch):
    parent = f"00-{'a' * 32}-{'b' * 16}-01"
    monkeypatch.setenv("TRACEPARENT", parent)
    send("Go")
    assert session.headers("POST") == [{"traceparent": parent}]


def test_a_steer_begins_no_turn(send, session):
    session.on("POST /v1/steer", Accepted("mine"))
    assert send("Stop", "--steer") == ("", "api: added to the running turn\n")
    assert session.requests == [("POST /v1/steer", {"text": "Stop"}, {})]


@pytest.mark.parametrize(
    "flags",
    [
        "--steer --command",
        "--steer --fresh",
        "--steer --file a.pdf",
        "--steer --no-verify",
        "--steer --timeout 1",
        "--steer --on-approval ask",
        "--steer --max-cost-usd 1",
        "--steer --output-schema schema.json",
        "--max-cost-usd 0",
        "--max-cost-usd inf",
        "--max-cost-usd nan",
    ],
)
def test_flags_that_make_no_sense_send_nothing(send, session, flags):
    with pytest.raises(SettingError, match=flags.split()[0]):
        send("/go", *flags.split())
    assert session.requests == []


def test_no_wait_prints_the_id_and_reads_no_event(send, session):
    assert send("Go", "--no-wait") == ("mine\n", "")
    assert session.calls("GET /v1/events") == []


def test_stdout_gets_the_answer_alone(send):
    assert send("Go") == ("Done.\n", "")


def test_with_a_schema_the_answer_is_json(send):
    assert send("Go", "--output-schema", "schema.json") == ('{"n": 1}\n', "")


def test_a_failed_turn_prints_what_it_has_and_then_fails(send, session, capfd):
    failed = {"state": "failed", "stop_reason": "timeout", "error": "too slow"}
    session.on(RESULT, Turn(turn_id="mine", final_text="Half", denials=[Denial("Bash", "c")], **failed))
    with pytest.raises(CcwError, match=r"the turn failed \(timeout\): too slow"):
        send("Go")
    assert capfd.readouterr() == ("Half\n", "ccw: 1 tool call was denied: Bash\n")


@pytest.mark.parametrize(("flags", "shown"), [([], [2]), (["--quiet"], [])])
def test_progress_leaves_out_other_turns_and_the_answer(send, session, flags, shown):
    session.on("GET /v1/events", stream(said(1, "other"), said(2), said(3), ending(4)))
    progress = send("Go", *flags).err
    assert [seq for seq in (1, 2, 3) if f"text {seq}" in progress] == shown
    assert session.calls("GET /v1/events") == ["GET /v1/events?after=7"]


@pytest.mark.parametrize(("kind", "more"), [("tool", ""), ("question", " --answer …")])
def test_what_waits_for_a_person_shows_even_when_quiet(send, session, kind, more):
    request = ev.ApprovalRequest(
        seq=8, turn_id="other", approval_id="abcdefgh-1", tool="Bash", input={}, kind=kind
    )
    session.on("GET /v1/events", stream(request, ending(9)))
    how = f"ccw: waiting for `ccw approve api --id abcdefgh{more}` or `ccw deny api --id abcdefgh`\n"
    assert send("Go", "--quiet").err.endswith(how)


@pytest.mark.parametrize(
    ("state", "approvals", "why", "even_when_quiet"),
    [
        ("booting", [], "queued until claude is ready", False),
        ("busy", [], "queued behind another turn", False),
        ("waiting", [], "queued behind a dialog; answer it with `ccw attach api`", True),
        (
            "waiting",
            [OpenApproval("a", "other", "Bash", {}, summary="make")],
            "queued behind a turn that waits for approval of Bash: make",
            True,
        ),
    ],
)
def test_a_queued_turn_says_what_it_waits_for(send, session, state, approvals, why, even_when_quiet):
    session.on("GET /v1/session", view(state=state))
    session.on("GET /v1/approvals", approvals)
    session.on("POST /v1/messages", Turn(turn_id="mine"))
    session.on("GET /v1/events", stream(ending(1)), stream(ending(1)))
    assert send("Go").err.splitlines()[0] == f"ccw: {why}"
    assert (why in send("Go", "--quiet").err) == even_when_quiet


def test_a_broken_connection_is_made_again_from_its_place(send, session):
    session.on("GET /v1/events", stream(said(8), Gone("cut")), stream(ending(9)))
    session.on(RESULT, Turn(turn_id="mine"), Turn(turn_id="mine", state="complete", final_text="Done."))
    assert send("Go").out == "Done.\n"
    assert session.calls("GET /v1/events") == ["GET /v1/events?after=7", "GET /v1/events?after=8"]


@pytest.mark.parametrize(("events", "why"), [([], "ended before the turn did"), ([Gone("killed")], "killed")])
def test_a_session_that_has_gone_is_not_waited_for(send, session, events, why):
    session.on("GET /v1/events", stream(*events))
    session.on(RESULT, Gone("no socket"))
    with pytest.raises(CcwError, match=why):
        send("Go")


def test_ctrl_c_leaves_the_turn_running(send, session, monkeypatch, capfd):
    def press(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(Client, "events", press)
    with pytest.raises(SystemExit) as ended:
        send("Go")
    assert ended.value.code == INTERRUPTED
    assert "the turn goes on; `ccw interrupt api`" in capfd.readouterr().err
    assert session.calls(("POST", "DELETE")) == ["POST /v1/messages"]


@pytest.mark.parametrize(
    ("first", "second", "is_piped", "meant"),
    [
        (None, None, False, (None, "-")),
        ("other", "Go", False, ("other", "Go")),
        ("api", None, False, ("api", "-")),
        ("continue", None, False, (None, "continue")),
        ("apu", None, True, ("apu", "-")),
        ("Go on", None, True, (None, "Go on")),
    ],
)
def test_one_argument_is_a_name_or_a_prompt(tmp_path, monkeypatch, first, second, is_piped, meant):
    monkeypatch.setattr(module, "_stdin_is_redirected", lambda: is_piped)
    with SessionDir(tmp_path, "api").claimed():
        assert module._name_and_text(Settings(state_dir=tmp_path), None, first, second) == meant
