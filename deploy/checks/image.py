"""`make check-image`: the built image at work, with the real claude and the scripted model."""

import contextlib
import importlib.metadata
import json
import os
import pty
import re
import signal
import subprocess
import sys
import termios
from pathlib import Path

import pytest
import yaml

from deploy.checks.container import Container
from tests.config.test_conceal import SECRETS
from tests.deploy.test_unattended import MODES
from tests.support.agent import TOOLS_ALLOWED, running, until
from tests.support.fleet import Collector, serving
from wrapper import __version__
from wrapper.scripted.script import call, script

DEPLOY = Path(__file__).parents[1]
STRANGER = "54321:54321"  # has no passwd entry


@pytest.fixture
def box(cache, own_network, tmp_path, model):
    container = Container(cache, tmp_path, model)
    yield container
    container.close()
    assert "Traceback" not in container.stderr


@pytest.fixture
def volume(tmp_path):
    """Makes a folder that root owns and anyone can write to, as a cluster's volumes are."""

    def make(name):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(0o777)
        return tmp_path / name

    return make


def bash(box, command):
    turn = box.ask(script(call("Bash", command=command)))
    [result] = box.events(stream_type="tool_result", turn_id=turn["turnId"])
    assert not result["is_error"], result["content"]
    return result["content"]


def healthy(box):
    return box.exec(*box.image["Healthcheck"]["Test"][1:]).returncode == 0


def test_the_defaults(box):
    assert box.image["Entrypoint"] == ["ccw", "run"]
    assert {"CCW_UNATTENDED=true", "CCW_HTTP_ADDR=[::]:8080"} <= set(box.image["Env"])
    box.start().ready()
    init, ccw, *_ = box.processes()
    assert (init.name(), ccw.name(), init.uids().real) == ("tini", "ccw", 10001)
    assert box.events(msg="ccw started")[0]["version"] == __version__
    assert f"CLAUDE_CODE_VERSION={box.api.get('/v1/session').json()['claudeVersion']}\n" in (
        DEPLOY.with_name("Dockerfile").read_text()
    )
    assert box.api.get("http://[::1]:8080/readyz").status_code == 200


def test_the_mod_loads_and_traces_are_sent(box):
    collector = Collector()
    with serving(collector.handler) as url:
        box.start(env={"CCW_TRACES": "on", "OTEL_EXPORTER_OTLP_ENDPOINT": url}, user=STRANGER).ready()
        turn = box.ask("hello")
        assert collector.turn(turn["turnId"]).about["ccw.cost_usd"] == turn["costUsd"] > 0
    assert box.api.get("/v1/session").json()["mod"]


def test_the_manual_lists_the_licence_of_each_python_package(cache):
    manual = DEPLOY.with_name("docs").joinpath("deploy.md").read_text()
    [packages] = cache.glob("rootfs/opt/ccw/lib/python*/site-packages")
    shipped = {package.name.lower() for package in importlib.metadata.distributions(path=[str(packages)])}
    listed = set(re.findall(r"`([\w-]+)`", manual.partition("## Python")[2]))
    assert {name.replace("_", "-") for name in shipped} - listed == {"claude-code-wrapper"}
    assert list(cache.glob("rootfs/usr/share/doc/claude-code/LICENSE*"))


@pytest.mark.parametrize("mode", [None, *MODES])
def test_a_whole_job_in_each_mode(box, mode):
    box.start(
        "--prompt", "hello", "--once", *(["--", "--permission-mode", mode] if mode else []), user=STRANGER
    )
    assert box.wait() == 0, box.stderr
    assert box.events(action="turn_end")[0]["final_text"] == "You said: hello"
    assert not box.events(state="waiting")


def test_a_failed_turn_fails_the_job(box):
    assert box.start("--prompt", script({"error": 400}), "--once").wait() == 1


def test_the_job_example(box, model, volume):
    model.scripts = {"haiku": [call("Write", file_path="/workspace/haiku.txt", content="Lines fall")]}
    [container] = yaml.safe_load((DEPLOY / "job.yaml").read_text())["spec"]["template"]["spec"]["containers"]
    binds = {mount["mountPath"]: volume(mount["name"]) for mount in container["volumeMounts"]}
    assert box.start(*container["args"], tmpfs=(), binds=binds).wait() == 0, box.stderr
    assert (binds["/workspace"] / "haiku.txt").read_text() == "Lines fall"


def test_a_stranger_commits_in_another_users_workspace(box, volume):
    workspace = volume("workspace")
    subprocess.run(["git", "init", "--quiet", "--shared=0666", workspace], check=True)
    who = {f"GIT_{role}_{part}": "agent" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
    box.start(
        "--",
        "--dangerously-skip-permissions",
        env=who,
        user=STRANGER,
        tmpfs=("/tmp", "/home/agent"),
        binds={"/workspace": workspace},
    ).ready()
    log = bash(box, "echo one > a && git add a && git commit -qm first && git log --format=%s && ! touch /a")
    assert log.startswith("first") and "Read-only file system" in log
    # Text that goes through the editor script, which lies on the noexec /tmp.
    assert box.ask("two\n\tlines")["finalText"] == "You said: two\n\tlines"


@pytest.mark.parametrize(
    ("tmpfs", "env", "named"),
    [
        (("/home/agent", "/workspace"), {}, "/tmp"),
        (("/home/agent",), {}, "/tmp"),
        (("/tmp",), {}, "CCW_STATE_DIR"),
        (("/tmp",), {"CCW_STATE_DIR": "/tmp/state"}, "/home/agent"),
    ],
)
def test_a_missing_mount_is_named_in_one_line(box, tmpfs, env, named):
    assert box.start("--prompt", "hello", "--once", tmpfs=tmpfs, env=env).wait() != 0
    [line] = box.stderr.splitlines()
    assert named in line


@pytest.mark.parametrize("user", [STRANGER, "0:0"])
def test_the_tools_find_ccws_secrets_in_no_environment(box, volume, user):
    workspace = volume("workspace")
    mounts = {"tmpfs": ("/tmp", "/home/agent"), "binds": {"/workspace": workspace}}
    box.start("--", *TOOLS_ALLOWED, env=SECRETS, user=user, **mounts).ready()
    with box.spawn("ccw", "watch", "workspace", stdout=subprocess.PIPE) as operator:
        try:
            box.ask("hello")
            assert operator.stdout.readline()
            # Into a file, since the events would mask them.
            look = "env; cat /proc/[0-9]*/environ; timeout 1 cat /proc/1/fd/[3-9]"
            (workspace / "look.sh").write_text(look)
            bash(box, "sh look.sh > seen 2> /dev/null; true")
        finally:
            assert box.stop() == 0
    seen = (workspace / "seen").read_text()
    assert "CCW_API_TOKEN_FILE=/dev/fd/" in seen, "PID 1's environment was not read"
    assert not any(secret in seen for secret in SECRETS.values())


def test_the_health_checks_environment_is_closed_from_its_first_instruction(box):
    box.start(user=STRANGER).ready()
    interpreter = box.image["Healthcheck"]["Test"][1]
    look = box.exec(interpreter, "-c", "import os; os.system(f'env -i cat /proc/{os.getpid()}/environ')")
    assert not look.stdout and "Permission denied" in look.stderr


def test_the_health_check_follows_ccw(box):
    box.start("--name", "other", "--http-addr", "127.0.0.1:8080", env={"HTTP_PROXY": box.model.url}).ready()
    assert healthy(box)
    ccw = box.processes()[1]
    ccw.suspend()
    assert not healthy(box)
    ccw.resume()
    assert healthy(box)


def test_it_stops_as_pid_1_with_orphans_about(box, volume):
    workspace = volume("workspace")
    mounts = {"tmpfs": ("/tmp", "/home/agent"), "binds": {"/workspace": workspace}}
    box.start("--", *TOOLS_ALLOWED, env={"CCW_SHUTDOWN_SECONDS": "5"}, **mounts).ready()
    (workspace / "orphans.sh").write_text(
        """
        setsid sh -c 'trap "echo asked > polite; exit" TERM; sleep 601 & wait' &
        setsid env -i sh -c 'trap "" TERM; sleep 602' &
        setsid true &
        """
    )
    bash(box, "sh orphans.sh > /dev/null 2>&1")
    box.exec("sh", "-c", "sleep 0.1 > /dev/null 2>&1 &")  # this one falls to tini
    box.api.post("/v1/messages", json={"text": script(call("Bash", command="sleep 603"))})

    def sleepers():
        return box.exec("ps", "-C", "sleep", "-o", "args=").stdout.split()[1::2]

    until(lambda: sorted(sleepers()) == ["601", "602", "603"], "the sleepers")
    until(lambda: "Z" not in box.exec("ps", "-eo", "stat=").stdout, "the dead to be reaped")
    everyone = box.processes()
    assert box.stop() == 0
    assert box.events(action="turn_end")[-1]["stop_reason"] == "shutdown"
    # The kernel ends whatever outlives PID 1, but only ccw asks first.
    assert (workspace / "polite").read_text() == "asked\n"
    assert not [process for process in everyone if running(process.pid)]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_next_container_resumes_the_conversation(box, volume, number):
    binds = {path: volume(path[-3:]) for path in ("/tmp", "/home/agent", "/workspace", "/var/lib")}
    pod = {"env": {"CCW_STATE_DIR": "/var/lib/ccw"}, "tmpfs": (), "binds": binds}
    first = box.start(**pod).ready().ask("remember the heron")
    box.stop(number)
    box.start(**pod).ready().ask("again")
    assert "remember the heron" in json.dumps(box.model.requests[-1])
    assert box.api.get(f"/v1/messages/{first['turnId']}").json()["state"] == "complete"


def test_an_operator_steps_in(box):
    box.start("--name=agent", "--", "--permission-mode", "manual", user=STRANGER).ready()
    assert [session["name"] for session in json.loads(box.exec("ccw", "ls", "--json").stdout)] == ["agent"]
    assert box.exec("ccw", "send", "agent", "hello").returncode == 0
    until(lambda: box.events(final_text="You said: hello"), "the answer")
    box.api.post("/v1/messages", json={"text": script(call("Bash", command="touch made"), {"text": "Made."})})
    until(lambda: box.events(action="approval_request"), "the request")
    assert box.exec("ccw", "approve", "agent").returncode == 0
    until(lambda: box.events(final_text="Made."), "the approved turn")
    assert box.exec("test", "-e", "made").returncode == 0
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (40, 120))
    attached = box.spawn("ccw", "attach", "agent", tty=True, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    with open(ours, "r+b", buffering=0) as terminal:
        screen = b""
        while b"Made." not in screen:
            screen += terminal.read(65536)
        terminal.write(b"\x1d")
        with contextlib.suppress(OSError):  # the terminal closes when it detaches
            terminal.readall()
    assert attached.wait() == 0


def test_the_pod_fits_the_charts_memory_request(box, capsys):
    """Prints the figures in docs/deploy.md."""

    def measure(moment):
        own = {}
        for process in box.processes():
            lines = Path(f"/proc/{process.pid}/smaps_rollup").read_text().splitlines()[1:]
            size = {line.split(":")[0]: int(line.split()[1]) / 1024 for line in lines}
            for part in {"pod", process.name()} & {"pod", "claude"}:
                own[part] = own.get(part, 0) + size["Anonymous"]
            own["files"] = own.get("files", 0) + size["Rss"] - size["Anonymous"]
        with capsys.disabled():
            print(f"\n{moment}, MiB:", {part: round(size) for part, size in own.items()}, file=sys.stderr)
        return own["pod"] + own["files"]

    box.start("--", *TOOLS_ALLOWED).ready()
    bash(box, "true")
    measure("after 1 turn")
    for _ in range(49):
        bash(box, "seq 1000")
    request = yaml.safe_load((DEPLOY / "chart/values.yaml").read_text())["resources"]["requests"]["memory"]
    assert measure("after 50 turns") < int(request.removesuffix("Mi"))
