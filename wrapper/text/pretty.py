"""Events as lines for people. The `pretty` log format, `ccw watch` and `ccw send` all print with this.

Only an entry's first line starts at the margin, so nothing that an agent writes can pass for an entry.
"""

import os
import re
import textwrap
from dataclasses import dataclass
from datetime import datetime

import msgspec
from msgspec import UNSET

from wrapper.protocol import events as ev
from wrapper.text.display import (
    BOLD,
    CYAN,
    DIM,
    GREEN,
    MASKED,
    RED,
    YELLOW,
    as_text,
    clip,
    count,
    dollars,
    duration,
    one_line,
    paint,
    request_text,
    tokens,
    uses_secrets,
    width,
)
from wrapper.text.escaping import neutralise
from wrapper.transcript import authorship, tools

LEVEL_STYLES = {"debug": DIM, "info": DIM, "warning": YELLOW, "error": RED}
DECIDERS = {
    "timeout": ": nobody answered in time",
    "terminal": " at the terminal",
    "hook": " by a hook",
    "policy": ": nobody is asked in this turn",
}
PIPE_COLUMNS, MIN_COLUMNS = 160, 20
MAX_WRAPPED = 100_000  # textwrap takes quadratic time on one long word
# How many lines of each kind of text are shown.
PROSE_LINES, PROMPT_LINES, THOUGHT_LINES, RESULT_LINES, FAILURE_LINES = 200, 12, 4, 5, 12
_MASK = re.compile(r"\[REDACTED:[^\]\s]{1,80}\]|\[code redacted\]")
_COLOURS = re.compile(r"\x1b\[[\d;]*m")


@dataclass
class _Entry:
    mark: str
    text: str
    style: str = ""
    title: str = ""  # in bold, before the text
    lines: int = PROSE_LINES  # 0 for all of them
    wraps: bool = True  # or else each long line is cut
    rail: str = " "  # under the mark


class Pretty:
    """One for each stream of events, since it remembers what it has shown."""

    def __init__(self, *, colour: bool, fd: int = 1, shorten: bool = True) -> None:
        self._colour = colour
        self._fd = fd
        self._shorten = shorten
        self._last_said = ""
        self._is_up = False

    def render(self, event: ev.AnyEvent, label: str = "", label_style: str = "") -> str:
        """Whole lines, or "" for an event that tells a person nothing."""
        entries = self._stream(event) if isinstance(event, ev.StreamEvent) else self._own(event)
        clock = _clock((isinstance(event, ev.StreamEvent) and event.ts) or event.time)
        margin = " " * (len(clock) + 1)
        shown_label = f"{self._paint(label, label_style)} " if label else ""
        indent = "  ┆ " if isinstance(event, ev.StreamEvent | ev.Delta) and event.agent_id else ""
        taken = len(margin) + len(label) + bool(label) + len(indent) + 2
        out: list[str] = []
        for entry in entries:
            for number, line in enumerate(self._lines(entry, taken)):
                start = margin if out or entry.rail != " " else f"{self._paint(clock, DIM)} "
                mark = self._paint(entry.rail.strip() if number else entry.mark, entry.style) or " "
                out.append(f"{start}{shown_label}{self._paint(indent, DIM)}{mark} {line}".rstrip() + "\n")
        return "".join(out)

    def _stream(self, event: ev.TranscriptEvent) -> list[_Entry]:
        match event:
            case ev.Text(text=text) if event.role == "user":
                return _user_text(event)
            case ev.Text(text=text) if event.agent_id:
                return [_Entry("●", text, lines=PROMPT_LINES)]
            case ev.Text(text=text):
                self._last_said = text.strip()
                return [_Entry("●", text)]
            case ev.Thinking(text=text):
                return [_Entry("∴", text, DIM, lines=THOUGHT_LINES)] if text.strip() else []
            case ev.ToolUse():
                call = event.summary or tools.summary(event.input)  # 0.1.0 stored none
                call = neutralise(call, exact=True).strip().replace("\n", " ⏎ ")
                return [_Entry("▸", call, CYAN, event.tool, lines=1, wraps=False)]
            case ev.ToolResult():
                said = "\n".join(
                    [event.full_content or event.content, *map(_binary, event.attachments)]
                ).strip("\n")
                said = (self._shorten and event.summary) or said
                if event.is_error:
                    return [_Entry("✗", said or "failed", RED, lines=FAILURE_LINES, wraps=False, rail="│")]
                return [_Entry("│", said or "(no output)", DIM, lines=RESULT_LINES, wraps=False, rail="│")]
            case ev.Binary():
                return [_Entry("·", _binary(event), DIM)]
            case ev.Raw():
                said = f"({event.parse_error}) {event.raw_line}"
                return [_Entry("!", said, YELLOW, "unreadable", lines=1, wraps=False)]
        if isinstance(event, ev.MessageEnd):
            return []
        if event.summary is not UNSET:
            return _user_text(event)
        text = _COLOURS.sub("", event.text or "").strip()
        if self._shorten and not (text or event.level == "debug" or event.stream_type == "attachment"):
            return []
        what = f"{event.stream_type} {event.subtype}".strip()
        return [_Entry("·", f"{what}: {text}" if text else what, DIM, lines=THOUGHT_LINES)]

    def _own(self, event: ev.Event) -> list[_Entry]:
        match event:
            case ev.Delta(stream_type="text"):
                return [_Entry("●", event.text, lines=0)]
            case ev.Delta():
                return [_Entry("∴", event.text, DIM, lines=0)]
            case ev.SessionState():
                return self._state(event.state, event.activity)
            case ev.TurnStart():
                self._last_said = ""
                who = {"terminal": "typed at the terminal", "agent": "claude goes on by itself"}
                return [_Entry("·", who[event.origin], DIM)] if event.origin in who else []
            case ev.TurnEnd():
                # A command's output, or an answer whose transcript is not streamed.
                unseen = event.final_text.strip() not in ("", self._last_said)
                return [_Entry("●", event.final_text)] * unseen + [_ending(event)]
            case ev.ApprovalRequest():
                title = "question" if event.kind == "question" else f"approve {event.tool}?"
                asked = request_text(event.kind, event.input)
                heading = _Entry(
                    "?", f"({event.approval_id[:8]}){uses_secrets(event.secrets or [])}", YELLOW, title
                )
                return [heading, _Entry("│", asked, YELLOW, lines=0, rail="│")] if asked else [heading]
            case ev.ApprovalResult():
                return [_decision(event)]
            case ev.Intervention():
                return [_Entry("·", f"{event.kind} by {event.caller}", DIM)]
            case ev.ClaudeExit():
                code = event.exit_code
                how = f"exited with status {code}" if code >= 0 else f"was killed by signal {-code}"
                return [] if event.expected else [_Entry("✗", how, RED, "claude")]
            case ev.Stall():
                said = f"for {duration(event.quiet_seconds)} ({event.activity})"
                return [_Entry("!", said, YELLOW, "no progress")]
        return _log(event)

    def _state(self, state: str, activity: str) -> list[_Entry]:
        was_up, self._is_up = self._is_up, state in ("ready", "busy") or (state == "waiting" and self._is_up)
        if state == "waiting":
            said = "at a dialog, which `ccw attach` shows"
            return [_Entry("?", said, YELLOW, "waiting")] if activity == "dialog" else []
        if self._is_up:
            return [] if was_up or state == "busy" else [_Entry("·", "ready", DIM)]
        return [_Entry("·", {"booting": "starting claude", "dead": "ended"}.get(state, state), DIM)]

    def _lines(self, entry: _Entry, taken: int) -> list[str]:
        columns = self._terminal_columns()
        room = max((columns or PIPE_COLUMNS) - taken, MIN_COLUMNS)
        shorten = self._shorten and entry.lines > 0
        title = one_line(entry.title)
        source = f"{title} {entry.text}".rstrip() if title else entry.text.strip("\n").rstrip()
        pieces = source.split("\n", entry.lines if shorten else -1)
        left_out = pieces.pop().count("\n") + 1 if shorten and len(pieces) > entry.lines else 0
        lines: list[str] = []
        for piece in pieces:
            if shorten and len(lines) >= entry.lines:
                left_out += 1
                continue
            if shorten:
                piece = clip(piece, room * entry.lines * 2)  # bounds the work on one huge line
            line = neutralise(piece.removesuffix("\r")).expandtabs(4)
            if shorten and not entry.wraps:
                lines.append(clip(line, room))
            else:
                lines += _wrap(line, room) if columns and len(line) < MAX_WRAPPED else [line]
        if shorten and len(lines) > entry.lines:
            left_out += len(lines) - entry.lines
            del lines[entry.lines :]
        # A tool call is told by its mark and its name. The rest of its line stays plain.
        style = "" if entry.style == CYAN else entry.style
        shown = [self._paint_text(line, style) for line in lines]
        if title and lines[0].startswith(title):
            rest = self._paint_text(lines[0].removeprefix(title), style)
            shown[0] = self._paint(title, f"{BOLD};{entry.style}") + rest
        more = f"… {left_out:,} more line{'s' * (left_out > 1)}"
        return [*shown, self._paint(more, DIM)] if left_out else shown

    def _terminal_columns(self) -> int:
        try:
            return os.get_terminal_size(self._fd).columns
        except OSError:
            return 0

    def _paint(self, text: str, style: str) -> str:
        return paint(text, style) if self._colour else text

    def _paint_text(self, line: str, style: str) -> str:
        if not self._colour:
            return line
        resume = f"\x1b[{style}m" if style else ""
        return paint(_MASK.sub(lambda mask: f"\x1b[0m{paint(mask[0], MASKED)}{resume}", line), style)


def _user_text(event: ev.Text | ev.Passthrough) -> list[_Entry]:
    text, summary, is_command = event.text or "", event.summary, event.is_command
    if summary is UNSET and isinstance(event, ev.Text) and (event.injected or authorship.is_injected(text)):
        summary, is_command = authorship.summarise(text)  # stored by 0.1.0, whose events did not say
    if summary is UNSET or is_command:
        return [_Entry("❯", summary or text, BOLD, lines=PROMPT_LINES)]  # noqa: RUF001
    return [_Entry("·", one_line(_COLOURS.sub("", summary)), DIM, lines=1, wraps=False)] if summary else []


def _ending(event: ev.TurnEnd) -> _Entry:
    seconds = event.duration_ms / 1000
    facts = [f"{seconds:.1f}s" if seconds < 10 else duration(seconds)]
    if any(spent := tokens(msgspec.structs.asdict(event.usage or ev.Usage()))):
        facts.append(f"{count(spent[0])} tokens in, {count(spent[1])} out")
    if event.cost_usd:
        facts.append(dollars(event.cost_usd))
    if tasks := event.background_tasks:
        facts.append(f"{len(tasks)} still in the background")
    if event.denials:
        facts.append(f"{len(event.denials)} denied")
    if event.state == "complete":
        return _Entry("✓", f"in {' · '.join(facts)}", GREEN, "done")
    said = f"({event.stop_reason}) after {' · '.join(facts)}\n{event.error}"
    return _Entry("✗", said, RED, "failed", lines=FAILURE_LINES)


def _decision(event: ev.ApprovalResult) -> _Entry:
    tool = event.tool
    how = DECIDERS.get(event.decided_by, "")
    if event.decision == "allow":
        how += f", and from now on {one_line(event.rule)}" if event.rule else ""
        how += f", edited to:\n{request_text('tool', event.input)}" if event.input else ""
        return _Entry("✓", ("answered" if event.kind == "question" else f"{tool} allowed") + how, GREEN)
    if event.decision == "deny":
        return _Entry("✗", f"{tool} denied{how}", RED)
    return _Entry("·", f"{tool} no longer waits for approval", DIM)


def _log(event: ev.Event) -> list[_Entry]:
    level = event.level
    style = LEVEL_STYLES.get(level, "")
    given = event.fields if isinstance(event, ev.Log) else msgspec.to_builtins(event)
    fields = {
        name: as_text(value) for name, value in given.items() if name not in ev.ENVELOPE and value != ""
    }
    blocks = {name: text for name, text in fields.items() if name in ("screen", "exception") or "\n" in text}
    inline = "".join(f"  {name}={text}" for name, text in fields.items() if name not in blocks)
    mark = {"warning": "!", "error": "✗"}.get(level, "·")
    return [_Entry(mark, event.msg + inline, style)] + [
        _Entry("│", f"{name}:\n{text}", DIM, wraps=name != "screen", rail="│")
        for name, text in blocks.items()
    ]


def _wrap(line: str, room: int) -> list[str]:
    if width(line) <= room:
        return [line]
    hang = " " * min(len(line) - len(line.lstrip(" ")), room // 2)
    if width(line) == len(line):
        return textwrap.wrap(line, room, subsequent_indent=hang, break_on_hyphens=False) or [""]
    import wcwidth  # slower than textwrap, and only wide text needs it

    return wcwidth.wrap(line, room, subsequent_indent=hang, break_on_hyphens=False) or [""]


def _clock(timestamp: str) -> str:
    try:
        return f"{datetime.fromisoformat(timestamp).astimezone():%H:%M:%S}"
    except (ValueError, OverflowError):  # a transcript can hold anything
        return "--:--:--"


def _binary(described: ev.Binary | ev.Attachment) -> str:
    return f"[{described.media_type}, {count(described.bytes)} bytes]"
