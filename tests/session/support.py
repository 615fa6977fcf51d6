"""A real feed and journal in a temporary folder, for the parts of a session that need no claude."""

import contextlib

from tests.store.support import FULL, all_of, writing
from wrapper.feed.live import Feed
from wrapper.feed.renderer import Renderer


@contextlib.contextmanager
def feed_in(folder):
    renderer = Renderer(FULL, folder)
    renderer.session = "box"
    with writing(folder / "journal.db") as journal:
        yield Feed(renderer, journal)


def events_of(feed, action=None):
    return [event for event in all_of(feed.journal) if action in (None, event["action"])]
