"""Each form that code takes, in each place where words are kept."""

import pytest

from wrapper.rationale import CODE_REDACTION, prose, redact_code_fences, redact_transcript, render_transcript


def claude(role, content):
    return {"type": role, "message": {"role": role, "content": content}}


def codex(role, text):
    kind = "input_text" if role == "user" else "output_text"
    return {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}


def cursor(role, text):
    return {"role": role, "message": {"content": [{"type": "text", "text": text}]}}


def exported(make):
    return lambda text: "".join(turn.text for turn in redact_transcript([make(text)]).turns)


USER_PLACES = {
    "live user": lambda text: prose("user", text),
    "claude string": exported(lambda text: claude("user", text)),
    "claude user": exported(lambda text: claude("user", [{"type": "text", "text": text}])),
    "claude queued": exported(
        lambda text: {"type": "attachment", "attachment": {"type": "queued_command", "prompt": text}}
    ),
    "codex user": exported(lambda text: {"type": "response_item", "payload": codex("user", text)}),
    "old codex user": exported(lambda text: codex("user", text)),
    "cursor user": exported(lambda text: cursor("user", f"<user_query>\n{text}\n</user_query>")),
}
PLACES = USER_PLACES | {
    "live assistant": lambda text: prose("assistant", text),
    "claude assistant": exported(lambda text: claude("assistant", [{"type": "text", "text": text}])),
    "claude thinking": exported(lambda text: claude("assistant", [{"type": "thinking", "thinking": text}])),
    "codex assistant": exported(lambda text: {"type": "response_item", "payload": codex("assistant", text)}),
    "old codex assistant": exported(lambda text: codex("assistant", text)),
    "codex reasoning": exported(
        lambda text: {"type": "reasoning", "summary": [{"type": "summary_text", "text": text}]}
    ),
    "cursor assistant": exported(lambda text: cursor("assistant", f"{text}\n\n[REDACTED]")),
}

CLOSED = {
    "fence": "```\nLEAK\n```",
    "language": '```python title="a.py"\nLEAK\n```',
    "tildes": "~~~sh\nLEAK\n~~~",
    "crlf": "```\r\nLEAK\r\n```\r",
    "longer closer": "```\nLEAK\n`````",
    "in a list": "1. Run:\n     ```sh\n     LEAK\n     ```",
    "on a bullet": "- ```sh\n  LEAK\n  ```",
    "in a quote": "> ```\n> LEAK\n> ```",
    "opens mid-line": "Like so:```toml\nLEAK\n```",
    "opens mid-line with code": "Like so ```x = LEAK\nLEAK\n```",
    "one line": "Run ```make LEAK``` now.",
    "one line, spaced": "Run ``` make LEAK ``` now.",
    "closes mid-line": "Try ``` select LEAK\nfrom LEAK``` please.",
    "longer outside": "````\n```\nLEAK\n```\nLEAK\n````",
    "nested": "```text\nLEAK\n```py\nLEAK\n```\nLEAK\n```",
    "markdown document": "```markdown\nLEAK\n```\nLEAK\n```\nLEAK\n```",
    "two markdown documents": "```markdown\nLEAK\n```\n```md\nLEAK\n```\nLEAK\n```\nLEAK\n```",
    **{
        f"frame {bar}": f"   9 {bar} LEAK\n{mark} 10 {bar} LEAK\n     {bar} ^^^ LEAK\n  11 {bar} LEAK"
        for bar, mark in ["|>", "│>", "┃▶", "║→", "▏ ", "¦ "]
    },
    "frame of one line": " 7 │ LEAK\n   · ─┬─ LEAK",
    "frame in a box": "│    8 │ LEAK │\n│ ❱  9 │ LEAK │",
    "other marker inside": "```\n~~~\nLEAK\n```",
    "marker in a string": '```py\nfence = "```"\nLEAK\n```',
    "marker in a docstring": "```py\n    '''\n    ```\n    LEAK\n    ```\n```",
    "after a mention": "Wrap it in ``` marks.\n\n```\nLEAK\n```",
    "after a quoted mention": 'The "```" mark, or ` ``` `:\n```js\nLEAK\n```',
    "indented": "Like so\n\n    LEAK one\n    LEAK two",
    "pasted": '<pasted_content id="1">\nLEAK\n</pasted_content id="1">',
    "holds its closing tag": "<pasted_content>\n</pasted_content>\nLEAK\n</pasted_content>",
    "function calls": '<function_calls>\n<invoke name="Read">LEAK</invoke>\n</function_calls>',
    "function results": "<function_results>LEAK</function_results>",
    "reminder": "<system-reminder>LEAK</system-reminder>",
    "reminder after a span": "`a`<system-reminder>LEAK `b`</system-reminder>",
    "selection": "<ide_selection>LEAK</ide_selection>",
    "shell output": "<bash-stdout>LEAK</bash-stdout>",
    "html": "<pre><code>LEAK</code></pre>",
    "git diff": "diff --git a/LEAK b/LEAK\nindex 1\n--- LEAK\n+++ LEAK\n@@ -1 +1 @@\n LEAK\n\n-LEAK\n+LEAK",
    "diff mid-line": "See diff --git a/LEAK b/LEAK\n+LEAK",
    "hunk": "@@ -1 +1 @@ LEAK\n- LEAK\n+ LEAK",
    "bare diff": "-LEAK = 1\n+LEAK = 2",
    "patch": "*** Begin Patch\n*** Add File: LEAK\n+LEAK\n*** End Patch",
    "conflict": "<<<<<<< HEAD\nLEAK\n=======\nLEAK\n>>>>>>> main",
    "python trace": 'Traceback (most recent call last):\n  File "a", line 1\n    LEAK\n    ~~~^\nError: LEAK',
    "pytest": "____ test_a ____\n\n    def test_a():\n>       LEAK\nE       LEAK\n\na.py:3: LEAK",
    "node trace": "TypeError: LEAK\n    at LEAK (/a.js:1:2)\n    at /LEAK.js:3:4",
    "java trace": "java.io.IOException: LEAK\n\tat a.LEAK(A.java:3)\n\t... 3 more",
    "go trace": "panic: LEAK\n\ngoroutine 1 [running]:\nmain.LEAK()\n\t/LEAK.go:3 +0x1",
    "rust trace": "thread 'main' panicked at LEAK.rs:1:2:\nLEAK",
    "source in JSON": r'{"ok": true, "fix": "def LEAK(x):\n    return \"LEAK\"\n"}',
    "diff in JSON": r'A 5" disk: ["diff --git a/LEAK b/LEAK\r\n+LEAK"]',
    "read listing": "     1→LEAK\n     2→LEAK",
    "cat -n": "  1\tLEAK\n  2\tLEAK",
    "grep -n": "a/b.py:1:LEAK\na/b.py:9:    LEAK",
    "python": "def f(x):\n    LEAK",
    "braces": "if (LEAK) {\n  LEAK\n}",
    "json": '{\n  "a": "LEAK"\n}',
}
OPEN = {
    "fence": "```py\nLEAK\n\nLEAK",
    "tildes": "~~~\nLEAK",
    "mid-line": "Here ```py\nLEAK",
    "short closer": "````\nLEAK\n```\nLEAK",
    "sloppy closer": "```\nLEAK```\nand\n```\nLEAK\n```",
    "taken for a mention": "See ``` select LEAK\n\nLEAK\n```",
    "tag": "<function_calls>\nLEAK",
    "tag that closes in a fence": "The <invoke> tag\n```\n</invoke>\nLEAK\n```",
}
HARNESS_TAGS = (
    *("bash-input", "bash-stdout", "local-command-stdout", "command-name", "task-notification"),
    *("environment_context", "user_shell_command", "user_instructions", "never-seen-before", "novel"),
)
INJECTED = [
    *(f"<{tag}>LEAK</{tag}>\nLEAK" for tag in HARNESS_TAGS),
    "<ide_opened_file>LEAK</ide_opened_file>",
    "<ide_selection>LEAK",
    ' \n<novel kind="a">LEAK',
    "<system-reminder>LEAK</system-reminder>\n<novel>LEAK</novel>",
    "[Request interrupted by user for tool use]",
    "# AGENTS.md instructions for /repo\n\nLEAK",
    "This session is being continued from a previous conversation. LEAK",
]
ORDINARY = [
    "Call `parse(x)` or ``a ` b``, then check that a < b and c > d.",
    "Wrap it in ``` marks, as usual.\n\nThe rest stays.",
    'Both "```" and ` ``` ` open one (```).',
    "The `<system-reminder>` tag, a <script> tag and Vec<String> are only named.",
    "Plan:\n\n1. Read\n   it\n\n    and more\n2. Write\n    - nested\n\n---\n\n| a | b |\n|---|---|",
    "- slower\n+ simpler\n\nWe meet\nat noon (room 4)\nat 10:30",
    "a.py:12: the loop never ends\nb.py:40: the same",
    "import duties rose;\nreturn flights too;\nlet us wait.",
    "| n | name |\n|---|---|\n| 1 | red |\n| 2 | blue |",
    "1 → read\n2 → write\n\n• 3 kites\n• 4 strings",
    "<3 Danke, 谢谢 ~~gone~~",
]


def each(forms):
    return pytest.mark.parametrize("form", forms.values(), ids=forms)


@each(CLOSED)
def test_code_goes_and_the_words_around_it_stay(form):
    for place, keep in PLACES.items():
        kept = keep(f"Before.\n\n{form}\n\nAfter.")
        assert "LEAK" not in kept, place
        assert kept.startswith("Before.") and kept.endswith("After."), place


@each(OPEN)
def test_what_never_closes_takes_the_rest(form):
    for place, keep in PLACES.items():
        kept = keep(f"Before.\n{form}")
        assert "LEAK" not in kept, place
        assert kept.startswith("Before.") and kept.endswith(CODE_REDACTION), place


@pytest.mark.parametrize("text", INJECTED)
def test_what_nobody_typed_is_dropped(text):
    assert {place: keep(text) for place, keep in USER_PLACES.items()} == dict.fromkeys(USER_PLACES, "")


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_prose_is_untouched(text):
    assert {place: keep(text) for place, keep in PLACES.items()} == dict.fromkeys(PLACES, text)


def test_a_prompt_between_reminders_stays():
    reminder = "<system-reminder>\n```\nLEAK\n```\n</system-reminder>"
    assert prose("user", f"{reminder}\nWhy?\n```\nLEAK\n```\n{reminder}") == "Why?\n[code redacted]"


@pytest.mark.parametrize("second", ["markdown", "py"])
def test_prose_after_a_markdown_block_stays(second):
    text = f"One.\n```markdown\nLEAK\n```\nTwo.\n```{second}\nLEAK\n```\nThree."
    assert prose("assistant", text) == "One.\n[code redacted]\nTwo.\n[code redacted]\nThree."


def test_other_roles_say_nothing():
    assert prose("developer", "Be brief.") == ""


def test_fences_are_counted_and_the_rest_is_left_exactly():
    text = " a\r\n```\r\nx\r\n```\r\nb `c`\n~~~\ny"
    assert redact_code_fences(text) == (" a\r\n[code redacted]\r\nb `c`\n[code redacted]", 2)


def test_rendering():
    redacted = redact_transcript([claude("user", "Why?"), claude("assistant", "Because.")])
    assert render_transcript(redacted) == "## User\n\nWhy?\n\n## Assistant\n\nBecause.\n"


def test_prose_in_a_json_string_stays():
    text = r'{"why": "It was slow.\n\nNow it is not."}, and `print("a\nb")` in "C:\new\dir".'
    assert prose("assistant", text) == text
