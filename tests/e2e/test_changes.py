"""Each turn's change and its patch, from the real claude's tools."""

import json
import shutil
import subprocess

import anyio
import pytest

from tests.support.agent import CCW, GATE, PATIENCE, TOKEN, TOOLS_ALLOWED, Agent, until
from tests.support.commands import ccw, make_repository
from tests.support.turns_in_git import apply, files_in
from wrapper.client import connect
from wrapper.scripted.model import ScriptedModel
from wrapper.scripted.script import call, script

pytestmark = pytest.mark.claude

KEY = "ghp_" + "mK9vQ2xR7pLs4Tn8Zc5Hw1Jd6Fb3Ya0EuGi2"
OVER_TCP = {"CCW_HTTP_ADDR": "127.0.0.1:0", "CCW_API_TOKEN": TOKEN}


def bash(command):
    return script(call("Bash", command=command))


@pytest.fixture(scope="module", params=["running", "ended"])
def worked(request, tmp_path_factory):
    """After three turns. A person edited a file after the first, and the last wrote a secret."""
    with ScriptedModel() as model:
        agent = Agent(tmp_path_factory.mktemp("changes"), model)
        make_repository(agent.work)
        agent.start(env=OVER_TCP)
        agent.turns = [agent.ask(bash("echo a > first; rm README"))]
        (agent.work / "mine").write_text("a person's\n")
        agent.turns += [agent.ask("hello"), agent.ask(bash(f"echo {KEY} > leak"))]
        if request.param == "ended":
            agent.stop()
            (agent.work / "later").write_text("a person's\n")
        yield agent
        agent.close()


only_running = pytest.mark.parametrize("worked", ["running"], indirect=True)


@only_running
def test_a_turn_and_its_event_list_its_files(worked):
    changes = [
        {"path": "README", "status": "deleted", "added": 0, "removed": 1},
        {"path": "first", "status": "added", "added": 1, "removed": 0},
    ]
    assert worked.turns[0]["changes"] == worked.event(action="turn_end")["changes"] == changes
    assert worked.turns[1]["changes"] == []


@only_running
def test_the_diff_comes_as_data(worked):
    diff = worked.api.get("/v1/diff", params={"turn": "2..", "format": "json"}).json()
    assert [(file["path"], file["masked"]) for file in diff["files"]] == [("leak", True)]


@only_running
def test_refusals_have_their_statuses(worked):
    paths = ("patch", "patch?turn=9", "diff?turn=x")
    assert [worked.api.get(f"/v1/{path}").status_code for path in paths] == [409, 404, 400]


@only_running
def test_a_program_and_a_remote_command_get_the_same_patch(worked):
    url = f"http://{worked.event(msg='ccw started')['address']}"

    async def fetch():
        async with connect(url, token=TOKEN) as agent:
            return await agent.patch(await agent.turn(worked.turns[0]["turnId"]))

    printed = ccw(worked, "patch", "--remote", url, "--turn", "1").stdout
    assert anyio.run(fetch).decode() == printed
    assert "+++ b/first" in ccw(worked, "diff", "--remote", url, "--turn", "1").stdout


def test_a_turns_patch_applies(worked, tmp_path):
    copy = make_repository(tmp_path / "copy")
    patch = ccw(worked, "patch", "agent", "--turn", worked.turns[0]["turnId"][:8]).stdout
    assert apply(patch.encode(), copy) == ""
    assert files_in(copy) == {"first": (0, b"a\n")}


def test_the_whole_diff_has_only_the_agents_files(worked):
    listed = ccw(worked, "diff", "agent", "--stat").stdout.splitlines()
    assert [line.split()[0] for line in listed[:-1]] == ["README", "first", "leak"]


def test_a_patch_with_a_secret_is_refused(worked):
    done = ccw(worked, "patch", "agent", "--turn", "last")
    assert (done.returncode, done.stdout) == (1, "")
    assert "the patch holds a secret: leak:1 (" in done.stderr


def test_the_log_records_who_allowed_a_secret(worked):
    assert KEY in ccw(worked, "patch", "agent", "--allow-secrets").stdout
    events = [json.loads(line) for line in ccw(worked, "log", "agent", "--json").stdout.splitlines()]
    [note] = [event for event in events if event.get("kind") == "allow_secrets"]
    assert note["caller"].startswith("user:")
    assert any(event.get("stream_type") == "tool_use" for event in events)  # The earlier ones still show.


def test_the_stream_policy_keeps_a_patch_on_the_machine(agent):
    make_repository(agent.work)
    agent.start("--stream-policy", "rationale", env=OVER_TCP)
    with agent.tcp() as remote:
        assert remote.get("/v1/patch?allowSecrets=true").status_code == 409
    assert agent.api.get("/v1/patch").status_code == 200


def test_a_task_that_is_cut_short_leaves_its_patch_without_ccws_own_log(agent, tmp_path):
    make_repository(agent.work)
    copy = shutil.copytree(agent.work, tmp_path / "copy")
    command = [*CCW, "run", "--once", "--prompt", bash(GATE), "--patch", "task.patch", "--", *TOOLS_ALLOWED]
    with (agent.work / "events.log").open("wb") as log:
        task = subprocess.Popen(command, env=agent.env, cwd=agent.work, stdin=subprocess.DEVNULL, stdout=log)
    until((agent.work / "started").exists)
    task.terminate()
    assert task.wait(PATIENCE) == 1
    assert apply((agent.work / "task.patch").read_bytes(), copy) == ""
    assert sorted(files_in(copy)) == ["README", "started"]


def test_a_task_whose_patch_is_refused_fails_and_leaves_no_file(agent):
    make_repository(agent.work)
    (agent.root / "task.patch").write_text("an earlier task's")
    flags = ("--once", "--prompt", bash(f"echo {KEY} > leak"), "--patch", agent.root / "task.patch")
    done = ccw(agent, "run", *flags, "--", *TOOLS_ALLOWED)
    assert (done.returncode, (agent.root / "task.patch").exists()) == (1, False)
    assert "--patch: the patch holds a secret: leak:1" in done.stderr


def test_a_worktree_that_claude_makes_is_followed(agent):
    make_repository(agent.work)
    (agent.work / "mine").write_text("a person's\n")
    agent.start(claude=(*TOOLS_ALLOWED, "--worktree", "side"))
    assert [file["path"] for file in agent.ask(bash("echo a > new"))["changes"]] == ["new"]
    assert agent.api.get("/v1/diff?stat=true").text.startswith("uncommitted new\n\n new | 1 +\n 1 file")
