"""What an event says for people is masked, bounded and withheld like the rest."""

import msgspec
import pytest

from tests.transcript.made import assistant, call, user
from wrapper.config.settings import Settings
from wrapper.feed.renderer import Renderer
from wrapper.protocol import events as ev
from wrapper.protocol.decoding import decode
from wrapper.protocol.summaries import MAX_SUMMARY
from wrapper.transcript.parse.memory import ParserMemory
from wrapper.transcript.parse.parser import Parser
from wrapper.transcript.records import tools

SECRET = "kite-string-and-a-long-tail"


@pytest.fixture
def through_feed(tmp_path, monkeypatch):
    def render(events, secret=SECRET, **settings):
        monkeypatch.setenv("SHOP_TOKEN", secret)
        return [decode(line) for line in Renderer(Settings(**settings), tmp_path).render(events).splitlines()]

    return render


@pytest.mark.parametrize(
    ("tool_input", "summary"),
    [
        ({"description": "List", "command": "ls"}, "ls"),
        ({"questions": [{"question": "Red?"}, 1, {"question": "Blue?"}]}, "Red? Blue?"),
        ({"command": ["ls"], "limit": 3}, "command=… limit=3"),
    ],
)
def test_a_call_in_a_few_words(tool_input, summary):
    assert tools.summary(tool_input) == summary


def test_a_long_summary_is_masked_before_it_is_cut(through_feed):
    text = "x " * (MAX_SUMMARY // 2 - 4) + SECRET + " and more" * 9
    lines = [assistant("a", call("t", command=text)), user("u", f"<bash-stdout>{text}</bash-stdout>")]
    use, _, output = through_feed(Parser(ParserMemory()).parse(lines))
    assert use.summary == output.summary == text[: MAX_SUMMARY - 8] + "[REDACT…"


def test_the_rationale_policy_withholds_an_approvals_summary(through_feed):
    request = ev.ApprovalRequest(approval_id="a", turn_id="t", tool="Bash", input={"a": "ls"}, summary="ls")
    [shown] = through_feed([request], stream_policy="rationale")
    assert (shown.input, shown.summary) == ({}, "")


def test_a_secret_that_equals_a_state_leaves_the_event_readable(through_feed):
    start = ev.TurnStart(turn_id="terminal", origin="terminal")
    assert through_feed([start], "terminal") == [
        msgspec.structs.replace(start, turn_id="[REDACTED:SHOP_TOKEN]")
    ]
