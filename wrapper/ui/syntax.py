"""Syntax colours from Pygments, as tokens from which the page builds its nodes. No HTML is ever written."""

import functools
import re
import time
from typing import NamedTuple

from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

# A lexer is a set of regular expressions, and some take quadratic time on odd input. So the text and its
# lines are limited, time is checked after each token, and only widely used lexers are run.
MAX_CHARACTERS = 200_000
MAX_LINE_CHARACTERS = 2000
MAX_CPU_SECONDS = 0.5

# Each of Pygments' names, with the other names of a code fence and the file endings that mean it.
LANGUAGES = {
    "bash": "sh shell zsh",
    "c": "h",
    "console": "shell-session",
    "cpp": "c++ cc cxx hpp",
    "csharp": "c# cs",
    "css": "",
    "dart": "",
    "diff": "patch",
    "docker": "dockerfile",
    "elixir": "ex exs",
    "go": "golang",
    "graphql": "gql",
    "haskell": "hs",
    "html": "htm vue svelte",
    "ini": "cfg",
    "java": "",
    "javascript": "js mjs cjs",
    "json": "jsonc jsonl",
    "jsx": "",
    "kotlin": "kt kts",
    "lua": "",
    "make": "makefile mk",
    "nix": "",
    "objective-c": "objc",
    "perl": "pl",
    "php": "",
    "powershell": "ps1 pwsh",
    "protobuf": "proto",
    "python": "py python3 pyi",
    "r": "",
    "ruby": "rb",
    "rust": "rs",
    "scala": "",
    "scss": "",
    "sql": "",
    "swift": "",
    "terraform": "tf hcl",
    "toml": "",
    "tsx": "",
    "typescript": "ts mts",
    "xml": "svg",
    "yaml": "yml",
    "zig": "",
}
_LANGUAGE_OF = {
    name: language for language, names in LANGUAGES.items() for name in [language, *names.split()]
}

# The first row that a token's type belongs to gives its kind, which is a class in `styles/syntax.css`.
_KINDS = (
    (token.Comment.Preproc, "keyword"),
    (token.Comment, "comment"),
    (token.Keyword.Constant, "constant"),
    (token.Keyword, "keyword"),
    (token.Operator.Word, "keyword"),
    (token.String, "string"),
    (token.Number, "constant"),
    (token.Name.Builtin, "constant"),
    (token.Name.Attribute, "constant"),
    (token.Name.Function, "name"),
    (token.Name.Class, "name"),
    (token.Name.Decorator, "name"),
    (token.Name.Tag, "name"),
    (token.Generic.Inserted, "inserted"),
    (token.Generic.Deleted, "deleted"),
    (token.Generic.Subheading, "name"),
    (token.Generic.Prompt, "comment"),
)
# The page marks masks, and judges hidden characters by their neighbours, so no token may end inside these.
_INDIVISIBLE = re.compile(r"\[REDACTED:[^\]\n]{1,200}\]|[^\x00-\x7f]+|\\?\r")


class Token(NamedTuple):
    kind: str  # empty for text that has no colour
    text: str


def tokens_of(code: str, name: str) -> list[Token]:
    """The tokens' texts always join to `code`. `name` is a language, or a file's path.

    Code in an unknown language or past the limits is one token with no kind.
    """
    language = _language_of(name)
    if not language or _is_too_large(code):
        return [Token("", code)]
    return _colour(code, _lexer(language))


def _language_of(name: str) -> str | None:
    ending = name.lower().rpartition("/")[2].rpartition(".")[2]
    return _LANGUAGE_OF.get(ending)


def _is_too_large(code: str) -> bool:
    return len(code) > MAX_CHARACTERS or max(map(len, code.split("\n"))) > MAX_LINE_CHARACTERS


@functools.cache
def _lexer(language: str) -> Lexer:
    # `startinline` is for PHP, which is otherwise plain text until an opening tag that excerpts lack.
    return get_lexer_by_name(language, startinline=True)


def _colour(code: str, lexer: Lexer) -> list[Token]:
    # The lexer reads a stand-in of the same length, and the tokens are cut from the real text.
    stand_in = _INDIVISIBLE.sub(lambda found: "x" * len(found[0]), code) + "\n"
    deadline = time.thread_time() + MAX_CPU_SECONDS
    starts, kinds = [0], [""]
    position = 0
    for _, token_type, text in lexer.get_tokens_unprocessed(stand_in):
        is_late = time.thread_time() > deadline
        kind = "" if is_late else _kind_of(token_type)
        if kind != kinds[-1]:
            starts.append(position)
            kinds.append(kind)
        if is_late:
            break
        position += len(text)
    ends = [*starts[1:], len(code)]
    tokens = [Token(kind, code[start:end]) for kind, start, end in zip(kinds, starts, ends, strict=True)]
    return [each for each in tokens if each.text]


@functools.cache
def _kind_of(token_type: "token._TokenType") -> str:
    return next((kind for family, kind in _KINDS if token.is_token_subtype(token_type, family)), "")
