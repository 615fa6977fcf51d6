"""Times texts that are nothing but the start of a secret, or that are full of secrets.

It shows that the time is linear, and how long the event loop waits when such a text is an event.
"""

import time

import anyio
import msgspec

from tests.redact.support import HEX, b64, noise, redactor
from wrapper.feed.masking import search_ahead

# In a unit, @@ stands for a new generated word and ## for new hex digits.
UNITS = [
    *("key=", 'key="', "password='a b ", "password,x\n", "password|", "secret>", "token ", "key\\", "\\"),
    *(
        "eyJ",
        "://",
        "bearer ",
        "AKIA",
        "-----END PRIVATE KEY-----",
        '"kty"d":"',
        "auth=(aB3",
        "?code=",
        ":*:",
    ),
    *("mysql -p", "curl -u ", "echo aaaaaaa >", "cookie: a=b; ", "data: a: bb ", "@tcp(", "bcrypt_hash"),
    *("pwd={", "webhook", "insert into t (a, token) values ('a'),", "password=\n", "passphrase: a "),
    *(
        "secrets:\n a: ",
        "tokens={tokens=",
        "password]",
        "client(",
        "login(a,",
        "connect('a', ",
        "token a1b2 ",
    ),
    *("secret (((", "a  password\n", "api_keys:\n - ", ") FROM stdin;\n", "token = ['a', ", "credentials a/"),
    *(" -pA1", "a:b@c:3306/", "--user a:", "'admin',", "password (Aa1", "admin:Aa1", "$ cat a\n", "smtp"),
    *("sk-ant-", "secrets", "OP_SESSION_", "<th>token</th>", "\x1b[0m", "aB3", "aB3!", "aB3 ", "a", "\n1\t"),
    *(b64("a password")[:12], b64("a password")[:12] + "A" * 60 + "\n", "token=@@ ", "@@\n", "token ##\n"),
    "2031-04-05T10:20:30Z INFO request_id=## user=anna token=## session=@@ path=/v1/keys status=200\n",
    "2031-04-05T10:20:30Z WARN bad password for anna trace ## span @@\n",
    "7,anna,api_key,##\n",
]
SHORT, LONG = 100_000, 1_000_000


def text_of(unit, size):
    if "@@" not in unit and "##" not in unit:
        return unit * (size // len(unit))
    count = size // len(unit.replace("@@", "x" * 20).replace("##", "x" * 32))
    return "".join(
        unit.replace("@@", noise(20, seed=n)).replace("##", noise(32, HEX, seed=n)) for n in range(count)
    )


def crowded(count):
    """Inputs of very many short strings."""
    return {
        "words": {"rows": [f"word{n}" for n in range(count)]},
        "keys": {f"name{n}": n for n in range(count)},
        "records": {"rows": [{"user": f"u{n}", "token": noise(32, HEX, seed=n)} for n in range(count // 5)]},
    }


async def seconds(text):
    """Of CPU in all, and of the longest wait of another task."""
    fence, event = redactor(), {"text": text}
    waits = []

    async def tick():
        while True:
            began = time.process_time()
            await anyio.sleep(0.001)
            waits.append(time.process_time() - began)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(tick)
        await anyio.sleep(0.002)
        began = time.process_time()
        await search_ahead(fence, text)
        await anyio.sleep(0)
        fence.mask_lines(msgspec.json.encode(event) + b"\n")
        spent = time.process_time() - began
        await anyio.sleep(0.002)
        tasks.cancel_scope.cancel()
    return spent, max(waits)


async def main():
    rows = []
    for unit in UNITS:
        await seconds(text_of(unit, 200))  # This compiles the patterns.
        short, _ = await seconds(text_of(unit, SHORT))
        long, wait = await seconds(text_of(unit, LONG))
        rows.append({"growth": long / max(short, 0.01), "s a MB": long, "s of waiting": wait, "unit": unit})
    for measure in ("growth", "s a MB", "s of waiting"):
        for row in sorted(rows, key=lambda row: -row[measure])[:5]:
            print(f"{row[measure]:6.2f} {measure}: {row['unit'][:60]!r}")
    for name, record in crowded(100_000).items():
        spent, wait = await seconds(record)
        megabytes = len(msgspec.json.encode(record)) / 1e6
        print(f"{spent / megabytes:6.2f} s a MB, and {wait:.2f} s of waiting: many {name}")


if __name__ == "__main__":
    anyio.run(main)
