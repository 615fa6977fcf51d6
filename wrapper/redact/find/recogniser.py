"""The one way through for secrets that nobody told ccw about.

Scan the plain text for anchors, let each kind of evidence propose candidates there, and judge them.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain

from wrapper.redact.find import encoded, generated, mentions, ornate, private_keys, screening
from wrapper.redact.find.assignments import assigned_values
from wrapper.redact.find.by_rule import LayoutFinder, TokenFinder, as_layout
from wrapper.redact.find.candidates import Candidate, Evidence, Span, label_of
from wrapper.redact.find.nearby import nearby_values
from wrapper.redact.find.outputs import MAX_OUTPUT, RevealingCall
from wrapper.redact.find.setting import is_a_name_in_source
from wrapper.redact.find.tables import column_values
from wrapper.redact.judge import JUDGED_LENGTH, Certainty, is_credential
from wrapper.redact.rules import Rules, load_rules
from wrapper.redact.scanner import Scanner

# A line with more anchors than this is quicker to search than to screen.
MAX_SCREENED = 200

# From a plain text and the ends of the finder's own anchors in it, to what it finds there.
# A Span needs no judging: its shape says all.
Finder = Callable[[bytes, list[int]], Iterable[Candidate | Span]]


class Recogniser:
    def __init__(self, rules: Rules) -> None:
        self.labels = {"password", "credential", private_keys.LABEL, encoded.LABEL, generated.LABEL}
        self.labels.update(token.label or token.id for token in rules.token)
        self.labels.update(layout.label for layout in rules.layout if layout.label)

        # Where two finders have the same evidence for the same text, the earlier one gives the label.
        self._finders: list[Finder] = []
        self._screens: list[screening.Screen] = []
        self._anchors: list[tuple[bytes, bool, int]] = []
        self._add(private_keys.private_keys, map(re.escape, private_keys.ANCHORS))
        for token in rules.token:
            for prefix in token.prefixes:
                self._add(TokenFinder(token, prefix), [re.escape(prefix.encode())])
        for layout in rules.layout:
            anchors = [re.escape(anchor.encode()) for anchor in layout.anchors]
            self._add(LayoutFinder(layout), anchors, screening.followed_by(layout.sign), any_case=True)
        for option in map(as_layout, rules.option):
            anchors = [re.escape(anchor.encode()) for anchor in option.anchors]
            self._add(LayoutFinder(option), anchors, screening.followed_by(option.sign))
        self._add(_by_name, [mentions.ANCHOR.encode()], screening.has_a_name_that_matters, any_case=True)
        self._add(
            self._secret_entries, [encoded.DATA_ANCHOR.encode()], screening.followed_by(encoded.DATA_SIGN)
        )
        self._add(self._encoded_secrets, map(re.escape, encoded.ANCHORS))
        self._add(generated.generated_words, [generated.ANCHOR.encode()], screening.has_a_generated_word)
        self._add(ornate.ornate_words, map(str.encode, ornate.ANCHORS), ornate.may_be_ornate)
        self._scanner = Scanner(self._anchors, are_patterns=True)

    def _add(
        self,
        finder: Finder,
        anchors: Iterable[bytes],
        screen: screening.Screen = screening.always,
        *,
        any_case: bool = False,
    ) -> None:
        self._anchors += [(anchor, any_case, len(self._finders)) for anchor in anchors]
        self._finders.append(finder)
        self._screens.append(screen)

    def suspects_in(self, ndjson: bytes) -> list[int]:
        """Places in rendered events whose lines may hold something that `spans` would find."""
        suspects = []
        line_end = screened = 0
        is_suspect = False
        for end, index in self._scanner.hits(ndjson):
            if end > line_end:
                line_end = ndjson.find(b"\n", end - 1) + 1 or len(ndjson)
                screened = 0
            elif is_suspect:
                continue
            screened += 1
            is_suspect = screened > MAX_SCREENED or self._screens[index](ndjson, end)
            if is_suspect:
                suspects.append(end)
        return suspects

    def spans(self, plain: bytes, call: RevealingCall | None = None) -> list[Span]:
        """The secrets in a plain text, which may be the output of a `call`. They may overlap."""
        anchor_ends = defaultdict(list)
        for end, index in self._scanner.hits(plain):
            anchor_ends[index].append(end)
        spans: list[Span] = []
        for index in sorted(anchor_ends):
            finder, ends = self._finders[index], anchor_ends[index]
            if finder is generated.generated_words:
                ends = generated.not_masked_yet(plain, ends, spans)
            spans += judged(plain, finder(plain, ends))
        if call:
            spans += judged(plain, call.candidates(plain))
            # The `data` of a Kubernetes Secret, printed without its heading.
            spans += encoded.secret_entries(plain[:MAX_OUTPUT], [0], self.holds_secret)
        return spans

    def holds_secret(self, text: bytes) -> bool:
        """For what base64 decodes to. A generated word alone is too little to mask all the rest for."""
        spans = self.spans(b"\n%b\n" % text)
        return any(span.evidence in (Evidence.SHAPE, Evidence.STATED) for span in spans)

    def _secret_entries(self, text: bytes, anchor_ends: list[int]) -> Iterator[Span]:
        return encoded.secret_entries(text, anchor_ends, self.holds_secret)

    def _encoded_secrets(self, text: bytes, anchor_ends: list[int]) -> Iterator[Span]:
        return encoded.encoded_secrets(text, anchor_ends, self.holds_secret)


def _by_name(text: bytes, anchor_ends: list[int]) -> Iterator[Candidate | Span]:
    named = list(mentions.mentions_at(text, anchor_ends))
    assigned = (value for value in assigned_values(text, named) if not is_a_name_in_source(text, value))
    stated = list(judged(text, chain(assigned, column_values(text, named))))
    yield from stated
    for span in judged(text, nearby_values(text, named, taken={span.start for span in stated})):
        yield span._replace(evidence=Evidence.NEARBY)


def judged(text: bytes, found: Iterable[Candidate | Span]) -> Iterator[Span]:
    for candidate in found:
        if isinstance(candidate, Span):
            yield candidate
            continue
        start, end, claim, certainty, label = candidate
        value = text[start : min(end, start + JUDGED_LENGTH)].decode(errors="replace")
        if is_credential(value, claim, certainty):
            evidence = Evidence.NEARBY if certainty is Certainty.NEARBY else Evidence.STATED
            yield Span(start, end, label or label_of(claim), evidence)


@cache
def default_recogniser() -> Recogniser:
    return Recogniser(load_rules())
