"""Getting a turn's words into claude: first its prompt, then each steer."""

import math
from collections import deque
from typing import Literal

from msgspec import Struct, field

from wrapper.session.machine.messages import Steer
from wrapper.session.machine.seen import Seen

# How long typing may take, and then claude's receipt. Each takes under a second unless something is stuck.
DELIVERY_SECONDS = 20.0
# Each image adds this much, since claude scales a large one down as it is pasted.
IMAGE_SECONDS = 30.0
# Older releases send no receipt for a steer, so the turn does not wait long for one.
STEER_RECEIPT_SECONDS = 5.0

State = Literal["typing", "entered", "received", "typing_steer", "entered_steer"]
Move = Literal["enter", "receipt", "steer", "give_up"]

MOVES: dict[tuple[State, Move], State] = {
    ("typing", "enter"): "entered",
    ("entered", "receipt"): "received",
    ("received", "steer"): "typing_steer",
    ("typing_steer", "enter"): "entered_steer",
    ("typing_steer", "give_up"): "received",
    ("entered_steer", "receipt"): "received",
    ("entered_steer", "give_up"): "received",
}


class Delivery(Struct):
    state: State
    since: float
    steers: deque[Steer] = field(default_factory=deque)
    keeps_steers: bool = False  # They are meant for the prompt that follows this one.
    images: int = 0
    text: str = ""  # Of the prompt or the steer that is on its way.

    def move(self, move: Move, now: float) -> None:
        """A move that the table does not have changes nothing."""
        if (self.state, move) in MOVES:
            self.state = MOVES[self.state, move]
            self.since = now

    def queue_steer(self, steer: Steer) -> None:
        self.steers.append(steer)

    def cancel_steer(self, steer: Steer) -> None:
        if steer in self.steers:
            self.steers.remove(steer)

    def drop_steers(self) -> None:
        self.steers.clear()

    def begin_steer(self, now: float) -> Steer:
        self.move("steer", now)
        steer = self.steers.popleft()
        self.text = steer.text
        return steer

    @property
    def has_prompt(self) -> bool:
        return self.state not in ("typing", "entered")

    @property
    def awaits_receipt(self) -> bool:
        return self.state in ("entered", "entered_steer")

    @property
    def has_steer_to_type(self) -> bool:
        return self.state == "received" and bool(self.steers) and not self.keeps_steers

    @property
    def is_done(self) -> bool:
        return self.state == "received" and not self.has_steer_to_type

    def overdue_at(self, seen: Seen, *, aborting: bool) -> float:
        if self.state == "received":
            return math.inf
        plain_limit = self.since + DELIVERY_SECONDS + IMAGE_SECONDS * self.images
        if aborting:
            return plain_limit
        if self.has_prompt:
            return self._steer_overdue_at(seen)
        if self.state == "entered" and seen.since >= self.since:
            # claude has taken the prompt, and runs the user's SessionStart hooks before it says so.
            return math.inf if seen.mode == "busy" else seen.since + DELIVERY_SECONDS
        return plain_limit

    def _steer_overdue_at(self, seen: Seen) -> float:
        if seen.mode == "dialog":
            return math.inf  # A steer waits for as long as an approval is open.
        patience = STEER_RECEIPT_SECONDS if self.awaits_receipt else DELIVERY_SECONDS
        return max(self.since, seen.since) + patience
