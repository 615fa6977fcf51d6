"""A session goes on from its backup on another machine, with the real claude."""

import json
import signal
import subprocess

import pytest

from tests.backup.machines import KEY
from tests.support.agent import CCW, GATE, PATIENCE, TOOLS_ALLOWED, Agent, until
from tests.support.commands import ccw, git, make_repository
from tests.support.mod import DEAR, metric, sent_to_model
from wrapper.scripted.script import call, script

ONE_KEY = {"Idempotency-Key": "task-1"}


@pytest.fixture
def machine(tmp_path, model):
    """Makes a machine with an empty home and state folder, and a fresh clone at a path of its own."""
    origin = make_repository(tmp_path / "origin")
    made = []

    def make():
        agent = Agent(tmp_path / f"machine-{len(made)}", model)
        git(tmp_path, "clone", "-q", str(origin), str(agent.work))
        agent.env |= {"CCW_BACKUP_URL": (tmp_path / "store").as_uri(), "CCW_BACKUP_KEY": KEY}
        made.append(agent)
        return agent

    yield make
    for agent in made:
        agent.close()
        print(agent.lines[-30:])  # pytest shows this when the test has failed
        assert not [line for line in agent.lines if "exception" in line]


def post_with_key(agent, text):
    return agent.api.post("/v1/messages", json={"text": text}, headers=ONE_KEY).json()["turnId"]


def test_a_killed_session_goes_on_with_its_results_conversation_and_files(machine):
    first = machine().start()
    prompt = "Remember the heron. " + script(
        call("Bash", command="echo done > made.txt; env"), {"text": "Made."}
    )
    done = first.result(post_with_key(first, prompt))
    cut = first.submit(script(call("Bash", command=GATE)))
    until((first.work / "started").exists)
    first.stop(signal.SIGKILL)

    second = machine().start()
    assert second.result(cut)["stopReason"] == "crashed"
    assert post_with_key(second, prompt) == done["turnId"]
    assert second.api.get(f"/v1/messages/{done['turnId']}").json() == done
    assert second.session()["costUsd"] >= done["costUsd"] > 0
    assert "+done" in ccw(second, "patch", "--turn", "1").stdout
    assert (second.work / "made.txt").read_text() == "done\n"
    second.model.requests.clear()
    assert second.ask("Go on.")["state"] == "complete"
    assert "Remember the heron." in sent_to_model(second) and KEY not in sent_to_model(second)
    told = {line["seq"]: line for line in first.lines if "seq" in line}
    assert [line for line in second.lines if "seq" in line and told.get(line["seq"], line) != line] == []
    assert second.events(level="error") == []


def test_while_the_store_is_down_a_result_and_a_new_turn_wait(machine, tmp_path):
    agent = machine().start()
    running = agent.submit(script(call("Bash", command=GATE), {"text": "Done."}))
    until((agent.work / "started").exists)
    archives = tmp_path / "store/agent"
    archives.rename(tmp_path / "aside")
    archives.write_text("a file in the folder's place")
    waiting = agent.submit("Next.", queue=True)
    (agent.work / "go").touch()

    agent.until_session(activity="backup_down", turnId="")
    states = [turn["state"] for turn in agent.api.get("/v1/messages").json()["turns"]]
    assert (states, agent.events(action="turn_end")) == (["queued", "running"], [])
    assert metric(agent, "ccw_backup_failing") == 1

    archives.unlink()
    assert [agent.result(turn)["finalText"] for turn in (running, waiting)] == ["Done.", "You said: Next."]


@pytest.mark.slow
def test_stop_says_when_the_backup_could_not_be_written(machine, tmp_path):
    agent = machine().start("--shutdown-seconds=2")
    archives = tmp_path / "store/agent"
    archives.rename(tmp_path / "aside")
    archives.write_text("a file in the folder's place")
    stopped = ccw(agent, "stop", "agent")
    assert (stopped.returncode, agent.wait()) == (1, 1)
    assert "agent has stopped, but its backup could not be written" in stopped.stderr


@pytest.mark.slow
def test_of_two_processes_with_one_name_the_older_starts_nothing_and_exits(machine):
    older = machine().start()
    newer = machine().start()
    older.submit("Never sent.")
    assert older.wait() == 1
    assert "another ccw has taken over" in older.stderr
    assert older.events(action="turn_end") == [] and "Never sent." not in sent_to_model(older)
    assert newer.ask("Hello.")["state"] == "complete"


@pytest.mark.slow
def test_an_evicted_job_goes_on_with_its_task_within_what_is_left_of_its_cap(machine, tmp_path):
    first = machine()
    work = f"echo one > one.txt; cd {tmp_path}; {GATE}"
    flags = [
        "--once",
        "--max-cost-usd=50",
        "--prompt",
        script(call("Bash", command=work) | DEAR, {"text": "Done."}),
    ]
    first.start(*flags)
    until(lambda: (tmp_path / "started").exists() and first.session()["costUsd"])
    assert first.stop() == 1
    spent = first.event(action="turn_end")["cost_usd"]

    second = machine()
    (tmp_path / "go").touch()
    cap = round(spent * 1.5, 6)  # It has room for one such request, and not for a second.
    flags[1] = f"--max-cost-usd={cap}"
    command = [
        *CCW,
        "run",
        "--name=agent",
        *flags,
        f"--patch={tmp_path / 'task.patch'}",
        "--",
        *TOOLS_ALLOWED,
    ]
    done = subprocess.run(command, env=second.env, cwd=second.work, capture_output=True, timeout=PATIENCE)
    *_, ending = (line for line in map(json.loads, done.stdout.splitlines()) if line["action"] == "turn_end")
    assert ending["stop_reason"] == "budget" and f"${cap - spent:g}" in ending["error"]
    assert "was cut off" in sent_to_model(second)
    assert "+one" in (tmp_path / "task.patch").read_text()

    assert ccw(second, "rm", "agent", "--forget").returncode == 0
    assert list((tmp_path / "store").glob("agent/*")) == []


def test_a_stopped_session_moves_to_another_machine_with_its_cap(machine):
    laptop, server = machine(), machine()
    try:
        ccw(laptop, "start", "api", "--daily-cost-usd=7")
        ccw(laptop, "send", "api", "Remember the heron.")
        ccw(laptop, "stop", "api")
        server.model.requests.clear()
        assert ccw(server, "start", "api").returncode == 0
        assert ccw(server, "send", "api", "Go on.").stdout == "You said: Go on.\n"
    finally:
        for agent in (laptop, server):
            ccw(agent, "stop", "--all")
    assert "Remember the heron." in sent_to_model(server)
    assert json.loads((server.root / "state/api/guards.json").read_text())["values"]["daily_cost_usd"] == "7"
