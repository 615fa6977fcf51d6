"""The way from a transcript on disk to the feed, the turn log and the machine."""

from unittest.mock import Mock

import pytest

from tests.session.machine.rig import Rig
from tests.session.support import events_of
from tests.transcript.made import assistant, user
from wrapper.claude import signals as sig
from wrapper.claude.home import Home
from wrapper.claude.hooks.payloads import Payload
from wrapper.protocol.events import Usage
from wrapper.session.conversation import LOST_CONVERSATION, Conversation
from wrapper.session.turns.turn_log import Turns
from wrapper.session.workplace import Workplace
from wrapper.store.folder import SessionDir
from wrapper.transcript.parse.facts import Fact

pytestmark = pytest.mark.anyio
LONG_AGO = "2001-01-01T00:00:00.000Z"


class Run:
    """One run of a session, with the test in claude's part."""

    def __init__(self, feed, folder, *, emits=True, fresh=False):
        self.feed = feed
        self.where = SessionDir(folder / "state", "box")
        self.where.path.mkdir(parents=True, exist_ok=True)
        self.file = folder / ".claude/projects/p/s.jsonl"
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.workplace = Workplace(self.where, folder, folder / "scratch", resumes=True, fresh=fresh)
        self.rig = Rig()
        self.turns = Turns(feed, counts_usage=emits, calls_back=False)
        self.steps = []
        home = Home({"HOME": str(folder)})
        reasons = Mock(without_repeats=lambda events: events)
        parts = (self.workplace, home, feed, self.rig.machine, self.turns, reasons, self.steps.append)
        self.conversation = Conversation(*parts, emits=emits)

    def hook(self, name, **fields):
        self.conversation.note(Payload(name, **{"session_id": "s", "transcript": str(self.file)} | fields))

    def prompt(self):
        self.rig.deliver().send(sig.Prompted(prompt_id="p"))
        self.hook("UserPromptSubmit", prompt_id="p", prompt="words")

    async def write(self, *lines):
        with self.file.open("ab") as file:
            file.writelines(lines)
        await self.conversation.tailer.drain()

    def texts(self):
        return [(event["text"], event["turn_id"]) for event in events_of(self.feed) if "text" in event]

    def facts(self):
        return [(step.kind, step.text) for step in self.steps if isinstance(step, Fact)]


@pytest.fixture
def run(feed, tmp_path):
    return Run(feed, tmp_path)


async def test_a_record_gets_its_turn_and_reaches_the_machine(run):
    run.prompt()
    await run.write(user("words", promptId="p"), assistant("done", stop="end_turn"))
    assert run.texts() == [("words", "t"), ("done", "t")]
    assert run.facts() == [("prompted", ""), ("answered", "done")]


async def test_with_the_transcript_off_only_the_machine_learns_of_it(feed, tmp_path):
    run = Run(feed, tmp_path, emits=False)
    run.prompt()
    await run.write(user("words", promptId="p"), assistant("done", stop="end_turn"))
    assert (run.texts(), run.turns.usage()) == ([], Usage())
    assert run.facts() == [("prompted", ""), ("answered", "done")]


async def test_work_of_no_turn_counts_in_the_sessions_tokens(run):
    run.hook("SessionStart", source="startup")
    await run.write(assistant("aside", stop="end_turn", tokens=3, timestamp=LONG_AGO))
    assert (run.turns.usage(), run.steps) == (Usage(7, 3), [])


async def test_a_forks_copy_is_no_turns_and_what_follows_is_although_its_clock_is_behind(run):
    run.hook("SessionStart", source="fork")
    run.prompt()
    await run.write(
        user("earlier", promptId="p", turnPromptId="o", timestamp=LONG_AGO),
        assistant("old", id="a", stop="end_turn", tokens=500, timestamp=LONG_AGO),
        user("words", promptId="p", turnPromptId="p", timestamp=LONG_AGO),
        assistant("new", id="b", stop="end_turn", tokens=3, timestamp=LONG_AGO),
    )
    assert run.texts() == [("earlier", ""), ("old", ""), ("words", "t"), ("new", "t")]
    assert (run.facts(), run.turns.usage()) == ([("prompted", ""), ("answered", "new")], Usage(7, 3))


def test_the_main_agents_hook_moves_the_workplace(run):
    run.hook("PreToolUse", folder="/tree", permission_mode="plan")
    place = run.workplace
    assert (place.session_id, place.transcript, str(place.folder)) == ("s", run.file, "/tree")
    assert place.permission_mode == "plan"


def test_a_subagents_hook_does_not(run):
    run.hook("PreToolUse", agent_id="a", permission_mode="plan")
    assert (run.workplace.transcript, run.workplace.permission_mode) == (None, "")


def test_a_file_outside_claudes_folder_is_not_followed(run, tmp_path):
    run.hook("PreToolUse", transcript=str(tmp_path / "private.jsonl"))
    assert run.workplace.transcript is None


def gaps(feed):
    return [(gap["msg"], gap["turn_id"], gap["cause"]) for gap in events_of(feed, "transcript_gap")]


@pytest.fixture
async def used(run):
    run.hook("SessionStart", source="startup")
    await run.write(user("words"))
    return run


async def test_a_transcript_that_is_gone_at_the_next_start_is_marked_once(used, feed, tmp_path):
    used.workplace.close()
    used.file.unlink()
    Run(feed, tmp_path).hook("SessionStart", source="startup", session_id="new")
    assert gaps(feed) == [(LOST_CONVERSATION, "", f"claude's transcript {used.file} is gone")]
    assert used.where.read_card()["loss"] == f"claude's transcript {used.file} is gone"


async def test_so_is_a_relaunch_that_did_not_resume(used, feed):
    used.hook("SessionStart", source="startup", session_id="new")
    assert gaps(feed) == [(LOST_CONVERSATION, "", f"claude's transcript {used.file} cannot be resumed")]


async def test_nothing_is_lost_when_a_new_conversation_was_asked_for(used, feed, tmp_path):
    used.hook("SessionStart", source="clear")
    used.workplace.close()
    used.file.unlink()
    Run(feed, tmp_path, fresh=True).hook("SessionStart", source="startup")
    assert gaps(feed) == []


def test_nor_when_there_had_been_no_prompt(run, feed, tmp_path):
    run.hook("SessionStart", source="startup")
    run.workplace.close()
    Run(feed, tmp_path)
    assert gaps(feed) == []
