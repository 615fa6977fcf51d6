"""Bare values whose only context is outside the text: the call that printed them, or the file they go to."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wrapper.redact.find.candidates import Candidate
from wrapper.redact.find.commands import MAX_COMMAND, claim_of_command
from wrapper.redact.judge import Certainty
from wrapper.redact.names import Claim, claim_of, is_about_a_credential
from wrapper.redact.patterns import pattern

MAX_WAITING = 256
MAX_OUTPUT = 1 << 14  # Only so much of an output is taken for what the call asked for.

# A line of one word that is no JSON. It may be quoted, or follow a label.
_LINE = pattern(
    r"""\n[ ]*+
    (?P<label>(?:[A-Z][A-Z_]{2,40}+|[A-Za-z][a-z_ -]{3,40}+)(?::(?!//)[ ]*+|=(?![=\s])))?+
    (?P<quote>["']?) (?![{\[]\S*[}\]]\s*\n) (?P<word>\S{6,}) (?P=quote) [ ]*+(?=\n)
    """,
    re.VERBOSE,
)
# In a file of passwords: `user:`, pgpass's `host:port:database:user:`, or PgBouncer's `"user" "`.
_ROW = pattern(
    r"""\n[ ]*+
    (?: (?:(?:[\w.*/-]++:[\d*]++:)?[\w.*-]++:)? [a-z*][\w.@*/-]*+ :(?!//|\d+:) | "[\w.@-]++"[ ]" )
    (?P<word>[^\s"]{6,}+) (?=["\n])
    """,
    re.VERBOSE,
)


class RevealingCall(NamedTuple):
    """One that says that its output is a credential."""

    claim: Claim
    text: bytes

    def candidates(self, output: bytes) -> Iterator[Candidate]:
        for match, certainty in self._words(output[:MAX_OUTPUT]):
            if match["word"] not in self.text:  # What the call itself says, it did not ask for.
                yield Candidate(*match.span("word"), self.claim, certainty)

    def _words(self, output: bytes) -> Iterator[tuple[re.Match[bytes], Certainty]]:
        rows = list(_ROW.finditer(output)) if self.claim is Claim.PASSWORD else []
        for row in rows:
            yield row, Certainty.LIKELY
        row_starts = {row.start() for row in rows}
        # A word that is the whole output may look more ordinary than one among other lines.
        is_alone = b"\n" not in output.partition(b"\n\n")[0].strip()
        for line in _LINE.finditer(output):
            if line.start() in row_starts:
                continue
            if not line["label"]:
                yield line, Certainty.LITERAL if is_alone and line.start() == 0 else Certainty.LIKELY
            elif is_alone and not is_about_a_credential(line["label"].decode()):
                yield line, Certainty.LIKELY


class Waiting(dict[str, RevealingCall]):
    """The calls that ask for a credential and have no result yet, by their ids."""

    def note(self, call_id: str, tool: str, text: str) -> None:
        claim = claim_of_command(text)
        if claim_of(tool) >= Claim.SECRET:
            claim = max(claim, claim_of(tool))
        if claim:
            self[call_id] = RevealingCall(claim, text[:MAX_COMMAND].encode(errors="replace"))
            if len(self) > MAX_WAITING:
                del self[next(iter(self))]
