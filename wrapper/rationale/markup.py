"""Text that an agent's harness wrote, and tool traffic spelled as tags inside a text block."""

import re

from wrapper.rationale.fences import CODE_REDACTION, MARKER
from wrapper.transcript.records import authorship

# Context that is added around a prompt. It goes without a trace, and the prompt stays.
_CONTEXT = re.compile(authorship.CONTEXT_TAGS)
# Elements that hold code or tool traffic, whoever wrote the text.
_CODE = re.compile(
    rf"{authorship.CODE_TAGS}|tool_(?:calls?|results?|response|output)"
    r"|environment_context|user_(?:shell_command|instructions)|attached_files|code_selection|file_contents?"
)
_HTML_CODE = ("pre", "script", "style")
_TAG = re.compile(r"<(?P<closing>/?)(?P<name>[A-Za-z][\w:.-]{0,63}+)(?:\s[^<>]*+>?|/?>|$)")
_LEADING_TAG = re.compile(r"[\s\ufeff\u200b]*+<(?:[!?]|/?(?P<name>[A-Za-z][\w:.-]*+)(?:[\s>]|/>|$))")
_INJECTED_ANYWHERE = re.compile(
    r"<(?<!`<)(?:environment_context|user_shell_command|user_instructions)>|#(?<!`#) AGENTS\.md instructions"
)


def is_withheld(text: str) -> bool:
    """Whether a user block goes whole: claude or Codex wrote it, or it starts with markup of any kind."""
    if tag := _LEADING_TAG.match(text):
        name = tag["name"] or ""
        if name != authorship.PASTE_TAG and not _CONTEXT.fullmatch(name):
            return True
    if ("<" in text or "#" in text) and _INJECTED_ANYWHERE.search(text):  # Most texts are spared the search.
        return True
    return authorship.is_injected(text.lstrip())


def remove_elements(text: str, *, from_user: bool) -> str:
    """Remove the elements that are not prose. One that never closes takes the rest of the text with it."""
    if "<" not in text:
        return text
    last_marker = max(text.rfind("```"), text.rfind("~~~"))
    kept, position = [], 0
    for name, start, end in _elements(text, from_user):
        kept.append(text[position:start])
        # Taking half of a fence away would turn the code after it into prose.
        if last_marker >= end and len(MARKER.findall(text, start, end)) % 2:
            return "".join([*kept, CODE_REDACTION])
        kept.append("" if _CONTEXT.fullmatch(name) else CODE_REDACTION)
        position = end
    return "".join([*kept, text[position:]])


def _elements(text: str, from_user: bool) -> list[tuple[str, int, int]]:
    """The name, start and end of each outermost element to remove."""
    elements: list[tuple[str, int, int]] = []
    first_start: dict[str, int] = {}
    inside, start, depth = "", 0, 0
    for tag in _TAG.finditer(text):
        name, is_empty = tag["name"], tag[0].endswith("/>")
        if inside:
            if name == inside and not is_empty:
                depth += -1 if tag["closing"] else 1
                if depth == 0:
                    elements.append((name, start, tag.end()))
                    inside = ""
        elif tag["closing"]:
            if name in first_start and not _in_inline_span(tag):
                # An earlier element held its own closing tag as content: it ends only here.
                # If a fence came between, this tag may be a line of its code.
                end = len(text) if MARKER.search(text, elements[-1][2], tag.start()) else tag.end()
                start = first_start[name]
                while elements and elements[-1][2] > start:
                    start = min(start, elements.pop()[1])
                elements.append((name, start, end))
                if end == len(text):
                    break
        elif _is_removed(tag, from_user) and not _in_inline_span(tag):
            if is_empty:
                elements.append((name, *tag.span()))
            else:
                inside, start, depth = name, tag.start(), 1
                first_start.setdefault(name, start)
    return [*elements, (inside, start, len(text))] if inside else elements


def _is_removed(tag: re.Match[str], from_user: bool) -> bool:
    name = tag["name"]
    if _CONTEXT.fullmatch(name) or _CODE.fullmatch(name):
        return True
    starts_line = tag.start() == 0 or tag.string[tag.start() - 1] == "\n"
    # Harnesses name their tags with several words; HTML and most placeholders have one.
    return starts_line and (name in _HTML_CODE or (from_user and ("-" in name or "_" in name)))


def _in_inline_span(tag: re.Match[str]) -> bool:
    before = tag.string[max(tag.start() - 400, 0) : tag.start()].rpartition("\n")[2]
    after = tag.string[tag.start() : tag.start() + 200].partition("\n")[0]
    return "`" in after and (before.endswith((" `", "(`")) or MARKER.sub("", before).count("`") % 2 == 1)
