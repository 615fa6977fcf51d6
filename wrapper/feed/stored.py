"""Renders a live session's events, with the model's blocks masked as their live words are.

Elsewhere a label masks every earlier appearance of its value in the batch. Live words cannot be taken back,
so in these blocks it masks those that a stream would have held, whether or not anybody was reading.
"""

from collections.abc import Sequence

import msgspec

from wrapper.feed.drafts import encoder
from wrapper.feed.renderer import Renderer
from wrapper.protocol.events import Event, Text, Thinking


def render_stored(renderer: Renderer, events: Sequence[Event]) -> tuple[bytes, dict[int, str]]:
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
            texts[block.seq] = text = renderer.masker().stored(block.text, block.seq)
            lines[block.seq - first] = encoder.encode(msgspec.json.decode(line) | {"text": text})
    return b"\n".join(lines) if texts else ndjson, texts
