"""Makes text safe to put in claude's input box, where some text is a command."""

import re
import unicodedata

from wrapper.transcript.records.authorship import NOTIFICATION

MAX_PASTE_CHARACTERS = 790  # claude wraps a paste of over 800 in tags that the model is told to trust less
NEW_CONVERSATION = "/clear"
EXIT_WORDS = frozenset({"exit", "quit", ":q", ":q!", ":wq", ":wq!"})
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_COMMAND = re.compile(r"/[^\s/][^\r\n]*")
_PATH = re.compile(r"/[\w.-]+/[\w./-]+(?:\s|\Z)")
_IMAGE = re.compile(r"\.(?:png|jpe?g|gif|webp)\b", re.IGNORECASE)  # a pasted path to one becomes the image
_MENTION = re.compile(r"(?<![\w\\])@(?=\S)", re.ASCII)
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"


def check_text(text: str) -> None:
    """Raises ValueError, with a message for the caller."""
    if found := _CONTROL.search(text):
        raise ValueError(f"the text holds the control character U+{ord(found[0]):04X}")
    if not _visible(text):
        raise ValueError("the text is empty")


def check_command(command: str) -> None:
    check_text(command)
    if not _COMMAND.fullmatch(command):
        raise ValueError("a command is one line that starts with a slash, such as /compact")


def as_words(text: str) -> str:
    """The text, with one more character where claude would take it for a command."""
    visible = _visible(text)
    if visible.startswith("/") and not _PATH.match(visible):
        return f"\\{text}"  # Markdown's escape; a leading space would not stop it
    if visible.startswith(("!", NOTIFICATION)) and not text.startswith(" "):
        return f" {text}"
    if visible.lower() in EXIT_WORDS:
        return f"{text.rstrip()}."
    return text


def printable(text: str) -> str:
    """For ccw's own additions to a prompt. In a JSON string, the escapes mean what they replace."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def without_mentions(text: str) -> str:
    """For a program's output. claude would attach any file that it names after an `@`."""
    return _MENTION.sub(r"\\@", text)


def as_typed(text: str) -> str:
    # claude trims the space. Until then it closes any completion menu, and keeps a final backslash
    # from turning Enter into a new line.
    return f"{text.rstrip()} "


def can_paste(text: str) -> bool:
    """Whether a paste, which is quicker than the editor, would arrive unchanged."""
    short_line = len(text.encode("utf-16-le")) // 2 <= MAX_PASTE_CHARACTERS and text.isprintable()
    return short_line and unicodedata.is_normalized("NFC", text) and not _IMAGE.search(text)


def _is_hidden(character: str) -> bool:
    unseen = unicodedata.category(character)[0] in "CZM" or character in _BLANK_LETTERS
    return unseen and not character.isascii()


def _visible(text: str) -> str:
    """claude strips invisible characters, so one of them must not hide a command from us."""
    hidden = {} if text.isascii() else dict.fromkeys(map(ord, filter(_is_hidden, set(text))))
    return (text.translate(hidden) if hidden else text).strip()
