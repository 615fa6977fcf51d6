"""The guides' jobs, run as they are written, with the real claude and the scripted model."""

import json
import shutil
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from PIL import Image

from tests.support.agent import running, until
from tests.support.commands import ccw, finish, git, make_repository
from tests.support.manual import example
from wrapper.scripted.script import call

pytestmark = pytest.mark.skipif(not (shutil.which("jq") and shutil.which("curl")), reason="needs jq and curl")


def sh(agent, script, **variables):
    done = finish(agent, "bash", "-e", "-o", "pipefail", "-c", script, env=variables)
    assert done.returncode == 0, (script, done.stdout, done.stderr)
    return done.stdout


def python(agent, program):
    """Runs it as `python -m asyncio` would, which allows `await` outside a function."""
    runner = (
        "import ast, asyncio, sys\n"
        "if awaited := eval(compile(sys.argv[1], 'example', 'exec', ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)):\n"
        "    asyncio.run(awaited)"
    )
    done = finish(agent, sys.executable, "-c", runner, program)
    assert done.returncode == 0, done.stderr
    return done.stdout


def allow(agent, *tools):
    agent.user_settings({"permissions": {"defaultMode": "default", "allow": tools}})


def follow(agent, name):
    agent.connect(f"{agent.env['CCW_STATE_DIR']}/{name}/api.sock")


def commits(name, text):
    return [call("Bash", command=f"echo {text} > {name} && git add {name} && git commit -qm {text}")]


def test_a_day_with_agents_in_worktrees(agent):
    makefile = "install:\n\ttest -f .env\ntest:\n\ttest -f limits\n"
    make_repository(agent.work, Makefile=makefile, **{".gitignore": ".env\n"})
    (agent.work / ".env").write_text("MODE=test\n")
    allow(agent, "Bash(echo *)", "Bash(git *)", "Edit(./**)")
    agent.model.scripts |= {
        "Add rate limits": [call("Bash", command="make install"), *commits("limits", "fixed")],
        "Make the limit a setting": commits("setting", "adjustable"),
        "Use a token bucket": [call("Bash", command="make test")],
    }
    day = example("docs/local.md", "Several agents on one machine", "sh")
    *preparing, start, approve, review, comment, review_again, retry, merge = filter(None, day.splitlines())

    sh(agent, "\n".join([*preparing, start]))
    follow(agent, "api")
    agent.until_session(activity="approval: Bash")
    sh(agent, approve)
    agent.until_session(turnsCompleted=1, lastFailure="")
    assert "make install" in (agent.work / ".claude/settings.local.json").read_text()
    assert "+fixed" in sh(agent, review)
    sh(agent, comment)
    since = sh(agent, review_again)
    assert "+adjustable" in since and "+fixed" not in since

    sh(agent, example("docs/local.md", "patch", "sh"))
    assert (agent.work / "setting").read_text() == "adjustable\n"
    (agent.work / "setting").unlink()

    sh(agent, retry)
    follow(agent, "retry")
    folder = agent.until_session(activity="approval: Bash")["folder"]
    assert git(folder, "log", "--format=%s") == "fixed\nBegin"
    command, heading, *_ = example("docs/local.md", "ls", "console").splitlines()
    listed = sh(agent, command.removeprefix("$ "), COLUMNS="120")
    assert set(heading.split()) <= set(listed.splitlines()[0].split()) and "2 commits, passed" in listed
    show, deny, _ = example("docs/local.md", "approve and deny", "sh").replace(" api", " retry").splitlines()
    assert "make test" in sh(agent, show)
    sh(agent, deny)

    sh(agent, merge)
    assert git(agent.work, "log", "--format=%s") == "adjustable\nfixed\nBegin"
    assert [row["name"] for row in json.loads(ccw(agent, "ls", "--json").stdout)] == ["retry"]
    assert "$" in sh(agent, example("docs/local.md", "log and cost", "sh"))


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append((self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts = []
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def test_a_program_drives_a_session(agent, receiver):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])

    def here(text):
        receiving = f"http://127.0.0.1:{receiver.server_port}"
        return text.replace("8080", port).replace("https://ci.example.com", receiving)

    allow(agent)
    agent.model.scripts |= {
        "Run the tests": [call("Bash", command="touch ran"), {"text": "All green."}],
        "Fix the failing test": [
            call("Write", file_path="fix.py", content="fixed"),
            call("Bash", command="git push --force"),
            {"text": "Fixed."},
        ],
    }
    # Each of these two examples starts a session, and one session serves for both.
    sign, start = here(example("docs/api.md", "Callbacks", "sh")).splitlines()
    serve = here(example("docs/security.md", "Who can control a session", "sh"))
    assert start.endswith(" ccw start api")
    exports = f"{sign}\nexport {start.removesuffix(' ccw start api')}"
    printed = sh(agent, f'{exports}\n{serve}\nprintf "\\n$CCW_API_TOKEN\\n$CCW_CALLBACK_SECRET"')
    *_, session, agent.env["CCW_API_TOKEN"], secret = filter(None, printed.splitlines())
    assert json.loads(session)["name"] == "api"
    follow(agent, "api")

    with ThreadPoolExecutor() as pool:
        send = here(example("README.md", "From a program, in CI or in a cluster", "sh"))
        answer = pool.submit(sh, agent, send)
        [request] = until(lambda: agent.api.get("/v1/approvals").json())
        sh(agent, here(example("docs/api.md", "Approvals", "sh")), ID=request["id"])
    assert json.loads(answer.result())["finalText"] == "All green." and (agent.work / "ran").exists()

    body, headers = until(lambda: receiver.posts)[0]
    names = {"secret": secret, "request_body": body, "request_headers": headers}
    exec(example("docs/api.md", "Callbacks", "python"), names)
    assert names["turn"]["finalText"] == "All green."

    first, again = (json.loads(sh(agent, here(example("docs/api.md", "The HTTP API", "sh")))) for _ in "12")
    assert [denial["tool"] for denial in first["denials"]] == ["Write", "Bash"]
    assert again["turnId"] == first["turnId"]

    assert python(agent, here(example("docs/api.md", "The Python client", "python"))).startswith(
        "end_turn Fixed."
    )
    pushes = sh(agent, example("docs/events.md", "Who did what", "sh"))
    assert (agent.work / "fix.py").exists() and "git push --force-with-lease" in pushes

    by_name, by_file, _ = example("docs/rationale.md", "Prose without code", "sh").splitlines()
    [transcript] = (path for path in agent.transcripts() if path.stem == agent.session()["sessionId"])
    shutil.copy(transcript, agent.work / "session.jsonl")
    library = python(agent, example("docs/rationale.md", "The library", "python"))
    for prose in (sh(agent, by_name), sh(agent, by_file), library):
        assert "Fixed." in prose and "fix.py" in prose and "git push" not in prose

    (agent.work / "task.md").write_text("From a file")
    Image.new("RGB", (8, 8)).save(agent.work / "shot.png")
    *sends, _ = example("docs/local.md", "send", "sh").splitlines()
    answers = sh(agent, "\n".join(sends))
    assert "You said: From a file" in answers and "Fix this" in answers


def test_single_tasks_in_a_pipeline(agent):
    allow(agent, "Bash(echo *)")
    agent.model.scripts |= {
        "Run the tests": [call("Bash", command="echo 212"), {"text": "All 212 tests pass."}],
        "Deploy": [call("Bash", command="touch deployed")],
    }
    command, output = example("docs/turns.md", "Turns and cost", "console").split("\n", 1)
    assert sh(agent, command.removeprefix("$ ")) == output
    assert sh(agent, example("docs/events.md", "Events and metrics", "sh")) == "Bash: echo 212\n"
    (agent.work / "task.md").write_text("Deploy")
    denied = finish(agent, "bash", "-c", example("docs/ci.md", "In a CI job", "sh"))
    assert (denied.returncode, denied.stdout) == (1, "false\n")


def test_a_session_moves_to_another_machine(agent):
    make_repository(agent.work)
    git(agent.root, "clone", "work", "clone")
    allow(agent, "Bash")
    agent.model.scripts["Add rate limits"] = [call("Bash", command="echo fixed > limits")]
    moving = example("docs/deploy.md", "Surviving the loss of a machine", "sh")
    moving = moving.replace("s3://YOUR_BUCKET", f"file://{agent.root}").replace("YOUR_KEY", "7c1f9a2e" * 4)
    export, start, stop, start_there = moving.splitlines()
    sh(agent, f"{export}\n{start}")
    follow(agent, "api")
    agent.until_session(turnsCompleted=1)
    sh(agent, f"{export}\n{stop}")

    shutil.rmtree(agent.env["CCW_STATE_DIR"])
    shutil.rmtree(agent.home / ".claude/projects")
    sh(agent, f"cd ../clone\n{export}\n{start_there}", CCW_UNATTENDED="true")
    assert (agent.root / "clone/limits").read_text() == "fixed\n"
    assert agent.session()["turnsCompleted"] == 1


def test_the_scripted_models_recipe(agent):
    # An editor on Windows may add the byte order mark.
    scripts = example("docs/scripted-model.md", "Scripts", "json")
    (agent.work / "scripts.json").write_text(scripts, encoding="utf-8-sig")
    agent.env = {name: agent.env[name] for name in ("HOME", "TMPDIR", "PATH", "CCW_CLAUDE")}
    recipe = example("docs/scripted-model.md", "The scripted model", "sh")
    done = finish(agent, "sh", "-ec", f"{recipe}\necho $CCW_MODEL_PID")
    assert (done.returncode, done.stderr) == (0, "")
    *events, model = map(json.loads, done.stdout.splitlines())
    assert [e["content"] for e in events if e.get("stream_type") == "tool_result"] == ["3 passed"]
    assert [e["final_text"] for e in events if e["action"] == "turn_end"] == ["All green."]
    until(lambda: not running(model), "the model's end")


def test_what_is_masked(agent):
    rows = [row.split("  ", 1) for row in example("docs/security.md", "Secrets", "text").splitlines()]
    record = {"type": "user", "message": {"content": "\n".join(printed for printed, _ in rows)}}
    first, *_ = ccw(agent, "tail", "-", stdin=json.dumps(record).encode()).stdout.splitlines()
    assert json.loads(first)["text"].splitlines() == [shown.strip() for _, shown in rows]
