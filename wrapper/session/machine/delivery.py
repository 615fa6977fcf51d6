"""Getting a turn's words into claude: first its prompt, then each steer."""

import math
from collections import deque
from typing import Literal

from msgspec import Struct, field

from wrapper.claude.signals import Mode
from wrapper.session.machine.messages import Steer

DELIVERY_SECONDS = 20.0
IMAGE_SECONDS = 30.0  # claude scales a large one down as it is pasted
STEER_RECEIPT_SECONDS = 5.0  # older releases send none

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
    keeps_steers: bool = False  # for the prompt that follows this one
    images: int = 0

    def move(self, move: Move, now: float) -> None:
        """A move that the table does not have changes nothing."""
        if state := MOVES.get((self.state, move)):
            self.state, self.since = state, now

    @property
    def has_prompt(self) -> bool:
        return self.state not in ("typing", "entered")

    @property
    def awaits_receipt(self) -> bool:
        return self.state in ("entered", "entered_steer")

    @property
    def is_done(self) -> bool:
        return self.state == "received" and (self.keeps_steers or not self.steers)

    def overdue_at(self, mode: Mode, mode_since: float, *, aborting: bool) -> float:
        if self.state == "received":
            return math.inf
        since = max(self.since, mode_since)
        if self.has_prompt and not aborting:  # a steer waits for as long as an approval is open
            patience = STEER_RECEIPT_SECONDS if self.awaits_receipt else DELIVERY_SECONDS
            return math.inf if mode == "dialog" else since + patience
        if self.state == "entered" and mode_since >= self.since and not aborting:
            # claude has taken it, and runs the user's SessionStart hooks before it says so.
            return math.inf if mode == "busy" else since + DELIVERY_SECONDS
        return self.since + DELIVERY_SECONDS + IMAGE_SECONDS * self.images
