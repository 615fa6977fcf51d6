"""What to tell a person of each event. `pretty.py` lays it out."""

from dataclasses import dataclass

import msgspec
from msgspec import UNSET

from wrapper.protocol import events as ev
from wrapper.text import display
from wrapper.text.call_tracker import CallTracker
from wrapper.text.display import BOLD, CYAN, DIM, GREEN, RED, YELLOW, as_text, one_line, request_text
from wrapper.text.escaping import neutralise
from wrapper.transcript.records import outcomes
from wrapper.transcript.records.commands import without_colours
from wrapper.transcript.records.prose_fields import ATTACHMENT

LEVEL_STYLES = {"debug": DIM, "info": DIM, "warning": YELLOW, "error": RED}
DECIDERS = {
    "timeout": ": nobody answered in time",
    "terminal": " at the terminal",
    "hook": " by a hook",
    "policy": ": nobody is asked in this turn",
}
# How many lines of each kind of text are shown.
PROSE_LINES, PROMPT_LINES, THOUGHT_LINES, RESULT_LINES, FAILURE_LINES = 200, 12, 4, 5, 12
PROGRESS_LINES = 3


@dataclass
class Entry:
    mark: str
    text: str
    style: str = ""
    title: str = ""  # in bold, before the text
    lines: int = PROSE_LINES  # 0 for all of them
    wraps: bool = True  # or else each long line is cut
    rail: str = " "  # under the mark


class Entries:
    """One for each stream of events, since it remembers what it has told."""

    def __init__(self, *, shorten: bool) -> None:
        self._shorten = shorten
        self._last_said = ""
        self._last_warning = ""
        self._is_up = False
        self._has_failed_check = False
        self.calls = CallTracker()

    def of(self, event: ev.AnyEvent) -> list[Entry]:
        entries = self._stream(event) if isinstance(event, ev.StreamEvent) else self._own(event)
        if isinstance(event, ev.ToolResult) and (call := self.calls.heading_for(event)):
            entries.insert(0, _heading(call))
        if entries:
            self.calls.note_shown(event)
        return entries

    def _stream(self, event: ev.TranscriptEvent) -> list[Entry]:
        match event:
            case ev.Text() if event.turn_id and outcomes.is_interrupt_marker(event):
                return []  # The turn's end tells what stopped it.
            case ev.Text(tasks=[*tasks]) if any(task.cause for task in tasks):
                return [entry for task in tasks for entry in _task_ending(task)]
            case ev.Text(role="user") if self._repeats_failed_check(event.text):
                return [Entry("·", "the failure goes back to the model", DIM)]
            case ev.Text(role="user"):
                return _user_text(event)
            case ev.Text(text=text, injected=True):  # claude's own words, such as an API error
                if not event.agent_id:
                    self._last_warning = text.strip()
                return [Entry("!", text, YELLOW, lines=FAILURE_LINES)]
            case ev.Text(text=text) if event.agent_id:
                return [Entry("●", text, lines=PROMPT_LINES)]
            case ev.Text(text=text):
                self._last_said = text.strip()
                return [Entry("●", text)]
            case ev.Thinking(text=text):
                return [Entry("∴", text, DIM, lines=THOUGHT_LINES)] if text.strip() else []
            case ev.ToolUse():
                call = _on_one_line(event.summary or "")
                return [Entry("▸", call, CYAN, event.tool, lines=1, wraps=False)]
            case ev.ToolResult():
                said = "\n".join(
                    [event.full_content or event.content, *map(_binary, event.attachments)]
                ).strip("\n")
                said = without_colours((self._shorten and event.summary) or said)
                if event.is_error:
                    return [Entry("✗", said or "failed", RED, lines=FAILURE_LINES, wraps=False, rail="│")]
                return [Entry("│", said or "(no output)", DIM, lines=RESULT_LINES, wraps=False, rail="│")]
            case ev.Binary():
                return [Entry("·", _binary(event), DIM)]
            case ev.Raw():
                said = f"({event.parse_error}) {event.raw_line}"
                return [Entry("!", said, YELLOW, "unreadable", lines=1, wraps=False)]
        if isinstance(event, ev.MessageEnd):
            return []
        if event.summary is not UNSET:
            return _user_text(event)
        text = without_colours(event.text or "").strip()
        if self._shorten and not (text or event.level == "debug" or event.stream_type == ATTACHMENT):
            return []
        what = f"{event.stream_type} {event.subtype}".strip()
        return [Entry("·", f"{what}: {text}" if text else what, DIM, lines=THOUGHT_LINES)]

    def _own(self, event: ev.Event) -> list[Entry]:
        match event:
            case ev.Delta(stream_type="text"):
                return [Entry("●", event.text, lines=0)]
            case ev.Delta():
                return [Entry("∴", event.text, DIM, lines=0)]
            case ev.SessionState():
                return self._state(event.state, event.activity)
            case ev.TurnStart():
                self._has_failed_check = False
                self._last_said = self._last_warning = ""
                who = {"terminal": "typed at the terminal", "agent": "claude goes on by itself"}
                return [Entry("·", who[event.origin], DIM)] if event.origin in who else []
            case ev.TurnEnd():
                # A command's output, or an answer whose transcript is not streamed.
                unseen = event.final_text.strip() not in ("", self._last_said, self._last_warning)
                error = "" if event.error.strip() == self._last_warning else event.error
                return [Entry("●", event.final_text)] * unseen + [_ending(event, error)]
            case ev.ApprovalRequest():
                title = "question" if event.kind == "question" else f"approve {event.tool}?"
                asked = request_text(event.kind, event.input)
                heading = Entry(
                    "?",
                    f"({event.approval_id[:8]}){display.uses_secrets(event.secrets or [])}",
                    YELLOW,
                    title,
                )
                return [heading, Entry("│", asked, YELLOW, lines=0, rail="│")] if asked else [heading]
            case ev.ApprovalResult():
                return [_decision(event)]
            case ev.VerifyStart():
                title = "check" if event.attempt == 1 else f"check, try {event.attempt}"
                return [Entry("▸", _on_one_line(event.command), CYAN, title, lines=1, wraps=False)]
            case ev.VerifyEnd():
                self._has_failed_check = not event.passed
                return self._check_ending(event)
            case ev.Intervention():
                return [Entry("·", f"{event.kind} by {event.caller}", DIM)]
            case ev.ClaudeExit():
                return [] if event.expected else [Entry("✗", event.how, RED, "claude")]
            case ev.Stall():
                said = f"for {display.duration(event.quiet_seconds)} ({event.activity})"
                return [Entry("!", said, YELLOW, "no progress"), *_printed(event.text or "")]
            case ev.ToolProgress():
                call = _on_one_line(self.calls.in_words(event.tool_use_id))
                lines = event.text.split("\n")[-PROGRESS_LINES if self._shorten else 0 :]
                said = f"running for {display.duration(event.seconds)}: {call}"
                return [Entry("·", said, DIM, lines=1, wraps=False), *_printed("\n".join(lines))]
            case ev.SetupEnd():
                lines = event.text.split("\n")[-PROGRESS_LINES if self._shorten else 0 :]
                said = f"{event.msg} ({display.elapsed(event.duration_ms / 1000)})"
                return [Entry("·", said, DIM), *_printed("\n".join(lines))]
            case ev.Output():
                its_call = self.calls.heading_for_output(event.tool_use_id)
                return [_heading(its_call), *_printed(event.text)] if its_call else _printed(event.text)
            case ev.TranscriptGap():
                return [Entry("!", f"({event.cause})", RED, event.msg)]
        return _log(event)

    def _repeats_failed_check(self, text: str) -> bool:
        """Its output has just been shown."""
        return self._shorten and self._has_failed_check and text.startswith(ev.RETRY_OPENING)

    def _check_ending(self, event: ev.VerifyEnd) -> list[Entry]:
        """A check says at the end of its output how it went, so a long one loses its start."""
        said = f"{event.msg} ({display.elapsed(event.duration_ms / 1000)})"
        ending = Entry("✓", said, GREEN) if event.passed else Entry("✗", said, YELLOW)
        lines = event.text.strip("\n").splitlines()
        if self._shorten:
            lines = lines[-(RESULT_LINES if event.passed else FAILURE_LINES) :]
        if not lines:
            return [ending]
        return [Entry("│", "\n".join(lines), DIM, lines=0, wraps=False, rail="│"), ending]

    def _state(self, state: str, activity: str) -> list[Entry]:
        was_up, self._is_up = self._is_up, state in ("ready", "busy") or (state == "waiting" and self._is_up)
        if state == "waiting":
            said = "at a dialog, which `ccw attach` shows"
            return [Entry("?", said, YELLOW, "waiting")] if activity == "dialog" else []
        if self._is_up:
            return [] if was_up or state == "busy" else [Entry("·", "ready", DIM)]
        return [Entry("·", {"booting": "starting claude", "dead": "ended"}.get(state, state), DIM)]


def _on_one_line(call: str) -> str:
    return neutralise(call, exact=True).strip().replace("\n", " ⏎ ")


def _heading(call: str) -> Entry:
    return Entry("↳", _on_one_line(call), DIM, lines=1, wraps=False)


def _printed(last_lines: str) -> list[Entry]:
    plain = without_colours(last_lines)
    return [Entry("│", plain, DIM, wraps=False, rail="│")] if plain.strip() else []


def _user_text(event: ev.Text | ev.Passthrough) -> list[Entry]:
    text, summary, is_command = event.text or "", event.summary, event.is_command
    if summary is UNSET or is_command:
        return [Entry("❯", summary or text, BOLD, lines=PROMPT_LINES)]  # noqa: RUF001
    return [Entry("·", one_line(without_colours(summary)), DIM, lines=1, wraps=False)] if summary else []


def _task_ending(task: ev.TaskReport) -> list[Entry]:
    cause = Entry("✗", task.cause or f"{task.id} {task.status}", RED, lines=FAILURE_LINES)
    if task.status != "failed":
        cause.mark, cause.style = "·", DIM
    if not task.output:
        return [cause]
    last_lines = task.output.split("\n")[-FAILURE_LINES:]
    return [cause, *_printed("\n".join(last_lines))]


def _ending(event: ev.TurnEnd, error: str) -> Entry:
    facts = [display.elapsed(event.duration_ms / 1000)]
    if event.usage and event.usage != ev.Usage():
        facts.append(display.tokens(msgspec.structs.asdict(event.usage)))
    if event.cost_usd:
        facts.append(display.cost_in_words(event.cost_usd, is_guess=event.unknown_price is True))
    if tasks := event.background_tasks:
        facts.append(f"{len(tasks)} still in the background")
    if event.denials:
        facts.append(f"{len(event.denials)} denied")
    if event.state == "complete":
        if event.verification:
            facts.append("verified")
        return Entry("✓", f"in {' · '.join(facts)}", GREEN, "done")
    said = f"({event.stop_reason}) after {' · '.join(facts)}\n{error}"
    return Entry("✗", said, RED, "failed", lines=FAILURE_LINES)


def _decision(event: ev.ApprovalResult) -> Entry:
    tool = event.tool
    how = DECIDERS.get(event.decided_by, "")
    if event.decision == "allow":
        how += f", and from now on {one_line(event.rule)}" if event.rule else ""
        how += " (saved for the repository)" if event.saved else ""
        how += f", edited to:\n{request_text('tool', event.input)}" if event.input else ""
        return Entry("✓", ("answered" if event.kind == "question" else f"{tool} allowed") + how, GREEN)
    if event.decision == "deny":
        return Entry("✗", f"{tool} denied{how}", RED)
    return Entry("·", f"{tool} no longer waits for approval", DIM)


def _log(event: ev.Event) -> list[Entry]:
    level = event.level
    style = LEVEL_STYLES.get(level, "")
    given = event.fields if isinstance(event, ev.Log) else msgspec.to_builtins(event)
    fields = {
        name: as_text(value) for name, value in given.items() if name not in ev.ENVELOPE and value != ""
    }
    blocks = {name: text for name, text in fields.items() if name in ("screen", "exception") or "\n" in text}
    inline = "".join(f"  {name}={text}" for name, text in fields.items() if name not in blocks)
    mark = {"warning": "!", "error": "✗"}.get(level, "·")
    return [Entry(mark, event.msg + inline, style)] + [
        Entry("│", f"{name}:\n{text}", DIM, wraps=name != "screen", rail="│") for name, text in blocks.items()
    ]


def _binary(described: ev.Binary | ev.Attachment) -> str:
    return f"[{described.media_type}, {display.count(described.bytes)} bytes]"
