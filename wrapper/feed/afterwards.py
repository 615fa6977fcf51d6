"""Adds an event to the log of a session that has ended."""

import contextlib
import dataclasses

from wrapper.base.errors import CcwError
from wrapper.config.settings import Settings
from wrapper.feed.live import Feed
from wrapper.feed.renderer import Renderer
from wrapper.protocol.events import Event
from wrapper.store.folder import SessionDir
from wrapper.store.history import History
from wrapper.store.journal import Journal


def add_to_ended_log(where: SessionDir, settings: Settings, event: Event) -> None:
    with where.claimed():
        # The journal shows old events by the policy of its newest, so this one must have the session's own.
        with contextlib.closing(History(where.journal, settings)) as history:
            was_full = history.counters.get("last_full_seq") == history.newest_seq
            had_transcript = history.counters.get("last_transcript_seq") == history.newest_seq
        policy = "full" if was_full else "rationale"
        own = dataclasses.replace(settings, stream_policy=policy, log_transcript=had_transcript)
        renderer = Renderer(own, where.path)
        renderer.session = where.name
        # With `printing`, the next run prints this event, and any that the last one had not.
        with contextlib.closing(Journal(where.journal, own, printing=True)) as journal:
            journal.open()
            Feed(renderer, journal).emit([event])
            if journal.failing:
                raise CcwError(f"{where.name}'s log cannot be written, and must record this")
