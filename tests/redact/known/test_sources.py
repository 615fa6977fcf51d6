"""Which values count as secrets, and how changed files are noticed."""

import base64
import json
import os
import random
import time
from pathlib import Path

import pytest

from tests.redact.support import noise, pem, redactor
from wrapper.base.errors import SettingError
from wrapper.redact import SecretSources
from wrapper.redact.known import sources

SECRET, OTHER = noise(20), noise(21)


@pytest.mark.parametrize(
    "name", ["GH_TOKEN", "app_secret", "Api_Key", "DB_PASSWORD", "PGPASSWORD", "MYSQL_PWD", "SECRET_KEY_BASE"]
)
def test_secret_names(name):
    assert redactor({name: SECRET}).mask(SECRET) == f"[REDACTED:{name}]"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, SECRET) for name in ("PWD", "MONKEY", "MAX_TOKENS", "SSH_AUTH_SOCK", "BYPASS")),
        ("A_TOKEN", "1234567"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("API_KEY", "your-api-key-here"),
        ("API_KEY", "${OTHER_KEY}"),
        ("SSH_KEY", "/home/me/.ssh/id_ed25519"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/Users/me/MyApp/myApp-4f2a.json"),
        ("SORT_KEY", "created_at"),
        ("DATABASE_URL", "postgres://postgres:postgres@db/app"),
    ],
)
def test_values_that_are_no_secrets(name, value):
    assert SecretSources({name: value}).values == {}


@pytest.mark.parametrize(
    "value", ["supersecret", "/Ab3/x9Qz/" + noise(30), "$2b$12$" + noise(20), "$uperS3cret"]
)
def test_values_that_only_look_ordinary(value):
    assert SecretSources({"A_KEY": value}).values == {value: "A_KEY"}


def test_a_listed_name_counts_whatever_its_value():
    found = SecretSources({"DB": "postgres"}, names=["DB", "UNSET"], extra={"CCW_API_TOKEN": "changeme"})
    assert found.values == {"postgres": "DB", "changeme": "CCW_API_TOKEN"}


@pytest.mark.parametrize(
    "value",
    [
        f"postgres://app:{SECRET}%21@db.internal/app",
        f"amqp://app:{SECRET}!@db.internal,amqp://app:a/b@other",
        f"https://{SECRET}!@git.internal/repo",
        f"Server=db.internal;Password={SECRET}!;Pooling=true",
        f"https://db.internal/?sslmode=require&password={SECRET}!",
        json.dumps({"host": "db.internal", "client_secret": SECRET + "!"}),
    ],
)
def test_a_password_inside_another_value(value):
    assert redactor({"DB": value}).mask(f"db.internal {SECRET}!") == "db.internal [REDACTED:DB]"


@pytest.mark.parametrize(
    "content",
    [
        *(f"A_KEY={SECRET}\nHOST=db.internal\n".encode(codec) for codec in ("utf-8", "utf-8-sig", "utf-16")),
        f"# caf\xe9\r\nA_KEY={SECRET}\r\n".encode("cp1252"),
        f"HOST=db.internal\rA_KEY={SECRET}\r".encode(),
        f"export A_KEY='{SECRET}'".encode(),
        f'  A_KEY = "{SECRET}"  # why'.encode(),
        f"A_KEY={SECRET} # why".encode(),
        f"A_KEY: {SECRET}".encode(),
        f"# A_KEY={SECRET}".encode(),
        f'A_KEY="{SECRET}\nB=1'.encode(),
        f'B="unclosed\nA_KEY={SECRET}\nC="x"'.encode(),
        f'B="unclosed\nA_KEY="{SECRET}"\n'.encode(),
        f"A_KEY={SECRET}\nA_KEY=later".encode(),
        f'A_KEY="{OTHER}\n{SECRET}"'.encode(),
    ],
    ids=range(15),
)
def test_dotenv_as_people_save_it(tmp_path, content):
    (tmp_path / ".env").write_bytes(content)
    assert redactor(folder=tmp_path).mask(f"db.internal {SECRET}") == "db.internal [REDACTED:A_KEY]"


def test_which_files_of_the_working_folder_count(tmp_path):
    counted = [".env.local", ".env.production", "prod.env", ".envrc"]
    for name in [*counted, ".env.example", ".env.local.sample", "template.env", "notes.txt"]:
        (tmp_path / name).write_text(f"A_KEY=value-of-{name}")
    (tmp_path / ".env").mkdir()
    os.mkfifo(tmp_path / ".env.pipe")
    assert set(SecretSources({}, folder=tmp_path).values) == {f"value-of-{name}" for name in counted}


@pytest.mark.parametrize("name", ["app.env", "secrets"])
def test_every_value_of_a_named_file_of_variables(tmp_path, name):
    (tmp_path / name).write_text(f"# why\nLICENCE={SECRET}\nNODE_ENV=production\n")
    assert SecretSources({}, files=[tmp_path / name]).values == {SECRET: "LICENCE"}


def test_named_files_of_other_kinds(tmp_path):
    binary = random.Random(0).randbytes(24) + b"\0\0\1\0" * 2
    (tmp_path / "aes.key").write_bytes(binary)
    (tmp_path / "account.json").write_text(
        json.dumps({"type": "service_account", "private_key": pem()}, indent=2)
    )
    (tmp_path / "credentials").write_text(f"[default]\npassword = {SECRET[:9]}\n")
    fence = redactor(files=[tmp_path])
    assert fence.mask(base64.b64encode(binary).decode()) == "[REDACTED:aes.key]"
    assert fence.mask(pem().split("\n")[3]) == "[REDACTED:account.json]"
    assert (
        fence.mask(f'"type": "service_account" {SECRET[:9]}')
        == '"type": "service_account" [REDACTED:credentials]'
    )


def test_a_named_file_that_cannot_be_used(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "large").write_bytes(b" " * (sources.MAX_FILE_BYTES + 1))
    for name, cause in [
        ("absent", "No such file"),
        ("pipe", "neither a file"),
        ("large", "larger than 1 MiB"),
    ]:
        with pytest.raises(SettingError, match=f"CCW_SECRET_FILES: .*{name}.*{cause}"):
            SecretSources({}, files=[tmp_path / name])


def test_a_mounted_secret_rotates(tmp_path):
    def publish(version, value):
        (tmp_path / version).mkdir()
        (tmp_path / version / "db-password").write_text(value + "\n")
        (tmp_path / "..next").symlink_to(version)
        (tmp_path / "..next").replace(tmp_path / "..data")

    publish("..1", SECRET)
    (tmp_path / "db-password").symlink_to("..data/db-password")
    fence = redactor(files=[tmp_path])
    publish("..2", OTHER)
    fence.refresh()
    assert fence.mask(f"{SECRET} {OTHER}") == "[REDACTED:db-password] [REDACTED:db-password]"
    (tmp_path / "..data").unlink()
    fence.refresh()
    assert fence.mask(OTHER) == "[REDACTED:db-password]"


def test_rapid_rewrites_are_all_seen_and_old_values_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_RETIRED", 5)
    found = SecretSources({"B_KEY": OTHER}, folder=tmp_path)
    values = [noise(20, seed=n) for n in range(30)]
    for value in values:
        (tmp_path / ".env").write_text(f"A_KEY={value}")
        assert found.refresh()
    assert set(found.values) == {OTHER, *values[-6:]}


def test_too_many_secrets(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_SECRETS", 3)
    (tmp_path / "z.env").write_text(f"A_KEY={SECRET}")
    found = SecretSources({}, folder=tmp_path)
    (tmp_path / ".env").write_text("".join(f"N{n}_KEY={noise(9, seed=n)}\n" for n in range(9)))
    assert found.refresh()
    assert len(found.values) == 3
    assert SECRET in found.values
    with pytest.raises(SettingError, match="10 secrets to mask, and the limit is 3"):
        SecretSources({}, folder=tmp_path)


def test_refresh_reads_only_after_a_change(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text(f"A_KEY={SECRET}")
    later = time.time_ns() + 10**10
    monkeypatch.setattr(time, "time_ns", lambda: later)
    found = SecretSources({}, folder=tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda *_: pytest.fail("read an unchanged file"))
        assert not found.refresh()
    (tmp_path / ".env").write_text(f"A_KEY={OTHER}")
    assert found.refresh()
