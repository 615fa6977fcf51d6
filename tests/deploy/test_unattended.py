"""What the image relies on, with the real claude: an empty home, each mode, each provider and a proxy."""

import json
import os
import re
import subprocess

import pytest

from wrapper.scripted.model import ScriptedModel
from wrapper.scripted.script import call, script

MODES = ("acceptEdits", "auto", "bypassPermissions", "manual", "dontAsk", "plan")
CREDENTIAL = "made-up-credential-" + "73c1e9a4"


@pytest.fixture
def fresh(agent):
    """As in a new container."""
    (agent.home / ".claude.json").unlink()
    agent.env["CCW_UNATTENDED"] = "true"
    return agent


@pytest.fixture
def proxy(fresh):
    """The agent's proxy. It answers every request itself, as the scripted model, and lists them in `seen`."""
    server = ScriptedModel()
    server.seen = []

    class Recording(server.RequestHandlerClass):
        def parse_request(self):
            if understood := super().parse_request():
                server.seen.append((self.path, self.headers.get("Authorization", "")))
            return understood

        def do_POST(self):
            # The clouds have their own protocols. That the request arrives is enough.
            super().do_POST() if "/v1/messages" in self.path else self.send_error(400)

    server.RequestHandlerClass = Recording
    fresh.env |= {"HTTP_PROXY": server.url, "HTTPS_PROXY": server.url}
    with server:
        yield server


def test_the_modes_are_all_that_claude_has(agent):
    usage = subprocess.check_output([agent.env["CCW_CLAUDE"], "--help"], env=agent.env, text=True)
    choices = re.search(r"--permission-mode <mode>[^(]*\(choices:([^)]*)", usage)[1]
    assert set(re.findall(r'"(\w+)"', choices)) == set(MODES)


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
def test_each_mode_boots_with_no_dialog(fresh, mode):
    if os.geteuid() == 0:
        fresh.env["IS_SANDBOX"] = "1"  # or else claude refuses bypass mode to root
    fresh.start("--prompt", "hello", "--once", claude=["--permission-mode", mode], ready=False)
    assert fresh.wait() == 0, fresh.stderr
    assert fresh.event(action="turn_end")["final_text"] == "You said: hello"
    assert not fresh.events(state="waiting")
    records = map(json.loads, fresh.transcripts()[0].read_text().splitlines())
    recorded = {record["permissionMode"] for record in records if "permissionMode" in record}
    assert recorded == {"default" if mode == "manual" else mode}


def test_ccw_chooses_no_mode(fresh):
    fresh.start(claude=[])
    arguments = subprocess.check_output(
        ["ps", "-ww", "-o", "args=", "-p", str(fresh.claude_pid())], text=True
    )
    _, mod_option, _, option, settings = arguments.split()
    assert (mod_option, option) == ("--plugin-dir", "--settings")
    with open(settings) as file:
        assert "permissions" not in json.load(file)


@pytest.mark.slow
def test_hooks_arrive_and_never_pass_the_proxy(fresh, proxy):
    fresh.start(env={"ANTHROPIC_BASE_URL": "http://model.invalid", "NO_PROXY": "other.invalid"})
    turn = fresh.ask(script(call("Bash", command="echo $NO_PROXY"), {"text": "Through."}))
    assert (turn["state"], turn["finalText"]) == ("complete", "Through.")
    assert "other.invalid" in fresh.event(stream_type="tool_result")["content"]
    assert fresh.stop() == 0
    assert len(proxy.requests) == 2
    assert all(url.startswith("http://model.invalid/") for url, _ in proxy.seen), proxy.seen


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variables", "url", "authorization"),
    [
        pytest.param(
            {"CLAUDE_CODE_OAUTH_TOKEN": CREDENTIAL, "ANTHROPIC_BASE_URL": "http://model.invalid"},
            "http://model.invalid/v1/messages",
            f"Bearer {CREDENTIAL}",
            id="oauth",
        ),
        pytest.param(
            {
                "CLAUDE_CODE_USE_BEDROCK": "1",
                "ANTHROPIC_BEDROCK_BASE_URL": "http://bedrock.invalid",
                "AWS_REGION": "eu-west-1",
                "AWS_ACCESS_KEY_ID": "made-up-id",
                "AWS_SECRET_ACCESS_KEY": CREDENTIAL,
                "AWS_EC2_METADATA_DISABLED": "true",
            },
            "http://bedrock.invalid/model/",
            "AWS4-HMAC-SHA256 Credential=made-up-id/",
            id="bedrock",
        ),
        pytest.param(
            {
                "CLAUDE_CODE_USE_VERTEX": "1",
                "ANTHROPIC_VERTEX_BASE_URL": "http://vertex.invalid/v1",
                "ANTHROPIC_VERTEX_PROJECT_ID": "made-up",
                "CLOUD_ML_REGION": "europe-west1",
                "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
                "METADATA_SERVER_DETECTION": "none",
            },
            "http://vertex.invalid/v1/projects/made-up/locations/europe-west1/",
            "",
            id="vertex",
        ),
    ],
)
def test_a_providers_variables_reach_claude(fresh, proxy, variables, url, authorization):
    del fresh.env["ANTHROPIC_API_KEY"], fresh.env["ANTHROPIC_BASE_URL"]
    turn = fresh.start(env=variables).ask("hello")
    assert turn["state"] == "complete" or turn["stopReason"] == "api_error"
    assert any(seen.startswith(url) and given.startswith(authorization) for seen, given in proxy.seen)
    assert not fresh.events(state="waiting")
    assert CREDENTIAL not in json.dumps(fresh.lines)
