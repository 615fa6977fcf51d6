"""The wait for claude to be ready, and the reason that is given when it is not."""

from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import anyio
import pytest

from wrapper.base.errors import CcwError, SettingError
from wrapper.base.wakeup import Wakeup
from wrapper.config.settings import Settings
from wrapper.session import booting
from wrapper.session.viewers import Viewers

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def nothing_outside(monkeypatch):
    monkeypatch.setattr(booting, "check_version", AsyncMock())
    monkeypatch.setattr(booting, "open_elsewhere", Mock())


async def boot(*, version="2.1.358", has_drawn=True, withheld=None, viewers=None, **state):
    claude = Mock(**{"ready": False, "exited": False, "session_started": False} | state)
    claude.status.version = version
    claude.terminal.screen.takes_pastes = has_drawn
    session = Mock(stop_requested=anyio.Event(), changed=Wakeup(), viewers=viewers or Viewers(Mock()))
    launcher = SimpleNamespace(withheld=withheld, binary="claude", warnings=[], home="home")
    return await booting.until_ready(session, claude, launcher, Settings(boot_seconds=0.01))


async def test_a_claude_that_is_ready_has_booted():
    assert await boot(ready=True) is True


async def test_one_whose_conversation_is_open_elsewhere_is_refused():
    booting.open_elsewhere.check_conversation.side_effect = SettingError("it is open")
    with pytest.raises(SettingError, match="it is open"):
        await boot(ready=True)


async def test_one_that_exits_first_has_not():
    assert await boot(exited=True) is False


async def test_one_that_is_too_old_is_refused():
    with pytest.raises(SettingError, match="too old"):
        await boot(ready=True, version="2.0.0")


@pytest.mark.parametrize(
    ("state", "why"),
    [
        ({"has_drawn": False}, "it never drew its screen"),
        ({}, "it is asking a question.* set CCW_UNATTENDED=true"),
        ({"session_started": True}, "it keeps no status file"),
    ],
)
async def test_one_that_is_not_ready_in_time_gets_its_reason(state, why):
    with pytest.raises(CcwError, match=f"claude was not ready after 0.01 s: {why}"):
        await boot(**state)


async def test_unattended_a_faulty_settings_file_is_named():
    with pytest.raises(CcwError, match="claude finds an error in its settings;"):
        await boot(withheld=Mock(), invalid_settings_file=lambda: "its settings")


@pytest.mark.parametrize("is_idle", [True, False])
async def test_only_a_terminal_that_is_in_use_suspends_the_limit(is_idle):
    viewers = Viewers(Mock())
    has_run_out = False
    with viewers.join() as viewer, anyio.move_on_after(5 if is_idle else 0.05):
        viewer.is_idle = is_idle
        try:
            await boot(viewers=viewers)
        except CcwError:
            has_run_out = True
    assert has_run_out is is_idle
