"""What `ccw run` and `ccw send` share: the flags that describe a task, and the report of its turn."""

import json
import os
from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from wrapper.base.errors import CcwError, SettingError
from wrapper.cli.output import tell
from wrapper.config.settings import seconds

if TYPE_CHECKING:  # claude is launched before anything heavy is imported
    from wrapper.protocol.turns import Turn

MAX_TEXT_BYTES = 2 * 1024 * 1024  # the API takes no more


def read_text(path: str, what: str) -> str:
    """`-` is stdin."""
    source = "stdin" if path == "-" else path
    if path == "-" and os.isatty(0):
        tell(f"type {what}, then Ctrl-D on a line of its own")
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise SettingError(f"cannot read {what} from {source}: {error.strerror}") from None
    if len(data) > MAX_TEXT_BYTES:
        raise SettingError(f"{what} is over 2 MiB; name the file in a prompt, and claude will read it")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeError:
        raise SettingError(f"{source} is not UTF-8 text") from None


def read_prompt(prompt: str | None, path: str | None = None) -> str | None:
    if prompt is not None and path is not None:
        raise SettingError("give either --prompt or --prompt-file")
    flag, path = "--prompt" if path is None else "--prompt-file", "-" if prompt == "-" else path
    prompt = prompt if path is None else read_text(path, "the prompt")
    if prompt is None:
        return None
    from wrapper.claude.input.prompt import check_text

    try:
        check_text(prompt)
    except ValueError as error:
        raise SettingError(f"{flag}: {error}") from None
    return prompt


def _read_schema(context: click.Context, option: click.Parameter, path: str | None) -> dict[str, Any] | None:
    if path is None or context.resilient_parsing:
        return None
    try:
        schema = json.loads(read_text(path, "the schema"))
        json.dumps(schema, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise SettingError(f"--output-schema: {path} is not valid JSON: {error}") from None
    if not isinstance(schema, dict):
        raise SettingError(f"--output-schema: {path} must hold a JSON object")
    return schema


def _read_seconds(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None or context.resilient_parsing else seconds(text)
    except ValueError as error:
        raise SettingError(f"--timeout {error}") from None


timeout_option = click.option(
    "--timeout", callback=_read_seconds, metavar="SECONDS", help="Fail the turn if it runs for longer."
)
schema_option = click.option(
    "--output-schema",
    "schema",
    callback=_read_schema,
    type=click.Path(allow_dash=True),
    metavar="FILE",
    help="The answer must be JSON that fits this JSON Schema.",
)
approval_option = click.option(
    "--on-approval",
    type=click.Choice(["ask", "deny"]),
    help="With deny, what would wait for approval is denied at once.",
)


def answer_of(turn: "Turn", *, is_json: bool) -> str:
    """For stdout. With a schema that is valid JSON or nothing, so that a program can rely on it."""
    from wrapper.text.escaping import neutralise

    if is_json:  # escaped to ASCII, which leaves nothing for a terminal to act on
        return json.dumps(turn.output) if turn.state == "complete" else ""
    return neutralise(turn.final_text).rstrip("\n")


def failure_of(turn: "Turn") -> CcwError:
    from wrapper.text.display import one_line

    return CcwError(f"the turn failed ({turn.stop_reason}): {one_line(turn.error)}")


def warn_about(turn: "Turn") -> None:
    """A turn completes in spite of these, so its exit status says nothing of them."""
    from wrapper.text.display import gap_in_words, one_line

    if count := len(turn.denials):
        tools = Counter(denial.tool for denial in turn.denials)
        listed = one_line(", ".join(f"{tool} ({n})" if n > 1 else tool for tool, n in tools.items()))
        _warn(f"{count} tool {'call was' if count == 1 else 'calls were'} denied: {listed}")
    if turn.transcript_gap:
        _warn(gap_in_words(turn.transcript_gap))


def _warn(warning: str) -> None:
    if os.environ.get("GITHUB_ACTIONS") == "true":  # it then shows on the run's page
        click.echo(f"::warning title=ccw::{warning.replace('%', '%25')}", err=True)
    else:
        tell(warning)
