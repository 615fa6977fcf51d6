"""What each kind of evidence hands to the judge."""

from enum import IntEnum, auto
from typing import NamedTuple

from wrapper.redact.judge import Certainty
from wrapper.redact.names import Claim


class Candidate(NamedTuple):
    """A stretch of plain text that something claims to be a credential."""

    start: int
    end: int
    claim: Claim
    certainty: Certainty
    label: str = ""


class Evidence(IntEnum):
    """Why a stretch is masked. Where several overlap, the first of these gives the label."""

    KNOWN = auto()
    SHAPE = auto()
    STATED = auto()  # A name or a place says so.
    REMEMBERED = auto()
    NEARBY = auto()
    RANDOM = auto()


class Span(NamedTuple):
    """A stretch to mask."""

    start: int
    end: int
    label: str
    evidence: Evidence


def label_of(claim: Claim) -> str:
    return "password" if claim is Claim.PASSWORD else "credential"
