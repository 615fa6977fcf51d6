"""Fuzzes the prose fence. With atheris installed: python tests/trials/fuzz_fence.py -max_total_time=60

tests/rationale/test_properties.py runs the same checks on seeded bytes.
"""

import re
import sys

CANARY = "canary"
CODE = (
    f"{CANARY} = 1",
    f"select {CANARY} from t",
    f"a\n\n{CANARY}",
    f'x = "```"\n{CANARY}()',
    f"x\n        ```\n{CANARY}",
    f"# ends in ```\n{CANARY}",
    f"</system-reminder>\n{CANARY}",
)
BLOCKS = (
    "```\n{}\n```",
    "```py\n{}\n```",
    "~~~\n{}\n~~~",
    "````md\n```\n{}\n```\n````",
    "```md\n```py\n{}\n```\n```",
    "- ```sh\n  {}\n  ```",
    "Like this: ```py\n{}\n```",
    "Like this:```\n{}\n```",
    "```\n{}```",
    "See ```{}``` there.",
    "<pasted_content>\n{}\n</pasted_content>",
    "<system-reminder>\n{}\n</system-reminder>",
)
PROSE = (
    "Plain words.",
    "Wrap it in ``` fences.",
    'The "```" marker and ` ``` ` too.',
    "It opens with ``` and ends with ```.",
    "A `span` and a stray ` tick.",
    "The `<pasted_content>` tag.",
    "Use ~~~ instead.",
)
CUT_OFF = ("", "```py\n{}", "Then: ```\n{}", "<function_calls>\n{}")
PIECES = (
    *(
        "```",
        "````",
        "~~~",
        "`",
        "\n",
        "\n",
        "\n\n",
        "\r",
        " ",
        "    ",
        "> ",
        "- ",
        "+",
        "py",
        "md",
        '"',
        "a = 1",
    ),
    *("<pasted_content>", "</pasted_content>", "<system-reminder>", "</system-reminder>", "<", ">", "<x-y>"),
    *(
        "@@ -1 +1 @@",
        "Traceback (most recent call last):",
        "def f():",
        "}",
        "1→",
        "[code redacted]",
        "words here",
    ),
)
_FENCE_LINE = re.compile(r"^[ >]*```", re.MULTILINE)


def check(data):
    check_any_text(data.decode(errors="replace"))
    check_any_text("".join(PIECES[byte % len(PIECES)] for byte in data))
    check_no_code_leaves(data)


def check_any_text(text):
    from wrapper.rationale import prose

    for role in ("user", "assistant"):
        kept = prose(role, text)
        assert prose(role, kept) == kept, text
        assert not _FENCE_LINE.search(kept), text


def check_no_code_leaves(data):
    """The bytes choose a message of prose and code blocks, which may be cut off in a last one."""
    from wrapper.rationale import prose

    parts = [
        BLOCKS[form % len(BLOCKS)].format(CODE[fill % len(CODE)]) if form < 160 else PROSE[fill % len(PROSE)]
        for form, fill in zip(data[1:13:2], data[2:14:2], strict=False)
    ]
    ending = CUT_OFF[data[0] % len(CUT_OFF)].format(CODE[0]) if data else ""
    text = "\n".join([*parts, ending])
    for role in ("user", "assistant"):
        assert CANARY not in prose(role, text), text


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports():
        import wrapper.rationale  # noqa: F401

    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
