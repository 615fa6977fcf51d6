"""Picks events out of rendered lines without decoding them."""

import re


def with_action(*actions: str) -> re.Pattern[bytes]:
    """Matches each whole line that has one of these actions. An event's content cannot pass for one."""
    # `action` follows three strings that are ccw's own: the time, the level and the message.
    return re.compile(
        rb'^\{(?:"\w+":"[^"\n]*",){3}"action":"(?:%b)".*' % "|".join(actions).encode(), re.MULTILINE
    )


TRANSCRIPT_EVENT = with_action("agent_stream")
