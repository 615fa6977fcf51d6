"""A turn as Markdown, for a CI job's page. All that the agent or a tool wrote stands in code blocks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec

from wrapper.protocol import events as ev
from wrapper.protocol.turns import Turn, Verification
from wrapper.text.display import clip, cost_in_words, duration, gap_in_words, one_line, tokens
from wrapper.text.escaping import fenced, neutralise

# GitHub drops a summary of more than 1 MiB.
MAX_CHARACTERS, MAX_LINES, MAX_COLUMNS = 30_000, 100, 300
# How much of the end of the check's output is shown.
LINES_OF_A_PASS = 5
LINES_OF_A_FAILURE = 40


@dataclass
class Calls:
    """What a turn's events say of its tool calls."""

    seconds: float = 0
    described: dict[str, str] = field(default_factory=dict)  # by id
    failed: dict[str, str] = field(default_factory=dict)
    check: str = ""  # the command
    written: dict[str, None] = field(default_factory=dict)  # paths, in order

    @classmethod
    def of(cls, events: Iterable[ev.AnyEvent]) -> "Calls":
        calls = cls()
        summaries: dict[str, str] = {}
        for event in events:
            match event:
                case ev.ToolUse():
                    summaries[event.tool_use_id] = event.summary or ""
                    calls.described[event.tool_use_id] = _line(f"{event.tool}: {event.summary or ''}")
                case ev.ToolResult(is_error=True):
                    calls.failed[event.tool_use_id] = _line(event.summary or event.content)
                case ev.ToolResult():
                    calls._forget_failures_of(event.tool_use_id)
                    if event.change:
                        calls.written[_line(summaries.get(event.tool_use_id, ""))] = None
                case ev.VerifyStart():
                    calls.check = event.command
                case ev.TurnEnd():
                    calls.seconds = event.duration_ms / 1000
        return calls

    def _forget_failures_of(self, call: str) -> None:
        """A red test run on the way to a green one is no failure."""
        same = self.described.get(call)
        if same:
            self.failed = {
                earlier: said for earlier, said in self.failed.items() if self.described.get(earlier) != same
            }


def markdown(turn: Turn, answer: str, calls: Calls, changes: str | None, patch_failure: str = "") -> str:
    """`changes` is git's account, if there is a repository."""
    denied = {d.tool_use_id: calls.described.get(d.tool_use_id) or _line(d.tool) for d in turn.denials}
    failed = [
        f"{calls.described.get(call, 'a tool')}\n    {said}"
        for call, said in calls.failed.items()
        if call not in denied
    ]
    verification = turn.verification
    if verification and verification.passed:
        failed = []  # The check has shown that the agent got over them.
    ending = "complete" if turn.state == "complete" else "failed"
    facts = [duration(calls.seconds)]
    if turn.cost_usd is None:
        facts.append("cost unknown")
    else:
        facts.append(cost_in_words(turn.cost_usd, is_guess=turn.unknown_price))
    if turn.usage:
        facts.append(tokens(msgspec.structs.asdict(turn.usage)))
    parts = [f"## Claude Code: {ending} (`{turn.stop_reason}`)"]
    if verification:
        parts.append(_verdict(verification))
    parts.append(" · ".join(facts))
    if denied:
        said = "1 tool call was" if len(denied) == 1 else f"{len(denied)} tool calls were"
        parts.append(f"> [!WARNING]\n> {said} denied, so the work may be incomplete.")
    if turn.transcript_gap:
        parts.append(f"> [!WARNING]\n> {gap_in_words(turn.transcript_gap)}.")
    if patch_failure:
        parts.append(f"> [!CAUTION]\n> No patch was written.\n\n{_block(patch_failure)}")
    if changes == "":
        parts.append("No files were changed.")
    sections = {
        "Check": _check_run(calls.check, verification) if verification else "",
        "Files changed": _some([*calls.written] if changes is None else changes.splitlines()),
        "Error": turn.error,
        "Answer": answer,
        "Denied tools": _some([*denied.values()]),
        "Failed tools": _some(failed),
    }
    parts += [f"### {title}\n\n{_block(text)}" for title, text in sections.items() if text]
    return "\n" + "\n\n".join(parts) + "\n"


def _verdict(verification: Verification) -> str:
    when = "at the first try" if verification.tries == 1 else f"at try {verification.tries}"
    if verification.passed:
        return f"**The check passed** {when}."
    if verification.exit_code is None:
        return f"**The check did not finish** {when}."
    return f"**The check failed** {when}, with status {verification.exit_code}."


def _check_run(command: str, verification: Verification) -> str:
    """The command and the end of its output, which is long only where it explains a failure."""
    shown = LINES_OF_A_PASS if verification.passed else LINES_OF_A_FAILURE
    lines = [f"$ {_line(command)}"] if command else []
    lines += [clip(line, MAX_COLUMNS) for line in verification.output.rstrip().splitlines()[-shown:]]
    return "\n".join(lines)


def _line(text: str) -> str:
    return clip(one_line(text[: 2 * MAX_COLUMNS]), MAX_COLUMNS)


def _some(lines: Sequence[str]) -> str:
    more = [f"… and {len(lines) - MAX_LINES} more"] * (len(lines) > MAX_LINES)
    return "\n".join([*lines[:MAX_LINES], *more])


def _block(text: str) -> str:
    text = neutralise(text)
    text = text if len(text) <= MAX_CHARACTERS else f"{text[:MAX_CHARACTERS]}\n… cut here"
    return fenced(text)
