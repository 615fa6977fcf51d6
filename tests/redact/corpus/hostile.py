"""Times texts that are nothing but the start of a secret, to show that matching stays linear."""

import time

import msgspec

from tests.redact.support import b64, noise, redactor

UNITS = [
    *("key=", 'key="', "password='a b ", "password,x\n", "password|", "secret>", "token ", "key\\", "\\"),
    *("eyJ", "://", "bearer ", "AKIA", "-----END PRIVATE KEY-----", '"d":"', "auth=(aB3", "?code=", ":*:"),
    *("mysql -p", "curl -u ", "echo aaaaaaa >", "cookie: a=b; ", "data: a: bb ", "@tcp(", "bcrypt_hash"),
    *("pwd={", "webhook", "insert into t (key) values ('a'),", "password=\n", "passphrase: a "),
    *("secrets:\n a: ", "tokens={tokens=", "following key:\n", "password]"),
    *("client(", "login(a,", "connect('a', ", "token a1b2 ", "secret (((", "a  password\n", "api_keys:\n - "),
    *("value: a1b2c3d4e5, ", ") FROM stdin;\n", "token = ['a', ", "credentials a/", "secret {\n"),
    *("> token <<E\n", "<<E", " -pA1", "a:b@c:3306/", "--user a:", "'admin',", "api: {key: "),
    *("password (Aa1", "admin:Aa1", '"aa" "', "$ cat a\n", "smtp", "/secrets/", "://hooks.", "a@b.com:"),
    *("sk-ant-", "secrets", "OP_SESSION_"),
    *(b64("a password")[:12], b64("a password")[:12] + "A" * 60 + "\n", "token=@@ "),
]
SHORT, LONG = 40_000, 320_000


def seconds(unit, size):
    text = "".join(
        unit.replace("@@", noise(20, seed=n)) if "@@" in unit else unit for n in range(size // len(unit))
    )
    fence, line = redactor(), msgspec.json.encode({"text": text + " mysql -p"}) + b"\n"
    began = time.process_time()
    fence.mask_lines(line)
    return time.process_time() - began, len(text)


if __name__ == "__main__":
    rows = []
    for unit in UNITS:
        seconds(unit, 100)  # compiles the patterns
        (short, _), (long, size) = seconds(unit, SHORT), seconds(unit, LONG)
        rows.append((long / max(short, 0.005), long / size * 1e6, unit))
    growth, cost = max(rows), max(rows, key=lambda row: row[1])
    print(f"{LONG // SHORT} times the text costs at most {growth[0]:.1f} times as much, for {growth[2]!r}")
    print(f"The slowest is {cost[2]!r}: {cost[1]:.1f} s a megabyte")
