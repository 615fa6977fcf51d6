"""What the architecture page says about where knowledge lives, beyond what import-linter can see."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import wrapper

ROOT = Path(wrapper.__file__).parent
# These are plain words too, so only a whole string counts.
NAMES = "Bash Read Write Edit Glob Grep Task Skill Stop attachment multiSelect"
CLAUDES_WORDS = re.compile(
    r"\b(?:MultiEdit|NotebookEdit|TodoWrite|WebFetch|WebSearch|AskUserQuestion|(?:Enter|Exit)PlanMode|mcp__"
    r"|(?:Pre|Post)(?:ToolUse|Compact)|UserPromptSubmit|Session(?:Start|End)|Subagent(?:Start|Stop)|StopFailure"
    r"|PermissionRequest|hookSpecificOutput|hook_event_name|transcript_path"
    r"|is(?:Meta|Sidechain|CompactSummary|ApiErrorMessage)|toolUseResult|(?:parent|leaf)Uuid|queued_command"
    r"|turn_duration|compact_boundary|(?:file|notebook)_path|(?:old|new)_string|subagent_type"
    r"|system.reminder|task-notification|local-command|command-name|pasted_content|Request interrupted"
    r"|acceptEdits|bypassPermissions|dontAsk|apiKeyHelper|disableAllHooks|ANTHROPIC_|CLAUDE_(?!ARGS))"
    r"|--(?:permission-mode|allowedTools|resume|session-id|dangerously)|projects/"
    r"|(?<![\w.])(?:\.claude\b|settings\.(?:local\.)?json)"
)


def sources(pattern, *, outside):
    return [path for path in ROOT.rglob(pattern) if path.relative_to(ROOT).parts[0] not in outside]


def strings_and_names(path):
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    keywords = [node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg]
    attributes = [node.attr for node in nodes if isinstance(node, ast.Attribute) and "_" in node.attr]
    return [*keywords, *attributes, *(str(value) for value in constants if isinstance(value, str | bytes))]


def test_only_claude_and_transcript_know_claudes_words():
    knowing = ("claude", "transcript")
    found = [
        (path.name, text)
        for path in sources("*.py", outside=knowing)
        for text in strings_and_names(path)
        if text in NAMES.split() or CLAUDES_WORDS.search(text)
    ]
    for path in sources("*.js", outside=knowing):
        found += [(path.name, word) for word in CLAUDES_WORDS.findall(path.read_text())]
    assert found == []


@pytest.mark.parametrize(
    ("call", "owner"),
    [
        (r"Path\.cwd\(|os\.getcwd\(", "cli/terminal.py"),
        (r"\.write_card\(", "session/workplace.py"),
    ],
)
def test_one_module_finds_the_folder_and_one_records_where_claude_works(call, owner):
    assert [path for path in ROOT.rglob("*.py") if re.search(call, path.read_text())] == [ROOT / owner]


def test_each_module_that_the_architecture_page_names_exists():
    page = (ROOT.parent / "docs/development/architecture.md").read_text()
    named = re.findall(r"`([\w/]+\.py)`", page)
    modules = [path for top in ("wrapper", "tests", "testdata") for path in (ROOT.parent / top).rglob("*.py")]
    assert [name for name in named if not any(module.match(name) for module in modules)] == []


USE_THE_LIBRARY = """
import sys
before, touched = set(sys.modules), []
def note(event, arguments):
    is_import = event == "open" and (isinstance(arguments[0], int) or ".py" in str(arguments[0]))
    if not is_import and event.startswith(("open", "socket.", "subprocess.", "os.system", "os.exec")):
        touched.append((event, arguments))
sys.addaudithook(note)
from wrapper.rationale import *
records = parse_jsonl('{"type": "user", "message": {"content": "Why?"}}')
assert "Why?" in render_transcript(redact_transcript(records)) and session_paths(records) == []
print(touched, {name.partition(".")[0] for name in sys.modules.keys() - before} - sys.stdlib_module_names)
"""


def test_the_rationale_library_needs_only_the_standard_library_and_does_no_io():
    assert subprocess.check_output([sys.executable, "-c", USE_THE_LIBRARY], text=True) == "[] {'wrapper'}\n"
