"""A session in memory, behind the client's own seam. A test gives its answers in advance."""

import queue
from collections import defaultdict

import msgspec

from wrapper.protocol import events as ev
from wrapper.protocol.bodies import SessionView


class Answer:
    """Each piece is bytes, or an error to raise."""

    media_type = "application/json"

    def __init__(self, *pieces, status=200, stays_open=False):
        self.status = status
        self.closed = False
        self._pieces = queue.Queue()
        for piece in pieces if stays_open else (*pieces, b""):
            self._pieces.put(piece)

    def add(self, piece):
        self._pieces.put(piece)

    def read(self):
        piece = self._pieces.get()
        if isinstance(piece, Exception):
            raise piece
        return piece

    def close(self):
        self.closed = True
        self._pieces.put(b"")


class Canned:
    name = "api"

    def __init__(self):
        self.requests = []
        self._answers = defaultdict(list)

    def on(self, call, *answers):
        """`call` is a method and a path. Each answer is an Answer, an error or a value. The last repeats."""
        self._answers[call] = list(answers)

    def send(self, method, path, body=b"", headers=None):
        self.requests.append((f"{method} {path}", msgspec.json.decode(body or b"null"), dict(headers or {})))
        answers = self._answers[f"{method} {path.partition('?')[0]}"]
        assert answers, f"nothing answers {method} {path}"
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        if isinstance(answer, Exception):
            raise answer
        return answer if isinstance(answer, Answer) else Answer(msgspec.json.encode(answer))

    def calls(self, start):
        return [call for call, _, _ in self.requests if call.startswith(start)]

    def bodies(self, start):
        return [body for call, body, _ in self.requests if call.startswith(start)]

    def headers(self, start):
        return [headers for call, _, headers in self.requests if call.startswith(start)]


def frame(event):
    if isinstance(event, Exception):
        return event
    return b"data: %b\n\n" % msgspec.json.encode(event)


def stream(*events, stays_open=False):
    return Answer(*map(frame, events), stays_open=stays_open)


def view(last_seq=0, **fields):
    empty = dict.fromkeys(
        ["folder", "activity", "session_id", "turn_id", "last_activity_at", "claude_version"], ""
    )
    usual = {"name": "api", "state": "ready", "state_since": "2026-01-01T00:00:00.000Z", "usage": None}
    return SessionView(**empty | usual | fields, turns_completed=0, turns_queued=0, last_seq=last_seq)


def said(seq, turn_id="mine", time=""):
    where = {"session_id": "", "transcript_uuid": "", "ts": ""}
    return ev.Text(**where, seq=seq, time=time, turn_id=turn_id, role="assistant", text=f"text {seq}")


def ending(seq, turn_id="mine", **fields):
    usual = {
        "origin": "api",
        "state": "complete",
        "stop_reason": "end_turn",
        "final_text": "told",
        "error": "",
    }
    return ev.TurnEnd(**usual | fields, seq=seq, turn_id=turn_id, duration_ms=1, background_tasks=[])
