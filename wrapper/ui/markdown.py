"""Parses Markdown into a tree, from which the page builds its nodes. No HTML is ever written."""

import functools
import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from wrapper.ui import syntax

MAX_CHARACTERS = 60_000  # the page shows a longer text as it is
MAX_NESTING = 40

# A node is a text, or `{tag, children}` with a few more keys.
Node = str | dict[str, Any]

_CODE_OR_PIPE = re.compile(r"\\.|(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)|\|")
_PIPE = re.compile(r"(?<!\\)\|")
_LINE_BREAK = re.compile(r"<br ?/?>")  # the only way to break a line in a table
_CHECKBOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


class _Parser(MarkdownIt):
    """An address is shown and never followed, so it stays as it was written."""

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


# CommonMark with tables and strikethrough. HTML stays text, and so do link definitions, which would vanish.
_parser = _Parser("js-default", {"maxNesting": MAX_NESTING}).disable("reference")
# An answer that is being written is parsed again at each word, and its finished code need not be.
_tokens_of = functools.lru_cache(maxsize=64)(syntax.tokens_of)


def tree_of(text: str) -> list[Node]:
    """All of the text's words are in the tree: a plan must not hold any that its reader cannot see."""
    lines = re.split(r"\r\n?|\n", text)
    tokens = _parser.parse(text)
    if (mended := _with_whole_cells(lines, tokens)) != lines:
        tokens = _parser.parse("\n".join(mended))
    if any(token.level >= MAX_NESTING - 1 for token in tokens):  # the parser has dropped what lies deeper
        return [{"tag": "p", "children": [text]}]
    try:
        return _children(SyntaxTreeNode(tokens))
    except RecursionError:  # emphasis nests without limit
        return [{"tag": "p", "children": [text]}]


def _with_whole_cells(lines: list[str], tokens: list[Token]) -> list[str]:
    """A table splits at pipes even inside code, and drops surplus cells. This escapes those pipes."""
    mended, columns = lines.copy(), 0
    for token in tokens:
        if token.type == "table_open":
            columns = 0
        elif token.type == "th_open":
            columns += 1
        elif token.type == "tr_open" and token.map and columns:
            mended[token.map[0]] = _escape_pipes(lines[token.map[0]].rstrip(), columns)
    return mended


def _escape_pipes(row: str, columns: int) -> str:
    borders_left = columns - 1 + row.lstrip(" \t>").startswith("|")

    def escape(found: re.Match[str]) -> str:
        nonlocal borders_left
        if found[0] == "|":
            borders_left -= 1
            if borders_left >= 0 or found.end() == len(row):
                return "|"
        return _PIPE.sub(r"\\|", found[0])

    return _CODE_OR_PIPE.sub(escape, row)


def _children(parent: SyntaxTreeNode) -> list[Node]:
    return [made for child in parent.children for made in _nodes(child) if made]


def _nodes(node: SyntaxTreeNode) -> list[Node]:
    children, attrs = _children(node), node.attrs
    match node.type:
        case "text":
            return [_LINE_BREAK.sub("\n", node.content) if _is_in_cell(node) else node.content]
        case "softbreak" | "hardbreak":
            return ["\n"]
        case "inline":
            return children
        case "code_inline":
            return [{"tag": "code", "text": node.content}]
        case "fence" | "code_block":
            return [_code_block(node.content.removesuffix("\n"), node.info.strip())]
        case "image":
            return [f"![{node.content}]({_address(node, 'src')})"]
        case "link":
            address = _address(node, "href")
            shown: list[Node] = [] if children == [address] else [*children, " "]
            return [*shown, {"tag": "address", "text": f"({address})" if shown else address}]
        case "list_item":
            _tick(children)
    made = {"tag": node.tag, "children": children}
    if "start" in attrs:
        made["start"] = str(attrs["start"])
    if "style" in attrs:
        made["align"] = str(attrs["style"]).removeprefix("text-align:")
    return [made]


def _code_block(code: str, info: str) -> Node:
    language = re.split(r"[\s,:{]", info, maxsplit=1)[0]
    return {"tag": "pre", "info": info, "tokens": _tokens_of(code, language)}


def _is_in_cell(node: SyntaxTreeNode) -> bool:
    return node.type in ("td", "th") or (node.parent is not None and _is_in_cell(node.parent))


def _address(node: SyntaxTreeNode, name: str) -> str:
    return f"{node.attrs[name]} {node.attrs.get('title', '')}".strip()


def _tick(item: list[Node]) -> None:
    match item:
        case [{"tag": "p", "children": [str(first), *_] as words}, *_] if first[:4] in _CHECKBOXES:
            words[0] = _CHECKBOXES[first[:4]] + first[4:]
