"""A whole session with no claude. The test sends the hooks and the status in its place."""

import contextlib
from unittest.mock import AsyncMock, MagicMock

import anyio

from tests.session.machine.rig import BUSY, REST, closed
from wrapper.claude.hooks.payloads import Payload
from wrapper.protocol.bodies import MessageRequest
from wrapper.session.machine import messages as msg
from wrapper.session.manager import Session
from wrapper.session.workplace import Workplace
from wrapper.store.folder import SessionDir


@contextlib.asynccontextmanager
async def staged_session(settings, feed, launcher, tmp_path):
    where = SessionDir(tmp_path / "state", "box")
    where.path.mkdir(parents=True)
    workplace = Workplace(where, tmp_path, tmp_path / "scratch", resumes=False, fresh=False)
    async with anyio.create_task_group() as tasks:
        session = Session(settings, workplace, launcher, feed, tasks)
        session.claude = MagicMock(session_started=False, quitting=False, is_retrying=bool, end=AsyncMock())
        session.claude.keyboard = MagicMock(submit=AsyncMock(), interrupt=AsyncMock())
        session.claude.terminal.screen.text.return_value = ""
        session.step(REST)
        session.step(msg.Ready())
        yield session
        tasks.cancel_scope.cancel()


async def hook(session, name, **fields):
    return await session.take_hook(Payload(name, prompt_id="p", **fields))


async def begin(session, **fields):
    turn_id = await session.intake.submit(MessageRequest("words", **fields), "ada")
    session.step(msg.Entered())
    await hook(session, "UserPromptSubmit", prompt="words")
    session.step(BUSY)
    return turn_id


async def ended(session, turn_id):
    with anyio.fail_after(30):
        await session.turns.ended(turn_id)
    return session.turns.get(turn_id)


async def answer(session, turn_id, text):
    await hook(session, "Stop", last_assistant_message=text)
    session.step(closed("p"))
    session.step(REST)
    return await ended(session, turn_id)
