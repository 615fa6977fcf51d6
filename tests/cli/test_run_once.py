"""`ccw run --once` as a step of a CI job, and the same flags on `ccw send`."""

import itertools
import json
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.api.support import SECRET, SLOW
from tests.support.agent import CCW
from tests.support.commands import finish
from tests.support.samples import png
from wrapper.scripted.script import call, script

STEP_OF_0_2_0 = (
    "ccw run --once --unattended --prompt-file task.md --timeout 1800 --max-cost-usd 5 --on-approval deny "
    '--summary "$GITHUB_STEP_SUMMARY" --answer '
    '-- --permission-mode acceptEdits --allowedTools "Bash(make test)" > "$RUNNER_TEMP/answer.txt"'
)
MARKUP = "````\n# Heading <img src=x> [link](y)\n::error::forged\n##[error]forged"


def test_the_step_from_the_manual_of_0_2_0(agent):
    replies = [
        call("Write", file_path=str(agent.work / "written.txt"), content="new"),
        call("Bash", command="git push --force"),
        call("Bash", command=f"cat missing-{SECRET}"),
        call("Bash", command="touch touched.txt"),
        {"text": MARKUP},
    ]
    prompt = script(*replies) + "\r\n" + "a long line\r\n" * 18_000 + "the end"
    (agent.work / "task.md").write_text(prompt, encoding="utf-8-sig", newline="")
    finish(agent, "git", "init", "-q")
    summary = agent.root / "summary.md"
    summary.write_text("Earlier")
    environ = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary), "RUNNER_TEMP": str(agent.root)}
    environ |= {"DEPLOY_TOKEN": SECRET, "PATH": f"{Path(CCW[0]).parent}:{agent.env['PATH']}"}
    done = finish(agent, "bash", "-e", "-c", STEP_OF_0_2_0, env=environ)
    assert (done.returncode, (agent.root / "answer.txt").read_text()) == (0, f"{MARKUP}\n"), done.stderr
    assert json.dumps(prompt.replace("\r\n", "\n"))[1:-1] in json.dumps(agent.model.requests[-1])
    assert re.findall(r"^\s*::.*|##\[", done.stderr, re.MULTILINE) == [
        "::warning title=ccw::1 tool call was denied: Bash"
    ]
    tokens = MarkdownIt().parse(summary.read_text())
    titles = [after.content for token, after in itertools.pairwise(tokens) if token.type == "heading_open"]
    assert titles[0] == "Claude Code: complete (`end_turn`)" and "$0.0" in tokens[7].content
    blocks = dict(zip(titles[1:], (token.content for token in tokens if token.type == "fence"), strict=True))
    assert blocks["Answer"] == f"{MARKUP}\n" and blocks["Denied tools"] == "Bash: git push --force\n"
    assert re.findall(r"\w+\.\w+", blocks["Files changed"]) == ["touched.txt", "written.txt"]
    assert "No such file" in blocks["Failed tools"] and SECRET not in summary.read_text() + done.stderr


def test_a_prompt_from_stdin_that_runs_out_of_time(agent):
    flags = "--once", "--prompt", "-", "--timeout", "2", "--answer", "--summary", "s.md"
    done = finish(agent, *CCW, "run", *flags, stdin=SLOW)
    assert (done.returncode, done.stdout) == (1, "") and "the turn failed (timeout)" in done.stderr
    assert "failed (`timeout`)" in (agent.work / "s.md").read_text()


def test_an_output_on_stdout(agent):
    (agent.work / "schema.json").write_text('{"type": "array"}')
    prompt = script({"text": "Well."}, {"text": '```json\n["é"]\n```'})
    done = finish(
        agent, *CCW, "run", "--once", "--answer", "--prompt", prompt, "--output-schema", "schema.json"
    )
    assert (done.returncode, json.loads(done.stdout)) == (0, ["é"])


def test_send(operated, tmp_path):
    (tmp_path / "schema.json").write_text('{"type": "array"}')
    (tmp_path / "shot").write_bytes(png(4))
    flags = (
        "--fresh",
        "--output-schema",
        tmp_path / "schema.json",
        "--file",
        tmp_path / "shot",
        "--on-approval",
        "deny",
    )
    done = finish(
        operated,
        *CCW,
        "send",
        "-q",
        *flags,
        "agent",
        script(call("Bash", command="touch no"), {"text": "[ 1 ]"}),
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "[1]\n", "ccw: 1 tool call was denied: Bash\n")
    assert json.dumps(operated.model.requests[-1]["messages"]).count('"type": "image"') == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--prompt-file missing", "No such file"),
        ("--prompt-file utf16", "not UTF-8"),
        ("--prompt -", "the text is empty"),
        ("--prompt a --prompt-file utf16", "either"),
        ("--prompt a --timeout nan", "above 0"),
        ("--prompt a --output-schema wrong", "--output-schema: "),
        ("--prompt a --patch p", "--patch needs a git repository"),
        ("--prompt a --allow-secrets", "--allow-secrets needs --patch"),
        ("--prompt a --summary missing/s.md", "--summary: cannot write"),
    ],
)
def test_a_mistake_is_named_before_claude_starts(agent, flags, cause):
    (agent.work / "utf16").write_text("words", encoding="utf-16")
    (agent.work / "wrong").write_text('{"type": 1}')
    done = finish(agent, *CCW, "run", "--once", *flags.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1) and cause in done.stderr
