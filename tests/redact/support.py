"""Made-up secrets, and the ways in which tools print them."""

import base64
import html
import json
import random
import shlex
import string
from urllib.parse import quote, quote_plus

from wrapper.redact import Redactor, SecretSources

ALNUM = string.ascii_letters + string.digits
LOWER = string.ascii_lowercase + string.digits
HEX = string.hexdigits[:16]


def noise(length, alphabet=ALNUM, seed=0):
    return "".join(random.Random(f"{length}{alphabet}{seed}").choices(alphabet, k=length))


def redactor(environ=None, **options):
    return Redactor(SecretSources(environ or {}, **options))


def masked_as_a_result(text, fence=None):
    line = json.dumps({"content": text}, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
    return json.loads((fence or redactor()).mask_lines(line))["content"]


def is_hidden(text, secrets, masked):
    """No six characters in a row are left of any of the secrets, unless the rest of the text has them too."""
    around = text
    for secret in secrets:
        around = around.replace(secret, "\0")
    pieces = {secret[at : at + 6] for secret in secrets for at in range(max(1, len(secret) - 5))}
    return not any(piece in masked and piece not in around for piece in pieces)


def rows(text, width):
    return [text[at : at + width] for at in range(0, len(text), width)]


def b64(text):
    return base64.b64encode(text.encode()).decode()


def numbered(text, separator="\t"):
    return "\n".join(f"{n:6}{separator}{line}" for n, line in enumerate(text.split("\n"), 1))


def pem(seed=0, label="RSA PRIVATE KEY", size=610):
    body = base64.b64encode(random.Random(seed).randbytes(size)).decode()
    return "\n".join([f"-----BEGIN {label}-----", *rows(body, 64), f"-----END {label}-----"])


def dump(text, layout):
    def side(row):
        return "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)

    return "\n".join(layout(n * 16, row, side(row)) for n, row in enumerate(rows(text.encode(), 16)))


def xxd(at, row, side):
    return f"{at:08x}: {row.hex(' ', -2):39}  {side}"


def hexdump(at, row, side):
    return f"{at:08x}  {row[:8].hex(' '):23}  {row[8:].hex(' '):23}  |{side}|"


def od(at, row, side):
    return f"{at:07o} {row.hex(' ')}"


def od_characters(at, row, side):
    return f"{at:07o}   {'   '.join(side)}"


# Each keeps the characters of a secret in order, so that a test can tell what is left of them.
ENCODINGS = {
    "plain": lambda text: text,
    "json": lambda text: json.dumps(text)[1:-1],
    "json twice": lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    "json with slashes escaped": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "python repr": lambda text: repr(text)[1:-1],
    "shlex": lambda text: shlex.quote("$" + text)[2:-1],
    "bash single quotes": lambda text: text.replace("'", "'\\''"),
    "backslashes": lambda text: "".join(c if c.isalnum() or c in "_@%+=:./~#-" else "\\" + c for c in text),
    "url": lambda text: quote(text, safe=""),
    "url path": quote,
    "form": quote_plus,
    "html": html.escape,
    "hex": lambda text: text.encode().hex(),
    "upper hex": lambda text: text.encode().hex().upper(),
    "spaced hex": lambda text: text.encode().hex(" "),
    "colon hex": lambda text: text.encode().hex(":"),
    "base64": b64,
    "base64 of echo": lambda text: b64(text + "\n")[:-2],
    "base64url": lambda text: b64(text).replace("+", "-").replace("/", "_").rstrip("="),
}
