"""`ccw approve` and `ccw deny`, against a client that only records its decisions."""

from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.commands import approve, deny
from wrapper.cli.group import ccw
from wrapper.protocol.bodies import Decision, OpenApproval

COMMAND = OpenApproval("aaaa1111-0", "t", "Bash", {"command": "make"}, summary="make", rule="Bash(make)")
OTHER = OpenApproval("bbbb2222-0", "t", "Write", {}, secrets=["KEY"])


def question(*, several):
    asked = {"question": "Which?", "multiSelect": several, "options": [{"label": "Red"}, {"label": "1"}]}
    return OpenApproval("cccc", "t", "AskUserQuestion", {"questions": [asked]}, kind="question")


@pytest.fixture
def answer(monkeypatch, capfd):
    def run(waiting, *arguments, activity="idle"):
        decided = []

        def decide(approval_id, decision):
            decided.append((approval_id, decision))
            return SimpleNamespace(rule="Bash(make)" if decision.always else "", effect="For good.")

        view = SimpleNamespace(activity=activity)
        client = SimpleNamespace(name="s", approvals=lambda: waiting, decide=decide, describe=lambda: view)
        for module in (approve, deny):
            monkeypatch.setattr(module, "client_of", lambda *_: client)
        CliRunner().invoke(ccw, arguments, catch_exceptions=False)
        return decided, capfd.readouterr().out

    return run


def test_approve_allows_once(answer):
    assert answer([COMMAND], "approve") == ([(COMMAND.id, Decision("allow"))], "s: allowed Bash: make\n")


def test_always_says_what_it_allows(answer):
    decided, said = answer([COMMAND], "approve", "--always")
    assert decided == [(COMMAND.id, Decision("allow", always=True))]
    assert said.splitlines()[1] == "s: always allows Bash(make)"


@pytest.mark.parametrize("flags", [["--always", "--save"], ["--save"]])
def test_save_says_for_how_long(answer, flags):
    decided, said = answer([COMMAND], "approve", *flags)
    assert decided == [(COMMAND.id, Decision("allow", always=True, save=True))]
    assert said.splitlines()[2] == "  For good."


def test_always_is_not_sent_without_a_rule(answer):
    assert answer([OTHER], "approve", "--always", "--save")[0] == [(OTHER.id, Decision("allow"))]


def test_deny_passes_the_message_to_the_chosen_request(answer):
    decided, said = answer([COMMAND, OTHER], "deny", "--id", "bb", "-m", "No")
    assert (decided, said) == ([(OTHER.id, Decision("deny", "No"))], "s: denied Write uses the secret KEY\n")


def test_show_decides_nothing(answer):
    shown = "Bash (aaaa1111)\n  command: make\n  --always allows Bash(make)\n"
    assert answer([COMMAND], "approve", "--show") == ([], shown)


@pytest.mark.parametrize(
    ("several", "typed", "sent"),
    [(False, "2", "1"), (False, "1", "1"), (False, "Green", "Green"), (True, "1, 2", "Red, 1")],
)
def test_a_number_stands_for_its_choice_unless_it_is_a_label(answer, several, typed, sent):
    [(_, decision)], _ = answer([question(several=several)], "approve", "-a", typed)
    assert decision.answers == {"Which?": sent}


@pytest.mark.parametrize(
    ("waiting", "arguments", "error", "words"),
    [
        ([], [], CcwError, "nothing waits"),
        ([COMMAND], ["--id", "1111"], CcwError, "no open request has the id '1111'"),
        ([COMMAND, OTHER], [], SettingError, "2 requests wait"),
        ([COMMAND], ["-a", "1"], SettingError, "takes no --answer"),
        ([question(several=False)], ["-a", "1,2"], SettingError, "takes one choice"),
    ],
)
def test_what_is_unclear_is_refused(answer, waiting, arguments, error, words):
    with pytest.raises(error, match=words):
        answer(waiting, "approve", *arguments)


def test_a_dialog_is_left_to_attach(answer):
    with pytest.raises(CcwError, match="only `ccw attach s`"):
        answer([], "deny", activity="dialog")
