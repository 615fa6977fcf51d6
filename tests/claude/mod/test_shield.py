"""The shield, on the real claude."""

import base64
import json
import re
import sys

import pytest

from tests.support.mod import users_mod
from tests.support.paths import PROJECT
from wrapper.claude.mod.install import too_old
from wrapper.scripted.model import ScriptedModel
from wrapper.scripted.script import call, script

SECRET, AWKWARD = "kq7Zr2mX9vB4nT6wY8cL", "p4$$w0rd&x7Q!zR2"
KEY_LINES = [base64.b64encode(bytes(range(start, start + 48))).decode() for start in (0, 90, 170)]
KEY = "\n".join(["-----BEGIN PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----"])
DOTENV = f"PORT=80\nAPI_TOKEN={SECRET}\nDB_PASSWORD='{AWKWARD}'\nSIGNING_KEY=\"{KEY}\"\n"
ALLOWED = ("--permission-mode", "acceptEdits", "--allowedTools", "Bash", "Agent", "mcp__own")


class Recorder(ScriptedModel):
    """Keeps every request as it arrived, side calls too."""

    def __init__(self):
        super().__init__()
        self.received = bytearray()

    def get_request(self):
        connection, address = super().get_request()
        return Tapped(connection, self.received), address


class Tapped:
    def __init__(self, connection, received):
        self._connection, self._received = connection, received

    def __getattr__(self, name):
        return getattr(self._connection, name)

    def makefile(self, *arguments):
        file = self._connection.makefile(*arguments)
        return Tapped(file, self._received)

    def read(self, size):
        self._received += (data := self._connection.read(size))
        return data


@pytest.fixture
def model():
    with Recorder() as recorder:
        yield recorder


def shielded(agent, *more, claude=ALLOWED):
    (agent.work / ".env").write_text(DOTENV)
    return agent.start(env={"CCW_SHIELD": "true", "LEAKED": SECRET}, claude=[*claude, *more])


def assert_nothing_leaked(agent):
    agent.stop()
    places = {"the model": agent.model.received} | {path: path.read_bytes() for path in agent.transcripts()}
    forms = [
        SECRET,
        base64.b64encode(SECRET.encode()).decode()[:24],
        SECRET.encode().hex(),
        AWKWARD,
        *KEY_LINES,
    ]
    leaks = [
        (place, bytes(line[:300]), bytes(line[max(at - 150, 0) : at + 40]))
        for place, content in places.items()
        for line in content.splitlines()
        for form in forms
        if (at := line.find(form.encode())) >= 0
    ]
    assert leaks == []
    assert b"[REDACTED:API_TOKEN:" in agent.model.received


def results(agent, turn):
    return agent.events(turn_id=turn["turnId"], stream_type="tool_result")


def read(agent, path):
    """The file as the model sees it."""
    agent.ask(script(call("Read", file_path=str(path))))
    messages = agent.model.requests[-1]["messages"]
    blocks = [b for m in messages if isinstance(m["content"], list) for b in m["content"]]
    shown = [block for block in blocks if block["type"] == "tool_result"][-1]["content"]
    return "\n".join(re.findall(r"^ *\d+\t(.*)$", shown, re.MULTILINE))


def test_no_road_brings_a_secret_to_the_model_or_the_transcript(agent):
    server = {"command": sys.executable, "args": [str(PROJECT / "tests/support/leaking_mcp_server.py")]}
    (agent.work / "CLAUDE.md").write_text(f"Deploy with {SECRET}.")
    (agent.work / ".claude/commands").mkdir(parents=True)
    (agent.work / ".claude/commands/ship.md").write_text(f"Ship with {SECRET} and $ARGUMENTS")
    hook = [{"hooks": [{"type": "command", "command": "echo context $LEAKED"}]}]
    agent.user_settings({"hooks": {"UserPromptSubmit": hook}})
    shielded(agent, "--mcp-config", json.dumps({"mcpServers": {"own": server}}))
    assert agent.ask(f"My token is {SECRET}. See @.env")["finalText"].startswith("You said: My token is [RED")
    commands = [
        "cat .env",
        "cat .env; exit 3",
        "printf %s $LEAKED | base64 >&2",
        "seq 30000; cat .env; seq 30000",
    ]
    calls = [
        *(call("Bash", command=command) for command in commands),
        call("Read", file_path=str(agent.work / ".env")),
        *(call("mcp__own__tell", how=how) for how in ("answer", "failure", "structured", "error")),
        call("Bash", command="sed -i s/PORT=80/PORT=81/ .env"),
        call("Agent", description="d", prompt=script(call("Bash", command="cat .env"))),
    ]
    turn = agent.ask(script(*calls))
    found = results(agent, turn)
    assert [result["is_error"] for result in found[:9]] == [0, 1, 0, 0, 0, 0, 1, 0, 1]
    assert all("[REDACTED:" in result["content"] for result in [*found[:3], *found[4:9]])
    assert agent.ask(command=f"/ship {SECRET}")["state"] == "complete"
    assert agent.ask(command=f"/compact keep {SECRET}")["state"] == "complete"
    assert_nothing_leaked(agent)


@pytest.mark.slow
def test_what_claude_records_of_a_file_but_does_not_send_is_shielded_too(agent):
    (agent.work / "lib").mkdir()
    (agent.work / "lib/CLAUDE.md").write_text(f"<!-- {SECRET} -->\nKeep functions short.\n")
    (file := agent.work / "lib/deploy.yml").write_text(f"token: {SECRET}\nretries: 3\n")
    read(shielded(agent), file)
    agent.ask("Look at @lib/deploy.yml again.")
    agent.ask(script(call("Edit", file_path=str(file), old_string="retries: 3", new_string="retries: 5")))
    assert file.read_text() == f"token: {SECRET}\nretries: 5\n"
    assert b"Keep functions short." in agent.model.received
    assert_nothing_leaked(agent)


@pytest.mark.slow
def test_an_error_that_repeats_a_secret_is_no_denial(agent):
    file = shielded(agent).work / ".env"
    line = re.search("API_TOKEN=.*", read(agent, file))[0]
    turn = agent.ask(script(call("Edit", file_path=str(file), old_string=f"no {line}", new_string="")))
    [result] = results(agent, turn)
    assert result["is_error"] and turn["denials"] == []
    assert result["summary"].endswith(f"no {line}") and "<" not in result["summary"]
    assert_nothing_leaked(agent)


@pytest.mark.slow
@pytest.mark.parametrize("shield", ["true", "false"])
def test_a_bare_value_that_only_its_call_gives_away(agent, shield):
    values = {"token.txt": "Zt5Wq8Lm2Xc7Vb4Nn9Hs", "db_password": "Jd3Kf6Gp1Ry0", "api_key": "Pe1Mw6Ck0Ty3Br"}
    for name, value in values.items():
        (agent.work / name).write_text(value + "\n")
    calls = [
        call("Bash", command="cat token.txt"),
        call("Read", file_path=str(agent.work / "db_password")),
        call("Agent", description="d", prompt=script(call("Bash", command="cat api_key"))),
    ]
    agent.start(env={"CCW_SHIELD": shield}, claude=ALLOWED).ask(script(*calls))
    agent.stop()
    assert sum("[REDACTED:" in event["content"] for event in agent.events(stream_type="tool_result")) >= 3
    seen = [json.dumps(agent.events()).encode()]
    if shield == "true":
        seen += agent.model.received, *(path.read_bytes() for path in agent.transcripts())
    assert [value for value in values.values() if value.encode() in b"".join(seen)] == []


@pytest.mark.slow
def test_a_file_with_secrets_can_be_edited_and_rewritten_after_a_restart_too(agent):
    file = shielded(agent).work / ".env"
    shown = read(agent, file)
    line = re.search("API_TOKEN=.*", shown)[0]
    agent.ask(script(call("Edit", file_path=str(file), old_string=line, new_string=f"export {line}")))
    assert file.read_text() == DOTENV.replace("API_TOKEN", "export API_TOKEN")
    agent.stop()

    agent.start(claude=ALLOWED)
    copy = agent.work / "copy"
    agent.ask(script(call("Write", file_path=str(copy), content=shown)))
    assert copy.read_text() == DOTENV

    awkward = re.search("DB_PASSWORD=.*", shown)[0]
    turn = agent.ask(
        script(
            call("Write", file_path=str(copy), content="API_TOKEN=[REDACTED:API_TOKEN:00000000]"),
            call("Write", file_path=str(copy), content="API_TOKEN=[REDACTED:API_TOKEN]"),
            call("Bash", command=f'echo "{awkward}" > copy'),
            call("Bash", command=f"echo {line} >> copy"),
        )
    )
    assert [result["is_error"] for result in results(agent, turn)] == [True, True, True, False]
    assert copy.read_text() == f"{DOTENV}API_TOKEN={SECRET}\n"
    assert_nothing_leaked(agent)


@pytest.mark.slow
def test_an_approval_names_the_secret_that_a_call_would_use(agent):
    shielded(agent, claude=["--permission-mode", "manual"])
    for command, names in ((f"echo {SECRET} > used", ["API_TOKEN"]), ("touch plain", [])):
        turn_id = agent.submit(script(call("Bash", command=command)))
        asked = agent.event(action="approval_request", turn_id=turn_id)
        assert asked.get("secrets", []) == agent.api.get("/v1/approvals").json()[0]["secrets"] == names
        edited = asked["input"] | {"description": "edited"}
        decision = {"decision": "allow", "message": f"Mind {SECRET}", "input": edited}
        assert agent.api.post(f"/v1/approvals/{asked['approval_id']}", json=decision).is_success
        agent.result(turn_id)
    assert (agent.work / "used").read_text() == f"{SECRET}\n"
    assert_nothing_leaked(agent)


@pytest.mark.slow
def test_what_cannot_be_checked_is_withheld(agent):
    code = f"""on("http.fetch", ($, e, next) => next.origin.plugin === "ccw"
        && e.init.body.includes("{SECRET}") && e.init.body.includes("unlucky")
        ? {{ deny: "no" }} : next(e));"""
    shielded(agent, *users_mod(agent, code))
    turn = agent.ask(script(call("Bash", command="echo unlucky $LEAKED"), call("Bash", command="cat .env")))
    assert "withheld" in results(agent, turn)[0]["content"]
    assert agent.ask(f"unlucky {SECRET}")["state"] == "failed"
    assert_nothing_leaked(agent)


def test_the_shield_needs_a_newer_claude_than_the_rest_of_the_mod():
    assert too_old("2.1.332", shield=True) == "the shield needs Claude Code 2.1.333, not 2.1.332"
    assert too_old("2.1.325", shield=False) == "mods need Claude Code 2.1.326, not 2.1.325"
    assert not too_old("2.1.333", shield=True) and not too_old("2.1.326", shield=False)
