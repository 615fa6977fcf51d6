import os
import sys

import anyio
import pytest
from structlog.testing import capture_logs

from tests.api.support import feed_in
from tests.support.agent import PATIENCE, running
from wrapper.config.settings import Settings
from wrapper.protocol import events as ev
from wrapper.sinks import notify

HOSTILE = '-u <img src="x"> \\074b> $(touch made) `touch made` \x1b[2J\0'


def notified(folder, command, events, is_done):
    async def run():
        with feed_in(folder, Settings()) as feed, anyio.fail_after(PATIENCE):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(notify.Notifier(command, "api", feed.journal).run)
                feed.emit(events)
                while not is_done():
                    await anyio.sleep(0.01)
                tasks.cancel_scope.cancel()

    anyio.run(run)


def asks(summary):
    return ev.ApprovalRequest(approval_id="a", turn_id="t", tool="Bash", input={}, summary=summary)


@pytest.mark.skipif(sys.platform != "linux", reason="notify-send is Linux's")
def test_an_agents_words_stay_text_and_a_passing_dialog_is_no_news(tmp_path, monkeypatch):
    notifier, told = tmp_path / "notify-send", tmp_path / "told"
    notifier.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > draft; mv draft told\n')
    notifier.chmod(0o700)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    dialog = ev.SessionState(state="waiting", session_id="", activity="dialog")
    notified(tmp_path, "desktop", [dialog, asks(HOSTILE)], told.exists)
    body = r'Approve Bash? -u &lt;img src="x"&gt; \\074b&gt; $(touch made) `touch made` \\x1b[2J\\x00'
    assert told.read_text().splitlines()[1:] == ["--", "api needs you", body]
    assert not (tmp_path / "made").exists()


def test_a_command_that_hangs_is_ended_and_the_next_event_is_told(tmp_path, monkeypatch):
    monkeypatch.setattr(notify, "COMMAND_SECONDS", 1)
    monkeypatch.chdir(tmp_path)
    command = "grep -q second && touch told || { sleep 600 & echo $! > pid; wait; }"
    with capture_logs() as logs:
        notified(tmp_path, command, [asks("first"), asks("second")], (tmp_path / "told").exists)
    assert [entry["event"] for entry in logs] == ["CCW_NOTIFY failed"]
    assert not running(int((tmp_path / "pid").read_text()))
