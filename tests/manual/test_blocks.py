"""Every code block of the manual is checked. One of a kind that nothing here can check fails."""

import ast
import json
import re
from pathlib import Path

import pytest
import yaml

from tests.manual.shell import SETTINGS, check_chart_values, check_script
from tests.support.manual import PAGES, blocks_of, example
from tests.support.paths import PROJECT
from wrapper import __version__
from wrapper.config.variables import SECRETS, variable
from wrapper.protocol.decoding import decode
from wrapper.protocol.events import Log
from wrapper.scripted.script import read_scripts

BLOCKS = [block for page in PAGES for block in blocks_of(page)]
# The files that the examples name. The command line refuses one that is missing.
FILES = ("task.md", "shot.png", "session.jsonl")
OTHER_VARIABLES = {"CCW_MODEL_PID", "CCW_NOTIFY_TITLE", "CCW_NOTIFY_BODY", "CCW_RUN_"}


def check_console(text):
    check_script("\n".join(re.findall(r"(?m)^\$ (.*)", text)))


def check_event(line):
    event = decode(line)
    assert not isinstance(event, Log), "it does not fit its type"
    assert json.loads(line).keys() <= set(event.__struct_encode_fields__)


def check_json(text):
    if "action" in json.loads(text):
        check_event(text)
    else:
        Path("scripts.json").write_text(text)
        read_scripts(Path("scripts.json"))


def check_stream(text):
    lines = re.findall(r"(?m)^data: (.*)", text)
    assert lines
    for line in lines:
        check_event(line)


def check_yaml(text):
    loaded = yaml.safe_load(text)
    if isinstance(loaded, list):
        check_script(next(step["run"] for step in loaded if "run" in step))
    else:
        check_chart_values(loaded)


CHECKS = {
    "sh": check_script,
    "console": check_console,
    "json": check_json,
    "yaml": check_yaml,
    "http": check_stream,
}


def taken_by_a_test():
    """The blocks that some test in this folder names in a call of `example`."""
    trees = [ast.parse(path.read_text()) for path in Path(__file__).parent.glob("test_*.py")]
    calls = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]
    named = [call.args for call in calls if getattr(call.func, "id", "") == "example"]
    return {
        example(*(argument.value for argument in arguments))
        for arguments in named
        if all(isinstance(argument, ast.Constant) for argument in arguments)
    }


@pytest.fixture(autouse=True)
def in_a_folder_with_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in FILES:
        Path(name).write_text("Something")


@pytest.mark.parametrize(
    "block", [block for block in BLOCKS if block.language in CHECKS], ids=lambda block: " ".join(block[:3])
)
def test_a_block_fits_the_product(block):
    CHECKS[block.language](block.text)


def test_every_other_block_has_a_test_of_its_own():
    taken = taken_by_a_test()
    assert [block[:3] for block in BLOCKS if block.language not in CHECKS and block.text not in taken] == []


GAP = '{"action": "gap", "after_seq": 1, "next_seq": 2}'


@pytest.mark.parametrize(
    ("language", "text", "right", "wrong"),
    [
        ("sh", "ccw ls", "ls", "lst"),
        ("sh", "git status && ccw send api --fresh Hello", "fresh", "fast"),
        ("sh", "CCW_SHIELD=true ccw run", "SHIELD", "SHEILD"),
        ("sh", "ccw start --daily-cost-usd 20", "20", "lots"),
        ("sh", "kubectl exec agents-0 -- ccw attach", "attach", "attach --now"),
        ("sh", f"docker run ccw:{__version__} --once", __version__, "0.0.1"),
        ("sh", "helm install agents deploy/chart --set replicas=3,secrets.env=claude", "env", "key"),
        ("sh", "helm install agents deploy/chart --set replicas=3", "3", "many"),
        ("sh", """curl --json '{"text": "Hello"}' http://127.0.0.1:8080/v1/messages""", "text", "prompt"),
        ("sh", "curl http://127.0.0.1:8080/v1/session", "session", "sessions"),
        ("sh", "make image", "image", "imago"),
        ("sh", "git status", "git", "unheard-of"),
        ("console", "$ ccw ls --all\nNAME", "all", "wide"),
        ("json", GAP, "1", '"1"'),
        ("json", GAP, "2", '2, "why": ""'),
        ("json", '{"hello": [{"text": "Hello"}]}', "text", "txt"),
        ("yaml", "env: [{name: CCW_OIDC_SUBJECTS, value: anna}]", "SUBJECTS", "SUBJECT"),
    ],
)
def test_a_mistake_is_caught(language, text, right, wrong):
    CHECKS[language](text)
    with pytest.raises(Exception):  # noqa: B017 - each check fails in its own way
        CHECKS[language](text.replace(right, wrong))


def variables_in(page):
    return set(re.findall(r"\bCCW_[A-Z_]+", (PROJECT / page).read_text()))


def test_the_manual_names_every_setting_and_no_other():
    known = SETTINGS.keys() | OTHER_VARIABLES | {f"{variable(name)}_FILE" for name in SECRETS}
    assert [(page, name) for page in PAGES for name in variables_in(page) - known] == []
    assert SETTINGS.keys() - variables_in("docs/settings.md") == set()
