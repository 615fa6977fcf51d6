"""Masks secrets in text and in rendered events.

A secret is masked because ccw knows its value (known/), because the text gives it away (find/), or because
some earlier text gave it away (the memory).
"""

import copy
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from wrapper.redact import plain_text
from wrapper.redact.events import NO_CONTEXT, Bounds, EventMasker, StringContext, lines_at
from wrapper.redact.find import commands
from wrapper.redact.find.candidates import Evidence, Span, label_of
from wrapper.redact.find.outputs import MAX_OUTPUT, RevealingCall, Waiting
from wrapper.redact.find.recogniser import default_recogniser
from wrapper.redact.judge import MIN_PASSWORD, Certainty, is_credential
from wrapper.redact.known.fingerprints import Fingerprints
from wrapper.redact.known.memory import Memory
from wrapper.redact.known.search import Found, KnownSecrets
from wrapper.redact.known.sources import SecretSources
from wrapper.redact.learning import repeats_in, values_to_remember
from wrapper.redact.masks import Marker, label_for, merged, outside_masks, to_bytes, to_text, with_masks
from wrapper.redact.names import Claim
from wrapper.redact.scanner import Scanner

# Masking this much takes a few tens of milliseconds at worst. More is to be searched ahead, in a thread.
QUICK_CHARACTERS = 1 << 13
MIN_SEARCHED_AHEAD = 256
# What a string costs besides its length, in characters.
COST_OF_A_STRING = 16
MAX_KEPT_AHEAD = 1 << 24


class Secret(NamedTuple):
    """Where a secret stands in a text, in characters."""

    start: int
    end: int
    label: str


class _Searched(NamedTuple):
    """The result of searching a text ahead."""

    spans: list[Span]
    masked: str
    counts: Counter[str]


class _MaskedRecord(NamedTuple):
    """The result of masking a record of many strings ahead."""

    masked: bytes
    counts: Counter[str]
    known: KnownSecrets  # at that time


class Redactor:
    def __init__(self, sources: SecretSources) -> None:
        self.counts: Counter[str] = Counter()
        self.memory = Memory()
        self.earlier = Fingerprints({}, ())
        self._sources = sources
        self._recovered: list[str] = []  # The given secrets of earlier runs that have turned up.
        self._save: Callable[[dict[str, Any]], None] | None = None
        self._saved_additions: int | None = None
        self._ahead: dict[str, _Searched] = {}
        self._records: dict[bytes, _MaskedRecord] = {}  # by their JSON
        self._lock = threading.Lock()  # For `known` and for what is done ahead, in another thread.
        self._calls = Waiting()
        self._build()

    # What is known.

    def refresh(self, *, wait: bool = True) -> None:
        """Learn the secrets of files that have changed. When none has, this costs one stat for each.

        A large repository is first searched in the background. Without `wait`, that may still go on.
        """
        if self._sources.refresh(wait=wait):
            self._build()

    def work_in(self, folder: Path) -> None:
        """Learn the secrets of the folder where the agent now works. Those of earlier ones stay masked."""
        self._sources.add_folder(folder)
        self.refresh(wait=False)

    def visit(self, folder: Path) -> None:
        """Learn the secrets that a folder has now, without following it."""
        if self._sources.visit(folder):
            self._build()

    def inherit(self, stored: dict[str, Any], save: Callable[[dict[str, Any]], None] | None = None) -> None:
        """Also mask the secrets of a session's earlier runs, whose fingerprints are `stored`.

        `save` is given the fingerprints with this run's, now and whenever there are more.
        """
        self.earlier = Fingerprints(stored, self.known.labels)
        self._save = save
        self._saved_additions = None
        self._save_fingerprints()

    def copy(self) -> "Redactor":
        """For one large job, in any thread. What the copy learns and counts does not reach this one."""
        twin = Redactor(SecretSources({}))
        twin.known = self.known
        twin._labels = self._labels
        twin._sources.values = dict(self._sources.values)
        twin._recovered = list(self._recovered)
        twin.earlier = copy.copy(self.earlier)
        twin.memory = self.memory.copy()
        return twin

    def _build(self) -> None:
        with self._lock:
            names = dict.fromkeys(self._recovered, "") | self._sources.values
            self.known = KnownSecrets({value: label_for(name, value) for value, name in names.items()})
            self._labels = {*self.known.labels.values(), *default_recogniser().labels}

    def _recover(self, text: bytes) -> None:
        """Learn the secrets of earlier runs that stand in the text."""
        if not self.earlier.lost:
            return
        given = []
        for value, label in self.earlier.recover(text):
            if label:
                self.memory.add(value, label)
            else:
                given.append(to_text(value))
        if given:
            self._recovered += given
            self._build()

    def _save_fingerprints(self) -> None:
        if self._save and self._saved_additions != self.memory.additions:
            self._saved_additions = self.memory.additions
            self._save(self.earlier.to_store(self._sources.given, self.memory.values()))

    # Masking.

    def mask(
        self, text: str, lead: str = "", *, marker: Marker | None = None, call: RevealingCall | None = None
    ) -> str:
        """`lead` is what stood before the text. It counts as context, and is not returned.

        A `marker` says what to put in place of each secret, and what it replaces is not counted. Any thread
        may mask with one, so what that learns is saved only with the next event.
        With a `call`, the text is its output.
        """
        data = to_bytes(text)
        spans = self._learn_from(data, StringContext(lead=lead, call=call), self._ahead.get(text))
        if not marker:
            self._save_fingerprints()
        return self._replace(text, data, spans + self.recalled(data, self.memory), marker)

    def mask_lines(self, ndjson: bytes) -> bytes:
        """Mask every string in a batch of rendered events. Only lines that may hold a secret are decoded."""
        masker = EventMasker(self._mask_found, self._masked_ahead, self._calls)
        ndjson = masker.mask_lines(ndjson, self._suspects(ndjson))
        if not self.memory:
            return ndjson
        # Remembered values are looked for last, so that a name also masks what stood before it in the batch.
        self._save_fingerprints()
        ends = [end for _, end, _ in self.memory.find(ndjson)] + [end for end, _ in _colours().hits(ndjson)]
        return EventMasker(self._mask_recalled, self._without_remembered).mask_lines(
            ndjson, lines_at(ndjson, ends)
        )

    def learn_only(self, ndjson: bytes) -> None:
        """Remember the secrets in rendered events that will not leave, and so are not counted."""
        before = self.counts.copy()
        self.mask_lines(ndjson)
        self.counts -= self.counts - before

    def secrets_in(self, text: str) -> list[Secret]:
        """What `mask` would hide, in order. Nothing is remembered."""
        data = to_bytes(text)
        searched = self._ahead.get(text)
        spans = self._added_to_search(data, NO_CONTEXT) + searched.spans if searched else self.find(data)
        return self._as_secrets(data, spans)

    def secrets_in_each(self, texts: Iterable[str]) -> list[list[Secret]]:
        """These are remembered, since a value that gives itself away in one may stand bare in any other."""
        searched = [(data, self._learn_from(data, NO_CONTEXT)) for data in map(to_bytes, texts)]
        return [
            self._as_secrets(data, spans + self._added_to_search(data, NO_CONTEXT))
            for data, spans in searched
        ]

    def _as_secrets(self, data: bytes, spans: list[Span]) -> list[Secret]:
        """With those that are remembered."""
        secrets = []
        done = end = 0
        for span in merged(data, spans + self.recalled(data, self.memory)):
            start = end + len(to_text(data[done : span.start]))
            end = start + len(to_text(data[span.start : span.end]))
            done = span.end
            secrets.append(Secret(start, end, span.label))
        return secrets

    def search_ahead(self, texts: Iterable[str]) -> None:
        """Does the slow part of masking these texts, so that the rest is quick. Any thread may call it."""
        searched = {}
        for text in texts:
            if text in self._ahead:
                searched[text] = self._ahead[text]
            elif len(text) >= MIN_SEARCHED_AHEAD and text not in searched:
                data = to_bytes(text)
                spans = self._learn_from(data, NO_CONTEXT)
                spans = merged(data, spans + self.recalled(data, self.memory))
                searched[text] = _Searched(spans, with_masks(data, spans, 0, len(data)), _kinds_of(spans))
        with self._lock:
            is_full = sum(map(len, self._ahead)) > MAX_KEPT_AHEAD
            self._ahead = searched if is_full else self._ahead | searched

    def mask_ahead(self, records: Iterable[object]) -> None:
        """The same for fields of events that have so many strings that even walking them is slow."""
        done = {}
        for record in map(msgspec.json.encode, records):
            earlier = self._records.get(record)
            if earlier and earlier.known is self.known:
                done[record] = earlier
                continue
            twin = self.copy()
            twin.memory = self.memory
            twin._ahead = self._ahead
            known = twin.known
            line = twin.mask_lines(b'{"input":%b}\n' % record)
            masked = line.removeprefix(b'{"input":').removesuffix(b"}\n")
            done[record] = _MaskedRecord(masked, twin.counts, known)
        with self._lock:
            is_full = sum(map(len, self._records)) > MAX_KEPT_AHEAD
            self._records = done if is_full else self._records | done

    def _masked_ahead(self, value: object) -> bytes | None:
        record = self._records.get(msgspec.json.encode(value)) if self._records else None
        if not record or record.known is not self.known:
            return None
        self.counts.update(record.counts)
        return record.masked

    def _without_remembered(self, value: object) -> bytes | None:
        """The value's JSON, unless it may hold a remembered secret."""
        encoded = msgspec.json.encode(value)
        return None if self.memory.find(plain_text.without_colours(encoded).text) else encoded

    def _suspects(self, ndjson: bytes) -> list[Bounds]:
        if (self._ahead or self._records) and len(ndjson) > QUICK_CHARACTERS:
            # It has been searched ahead, and its anchors could be so many that noting them takes too long.
            return lines_at(ndjson, [line.end() for line in re.finditer(b"\n", ndjson)])
        self._recover(ndjson)
        ends = [end for end, _ in self.known.scanner.hits(ndjson)]
        ends += default_recogniser().suspects_in(ndjson)
        ends += [end for end, _ in _other_signs().hits(ndjson)]
        return lines_at(ndjson, ends)

    def _mask_found(self, text: str, context: StringContext) -> str:
        if len(text) < MIN_PASSWORD:
            return text
        searched = self._ahead.get(text)
        if searched and not context.is_id:
            # The masked text needs only what its context or a new known secret adds.
            self.counts.update(searched.counts)
            text = searched.masked
            searched = searched._replace(spans=[])
        data = to_bytes(text)
        if context.is_id and not self.known.scanner.hits(data):
            return text
        spans = self._learn_from(data, context, searched)
        if spans:  # A remembered value has a better label than one that only looks the part.
            spans += self.recalled(data, self.memory)
        return self._replace(text, data, spans)

    def _mask_recalled(self, text: str, context: StringContext) -> str:
        if context.is_id:
            return text
        data = to_bytes(text)
        return self._replace(text, data, self.recalled(data, self.memory))

    def _replace(self, text: str, data: bytes, spans: list[Span], marker: Marker | None = None) -> str:
        if not spans:
            return text
        spans = merged(data, spans)
        if not marker:
            self.counts.update(_kinds_of(spans))
        return with_masks(data, spans, 0, len(data), marker)

    # Finding.

    def _learn_from(
        self, text: bytes, context: StringContext, searched: _Searched | None = None
    ) -> list[Span]:
        spans = self._added_to_search(text, context) if searched else self.find(text, context)
        if spans:
            for value, label in values_to_remember(text, spans):
                self.memory.add(value, label)
        return spans + searched.spans if searched else spans

    def _added_to_search(self, text: bytes, context: StringContext) -> list[Span]:
        """What a search ahead could not know: the secrets learned since, and the text's context."""
        spans = _mapped(plain_text.without_colours(text), self.known.find, Evidence.KNOWN)
        if context.call or context.claim:
            spans += self.find(text[:MAX_OUTPUT], context._replace(claim=Claim.NONE))
        return outside_masks(text, spans + _whole_value(text, context), self._labels)

    def find(self, text: bytes, context: StringContext = NO_CONTEXT) -> list[Span]:
        """What is known, or gives itself away. The spans may overlap."""
        lead = to_bytes(context.lead)
        uncoloured = plain_text.without_colours(lead + text)
        self._recover(uncoloured.text)
        spans = _mapped(uncoloured, self.known.find, Evidence.KNOWN)
        if not context.is_id:
            plain = plain_text.plain(uncoloured)
            for start, end, label, evidence in default_recogniser().spans(plain.text, context.call):
                spans.append(Span(*plain.original(start, end), label, evidence))
        if lead:
            shifted = [
                span._replace(start=max(0, span.start - len(lead)), end=span.end - len(lead))
                for span in spans
            ]
            spans = [span for span in shifted if span.end > 0]
        if spans:
            spans += list(repeats_in(text, spans))
        return outside_masks(text, spans + _whole_value(text, context), self._labels)

    def recalled(self, text: bytes, memory: Memory) -> list[Span]:
        if not memory:
            return []
        spans = _mapped(plain_text.without_colours(text), memory.find, Evidence.REMEMBERED)
        return outside_masks(text, spans, self._labels)


def _mapped(
    view: plain_text.DerivedText, find: Callable[[bytes], list[Found]], evidence: Evidence
) -> list[Span]:
    return [Span(*view.original(start, end), label, evidence) for start, end, label in find(view.text)]


def _kinds_of(spans: list[Span]) -> Counter[str]:
    return Counter("known" if span.evidence is Evidence.KNOWN else span.label for span in spans)


def _whole_value(text: bytes, context: StringContext) -> list[Span]:
    """The string itself, if it is the credential that the name of its field claims."""
    if not context.claim:
        return []
    value = text.strip()
    if not is_credential(value.decode(errors="replace"), context.claim, Certainty.LITERAL):
        return []
    start = text.index(value)
    return [Span(start, start + len(value), label_of(context.claim), Evidence.STATED)]


@cache
def _colours() -> Scanner[None]:
    return Scanner([(sign, True, None) for sign in plain_text.RENDERED_COLOURS])


@cache
def _other_signs() -> Scanner[None]:
    """A colour can cut any anchor in two, and a command may ask for a secret without naming it."""
    signs = [*plain_text.RENDERED_COLOURS, *map(str.encode, commands.ANCHORS)]
    return Scanner([(sign, True, None) for sign in signs])
