"""What ccw needs to understand of claude's own arguments."""

from collections.abc import Sequence

from wrapper.base.errors import SettingError

REFUSED = {
    "-p": "ccw runs the interactive claude; use --prompt with --once",
    "--print": "ccw runs the interactive claude; use --prompt with --once",
    "--bare": "it turns hooks off, and ccw needs them",
    "--safe-mode": "it turns hooks off, and ccw needs them",
    "--max-budget-usd": "the interactive claude ignores it; use ccw's --max-cost-usd",
    "--max-turns": "the interactive claude ignores it; use ccw's --timeout or --max-cost-usd",
    "--json-schema": "the interactive claude ignores it; use ccw's --output-schema",
    "--bg": "ccw runs claude in the foreground",
    "--background": "ccw runs claude in the foreground",
}
CONVERSATION_OPTIONS = ("-r", "--resume", "--session-id", "--from-pr", "--teleport")
CONVERSATION_SWITCHES = ("-c", "--continue", "--fork-session")


def check(arguments: Sequence[str]) -> None:
    for argument in (argument.partition("=")[0] for argument in arguments):
        if argument in REFUSED:
            raise SettingError(f"claude's {argument} cannot be used: {REFUSED[argument]}")


def take(arguments: Sequence[str], options: Sequence[str]) -> tuple[list[str], list[str]]:
    """Splits off the given options. Returns their values ("" for none) and the other arguments."""
    values: list[str] = []
    others: list[str] = []
    awaited = False
    for argument in arguments:
        option, equals, value = argument.partition("=")
        if option in options:
            values.append(value)
        elif awaited and not argument.startswith("-"):
            values[-1] = argument
        else:
            others.append(argument)
        awaited = option in options and not equals
    return values, others


def listed_after(option: str, arguments: Sequence[str]) -> list[str]:
    """The values of an option such as `--add-dir`, which takes every word up to the next option."""
    values, is_listing = [], False
    for argument in arguments:
        if argument.startswith("-"):
            is_listing = argument == option
            values += [argument.partition("=")[2]] if argument.startswith(f"{option}=") else []
        elif is_listing:
            values.append(argument)
    return values


def without_conversation(arguments: Sequence[str]) -> list[str]:
    return [a for a in take(arguments, CONVERSATION_OPTIONS)[1] if a not in CONVERSATION_SWITCHES]


def without_prompt(arguments: Sequence[str], prompt: str) -> list[str]:
    return [argument for argument in arguments if argument.strip() != prompt.strip()]


def for_resuming(arguments: Sequence[str]) -> list[str]:
    """A resumed conversation goes back into its own worktree, where `-w` would make a new one."""
    return take(without_conversation(arguments), ("-w", "--worktree"))[1]
