"""The corpus: layouts from `recorded.txt` and `written.txt` filled with made-up secrets, and ordinary lines.

In a layout, «name» is a slot for a generated value, and ⟦text⟧ stands for the base64 of the text.
"""

import base64
import json
import random
import re
import string
import uuid
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from tests.redact.support import ALNUM, b64, numbered, pem

HEX = string.hexdigits[:16]
_WORDS = "amber falcon winter harbor tiger maple rocket violet copper meadow pepper island dragon summer"


class Case(NamedTuple):
    name: str  # It ends as a file of its kind would, since the peers go by that.
    text: str
    secrets: list[str]  # As they stand in the text. Ordinary text has none.
    way: str = "output.txt"


def _run(rng, alphabet, *lengths):
    return "".join(rng.choices(alphabet, k=rng.choice(lengths)))


def _human(rng):
    first, second = rng.sample(_WORDS.split(), 2)
    leet = first.capitalize().translate(str.maketrans("aeio", "4310"))
    number = rng.choice([rng.randrange(10, 100), rng.randrange(1970, 2030)])
    styles = [f"{first.title()}{number}!", f"{first}{second}{number}", f"{leet}_{second.title()}{number}"]
    return rng.choice([*styles, f"{first.title()}-{second.title()}-{number}"])


VALUES = {
    "password": lambda rng: _human(rng) if rng.random() < 0.4 else _run(rng, ALNUM, 10, 12, 16, 22, 32),
    "symbols": lambda rng: _run(rng, ALNUM, 1) + _run(rng, ALNUM + "!#$%&()*+-.=?@^_~", 13, 19, 39) + "x",
    "pw": lambda rng: VALUES["symbols" if rng.random() < 0.35 else "password"](rng),
    "words": lambda rng: rng.choice(" -").join(rng.sample(_WORDS.split(), 4)),
    "token": lambda rng: _run(rng, rng.choice([ALNUM, ALNUM + "-_", ALNUM[:26] + string.digits]), 24, 32, 48),
    "key": lambda rng: VALUES[rng.choice(["token", "hex", "uuid"])](rng),
    "any": lambda rng: VALUES[rng.choice(["token", "token", "hex", "uuid", "base64"])](rng),
    "hex": lambda rng: _run(rng, HEX, 32, 40, 64),
    "uuid": lambda rng: str(uuid.UUID(int=rng.getrandbits(128), version=4)),
    "base64": lambda rng: base64.b64encode(rng.randbytes(32)).decode(),
    "base32": lambda rng: base64.b32encode(rng.randbytes(20)).decode(),
    "percent": lambda rng: quote(VALUES["base64"](rng), safe=""),
    "fingerprint": lambda rng: _run(rng, HEX.upper(), 40),
    "aws-id": lambda rng: "AK" + "IA" + _run(rng, string.ascii_uppercase + "234567", 16),
    "aws-secret": lambda rng: _run(rng, ALNUM + "+/", 40),
    "pem": lambda rng: pem(rng.random()),
}
# How an agent comes to see a file or an output.
VIEWS = {
    "numbered.txt": numbered,
    "read.txt": lambda text: numbered(text, "→"),
    "added.diff": lambda text: "@@ -0,0 +1 @@\n" + re.sub(r"(?m)^", "+", text),
    "grep.txt": lambda text: "\n".join(f"./app/conf:{n}:{x}" for n, x in enumerate(text.split("\n"), 7)),
    "inside.json": lambda text: json.dumps({"stdout": text}),
}


def _call(tool, **given):
    return "assistant", {"type": "tool_use", "name": tool, "input": given}


def _result(text):
    return "user", {"type": "tool_result", "content": text}


# Who writes a text into the transcript, and in what block.
WAYS = {
    **dict.fromkeys(("output.txt", "numbered.txt", "added.diff", "grep.txt"), _result),
    "command.txt": lambda text: _call("Bash", command=text),
    "write.txt": lambda text: _call("Write", file_path="/app/notes", content=text + "\n"),
    "edit.txt": lambda text: _call("Edit", file_path="/app/notes", old_string="TODO", new_string=text),
    "mcp.txt": lambda text: _call("mcp__wiki__add_page", page={"blocks": [{"body": text}]}),
    "prose.txt": lambda text: ("assistant", {"type": "text", "text": f"It reads:\n\n```\n{text}\n```"}),
}


def fill(layout, rng):
    """The text, and the generated values as they stand in it."""
    values = []

    def value(match):
        if match[1]:
            values.append(VALUES[match[1]](rng))
        else:
            values.append(b64(fill(match[2], rng)[0]))
        return values[-1]

    return re.sub(r"«([\w-]+)»|⟦([^⟧]*)⟧", value, layout).replace("␛", "\x1b").replace("␍", "\r"), values


def _sections(file):
    parts = re.split(r"(?m)^### (.*)\n", (Path(__file__).parent / file).read_text())
    return zip(parts[1::2], (part.rstrip("\n") for part in parts[2::2]), strict=True)


def with_secrets(seed=0):
    """Each layout as it is, and in one of the views."""
    for name, layout in (*_sections("recorded.txt"), *_sections("written.txt")):
        rng = random.Random(f"{seed}{name}")
        yield Case(name, *fill(layout, rng))
        view = rng.choice(list(VIEWS))
        text, secrets = fill(layout, rng)
        yield Case(f"{name}.{view}", VIEWS[view](text), secrets)


def ordinary(seed=0):
    for name, lines in _sections("ordinary.txt"):
        for number, line in enumerate(lines.split("\n")):
            yield Case(f"{number}-{name}", fill(line, random.Random(f"{seed}{line}"))[0], [])


def varied(section, file="varied.txt"):
    """The layouts in one section of a file, each a line with ⏎ for a break and ⇥ for a tab."""
    lines = dict(_sections(file))[section].split("\n")
    return [line.replace("⏎", "\n").replace("⇥", "\t") for line in lines]


def everyday(seed=0):
    """Each layout with a secret in every way that it can reach a transcript, and each ordinary one in one."""
    for section in ("secrets", "ordinary"):
        for number, layout in enumerate(varied(section, "everyday.txt")):
            rng = random.Random(f"{seed}{layout}")
            for way in WAYS if section == "secrets" else [rng.choice(list(WAYS))]:
                text, values = fill(layout, rng)
                secrets = values if section == "secrets" else []
                yield Case(f"{section}-{number}.{way}", VIEWS.get(way, str)(text), secrets, way)


def layouts_with_secrets():
    named = [layout for file in ("recorded.txt", "written.txt") for _, layout in _sections(file)]
    return [*varied("secrets"), *varied("secrets", "everyday.txt"), *named]


def ordinary_layouts():
    lines = [line for _, section in _sections("ordinary.txt") for line in section.split("\n")]
    return [*varied("ordinary"), *varied("ordinary", "everyday.txt"), *lines]


def mixed(rng, known, count):
    """Texts for property tests: cases that are cut, joined, and with a known secret among them."""
    corpus = [*with_secrets(rng.random()), *ordinary()]
    for _ in range(count):
        parts = []
        for case in rng.sample(corpus, rng.randrange(1, 4)):
            text = case.text
            if case.secrets and rng.random() < 0.3:
                text = text.replace(case.secrets[0], known)
            if rng.random() < 0.3:
                text = text[: rng.randrange(len(text) + 1)]
            parts += text, rng.choice(["\n", "\n", " ", "\r\n", "\t", "", '"', f" {known} ", "\x1b[0m", "。"])
        yield "".join(parts[:-1])
