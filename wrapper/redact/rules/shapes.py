"""Secrets that nobody told us about, known by their shape."""

import base64
import re
from collections.abc import Callable, Iterable

from wrapper.redact import patterns
from wrapper.redact.judge import JUDGED_LENGTH, Place, is_credential, is_placeholder
from wrapper.redact.names import Claim
from wrapper.redact.patterns import Found, Rule


def _is_random(token: bytes) -> bool:
    """False for `xxxx`, `your-token-here`, `SOME_CONSTANT` and a vendor's `...EXAMPLE`."""
    if len(set(token[-16:])) < 5 and len(set(token[len(token) // 3 :])) < 5:
        return False
    if token.endswith((b"EXAMPLE", b"EXAMPLEKEY")):
        return False
    return not all(map(_is_word, re.split(rb"[_.:/-]", token)))


def _is_word(part: bytes) -> bool:
    return re.fullmatch(rb"(?:[a-z]{0,15}(?:[A-Z][a-z]{2,15}|Id){0,6}|[A-Z]{1,15})\d{0,3}", part) is not None


def _is_password(password: bytes) -> bool:
    text = password.decode(errors="replace")
    # Variables, format fields and character classes are code.
    return not (is_placeholder(text) or re.search(r"\$\{|\{\w*\}|\[\^|^\$[A-Za-z_]+$", text))


def _is_login(encoded: bytes) -> bool:
    try:
        login = base64.b64decode(encoded.rstrip(b"=") + b"==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


class Shape(Rule):
    """The secret is the pattern's group, or else all of its match."""

    def __init__(
        self,
        kind: str,
        anchors: str,
        pattern: str,
        *,
        check: Callable[[bytes], bool] = _is_random,
        any_case: bool = False,
        starts_word: bool = True,
        by_context: bool = True,
    ) -> None:
        self.kind = kind
        self.anchors = anchors.encode().split(b"|")
        self.any_case = any_case
        self.by_context = by_context
        self._pattern = patterns.pattern(pattern, re.IGNORECASE if any_case else 0)
        self._check = check
        self._starts_word = starts_word

    def _match(self, text: bytes, at: int) -> re.Match[bytes] | None:
        if self._starts_word and not patterns.starts_word(text, at):
            return None
        return self._pattern.match(text, at)

    def may_match(self, rendered: bytes, at: int) -> bool:
        match = self._match(rendered, at)
        if match and match.end() - at > JUDGED_LENGTH:
            return True  # Ruling out a long run here would read it again for each anchor in it.
        secret = match and match[self._pattern.groups]
        return bool(secret and (b"\\" in secret or self._check(secret)))

    def find(self, text: bytes, at: int) -> Iterable[Found]:
        return [(*self._span(text, at), self.kind)]

    def _span(self, text: bytes, at: int) -> tuple[int, int]:
        """The secret at an anchor. An empty span says that there is none, and where to look next."""
        match = self._match(text, at)
        if match is None:
            return at, at
        group = self._pattern.groups
        if match[group] and self._check(match[group]):
            return match.span(group)
        return match.end(), match.end()


class UrlLogin(Shape):
    """Also a token in the place of the user. One rule has both, since URLs are so common."""

    _HAS_USER = patterns.pattern(r"://(?:[^\s/@]*+|[^\s/:@]*+:[\w+/=-]{8,128}+)@")
    _TOKEN = patterns.pattern(r"://([\w-]{20,256})(?::(?:x-oauth-basic)?)?@")

    def may_match(self, rendered: bytes, at: int) -> bool:
        if not self._HAS_USER.match(rendered, at):
            return False
        return bool(self._TOKEN.match(rendered, at)) or super().may_match(rendered, at)

    def find(self, text: bytes, at: int) -> Iterable[Found]:
        token = self._TOKEN.match(text, at)
        if token and is_credential(token[1].decode(), Claim.KEY, Place.BARE):
            return [(*token.span(1), "credential")]
        return super().find(text, at)


class PrivateKey(Shape):
    """Armour with a body, even numbered, cut short or without its first line. Armour alone is just code."""

    _RUN = rb"(?=[a-z0-9+/=]{0,31}[A-Z])[A-Za-z0-9+/=]{32,}"  # With a capital, unlike a hash.
    # Room for a line number, a file name or the headers of an encrypted key, but not for other armour.
    _GAP = rb"(?:(?!-----)[\s\S]){0,200}?"
    MAX_BYTES = 1 << 15

    def may_match(self, rendered: bytes, at: int) -> bool:
        return True

    def _span(self, text: bytes, at: int) -> tuple[int, int]:
        start = text.rfind(b"-----", max(0, at - 32), at)
        armour = self._pattern.match(text, start) if start >= 0 else None
        if armour is None:
            return at, at
        if armour[1] == b"END":
            floor = max(0, start - self.MAX_BYTES)
            floor = max(floor, text.rfind(b"-----", floor, start))
            body = self._body_end(text[floor:start][::-1], 0, backwards=True)
            return (start - body, armour.end()) if body else (at, at)
        end = self._body_end(text, armour.end())
        if end == armour.end():
            return at, at
        rest = re.compile(self._GAP + rb"-----END[A-Z0-9 ]{1,40}-----|\s+[A-Za-z0-9+/=]+\Z").match(text, end)
        return start, rest.end() if rest else end

    def _body_end(self, text: bytes, at: int, *, backwards: bool = False) -> int:
        line = re.compile(self._GAP + b"(%b)" % self._RUN)
        while match := line.match(text, at):
            if backwards and _is_prose(match[1][::-1], text[at : match.start(1)][::-1]):
                break
            at = match.end()
        return at


_SENTENCE = patterns.pattern(r"""[`'"*).,]{0,4}\s{1,2}[A-Za-z][a-z']{0,11},? [A-Za-z]""")
_KEY_PART = patterns.pattern(
    r"(-----END[A-Z0-9 ]{1,40}-----)|-----BEGIN[A-Z0-9 ]{0,41}-*|[A-Za-z0-9+/=]{32,}"
)


def _is_prose(run: bytes, following: bytes) -> bool:
    """True for a path, a long name or a token in a sentence. A key that lacks its armour starts after it."""
    is_wordy = re.fullmatch(rb"(?:/?[A-Za-z][a-z]{2,}+\d{0,2}+|/[a-z\d]*+)++", run)
    return bool(is_wordy or _SENTENCE.match(following))


def open_key(text: bytes, floor: int) -> int:
    """From where on the end of an unfinished text may turn out to be a part of a private key."""
    start = reach = len(text)
    needs_armour = False
    for part in reversed(list(_KEY_PART.finditer(text, floor))):
        if part[1] or reach - part.end() > 256:
            break
        if part[0] != part[0].lower():
            reach = part.start()
            needs_armour = needs_armour or _is_prose(part[0], text[part.end() : part.end() + 32])
            start = reach if part[0].startswith(b"-") or not needs_armour else start
    return start


def _token(kind: str, prefixes: str, body: str) -> Shape:
    starts = "|".join(prefixes.replace(".", r"\.").split("|"))
    return Shape(kind, prefixes, f"(?:{starts}){body}", by_context=False)


_ALNUM = "[A-Za-z0-9]"
_URLSAFE = r"[\w-]"
_HEX = "[0-9a-f]"
_END = "(?![A-Za-z0-9])"
_ASSIGN = r"""[\\"'\] ]*[:=,][\\"'> ]*"""
_ANY_SCHEME = r"(?-i:[A-Z][A-Za-z-]{2,20}) "
_CREDENTIAL = r"([\w.~+/|:-]{%d,}=*)"

# Where two shapes find the same text, the earlier one names it.
SHAPES = (
    PrivateKey(
        "private-key",
        "PRIVATE KEY-----|PRIVATE KEY BLOCK-----",
        "-----(BEGIN|END) [A-Z0-9 ]{1,40}-----",
        by_context=False,
    ),
    _token("anthropic-key", "sk-ant-", _URLSAFE + "{24,}"),
    _token("openrouter-key", "sk-or-v1-", _ALNUM + "{32,}"),
    _token("openai-key", "sk-proj-|sk-svcacct-|sk-admin-", _URLSAFE + "{24,}"),
    _token("openai-key", "sk-", _ALNUM + "{32,}"),
    _token("groq-key", "gsk_", _ALNUM + "{40,}"),
    _token("xai-key", "xai-", _ALNUM + "{60,}"),
    _token("perplexity-key", "pplx-", _ALNUM + "{40,}"),
    _token("huggingface-token", "hf_", _ALNUM + "{30,}"),
    _token("replicate-token", "r8_", _ALNUM + "{35,}"),
    _token("langsmith-key", "lsv2_pt_|lsv2_sk_", r"\w{32,}"),
    _token("pinecone-key", "pcsk_", r"\w{40,}"),
    _token("github-token", "ghp_|gho_|ghu_|ghs_|ghr_", _ALNUM + "{30,}"),
    _token("github-token", "github_pat_", r"\w{40,}"),
    _token("gitlab-token", "glpat-|gldt-|glrt-|glptt-|glcbt-|gloas-", r"[\w-]{20,}(?:\.\w\w\.\w{9})?"),
    _token("atlassian-token", "ATATT3|ATCTT3", r"[\w=-]{60,}"),
    _token("aws-access-key", "AKIA|ASIA|ABIA|ACCA", "[A-Z0-9]{16}" + _END),
    _token("aws-bedrock-key", "ABSKQmVkcm9ja0FQSUtleS", "[A-Za-z0-9+/]{40,}=*"),
    Shape(
        "aws-secret-key",
        "secret_access_key|secretaccesskey|aws_session_token|sessiontoken",
        rf"(?:secret_?access_?key|(?:aws_)?session_?token)(?:{_ASSIGN}| +)([A-Za-z0-9+/]{{40,}}=*)",
        any_case=True,
        starts_word=False,
    ),
    _token("google-api-key", "AIza", _URLSAFE + "{35,}"),
    _token("google-oauth-token", "ya29.", r"[\w.-]{30,}"),
    _token("google-oauth-secret", "GOCSPX-", _URLSAFE + "{24,}"),
    Shape("azure-key", "AccountKey=|SharedAccessKey=", r"\w+=([A-Za-z0-9+/]{40,}=*)"),
    _token("digitalocean-token", "dop_v1_|doo_v1_|dor_v1_", _HEX + "{64,}"),
    _token("heroku-key", "HRKU-", _URLSAFE + "{36,}"),
    _token("fly-token", "fm2_", "[A-Za-z0-9+/]{80,}=*"),
    _token("netlify-token", "nfp_", _ALNUM + "{36,}"),
    _token("supabase-key", "sbp_|sb_secret_", _URLSAFE + "{30,}"),
    _token("planetscale-token", "pscale_tkn_|pscale_pw_|pscale_oauth_", _URLSAFE + "{32,}"),
    _token("databricks-token", "dapi", _HEX + "{32}" + _END),
    _token("vault-token", "hvs.|hvb.|hvr.", _URLSAFE + "{24,}"),
    _token("doppler-token", "dp.pt.|dp.st.|dp.sa.|dp.ct.", r"[\w.-]{40,}"),
    _token("pulumi-token", "pul-", _HEX + "{40,}"),
    _token("1password-token", "ops_eyJ", r"[\w+/-]{100,}=*"),
    _token("age-key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58,}"),
    _token("tailscale-key", "tskey-", _URLSAFE + "{24,}"),
    _token("npm-token", "npm_", _ALNUM + "{36,}"),
    _token("pypi-token", "pypi-AgE", _URLSAFE + "{50,}"),
    _token("rubygems-key", "rubygems_", _HEX + "{48,}"),
    _token("docker-token", "dckr_pat_|dckr_oat_", _URLSAFE + "{24,}"),
    _token("slack-token", "xoxb-|xoxp-|xoxa-|xoxr-|xoxs-|xoxc-|xoxe-|xapp-", r"\d[A-Za-z0-9-]{18,}"),
    Shape("slack-webhook", "hooks.slack.com/", r"hooks\.slack\.com/[a-z]{1,16}/([A-Za-z0-9/]{30,})"),
    Shape("discord-webhook", "/api/webhooks/", r"/api/webhooks/\d{17,20}/([\w-]{60,})", starts_word=False),
    Shape("telegram-token", ":AA", r"(?<=\d{8}):(AA[\w-]{33})(?![\w-])", starts_word=False),
    _token("stripe-key", "sk_live_|sk_test_|rk_live_|rk_test_", _ALNUM + "{16,}"),
    _token("webhook-secret", "whsec_", "[A-Za-z0-9+/]{24,}=*"),
    _token("square-token", "sq0atp-|sq0csp-", _URLSAFE + "{22,}"),
    _token("shopify-token", "shpat_|shpca_|shppa_|shpss_", "[0-9a-fA-F]{32,}"),
    _token("sendgrid-key", "SG.", r"[\w-]{20,24}\.[\w-]{39,}"),
    _token("brevo-key", "xkeysib-", _URLSAFE + "{64,}"),
    _token("linear-key", "lin_api_", _ALNUM + "{40,}"),
    _token("notion-token", "ntn_", _ALNUM + "{40,}"),
    _token("figma-token", "figd_", _URLSAFE + "{40,}"),
    _token("postman-key", "PMAK-", "[0-9a-f-]{59,}"),
    _token("sentry-token", "sntrys_|sntryu_", r"[\w+/=]{60,}"),
    _token("grafana-token", "glsa_|glc_eyJ", r"[\w+/]{32,}=*"),
    _token("newrelic-key", "NRAK-", "[A-Z0-9]{27,}"),
    # The second branch steps over a long run that is no JWT, so that it is read only once.
    Shape(
        "jwt",
        "eyJ",
        r"(eyJ[\w-]{8,}\.(?:ey[\w-]{6,}\.[\w-]*|[\w-]*(?:\.[\w-]{8,}){3}))|eyJ[\w-]{8,}",
        by_context=False,
    ),
    UrlLogin(
        "url-password",
        "://",
        r"""://[^\s/:@"'`<>]*+(?:@[\w.-]++(?=:\d*+[^\s\d]))?:(?!\d{1,5}[/?#])([^\s/"`<>]+|[\w+/=-]{8,128})@(?=[\w\[$%{-])""",
        check=_is_password,
        starts_word=False,
    ),
    Shape("authorization", "basic ", r"basic +([A-Za-z0-9+/]{8,}=*)", check=_is_login, any_case=True),
    Shape("authorization", "bearer ", "bearer +(?!https?:)" + _CREDENTIAL % 20, any_case=True),
    Shape(
        "authorization",
        "authorization",
        rf"authorization{_ASSIGN}(?:(?:bearer|basic|token|bot|api-?key|key|negotiate|ntlm|oauth|ssws) +"
        rf"|{_ANY_SCHEME}(?=[\w+/-]{{20}})|(?!{_ANY_SCHEME}))" + _CREDENTIAL % 8,
        any_case=True,
    ),
    Shape(
        "authorization",
        "api-key|private-token|x-auth-token|x-access-token|x-vault-token|x-honeycomb-team",
        rf"(?:api-key|private-token|x-[a-z]+-(?:token|team)){_ASSIGN}" + _CREDENTIAL % 16,
        any_case=True,
    ),
)
