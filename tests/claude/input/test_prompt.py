import pytest

from wrapper.claude.input import dialogs, prompt


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("/clear", "\\/clear"),
        (" /clear", "\\ /clear"),
        ("\u200b/clear", "\\\u200b/clear"),
        ("\u3164!ls", " \u3164!ls"),
        ("/etc/hosts is what?", "/etc/hosts is what?"),
        ("!ls", " !ls"),
        (" !ls", " !ls"),
        ("<task-notification>", " <task-notification>"),
        ("Exit\n", "Exit."),
        (":wq", ":wq."),
        ("exit now", "exit now"),
    ],
)
def test_text_never_becomes_a_command(text, words):
    assert prompt.as_words(text) == words


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a\x1b", "U\\+001B"), ("a\x9b", "U\\+009B"), ("a\ud800", "U\\+D800"), (" \u200b\t\r\n", "empty")],
)
def test_text_that_cannot_be_typed_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        prompt.check_text(text)


@pytest.mark.parametrize("command", ["compact", "/", "/ a", "//a", "/a\n/b", "/a\r"])
def test_a_command_is_one_line_after_a_slash(command):
    prompt.check_command("/compact keep the tests")
    with pytest.raises(ValueError, match="one line"):
        prompt.check_command(command)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x" * 790, True),
        ("x" * 791, False),
        ("😀" * 396, False),
        ("a\nb", False),
        ("a\tb", False),
        ("é", True),
        ("e\u0301", False),
        ("see a.JPG", False),
    ],
    ids=range(8),
)
def test_only_what_arrives_unchanged_is_pasted(text, expected):
    assert prompt.can_paste(text) is expected


def test_typed_text_ends_in_one_space_and_has_no_control_character():
    assert prompt.as_typed(prompt.printable("a\x1b\\\n")) == "a\\u001b\\ "


@pytest.mark.parametrize(("command", "expected"), [("/cost", True), ("/btw why?", True), ("/model x", False)])
def test_a_dialog_answers_a_bare_command_or_a_side_question(command, expected):
    assert dialogs.is_answer_to(command) is expected


@pytest.mark.parametrize(("command", "error"), [("/btw why?", "API error: 500"), ("/cost", "")])
def test_only_a_side_questions_dialog_can_hold_an_error(command, error):
    assert dialogs.api_error_in("why?\n  (API error: 500)\n", command) == error
