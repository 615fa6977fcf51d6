"""A value that some syntax ties to a secret name, from `=` to a sentence."""

import re
from collections.abc import Iterable, Iterator

from wrapper.redact.find.candidates import Candidate
from wrapper.redact.find.mentions import Mention
from wrapper.redact.find.public_values import is_public
from wrapper.redact.find.setting import is_in_source
from wrapper.redact.find.values import Value, line_start, read_value
from wrapper.redact.judge import JUDGED_LENGTH, Certainty
from wrapper.redact.names import Claim, ends_in_stem
from wrapper.redact.patterns import pattern

# Each of these runs from the end of a name to the start of its value. The first that fits is taken.
_TIE = pattern(
    r"""
    (?:["'`\])*]|\[\d*\]|:\d++(?=:)){0,6}+                       # What closes the name.
    (?:
        (?P<field>                                               # name: DB_PASSWORD, value: x
            [\s,:{"']{1,80}+ (?i:(?:parameter|secret|string|android:)?value|default|content(?==))
            ["']? [ ]*+ [:=] [ ]*+
            (?:[|>][-+]?\n[ ]*+)?
        )
      | (?P<element>                                             # <password>x</password>
            (?:</[\w-]+>\s{0,80}+<(?i:[\w-]*value|string) | (?:[ ][\w:]+="[^"\n]{0,120}"){0,3}) >
            (?=(?P<content>[^\s<][^\n<]{0,255}+)</)
        )
      | (?P<block> :[ ][|>][-+]?\n[ ]*+ )                        # A block of YAML.
      | (?P<below>                                               # Alone on the next line.
            [ ]?(?:is[ ]?)?[:=][ ]?[(\[]? \n\s{0,80}+ (?:```\w*\n)? (?:-[ ])? (?=\S+(?<!:)\n)
        )
      | (?P<assigned>
            (?: (?:\??:[ ]?(?:&'static[ ])?|[ ]As[ ]|[ ]) [A-Za-z&.?\[\]<>]{1,32}+   # A type.
                (?:[ ]\|[ ][A-Za-z]++)? (?=[ ]=[ ]) )?
            [ \t]{0,64}+
            (?P<operator> => | <-(?=[ ]) | [!=]==? | (?:[:?]|\|\||\?\?)?= | :- | :(?!:) | \xef\xbc\x9a
                | \|\| | \?\? | or(?=[ ]["']) )
            (?:\*\*)? [ \t]{0,64}+
            (?:&\w+[ ] | !unsafe[ ] | !Sub[ ] | !!str[ ] | \s*string\(\d+\)[ ])?   # YAML, var_dump
            (?:["']?\$\{[\w.]+:[-=]?(?!\?))?                                # ${OTHER:-default}
            (?: (?P<wrapper>(?:new[ ])?[\w.:\[\]]{0,24}\((?:default=)?|\[[ ]?) (?=b?["'`]) )?
            (?: [bruLN@](?=["']) | \{(?=[^\s{}]{1,128}\};) | (?:""|'')(?=["']\S) )?   # What opens a literal.
        )
      | (?P<argument> (?:[({]|,\s{0,40}+(?:default=|with:[ ]|b)?) (?=["']) )          # setPassword("x")
      | (?P<spaced>                                              # A flag, a setting or a row.
            [ \t]{1,64}+ (?:(?:\||│|—|→|->|\.{3,80}+|--?(?:body|[vV]alue|b))[ \t]{1,64}+)?
            (?!(?:for|of|is|to|on|was|in|has|will|as|set|reset|changed|updated)\b)
        )
      | (?P<sentence>                                            # password for anna: x, or password is x
            (?:[ ][a-z\d@.'`()\[\]*_-]{1,32}+){1,6}?:[ ]
          | (?:[ ][\w@.'`()\[\]*-]{1,32}+){0,6}?(?::|[ ](?:is(?:[ ]now)?|to|be|was))[ ]
        )
    )
    (?=\S{3})
    """,
    re.VERBOSE,
)
_WORDS_TO_THE_LINES_END = pattern(r"[a-z]{3,12}(?: [a-z]{3,12}){2,23}(?=\n)")
_USER = pattern(r"[\w.@-]{1,32}+[:/]")
_GO_TEST_RESULT = b"--- PASS"
_LOGIN_NAMES = ("auth", "creds", "credentials")
# The start of a map in which a bare `key` is a credential.
_OWNS_A_KEY = pattern(r"""(?i)(?:jwt|api|auth)["']?:(?: ?\{|\n)[^{}]*+\Z""")
# A UUID, a GPG key's id, or words and a hash.
_KEY_OF_A_THING = pattern(
    r"[0-9a-f]{8}-[0-9a-f]{4}-|^[0-9A-F]{16}(?:[0-9A-F]{24})?$|(?:^|[:/_-])[A-Za-z][a-z]{3,12}(?:[:/._-]|$)"
)


def assigned_values(text: bytes, mentions: Iterable[Mention]) -> Iterator[Candidate]:
    read_to = 0
    for mention in mentions:
        if not mention.claim or mention.start < read_to or text.endswith(_GO_TEST_RESULT, 0, mention.end):
            continue
        if text[mention.start - 1] == text[mention.end] == ord(":"):
            continue  # It is a part of a URN or an ARN.
        tie = _TIE.match(text, mention.end)
        if not tie:
            continue
        value = _value_after(text, tie)
        if value.end - value.start >= JUDGED_LENGTH - 8:
            read_to = value.end  # Any name in a long value is there by chance.
        certainty = _certainty(text, mention, tie, value)
        if certainty is None or _identifies_a_thing(text, mention, value):
            continue
        if text[value.start : value.end] == text[mention.start : mention.end]:
            continue  # An argument is passed on under its own name.
        # Tests pass too, but their count is not in quotes.
        is_a_password = mention.name == "pass" and value.is_quoted
        yield Candidate(value.start, value.end, Claim.PASSWORD if is_a_password else mention.claim, certainty)
        if tie["assigned"] and mention.name.lower().endswith(_LOGIN_NAMES):
            # Such a name may hold a password, alone or after its user.
            user = _USER.match(text, value.start, value.end)
            if user:
                yield Candidate(user.end(), value.end, Claim.PASSWORD, Certainty.LIKELY)
            else:
                yield Candidate(value.start, value.end, Claim.PASSWORD, Certainty.NEARBY)


def _value_after(text: bytes, tie: re.Match[bytes]) -> Value:
    if tie["element"]:
        return Value(*tie.span("content"), is_quoted=True)
    phrase = _WORDS_TO_THE_LINES_END.match(text, tie.end())
    if phrase and (tie["assigned"] or tie["field"] or tie["block"]):
        return Value(*phrase.span(), is_quoted=True)
    return read_value(text, tie.end())


def _certainty(text: bytes, mention: Mention, tie: re.Match[bytes], value: Value) -> Certainty | None:
    is_flag = mention.name.startswith("-")
    is_in_prose = " " in mention.name and text[value.end : value.end + 1] == b" "
    if tie["assigned"] and not tie["wrapper"]:
        return _certainty_of_assignment(text, mention, tie, value)
    if tie["field"] or tie["element"] or tie["block"]:
        return Certainty.LITERAL
    if is_flag and (tie["spaced"] or tie["argument"]):
        return Certainty.LITERAL if value.is_quoted else Certainty.ASSIGNED
    if tie["argument"] and _is_in_a_list_of_names(text, mention, value):
        return Certainty.NEARBY
    if tie["wrapper"] or tie["argument"] or tie["below"]:
        return Certainty.LIKELY
    # Only a space or some words stand between, so the name must leave no doubt.
    if not ends_in_stem(mention.name) or mention.name.lower().rpartition(" ")[2] == "pass":
        return None
    if tie["spaced"] and value.is_quoted and mention.name.endswith("PASSWORD"):  # As SQL sets one.
        return Certainty.LITERAL
    if tie["spaced"] and not is_in_prose and text[value.end : value.end + 1] == b"\n":
        return Certainty.ASSIGNED if mention.claim is Claim.PASSWORD else Certainty.LIKELY
    if tie["sentence"] and (mention.claim is Claim.KEY or is_public(text, value.start, value.end)):
        return None
    return Certainty.LIKELY


def _certainty_of_assignment(text: bytes, mention: Mention, tie: re.Match[bytes], value: Value) -> Certainty:
    following = _byte_after(text, value)
    is_tight = tie["assigned"].strip(b"\"'") == b"="
    is_variable = mention.name.rpartition(" ")[2].isupper() or mention.name.startswith("-")
    if is_tight and is_variable and following not in (b",", b")"):
        return Certainty.VARIABLE
    if value.is_quoted:
        return Certainty.LITERAL
    if is_tight and text[mention.start - 1] in b";&?":  # A connection string or a query.
        return Certainty.LITERAL
    # Code that copies a variable is indented, and a line of INI is not.
    is_ini = tie["operator"] == b"=" and text[mention.start - 1] == ord("\n")
    is_yaml = tie["operator"] == b":" and " " not in mention.name
    if following == b"\n" and (is_ini or is_yaml or is_tight) and b"." not in text[value.start : value.end]:
        return Certainty.LITERAL
    return Certainty.ASSIGNED


def _is_in_a_list_of_names(text: bytes, mention: Mention, value: Value) -> bool:
    """Two strings in brackets of their own may be a name and its value. In a longer list, both are names."""
    is_first = text[max(0, mention.start - 40) : mention.start].rstrip(b"\"' \t\n").endswith((b"(", b"["))
    is_last = _byte_after(text, value) in (b")", b"]")
    return not (is_first and is_last) and text[mention.end] != ord("(") and is_in_source(text, value.start)


def _byte_after(text: bytes, value: Value) -> bytes:
    at = value.end + value.is_quoted
    return text[at : at + 1]


def _identifies_a_thing(text: bytes, mention: Mention, value: Value) -> bool:
    """Outside a query, what is only called `key` may identify a row, a cache or a signer."""
    if mention.claim is not Claim.KEY or not re.search(r"(?i)(?:^|[ .]|primary_?|recv-)keys?$", mention.name):
        return False
    if _OWNS_A_KEY.search(text, max(0, mention.start - 160), mention.start):
        return False
    if text[mention.start - 1] in b"&?":
        return False
    if b"cache" in text[line_start(text, mention.start, 24) : mention.start].lower():
        return True
    return bool(_KEY_OF_A_THING.search(text[value.start : min(value.end, value.start + JUDGED_LENGTH)]))
