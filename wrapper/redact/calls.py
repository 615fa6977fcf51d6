"""A literal with no name, given to a call that makes a client, opens a connection or logs in."""

import re
from collections.abc import Iterator

from wrapper.redact.find.assignments import kind_of
from wrapper.redact.judge import Place, is_uuid
from wrapper.redact.names import Claim
from wrapper.redact.patterns import BLANK, NEXT_LINE, QUOTE, Found, Rule, pattern
from wrapper.redact.reading import credential_at, is_open, read_value

MAX_ARGUMENTS = 6
MAX_CALL = 1024

# How the names of such calls end, in any case. These take a password after a user.
LOGINS = (
    "auth authenticate authentication authenticationtoken createuser manager.createasync create_user "
    "create_superuser login signin sign_in set_password simple_bind_s "
    "withemailandpassword .basic pw_set userpassword conn.bind"
)
# These take a host or a database first.
CONNECTIONS = "connect connection database ftp minio mysqli pdo sequelize sql.newinstance"
# And these take a key, anywhere among their arguments.
CLIENTS = (
    "api authorize bot client client.new client::new cipher configure cookie cookieparser fernet .init "
    "initialize authhandler userhandler keyspec sdk service signedstring signwith serializer "
    "aes.new cipheriv encrypt constructevent cookies.set cookiestore bot.run updater wallet "
    "airtable algoliasearch anthropic boto3.session github gitlab "
    "mailchimp mailgun mailgun::create meilisearch mixpanel octokit openai pinecone posthog postmark resend "
    "sendgrid slack stripe supabase telegraf twilio "
    """') ") \\")"""  # require('stripe')('x')
)
# Anywhere in a call's name, these say that it takes a password after its first argument.
SIGNS_OF_A_LOGIN = "credential smtp imap_ ldap wifi x509cert dialer addidentity"
# And these say that it takes a key.
SIGNS_OF_A_KEY = "hmac privatekey"
_SPACE = rf"(?:{NEXT_LINE}|{BLANK}){{0,40}}+"
_OPENING = pattern(rf"(?:[\w.:]{{1,80}}+|{QUOTE}\))\(")
# The start of a literal, or the whole of a simple argument of another kind.
_ARGUMENT = pattern(rf"{_SPACE}(?:(?:b|\[\]byte\(|Some\()?(?={QUOTE})|([\w$.>\[\]-]{{1,80}}+))")
_COMMA = pattern(rf"(?:{QUOTE})?(?:\.\w{{1,16}}\(\))?\)?,")
_MAY_HOLD_ONE = pattern(r"""(?:[\w.:]{1,80}+|\\*+["']\))\([^)]{0,400}?["'`][^\s"'`]{6}""")


class Arguments(Rule):
    any_case = True

    def __init__(self, callees: str, signs: str = "", *, before_password: int = MAX_ARGUMENTS) -> None:
        """`before_password` is how many arguments come first, among which only a random key counts."""
        self.anchors = [callee.encode() + b"(" for callee in callees.split()] + signs.encode().split()
        self._before_password = before_password

    def may_match(self, rendered: bytes, at: int) -> bool:
        if not _MAY_HOLD_ONE.match(rendered, at):
            return False
        # A literal with a backslash in it reads differently once the line is decoded.
        values = (read_value(rendered, start) for start, _ in self._literals(rendered, at))
        return any(b"\\" in rendered[x.start : x.end] for x in values) or any(self.find(rendered, at))

    def find(self, text: bytes, at: int) -> Iterator[Found]:
        for start, claim in self._literals(text, at):
            span = credential_at(text, read_value(text, start), claim, Place.NEARBY)
            if span and not _is_something_else(text[span[0] : span[1]].decode(errors="replace")):
                yield *span, kind_of(claim)

    def undecided_from(self, text: bytes, at: int) -> int:
        return next((start for start, _ in self._literals(text, at) if is_open(text, start)), len(text))

    def _literals(self, text: bytes, at: int) -> Iterator[tuple[int, Claim]]:
        here = opening.end() if (opening := _OPENING.match(text, at)) else at + MAX_CALL
        for index in range(MAX_ARGUMENTS):
            if here >= at + MAX_CALL or not (argument := _ARGUMENT.match(text, here)):
                return
            here = argument.end()
            if not argument[1]:
                yield here, Claim.KEY if index < self._before_password else Claim.PASSWORD
                here = read_value(text, here).end
            if not (comma := _COMMA.match(text, here)):
                return
            here = comma.end()


def _is_something_else(value: str) -> bool:
    """An id, a host, or the name of a signal."""
    return is_uuid(value) or bool(re.fullmatch(r"[\w/-]+(?:\.[a-z\d-]+)+(?::\d+)?|[\w:-]+\(.*\)", value))
