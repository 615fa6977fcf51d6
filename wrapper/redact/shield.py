"""Swaps secrets for placeholders that can be swapped back.

A placeholder such as `[REDACTED:DB_PASSWORD:5e1c09ab]` stands for one exact text. Its tag is a keyed digest
of that text, so it is the same after a restart, tells the model nothing, and is in no file by chance.
"""

import hashlib
import itertools
import re
import threading

from wrapper.redact.find.outputs import RevealingCall, Waiting
from wrapper.redact.redactor import Redactor

MAX_REMEMBERED_CHARACTERS = 8 * 1024 * 1024
MAX_LOOKALIKES = 1000
ENTRY_CHARACTERS = 200  # what an entry costs besides its text

# Also one whose tag is damaged or missing. Without a tag it is a mask, as ccw's events have them.
_PLACEHOLDER = re.compile(r"\[REDACTED:([\w.-]{1,80})(:\w{0,16}\]?|\])")
_TAG = re.compile(r":[0-9a-f]{8}\]")


class Unrestorable(Exception):
    """The text holds a placeholder whose value cannot be put back."""


class Shield:
    """Any thread may hide and restore. `calls` belongs to the event loop."""

    def __init__(self, redactor: Redactor, key: bytes) -> None:
        self._redactor = redactor
        self._key = key
        self._texts: dict[str, str] = {}  # by placeholder, the most recently used last
        self._size = 0
        self._lock = threading.Lock()  # For these two.
        self.calls = Waiting()
        self._lookalikes: set[str] = set()  # that files really hold, and that are therefore ordinary text

    def hide(self, text: str, *, is_verbatim: bool = False, call: RevealingCall | None = None) -> str:
        """`call` is the one that printed the text. `is_verbatim` says that the text is as a file has it.

        Elsewhere a secret of several lines may have line numbers in it, which must not be written back.
        """

        def placeholder(label: str, secret: str) -> str:
            with self._lock:
                found = self._placeholder(label, secret)
                if is_verbatim or "\n" not in secret:
                    self._remember(found, secret)
            return found

        hidden = self._redactor.mask(text, marker=placeholder, call=call)
        if is_verbatim and len(self._lookalikes) < MAX_LOOKALIKES:
            others = (found[0] for found in _PLACEHOLDER.finditer(hidden) if not _TAG.fullmatch(found[2]))
            self._lookalikes.update(itertools.islice(others, MAX_LOOKALIKES))
        return hidden

    def secrets_in(self, text: str) -> list[tuple[str, str]]:
        """Each one's name and exact text."""
        return [(label, text[start:end]) for start, end, label in self._redactor.secrets_in(text)]

    def check_replacement(self, old: str, new: str) -> None:
        """Raises Unrestorable if a secret gives way to what is left of a placeholder, such as `[REDACTED]`.

        That word alone is ordinary text, so it is refused only here.
        """
        if new.lower().count("redacted") > old.lower().count("redacted"):
            for label, secret in self.secrets_in(old):
                if secret not in new:
                    raise Unrestorable(
                        f"It would write the word REDACTED over the secret {label}. Read the file again, and "
                        "copy its placeholders exactly. To remove the secret, put other words in its place."
                    )

    def restore(self, text: str, *, fits: re.Pattern[str] | None = None) -> str:
        """Raises Unrestorable, also for a value that does not match `fits`."""
        return _PLACEHOLDER.sub(lambda found: self._value(found, fits), text)

    def _value(self, found: re.Match[str], fits: re.Pattern[str] | None) -> str:
        placeholder, label, tag = found[0], found[1], found[2]
        value = self._text_of(placeholder, label)
        if value is None:
            if placeholder in self._lookalikes or (tag == "]" and not self._has_hidden(label)):
                return placeholder
            raise Unrestorable(
                f"{placeholder} stands for a secret that cannot be put back. "
                "Read the file again, and copy its placeholders exactly."
            )
        value = self.restore(value)  # a second look can hide a longer text around a placeholder
        if fits and not fits.fullmatch(value):
            raise Unrestorable(
                f"The secret behind {placeholder} has characters that a shell would act on. "
                "Let the command read it from its variable or file, or change files with Edit or Write."
            )
        return value

    def _has_hidden(self, label: str) -> bool:
        with self._lock:
            return any(known.startswith(f"[REDACTED:{label}:") for known in self._texts)

    def _text_of(self, placeholder: str, label: str) -> str | None:
        with self._lock:
            if placeholder not in self._texts:  # It may be from before a restart.
                for secret, name in self._redactor.known.labels.items():
                    if name == label:
                        self._remember(self._placeholder(label, secret), secret)
            return self._texts.get(placeholder)

    def _placeholder(self, label: str, secret: str) -> str:
        digest = secret.encode(errors="surrogatepass")
        while True:  # Two texts must never share a tag.
            digest = hashlib.blake2s(digest, key=self._key).digest()
            placeholder = f"[REDACTED:{label}:{digest.hex()[:8]}]"
            if self._texts.get(placeholder, secret) == secret:
                return placeholder

    def _remember(self, placeholder: str, secret: str) -> None:
        if self._texts.pop(placeholder, None) is None:
            self._size += len(secret) + ENTRY_CHARACTERS
        self._texts[placeholder] = secret
        while self._size > MAX_REMEMBERED_CHARACTERS:
            self._size -= len(self._texts.pop(next(iter(self._texts)))) + ENTRY_CHARACTERS
