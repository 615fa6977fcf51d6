"""What ccw knows of vendors, programs and words, as data.

Each rule has an id, examples that it `masks` and examples that it `keeps`, and the tests run them all.
In an example, «...» marks the secret. A rule reads plain text: no colours, escapes or line prefixes.
"""

import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

_FOLDER = Path(__file__).parent

ClaimName = Literal["key", "secret", "password"]
CertaintyName = Literal["nearby", "likely", "assigned", "literal", "variable"]


class Rule(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    id: str
    masks: tuple[str, ...]
    keeps: tuple[str, ...]


class TokenRule(Rule, frozen=True, kw_only=True):
    """A vendor's credential, which its prefix gives away."""

    prefixes: tuple[str, ...]
    body: str
    label: str = ""  # By default, the id.


class Option(Rule, frozen=True, kw_only=True):
    """A flag that takes a credential, although its name does not say so."""

    programs: tuple[str, ...]
    flag: str
    lead: str = ""  # A pattern for what stands between the flag and the credential, such as a user.
    is_glued: bool = False  # The value follows the flag with no space.
    claim: ClaimName = "password"


class Layout(Rule, frozen=True, kw_only=True):
    """Any other place in which a credential stands with no secret name.

    `pattern` is searched near each of the `anchors`, which are literals in any case. Its group is the value.
    If it has no group, the value starts where it ends.

    An anchor that is common in ordinary text needs a `sign`. That is a pattern which matches just after the
    anchor wherever there is a value, in a text that still has JSON's escapes. It saves decoding the event.
    """

    anchors: tuple[str, ...]
    pattern: str
    sign: str = ""
    claim: ClaimName = "password"
    certainty: CertaintyName = "assigned"
    label: str = ""
    takes_any_value: bool = False  # Only a placeholder is left alone.


class Rules(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    token: tuple[TokenRule, ...]
    option: tuple[Option, ...]
    layout: tuple[Layout, ...]


@cache
def load_rules() -> Rules:
    tables = {}
    for file in ("tokens.toml", "options.toml", "layouts.toml"):
        tables.update(tomllib.loads((_FOLDER / file).read_text(encoding="utf-8")))
    return msgspec.convert(tables, Rules)


@cache
def code_words() -> frozenset[str]:
    """The words that are common in programs and their manuals. Names are made of them, passwords seldom."""
    return frozenset((_FOLDER / "code_words.txt").read_text(encoding="utf-8").split())


@cache
def everyday_words() -> frozenset[str]:
    """Animals, food, weather and the like. People make passwords of them, and seldom names in code."""
    return frozenset((_FOLDER / "everyday_words.txt").read_text(encoding="utf-8").split())
