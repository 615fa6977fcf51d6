"""Reads a session's events up to the end of one turn, and keeps its place when a connection breaks.

Every call blocks. `ccw send` calls it directly, and the client for programs calls it in threads.
"""

from collections.abc import Iterator

import msgspec

from wrapper.client.api import Client, data_lines
from wrapper.client.errors import Unavailable
from wrapper.client.transport.interface import Answer
from wrapper.protocol import events as ev
from wrapper.protocol.decoding import decode
from wrapper.protocol.turns import Turn

RECONNECT_SECONDS = 0.05


class TurnReader:
    """Until `is_over`: `connect`, then `next_event` until it gives None, then `close`. At last, `result`."""

    def __init__(
        self,
        client: Client,
        sent: Turn,
        after: int,
        *,
        deltas: bool = False,
        output: bool = False,
        replays: bool = True,
    ) -> None:
        """`after` is the last event from before the turn was sent.

        Without `replays`, the events of a turn that has ended already are not read.
        """
        self.turn_id = sent.turn_id
        self.is_over = False
        self.broken_by: Unavailable | None = None  # what ended the last connection, unless it ended in order
        self._client = client
        self._turn = sent
        self._after = after
        self._deltas = deltas
        self._output = output
        self._replays = replays
        self._end: ev.TurnEnd | None = None
        # Set when the turn is known to have ended. Its ending may lie before `after`, or in a gap.
        self._last_seq: int | None = None
        self._answer: Answer | None = None
        self._lines: Iterator[bytes] = iter(())

    def connect(self) -> None:
        """Raises Unavailable while the session is away, and is safe to repeat."""
        if self._answer:
            self._turn = self._client.turn(self.turn_id)
        if self._turn.ended:
            self._last_seq = self._client.describe().last_seq
            if self._after >= self._last_seq or not self._replays:
                self.is_over = True
                return
        self._answer = self._client.events(self._after, deltas=self._deltas, output=self._output)
        self._lines = data_lines(self._answer)
        self.broken_by = None

    def next_event(self) -> ev.AnyEvent | None:
        """The session's next event, of any turn. None when this connection has no more to give."""
        if self.is_over:
            return None
        try:
            event = decode(next(self._lines))
        except StopIteration:
            return None
        except Unavailable as error:
            self.broken_by = error
            return None
        self._note(event)
        return event

    def close(self) -> None:
        """Also ends a `next_event` that waits in another thread."""
        if self._answer:
            self._answer.close()

    def result(self, *, has_output: bool) -> Turn:
        """Raises Unavailable only when an output is due that the ending's event does not hold."""
        end = self._end
        if not end:
            return self._turn
        try:
            return self._client.turn(self.turn_id)
        except Unavailable:  # a session that is shutting down sends the ending, and then takes no more calls
            if has_output and end.state == "complete" and end.output is msgspec.UNSET:
                raise
        return self._turn.ended_by(end)

    def _note(self, event: ev.AnyEvent) -> None:
        if isinstance(event, ev.Gap):
            self._after = event.next_seq - 1
            self._lines = iter(())  # the ending may be among what is missing, so `connect` must ask
        elif event.seq:
            self._after = event.seq
        if isinstance(event, ev.TurnEnd) and event.turn_id == self.turn_id:
            self._end = event
            self.is_over = True
        elif self._last_seq is not None and self._after >= self._last_seq:
            self.is_over = True
