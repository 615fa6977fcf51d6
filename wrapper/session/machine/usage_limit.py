"""A subscription's usage limit: clear -> hit -> will_continue, if claude means to go on after the reset."""

from typing import Literal

from msgspec import Struct


class UsageLimit(Struct):
    state: Literal["clear", "hit", "will_continue"] = "clear"
    until: int = 0  # In seconds since 1970.

    @property
    def is_reached(self) -> bool:
        return self.state != "clear"

    def hit(self, until: int) -> None:
        self.until = until
        if self.state == "clear":  # claude does not announce a wait again that is already set.
            self.state = "hit"

    def claude_will_continue(self) -> None:
        if self.is_reached:
            self.state = "will_continue"

    def clear(self) -> None:
        self.state = "clear"
