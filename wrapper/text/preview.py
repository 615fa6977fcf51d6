"""Live words and the output of running commands, at the foot of a terminal.

They are redrawn as they grow, and give way to the finished block or the result.
"""

import os
from collections.abc import Callable

from msgspec.structs import replace

from wrapper.protocol import events as ev

MAX_ROWS, MIN_ROWS = 16, 2  # for all the blocks that are being written, and for each
SHOWN_CHARACTERS = 4000
OUTPUT_LINES = 5
NO_WRAP, WRAP = "\x1b[?7l", "\x1b[?7h"  # a row that the terminal wrapped would not be erased

Render = Callable[[ev.AnyEvent], str]


class Preview:
    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._live: dict[tuple[str, str, str], tuple[ev.Delta, Render]] = {}
        self._outputs: dict[tuple[str, str], tuple[ev.Output, Render]] = {}  # by session and call
        self._rows: list[str] = []

    def show(self, event: ev.AnyEvent, render: Render, session: str = "") -> str:
        """What to write for this event."""
        self.take(event, render, session)
        return self.around("" if isinstance(event, ev.Live) else render(event))

    def take(self, event: ev.AnyEvent, render: Render, session: str = "") -> None:
        self._take_words(event, render, session)
        if isinstance(event, ev.Output):
            key = session, event.tool_use_id
            earlier = self._outputs[key][0] if key in self._outputs else None
            self._outputs[key] = _joined(earlier, event), render
        for key, (output, _) in list(self._outputs.items()):
            if key[0] == session and _is_ended_by(output, event):
                del self._outputs[key]

    def _take_words(self, event: ev.AnyEvent, render: Render, session: str) -> None:
        match event:
            case ev.Delta(restart=True):
                self._live.pop((session, event.agent_id or "", event.stream_type), None)
            case ev.Delta():
                key = session, event.agent_id or "", event.stream_type
                first = self._live[key][0] if key in self._live else replace(event, text="")
                words = event.retry_text or event.text
                self._live[key] = replace(first, text=first.text + words), render
            case ev.Text(role="assistant") | ev.Thinking():
                key = session, event.agent_id or "", event.stream_type
                delta, _ = self._live.pop(key, (None, None))
                # The next block can begin before this one is stored.
                if delta and delta.text.startswith(event.text) and (rest := delta.text[len(event.text) :]):
                    self._live[key] = replace(delta, text=rest), render
            case ev.TurnEnd():
                self._live = {k: v for k, v in self._live.items() if v[0].turn_id != event.turn_id}
            case ev.ClaudeExit() | ev.SessionState(state="booting"):
                self._live = {k: v for k, v in self._live.items() if k[0] != session}

    def around(self, lines: str) -> str:
        """What to write so that these lines appear above the live words."""
        drawn, self._rows = self._rows, self._draw()
        if not lines and drawn == self._rows:
            return ""
        erased = f"\r\x1b[{len(drawn)}A\x1b[J" if drawn else ""
        return erased + lines + (f"{NO_WRAP}{''.join(self._rows)}{WRAP}" if self._rows else "")

    def erase(self) -> str:
        self._live.clear()
        self._outputs.clear()
        return self.around("")

    def _draw(self) -> list[str]:
        if not (self._live or self._outputs):
            return []
        # The cursor cannot go back to rows that have scrolled off the screen.
        room = min(max(os.get_terminal_size(self._fd).lines - 2, 1), MAX_ROWS)
        each = max(room // (len(self._live) + len(self._outputs)), MIN_ROWS)
        rows: list[str] = []
        for output, render in self._outputs.values():
            # One row is left for the heading, which names the call.
            last_lines = output.text.split("\n")[:-1][1 - each :]
            rendered = render(replace(output, text="\n".join(last_lines)))
            rows += [f"{row}\n" for row in rendered.split("\n")[:-1]]
        for delta, render in self._live.values():
            # Cut in steps, so that the wrapping does not shift with every word.
            start = max(len(delta.text) // SHOWN_CHARACTERS - 1, 0) * SHOWN_CHARACTERS
            rendered = render(replace(delta, text=delta.text[start:]))
            rows += [f"{row}\n" for row in rendered.split("\n")[:-1][-each:]]
        return rows[-room:]


def _joined(earlier: ev.Output | None, new: ev.Output) -> ev.Output:
    """With the last lines of both."""
    lines = earlier.text.split("\n")[:-1] if earlier else []
    if earlier and earlier.unfinished:
        lines = lines[:-1]
    lines += new.text.split("\n")[:-1]
    return replace(new, text="".join(f"{line}\n" for line in lines[-OUTPUT_LINES:]))


def _is_ended_by(output: ev.Output, event: ev.AnyEvent) -> bool:
    """A background command that outlasts its turn comes back when it prints more."""
    match event:
        case ev.ToolResult() | ev.VerifyEnd():
            return event.tool_use_id == output.tool_use_id and not output.task_id
        case ev.Text(tasks=[*tasks]):
            return any(task.id == output.task_id and task.status != "running" for task in tasks)
        case ev.TurnEnd():
            return output.turn_id in (event.turn_id, "")
        case ev.ClaudeExit() | ev.SessionState(state="booting"):
            return True
    return False
