"""Renders a live session's events, with a block that a reader has begun to get masked as its live words are.

Elsewhere a label masks every earlier appearance of its value in the batch. Live words cannot be taken back,
so in such a block it masks those that the stream has held.
"""

from collections.abc import Callable, Sequence

import msgspec

from wrapper.feed.renderer import Renderer, encoder
from wrapper.protocol.events import Event, Text, Thinking


def render_stored(
    renderer: Renderer, events: Sequence[Event], has_left: Callable[[Text | Thinking], bool]
) -> tuple[bytes, dict[int, str]]:
    """The lines, and by seq the text of each of the model's blocks that masking has changed."""
    redactor, first = renderer.redactor, renderer.last_seq + 1
    masks = redactor.counts.total()
    redactor.reach(renderer.last_seq + len(events))  # A long summary is masked ahead of its turn.
    ndjson = renderer.render(events)
    redactor.reach(renderer.last_seq)
    if redactor.counts.total() == masks or not renderer.allows_deltas:
        return ndjson, {}
    blocks = [x for x in events if isinstance(x, Thinking) or (isinstance(x, Text) and x.role == "assistant")]
    lines, texts = ndjson.split(b"\n") if blocks else [], {}
    for block in blocks:
        if block.seq >= first and b"[REDACTED:" in (line := lines[block.seq - first]):
            fields = msgspec.json.decode(line)
            if has_left(block):
                fields["text"] = renderer.masker().stored(block.text, block.seq)
            texts[block.seq], lines[block.seq - first] = fields["text"], encoder.encode(fields)
    return b"\n".join(lines) if texts else ndjson, texts
