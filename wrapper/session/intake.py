"""What callers ask of turns: it is checked here, recorded, and then given to the machine."""

import json
from collections import deque
from collections.abc import Callable
from pathlib import Path

import anyio

from wrapper.claude.input import attachments, prompt
from wrapper.config.settings import http_url
from wrapper.feed.live import Feed
from wrapper.protocol.bodies import MessageRequest
from wrapper.protocol.events import Intervention
from wrapper.protocol.turns import Turn, valid_traceparent
from wrapper.session.costs.billing import Costs
from wrapper.session.machine import messages as msg
from wrapper.session.machine.steps import with_schema
from wrapper.session.machine.turn_machine import Machine
from wrapper.session.mod_link import Mod
from wrapper.session.refusal import BadInput, Conflict, NotReady, Unknown
from wrapper.session.turns import output_schema
from wrapper.session.turns.turn_log import Turns, new_id
from wrapper.terminal.scratch import Scratch

# Queued turns wait in memory, and their attachments in the temporary folder, so both have a bound.
MAX_QUEUED = 100
MAX_QUEUED_CHARACTERS = 16 * 1024 * 1024
MAX_ATTACHED_BYTES = 128 * 1024 * 1024
# The most steers that can wait in one turn. They wait only while claude shows a dialog.
MAX_STEERS = 16
# The ids of this many steers are kept, so that a caller can repeat a request whose answer it missed.
REMEMBERED_STEERS = 1000
# Each check of a schema is a process of its own, so only a few run at once.
MAX_VALIDATORS = 2


class Intake:
    def __init__(
        self,
        machine: Machine,
        turns: Turns,
        costs: Costs,
        mod: Mod,
        feed: Feed,
        scratch: Scratch,
        step: Callable[[msg.Input], None],
    ) -> None:
        self._machine = machine
        self._turns = turns
        self._costs = costs
        self._mod = mod
        self._feed = feed
        self._scratch = scratch
        self._step = step
        self._steered: deque[tuple[str, str]] = deque(maxlen=REMEMBERED_STEERS)
        self._attached_bytes: dict[str, int] = {}
        self._validators = anyio.CapacityLimiter(MAX_VALIDATORS)
        # The last schema that passed its check. A caller tends to use one for all its tasks.
        self._sound_schema = ""

    async def submit(
        self,
        message: MessageRequest,
        caller: str,
        *,
        key: str = "",
        traceparent: str = "",
        lingers: msg.Linger | None = None,
    ) -> str:
        """Returns the turn's id. A request with the `key` of an earlier one gets that one's id."""
        text = _words_of(message)
        schema = _schema_of(message)
        if schema and not self._turns.by_key(key):
            await self._check_schema(schema)
        await self._feed.renderer.search_ahead([text, message.metadata])
        # Nothing waits from here on, so two requests with one key cannot both get through.
        earlier = self._turns.by_key(key)
        if earlier:
            return earlier
        self._check_room(message)
        turn = Turn(turn_id=new_id(), caller=caller, text=text, metadata=message.metadata or {})
        turn.traceparent = valid_traceparent(traceparent)
        files = self._attach(turn.turn_id, message)
        self._costs.submitted(turn.turn_id, message.max_cost_usd, is_command=message.command is not None)
        self._turns.accept(
            turn, message.on_approval or "ask", key=key, callback_url=message.callback_url or ""
        )
        self._step(_submission(turn, message, schema, files, lingers))
        self._feed.journal.commit()
        return turn.turn_id

    def ended(self, turn_id: str) -> None:
        if turn_id in self._attached_bytes:
            del self._attached_bytes[turn_id]
            attachments.remove(self._scratch, turn_id)

    def steer(self, text: str, caller: str, *, turn_id: str = "", steer_id: str = "") -> str:
        """With ids, the words reach only that turn, and only once."""
        _check(prompt.check_text, text)
        if (turn_id, steer_id) in self._steered:
            return turn_id
        if turn_id and turn_id != self._machine.turn_id:
            raise Conflict("that turn is not running")
        turn = self._machine.turn
        if not turn or not turn.takes_steers or self._machine.phase != "up":
            raise Conflict("no turn is running")
        if len(turn.waiting_steers) >= MAX_STEERS:
            raise Conflict("too many steers are waiting")
        steer = msg.Steer(prompt.as_words(text), steer_id or new_id())
        self._steered.append((turn.turn_id, steer.id))
        self._feed.emit([Intervention(turn_id=turn.turn_id, kind="steer", caller=caller)])
        self._step(steer)
        return turn.turn_id

    def waiting_steers(self, turn_id: str) -> list[msg.Steer]:
        turn = self._machine.turn
        if turn and turn.turn_id == turn_id:
            return turn.waiting_steers
        return []

    def cancel_steer(self, turn_id: str, steer_id: str) -> msg.Steer:
        for steer in self.waiting_steers(turn_id):
            if steer.id == steer_id:
                self._step(msg.CancelSteer(steer))
                return steer
        if (turn_id, steer_id) in self._steered:
            raise Conflict("that steer is no longer waiting")
        raise Unknown("no such steer")

    def cancel(self, turn_id: str, caller: str) -> None:
        turn = self._turns.get(turn_id)
        if turn and not turn.ended:
            self._feed.emit([Intervention(turn_id=turn_id, kind="cancel", caller=caller)])
            self._step(msg.Cancel(turn_id))

    def interrupt(self, caller: str) -> None:
        turn_id = self._machine.turn_id
        if turn_id:
            self._feed.emit([Intervention(turn_id=turn_id, kind="interrupt", caller=caller)])
            self._step(msg.Interrupt())

    async def _check_schema(self, schema: str) -> None:
        if schema != self._sound_schema:
            verdict = await anyio.to_thread.run_sync(
                output_schema.examine, schema, abandon_on_cancel=True, limiter=self._validators
            )
            if verdict.problem:
                raise BadInput(f"outputSchema: {verdict.problem}")
            self._sound_schema = schema

    def _check_room(self, message: MessageRequest) -> None:
        machine = self._machine
        waiting = machine.queue
        if machine.phase in ("stopping", "dead"):
            raise NotReady("the session is stopping")
        if message.max_cost_usd and self._mod.why_absent:
            raise BadInput(f"maxCostUsd cannot be kept: {self._mod.why_absent}")
        if message.verify and not machine.check_tries:
            raise BadInput("verify needs a check, and this session was started without CCW_VERIFY")
        if machine.phase != "up" and not message.queue:
            raise NotReady("claude is not ready yet")
        if (machine.turn or waiting) and not message.queue:
            raise Conflict("a turn is running; wait for it, or set queue")
        characters = sum(len(turn.text) for turn in waiting)
        if len(waiting) >= MAX_QUEUED or characters > MAX_QUEUED_CHARACTERS:
            raise Conflict("the queue is full")

    def _attach(self, turn_id: str, message: MessageRequest) -> list[Path]:
        if not message.attachments:
            return []
        size = sum(len(file.data) for file in message.attachments)
        if size + sum(self._attached_bytes.values()) > MAX_ATTACHED_BYTES:
            raise Conflict("the queue is full of attachments")
        self._attached_bytes[turn_id] = size
        try:
            return attachments.save(self._scratch, turn_id, message.attachments)
        except OSError as error:
            self.ended(turn_id)
            raise NotReady(
                f"cannot write the attachments in the temporary folder: {error.strerror}"
            ) from None


def _words_of(message: MessageRequest) -> str:
    """Raises BadInput unless the message makes sense by itself."""
    if (message.text is None) == (message.command is None):
        raise BadInput("give either text or command")
    if message.command is not None and (message.attachments or message.output_schema is not None):
        raise BadInput("attachments and outputSchema go with text, not with a command")
    if message.callback_url:
        _check(http_url, message.callback_url, "callbackUrl ")
    if message.command is not None:
        _check(prompt.check_command, message.command)
        return message.command
    text = message.text or ""
    _check(prompt.check_text, text)
    return text


def _schema_of(message: MessageRequest) -> str:
    if message.output_schema is None:
        return ""
    return json.dumps(message.output_schema, ensure_ascii=False)


def _submission(
    turn: Turn, message: MessageRequest, schema: str, files: list[Path], lingers: msg.Linger | None
) -> msg.Submit:
    """The turn as the machine takes it, with the text that claude is to get."""
    is_command = message.command is not None
    text = turn.text
    if not is_command:
        text = attachments.with_pdfs(prompt.as_words(text), files)
    if schema:
        text = with_schema(text, schema)
    return msg.Submit(
        turn.turn_id,
        text,
        is_command=is_command,
        timeout=message.timeout_seconds,
        lingers=lingers,
        fresh=message.fresh,
        asks_nobody=message.on_approval == "deny",
        schema=schema,
        verify=message.verify,
        images=tuple(path for path in files if not attachments.is_pdf(path)),
        pdfs=tuple(path for path in files if attachments.is_pdf(path)),
    )


def _check(check: Callable[[str], object], text: str, field: str = "") -> None:
    try:
        check(text)
    except ValueError as error:
        raise BadInput(f"{field}{error}") from None
