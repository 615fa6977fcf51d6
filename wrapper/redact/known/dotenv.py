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
    written = [pair for pair in parse(text) if not re.search(r"(?:;|&&) *export \w+=|^`", pair[1])]
    yield from written
    in_shell = [(name, _SHELL_QUOTING.sub(_unquote, word)) for name, word in _SHELL_ASSIGNMENT.findall(text)]
    if not is_script:
        yield from _BACKTICKS.findall(text)
        yield from re.findall(
            r"""(?m)^(?:export )?(\w+)=([^\s#'"`]+)#""", text
        )  # Node needs no space before #.
    # A default is a value of the variable that it stands in for, as in `: ${TOKEN:=x}`.
    for _, name, operator, default in _REFERENCE.findall(text):
        if operator.endswith(("-", "=")) and "$" not in default:
            yield name, default.strip("\"'")
    own, outer = dict(written), dict(environ)
    for name, value in (*written, *in_shell):
        # compose lets the environment win, a shell the file, and a default is a secret even while unused.
        scopes: list[Mapping[str, str]] = [ChainMap(outer, own), ChainMap(own, outer), {}]
        for scope in scopes if "$" in value else scopes[:1]:
            if expanded := expand(value, scope):
                yield name, expanded
        if "$" not in value or (value := expand(value, scopes[1])):
            own[name] = value


def expand(value: str, variables: Mapping[str, str], depth: int = 0) -> str:
    """With `$X`, `${X}`, `${X:-default}` and `$$` replaced. Empty if it needs a variable that is not set."""
    if "$" not in value:
        return value
    parts: list[str] = []
    done = size = 0
    for reference in _REFERENCE.finditer(value):
        found = variables.get(reference[1] or reference[2] or "", "")
        found = "" if found == value else found  # `X=${X:-default}` refers to what was there before.
        if reference[0] == "$$":
            found = "$"
        elif reference[3] and reference[3][-1] in ("+" if found else "-=") and depth < MAX_NESTING:
            found = expand(reference[4], variables, depth + 1)
        if not found or (size := size + len(found)) > MAX_EXPANDED:
            return ""
        parts += value[done : reference.start()], found
        done = reference.end()
    return "".join(parts) + value[done:]


def _unquote(quoted: re.Match[str]) -> str:
    """A dollar that the quoting makes literal is doubled, for `expand` to undo."""
    if quoted[2] is None:
        return (quoted[1] or quoted[3] or "").replace("$", "$$")
    return re.sub(r'\\([$`"\\])', lambda escape: escape[1].replace("$", "$$"), quoted[2])
