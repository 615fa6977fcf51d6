"""Values that are no credential under any name: placeholders, paths, versions and the like."""

import re

from wrapper.redact.names import word_set
from wrapper.redact.patterns import Lazy

# A stock word is no secret, and masking it would damage every text that uses the word.
_STOCK_WORDS = word_set(
    "anonymous changeit changeme change-me change_me credentials database default development disabled "
    "example external internal localhost mypassword mysecret optional pass passwd password placeholder "
    "postgres postgresql production pwd rabbitmq redacted replaceme required same-origin secret test "
    "token undefined username"
)
_PLACEHOLDER = Lazy(
    r"""
      \$\{[^}]*\}?\} | \$\(.* | \$[A-Z_]+                  # a shell's variable or command
    | <[\w .:/-]*> | \[[A-Za-z_ -]*\]                      # <your key>
    | \{\{?[\w .:\[\]()-]*\}\}? | %\w | %\(\w+\)s          # a field of a template
    | (?:[*.•…]|%2A)+ | (?i:x{1,16})
    | (?i:your[-_ ]?(?:[a-z]+[-_ ])*(?:key|token|secret|password|here))
    """,
    re.VERBOSE,
)
_EXTENSION = "json|pem|key|crt|p12|pub|txt|ya?ml|[jt]sx?|py|go|rs|rb|java|md|html|png|jpg|pdf|csv|gz|zip|log"
# A value that starts in one of these ways is no credential, however random the rest of it is.
_HARMLESS_STARTS = {
    "a variable or a command": r"\$\(|%\w+%$|\$[A-Z_][A-Z0-9_]*(?:$|[/:.-])",
    "a flag": r"-[a-z]+(?:-[a-z]+\d{0,2})+$",
    "a choice by a variable": r"\$[a-z][A-Za-z]+\?\w+$",
    "an algorithm or an encoding": r"(?:[HREP]S|WINDOWS-|ISO-|CP|mlkem|mldsa|nistp|sntrup)\d[\d-]+$",
    "a cipher's mode": r"[a-z\d]{3,12}-(?:cbc|ctr|gcm|poly1305)$",
    "a certificate's type": r"[A-Z]*X509(?:[A-Z][a-z]+)+$",
    "a driver that stands beside passwords": r"(?:psycopg|mysql|jinja)[23]$",
    "a repository at a commit": r"[\w.-]+/[\w./-]+@[0-9a-f]{40}$",
    "the key of a build's cache": r"(?:Linux|macOS|Windows)-[\w.-]+-[0-9a-f]{64}$",
    "a template": r"\[\w+\]?$|\{[{%]|<%|#\{|<.*>$",
    "the markup of a manual": r"\\f[(BIRP]",
    "encrypted": r"ENC[\[(]",
    "a regular expression": r"\(\?|\^[(\[\\]|/.*\|.*\|",
    "escaped bytes": r"%[0-9A-F]{2}%|\?(?i:utf|iso)-",
    "a path": r"(?:~|\.\.?)[/\\]|[A-Z]:\\|/(?:[a-z][a-z_-]{1,24}|Users|v\d[\d.]*)/",
    "a relative path": r"/?[a-z]{3,12}/[a-z]{2,12}\d{0,4}[/._@-]",
    "an address": r"[a-z][\w+.-]*://|//|unix:|[\w.+-]+@[a-z0-9.-]+\.[a-z]{2,8}[A-Z]?$",
    "a host or a handle": r"(?:[a-z\d-]+\.){2,}[a-z]{2,8}(?:/|$)|\(?@[a-z-]{6,}\d?$|\*\*@[\w-]+\*\*$",
    "an object of Java": r"(?:\[*[A-Z]|(?:[a-z]+\.)+[A-Z][\w$]*)@[0-9a-f]{5,8}$",
    "a network card": r"(?:[0-9A-Fa-f]{2}-){5}[0-9A-Fa-f]{2}$",
    "a cloud's region": r"[a-z]{2}-(?:north|south|east|west|central)[a-z]*-\d[a-z]?$",
    "a version": r"(?:[\^~<>=v]*|[A-Z]{2})\d+\.\d+(?:\.[\dx*]|$|-|[a-zM]{1,2}\b)",
    "a date or a size": r"\d{4}-\d\d-\d\d(?:$|T)|\d+[a-z]{1,7}$",
    "a hash": r"(?i:sha-?\d+)[:-]|\$\w{1,14}(?:-\w+)?\$.*\$|(?:\w+\$+\d\w*|\d\d)\$[\w./+=$,-]*$",
    "a number or a wallet": r"0x(?:[0-9a-fA-F]{1,16}|[0-9a-fA-F]{40})$|0b[01]+$",
    "code between two quotes": r"[,+.)].{0,30}[,+.(]$|\w+\)\w+\(\"",
    "a field of a form": r"password[12]\*?$",
    "a reference to a type or a method": r"~\w+\.\w|(?:[A-Z][a-z]+)+#[a-z_]+[?!]?$",
    "a security advisory": r"(?:GHSA-)?(?:[2-9cfghjmpqrvwx]{4}-){2}[2-9cfghjmpqrvwx]{4}$",
    "a public key of SSH": r"(?:b\")?AAAA[BCE][23]",
    "the armour of a key, or a boundary": r"----",
}
# Nor is one that has one of these anywhere.
_HARMLESS_PARTS = {
    "a variable or a format": r"\$\{[\w{#!]|#\{\w+\}|\{\d?:\d*[dfsx]\}",
    "hidden already": r"\*\*\*|\.\.\.|…|•",
    "a regular expression": r"\[[^\]]{0,24}(?:a-z|A-[FZ])|0-9\]|\\[dws][+*_\]]|a-[fz]A-|A-[FZ]a-",
    "escaped bytes": r"\\x[0-9a-f]{2}",
    "a file": rf"\.(?:{_EXTENSION})(?::\d+)*:?$",
    "an address": r"^[^!#&(^~|]*:.*:.*:[^!#&(^~|]*$",
    "a version": r"@[\^~v]?\d+\.\d|\d\.\d+\+$",
}
_HARMLESS_START = Lazy("|".join(_HARMLESS_STARTS.values()))
_HARMLESS_PART = Lazy("|".join(_HARMLESS_PARTS.values()))
# In lower case: placeholders, alphabets, and the names of types.
_HARMLESS_WORD = Lazy(r"xxxxx|your[_-]|example|redacted|abcdefghi|0123456789|privatekey$|publickey$")
# What tests and templates put in a secret's place.
_STAND_IN = Lazy(
    r"(?i)^(?:fake|mock|dummy|wrong|invalid|sample|(?:some|bad|not?)(?:[_-]|pass|secret|token|key))"
    r"|change.?(?:me|this)|replace|placeholder|here$"
)


def is_placeholder(value: str) -> bool:
    return value.lower() in _STOCK_WORDS or _PLACEHOLDER.fullmatch(value) is not None


def is_harmless(value: str) -> bool:
    if len(set(value)) < 3 or is_placeholder(value):
        return True
    if _HARMLESS_START.match(value) or _HARMLESS_WORD.search(value.lower()):
        return True
    return not value.isalnum() and _HARMLESS_PART.search(value) is not None


def is_a_stand_in(value: str) -> bool:
    """Only for what a person wrote. Chance can draw these letters too."""
    return _STAND_IN.search(value) is not None
