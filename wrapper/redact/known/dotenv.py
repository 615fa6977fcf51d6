"""Reads .env files. The programs that load them disagree on what a value is, so every reading counts."""

import io
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping

from wrapper.redact.known.variables import Named, secret_settings
from wrapper.redact.patterns import Lazy

MAX_EXPANDED = 1 << 16
MAX_NESTING = 8

_NAME = Lazy(r"\.env(?:rc)?(?:[._-].*)?|.*\.env|\.flaskenv", re.IGNORECASE)
_TEMPLATE = Lazy(r"(?<![a-z])(?:examples?|sample|template|tmpl|tpl|dist)(?![a-z])", re.IGNORECASE)
_REFERENCE = Lazy(r"\$(?:\$|(\w+)|\{(\w+)(?:(:?[-=+?])((?:[^{}]|\{[^{}]*\})*+))?\})")
_BACKTICKS = Lazy(r"(?m)^[ \t]*(?:export )?([\w.-]+)[ \t]*=[ \t]*`([^`]*)`")
_COMMANDS = Lazy(r"(?:;|&&) *export \w+=|^`")
# Node needs no space before a comment.
_BEFORE_A_TIGHT_COMMENT = Lazy(r"""(?m)^(?:export )?(\w+)=([^\s#'"`]+)#""")
_SHELL_ASSIGNMENT = Lazy(
    r"""(?<![^\s;&|{])(\w+)=((?:'[^']*'|"(?:[^"\\]|\\.)*+"|\\.|\$\{[^{}]*\}|[^\s;&|'"\\`()])++)"""
)
_SHELL_QUOTING = Lazy(r"""'([^']*)'|"((?:[^"\\]|\\.)*+)"|\\(.)""")


def is_dotenv(name: str) -> bool:
    return name == ".dev.vars" or ("env" in name.lower() and _NAME.fullmatch(name) is not None)


def is_template(name: str) -> bool:
    return _TEMPLATE.search(name) is not None


def parse(text: str) -> Iterator[Named]:
    """As python-dotenv does, with nothing expanded."""
    from dotenv.parser import parse_stream  # Slow to import, and most folders have no such file.

    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            yield binding.key, binding.value
        # A line that is commented out, mistyped or swallowed by an open quote still shows its secret.
        if not binding.value or "\n" in binding.value:
            yield from secret_settings(binding.original.string)


def readings(text: str, environ: Mapping[str, str], *, is_script: bool = False) -> Iterator[Named]:
    """As python-dotenv, a shell, Node and compose read it. In a script, backticks hold a command."""
    # A line of several commands is no one value.
    written = [(name, value) for name, value in parse(text) if not _COMMANDS.search(value)]
    yield from written
    if not is_script:
        yield from _BACKTICKS.findall(text)
        yield from _BEFORE_A_TIGHT_COMMENT.findall(text)
    yield from _defaults(text)
    in_shell = [(name, _SHELL_QUOTING.sub(_unquote, word)) for name, word in _SHELL_ASSIGNMENT.findall(text)]
    yield from _expansions([*written, *in_shell], dict(written), dict(environ))


def _defaults(text: str) -> Iterator[Named]:
    """A default is a value of the variable that it stands in for, as in `: ${TOKEN:=x}`."""
    for _, name, operator, default in _REFERENCE.findall(text):
        if operator.endswith(("-", "=")) and "$" not in default:
            yield name, default.strip("\"'")


def _expansions(assignments: list[Named], own: dict[str, str], outer: dict[str, str]) -> Iterator[Named]:
    """`own` has the file's variables, and follows the assignments. `outer` is the environment."""
    for name, value in assignments:
        if "$" not in value:
            own[name] = value
            if value:
                yield name, value
            continue
        as_compose = expand(value, ChainMap(outer, own))
        as_a_shell = expand(value, ChainMap(own, outer))
        by_defaults = expand(value, {})  # A default is a secret even while it is unused.
        yield from ((name, reading) for reading in (as_compose, as_a_shell, by_defaults) if reading)
        if as_a_shell:
            own[name] = as_a_shell


def expand(value: str, variables: Mapping[str, str], depth: int = 0) -> str:
    """With `$X`, `${X}`, `${X:-default}` and `$$` replaced. Empty if it needs a variable that is not set."""
    if "$" not in value:
        return value
    parts: list[str] = []
    done = size = 0
    for reference in _REFERENCE.finditer(value):
        found = _value_of(reference, variables, depth)
        size += len(found)
        if not found or size > MAX_EXPANDED:
            return ""
        parts += [value[done : reference.start()], found]
        done = reference.end()
    return "".join(parts) + value[done:]


def _value_of(reference: re.Match[str], variables: Mapping[str, str], depth: int) -> str:
    if reference[0] == "$$":
        return "$"
    bare_name, braced_name, operator, other = reference.groups()
    found = variables.get(bare_name or braced_name, "")
    if found == reference.string:  # `X=${X:-default}` refers to what was there before.
        found = ""
    choosing_the_other = ("+",) if found else ("-", "=")
    if operator and operator.endswith(choosing_the_other) and depth < MAX_NESTING:
        return expand(other, variables, depth + 1)
    return found


def _unquote(quoted: re.Match[str]) -> str:
    """A dollar that the quoting makes literal is doubled, for `expand` to undo."""
    if quoted[2] is None:
        return (quoted[1] or quoted[3] or "").replace("$", "$$")
    return re.sub(r'\\([$`"\\])', lambda escape: escape[1].replace("$", "$$"), quoted[2])
