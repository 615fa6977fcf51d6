"""A conversation can hold the secrets of a project that ccw was not started in."""

import json

import pytest

from tests.support.agent import TOOLS_ALLOWED
from wrapper.scripted.script import call, script

PASSWORD = "plum-Orchard-7731"
SHOW = call("Bash", command="cut -d= -f2 .env")


@pytest.fixture
def other(agent):
    agent.env["CCW_UNATTENDED"] = "true"
    folder = agent.root / "other"
    folder.mkdir()
    (folder / ".env").write_text(f"DB_PASSWORD={PASSWORD}\n")
    return folder


def assert_masked(agent):
    assert agent.event(stream_type="tool_result", content="[REDACTED:DB_PASSWORD]")
    assert PASSWORD not in json.dumps(agent.events())


def test_resuming_another_projects_conversation_masks_its_secrets(agent, other):
    here, agent.work = agent.work, other
    agent.start().ask(script(SHOW, {"text": "Shown."}))
    conversation = agent.session()["sessionId"]
    agent.stop()
    agent.work, agent.name = here, "second"
    agent.start(claude=(*TOOLS_ALLOWED, "--resume", conversation)).ask("Go on.")
    assert_masked(agent)


@pytest.mark.slow
def test_a_project_that_a_tool_moves_into_is_masked(agent, other):
    agent.start(claude=(*TOOLS_ALLOWED, "--add-dir", str(other)))
    agent.ask(script(call("Bash", command=f"cd {other}"), SHOW, {"text": "Shown."}))
    assert_masked(agent)


@pytest.mark.slow
def test_a_folder_that_is_gone_still_leads_to_its_repositorys_secrets(agent, other):
    (other / ".git").mkdir()
    agent.start().ask("Begin.")
    with open(agent.where.read_card()["transcript"], "a") as transcript:
        for folder in (agent.root / "gone", other / "gone"):
            text = PASSWORD if folder.parent == other else "nothing"
            message = {"role": "user", "content": [{"type": "tool_result", "content": text}]}
            record = {"type": "user", "uuid": str(folder), "cwd": str(folder), "message": message}
            print(json.dumps(record), file=transcript, flush=True)
    assert_masked(agent)
