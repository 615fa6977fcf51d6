"""Texts that a model could write, with secrets in them in every way that we can think of."""

import json
import os
from urllib.parse import quote

from tests.redact import support
from tests.redact.corpus import cases
from tests.redact.support import ENCODINGS, b64, dump, noise, numbered, pem, rows

ROUNDS = int(os.environ.get("CCW_TEST_ROUNDS", 1))  # multiplies the number of generated cases
SECRET = noise(40)
KNOWN = {
    "A_KEY": SECRET,
    "B_KEY": "correct horse battery staple",
    "C_KEY": "q7Zk2mXp",
    "D_KEY": "密码-Größe-42",
}
PROSE = (
    "I looked at the failing test, and the key problem is that the token expires after 3600 seconds.\n\n"
    "The password check isn't at fault: it passes in 12 of 14 runs. Here's what I'd change first.\n"
    "1. Read the session's secret from `settings.py`, as the other services do.\n2. Run the tests again.\n"
)


def disguised(rng):
    secret = rng.choice(list(KNOWN.values()))
    form = rng.choice(list(ENCODINGS.values()))(secret)
    cut, gap = rng.randrange(len(form)), rng.choice(["\n", " ", "\\\n  ", "\n    12\t", "\n+", "\x1b[0m", ""])
    layout = rng.choice([support.xxd, support.hexdump, support.od, support.od_characters])
    return rng.choice(
        [
            form[:cut] + gap + form[cut:],
            form[cut:],
            numbered("\n".join(rows(form, rng.randrange(16, 40)))),
            dump("_" * rng.randrange(16) + secret, layout),
            numbered(pem(size=100)),
            "\n".join(pem(size=150).split("\n")[rng.randrange(3) : rng.choice([3, None])]),
            numbered("\n".join(rows(b64(pem(size=100)), 76))),
            f'passphrase: amber falcon maple\npassword = "amber falcon {rng.choice(["maple river", "was"])}"',
            "密码是 " + noise(9) + "，请输入密码：" + noise(9),  # noqa: RUF001
            PROSE[: rng.randrange(80)],
            f"{secret} {rng.choice(['is one', '12', '/Users/anna/Projects/shop/deploy'])}\n{form[cut:]}",
        ]
    )


PLAIN = (
    "meadowlark|amber falcon maple river|amber falcon maple river stone|falcon maple river copper|"
    "my-s3cret-pw|VioletCopperMeadow|amber-falcon-maple|release_2031_04|3f2a9c1e77|20310405|Größe-Über-2031|"
    "密码很长很长2031|"
    "https://shop.test/in/q7Zk2mXp9vB4nT6w|pa\\ss\"wo'rd77|anna:Tiger2031!|Tiger2031!|Tiger2031!x-ray"
)
LABELS = (
    'password = "{}"|DB_PASSWORD={}|passphrase: {}|{{"api_key": "{}"}}|the password is {}|mysql -p{} shop|'
    "<password>{}</password>|postgres://anna:{}@db/shop|Cookie: session={}|Authorization: Basic {}|"
    "密码 password: {}|"
    "{} is the password|use `{}` as the API key|echo {} > db_password|value: {}, name: DB_PASSWORD"
)
FRAMES = [
    "{}",
    "Try {} first.",
    "`{}`",
    "commit {}",
    "/var/runs/{}/log",
    'f("{}")',
    "x{}y",
    "请输入{}然后",
    "{0}{0}",
]
SPELLINGS = [*[str] * 5, b64, quote, lambda text: json.dumps(text)[1:-1]]
GLUE = [*" " * 4, *"\n" * 4, "\r\n", "\t", "", ", ", '"', "。", "\n\n", " 🙂 "]


class Writer:
    """Its texts share a few values, each of which comes bare and labelled, in any order."""

    def __init__(self, rng, corpus):
        self._rng, self._corpus = rng, corpus
        kinds = [kind for kind in cases.VALUES if kind != "pem"]
        self._values = [*rng.sample(PLAIN.split("|"), 2), cases.VALUES[rng.choice(kinds)](rng)]

    def text(self):
        rng = self._rng
        makers = [*[self.bare] * 4, *[self.labelled] * 3, self._layout, lambda: disguised(rng)]
        return "".join(rng.choice(makers)() + rng.choice(GLUE) for _ in range(rng.randrange(1, 7))) + "."

    def bare(self):
        return self._rng.choice(FRAMES).format(self._spelled())

    def labelled(self):
        return self._rng.choice(LABELS.split("|")).format(self._spelled())

    def _spelled(self):
        return self._rng.choice(SPELLINGS)(self._rng.choice(self._values))

    def _layout(self):
        text, values = cases.fill(self._rng.choice(self._corpus), self._rng)
        self._values += values[:1]
        return text
