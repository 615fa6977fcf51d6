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


class Typist:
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
        if self._typing and not (self._machine.phase == "up" and turn and turn.delivery.state != "received"):
            self._typing.cancel()

    async def _type(self, keyboard: Keyboard, order: msg.Type, scope: anyio.CancelScope) -> None:
        turn = self._machine.turn

        def entered() -> None:
            # What is left is to give a person's draft back, and that may outlast the turn.
            self._typing, scope.deadline = None, anyio.current_time() + DELIVERY_SECONDS
            self._step(msg.Entered())

        with scope, logging_disk_errors():  # the turn then fails as not delivered
            try:
                for file in (*order.pdfs, *order.images):
                    await off_loop(partial(attachments.check, file))
                await keyboard.submit(
                    order.text,
                    images=order.images,
                    at_rest=not order.is_steer,
                    may_dismiss=lambda: not (order.is_steer or self._viewers),
                    entered=entered,
                    received=lambda: (
                        not turn or turn is not self._machine.turn or not turn.delivery.awaits_receipt
                    ),
                )
            except attachments.NotTaken as refusal:
                self._step(msg.NotTaken(str(refusal)))


@contextlib.contextmanager
def logging_disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        log.error("cannot write in the temporary folder", cause=error.strerror)
