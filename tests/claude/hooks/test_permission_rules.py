import pytest

from wrapper.claude.hooks.permission_rules import suggestion_in
from wrapper.claude.signals import Suggestion

EDITS = {"type": "setMode", "mode": "acceptEdits"}


def rule(tool, content=None):
    return {"type": "addRules", "behavior": "allow", "rules": [{"toolName": tool, "ruleContent": content}]}


def folders(*paths):
    return {"type": "addDirectories", "directories": list(paths)}


def test_only_what_can_be_said_is_kept_and_only_for_the_session():
    known = [rule("Bash", "ls:*"), folders("/d"), EDITS]
    unknown = [rule("Read") | {"behavior": "deny"}, EDITS | {"mode": "bypassPermissions"}, "x"]
    suggestion = suggestion_in([*unknown, *known], "/work", "default")
    assert suggestion.rule == (
        "Bash(ls:*), access to /d, all file edits and commands such as rm (acceptEdits mode)"
    )
    assert list(suggestion.updates) == [update | {"destination": "session"} for update in known]


@pytest.mark.parametrize(
    ("updates", "mode"),
    [
        (None, "default"),
        ([folders("/work")], "default"),
        ([folders("/elsewhere")], "default"),
        ([folders("/work/.git"), EDITS], "acceptEdits"),
    ],
)
def test_nothing_is_offered_that_would_change_nothing(updates, mode):
    assert suggestion_in(updates, "/work", mode) == Suggestion()


def test_only_a_folder_outside_is_offered():
    suggestion = suggestion_in([folders("/work/src", "/workshop")], "/work", "acceptEdits")
    assert suggestion.updates == (folders("/workshop") | {"destination": "session"},)


@pytest.mark.parametrize(
    ("update", "allows"),
    [
        (rule("Bash", "git push *"), "`git push` with any arguments"),
        (rule("Bash", "ls:*"), "`ls` with any arguments"),
        (rule("Bash", "make"), "the command `make`"),
        (rule("Bash", "rm *.o"), "any command that matches `rm *.o`"),
        (rule("Read", "//etc/**"), "reading everything in /etc"),
        (rule("WebFetch", "domain:example.com"), "fetching any address at example.com"),
        (rule("WebSearch"), "every call of WebSearch"),
    ],
)
def test_a_rule_says_what_it_allows_and_for_how_long(update, allows):
    suggestion = suggestion_in([update])
    assert suggestion.effect == f"Allows {allows}. For this agent, until Claude Code exits."
    assert suggestion.saved.effect.startswith(f"Allows {allows}. For every Claude Code in this repository")
    assert suggestion.saved.updates == (update | {"destination": "localSettings"},)


def test_accepting_edits_warns_of_rm_and_is_saved_as_a_rule():
    suggestion = suggestion_in([EDITS], "/work", "default")
    assert suggestion.effect.endswith("even rm -rf. For this agent, until its permission mode is changed.")
    assert suggestion.saved.updates == (
        EDITS | {"destination": "session"},
        rule("Edit", "./**") | {"destination": "localSettings"},
    )
