"""Enters one prompt at a time, for as long as the state machine still wants it entered."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

import anyio
import structlog
from anyio.abc import TaskGroup

from wrapper.base.threads import off_loop
from wrapper.claude.input import attachments
from wrapper.claude.input.keyboard import Keyboard
from wrapper.session.machine import messages as msg
from wrapper.session.machine.delivery import DELIVERY_SECONDS
from wrapper.session.machine.turn_machine import Machine
from wrapper.session.viewers import Viewers

log = structlog.get_logger()


class PromptEntry:
    def __init__(
        self, machine: Machine, viewers: Viewers, step: Callable[[msg.Input], None], tasks: TaskGroup
    ) -> None:
        self._machine = machine
        self._viewers = viewers
        self._step = step
        self._tasks = tasks
        self._typing: anyio.CancelScope | None = None  # until Enter is pressed

    def start(self, keyboard: Keyboard, order: msg.Type) -> None:
        if self._typing:
            self._typing.cancel()
        self._typing = anyio.CancelScope()
        self._tasks.start_soon(self._type, keyboard, order, self._typing)

    def stop_unless_wanted(self) -> None:
        turn = self._machine.turn
        is_wanted = self._machine.phase == "up" and turn is not None and turn.is_delivering
        if self._typing and not is_wanted:
            self._typing.cancel()

    async def _type(self, keyboard: Keyboard, order: msg.Type, scope: anyio.CancelScope) -> None:
        turn = self._machine.turn

        def may_dismiss() -> bool:
            """A dialog in a steer's way is part of the running work, and one that a person sees is theirs."""
            return not order.is_steer and not self._viewers.attended

        def entered() -> None:
            # What is left is to give a person's draft back, and that may outlast the turn.
            self._typing = None
            scope.deadline = anyio.current_time() + DELIVERY_SECONDS
            self._step(msg.Entered())

        def received() -> bool:
            if turn is None or turn is not self._machine.turn:
                return True  # The turn is over, so there is no receipt to wait for.
            return not turn.awaits_receipt

        # After a disk error nothing is entered, and the turn fails as not delivered.
        with scope, logging_disk_errors():
            try:
                for file in (*order.pdfs, *order.images):
                    await off_loop(partial(attachments.check, file))
                await keyboard.submit(
                    order.text,
                    images=order.images,
                    at_rest=not order.is_steer,
                    may_dismiss=may_dismiss,
                    is_attended=lambda: self._viewers.attended,
                    entered=entered,
                    received=received,
                )
            except attachments.NotTaken as refusal:
                self._step(msg.NotTaken(str(refusal)))


@contextlib.contextmanager
def logging_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        log.error("cannot write in the temporary folder", cause=error.strerror)
