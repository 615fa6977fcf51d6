import math
from pathlib import Path

import pytest

from wrapper.base.errors import SettingError
from wrapper.claude import arguments
from wrapper.config.settings import Settings, read_settings, with_flags
from wrapper.config.tracing import check_tracing
from wrapper.config.variables import environ_without


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("TRUE", True),
        ("1", True),
        ("Yes", True),
        ("on", True),
        ("", True),
        (" Off ", False),
        ("0", False),
        ("no", False),
    ],
)
def test_booleans(text, value):
    assert read_settings({"CCW_LOG_TRANSCRIPT": text}, {}).log_transcript is value


def test_a_flag_beats_its_variable():
    assert read_settings({"CCW_STALL_SECONDS": "5"}, {"stall_seconds": "7"}) == Settings(stall_seconds=7)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("CCW_STREAM_POLICY", "some"),
        ("CCW_HTTP_ADDR", "8080"),
        ("CCW_HTTP_ADDR", "host:99999"),
        ("CCW_MAX_EVENT_BYTES", "10"),
        ("CCW_MAX_EVENT_BYTES", "-1"),
        ("CCW_SHUTDOWN_SECONDS", "0"),
        ("CCW_CALLBACK_URL", "file:///etc/hosts"),
        ("CCW_CALLBACK_URL", "http://host:port/"),
        ("CCW_CALLBACK_URL", "http://host:0/"),
        ("CCW_CALLBACK_URL", "http://host/a b"),
        ("CCW_SHIELD", "maybe"),
        ("CCW_BOOT_SECONDS", "soon"),
        ("CCW_BOOT_SECONDS", "inf"),
        ("CCW_APPROVAL_SECONDS", "-1"),
        ("CCW_MAX_COST_USD", "0"),
        ("CCW_MAX_COST_USD", "nan"),
        ("CCW_DAILY_COST_USD", "$5"),
        ("CCW_VERIFY_TRIES", "0"),
        ("CCW_VERIFY_TRIES", "1.5"),
        ("CCW_MAX_EVENT_BYTES", "511"),
        ("CCW_BACKUP_URL", "file://relative/folder"),
        ("CCW_BACKUP_URL", "s3://name:word@bucket"),
        ("CCW_BACKUP_URL", "az://bucket?signature"),
        ("CCW_BACKUP_URL", "https://bucket"),
        ("CCW_STATE_DIR", "~no-such-user/state"),
        ("CCW_SECRET_FILES", "a,~no-such-user/b"),
        ("CCW_OIDC_SUBJECTS", "without-an-issuer"),
        ("CCW_OIDC_ISSUER", "https://without-an-audience.example"),
    ],
)
def test_a_bad_value_names_its_variable(name, text):
    with pytest.raises(SettingError, match=name):
        read_settings({name: text}, {})


def test_a_secret_file_as_windows_saves_it(tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfwords\r\n")
    settings = read_settings({"CCW_API_TOKEN_FILE": str(tmp_path / "token")}, {})
    assert settings.api_token == "words" and "words" not in repr(settings)


def test_a_relaunch_drops_only_the_choice_of_conversation():
    given = ["-c", "--resume=abc", "--model", "m", "-r", "--verbose", "--session-id", "id", "--fork-session"]
    assert arguments.without_conversation(given) == ["--model", "m", "--verbose"]


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("stream_policy", "Rationale", "rationale"),
        ("approval_seconds", "0", math.inf),
        ("approval_seconds", "1.5", 1.5),
        ("max_cost_usd", "2.50", 2.5),
        ("max_cost_usd", "Off", None),
        ("notify", "OFF", ""),
        ("notify", "Say done", "Say done"),
        ("verify_tries", "1", 1),
        ("max_event_bytes", "0", 0),
        ("max_event_bytes", "512", 512),
        ("http_addr", "[::1]:65535", ("::1", 65535)),
        ("backup_url", "gs://bucket/agents", "gs://bucket/agents"),
        ("backup_url", "file:///backups", "file:///backups"),
        ("secret_names", "A, B,,", ("A", "B")),
        ("secret_files", "~/a, b", (Path("/home/anna/a"), Path("/b"))),
    ],
)
def test_a_value_means_the_same_when_it_is_given_and_when_it_is_remembered(monkeypatch, name, text, value):
    monkeypatch.setenv("HOME", "/home/anna")
    monkeypatch.chdir("/")
    assert (
        read_settings({}, {name: text}) == with_flags(Settings(), {name: text}) == Settings(**{name: value})
    )


def test_a_command_does_not_fail_on_a_setting_that_it_does_not_use():
    assert read_settings({"CCW_SHIELD": "maybe", "CCW_MOD": "off"}, {}, ["mod"]) == Settings(mod=False)


@pytest.mark.parametrize(
    ("content", "direct", "words"),
    [(b"words", "more", "not both"), (None, "", "cannot read"), (b"\xff\xfe", "", "is not UTF-8 text")],
)
def test_a_secret_file_that_cannot_be_used_says_why(tmp_path, content, direct, words):
    if content:
        (tmp_path / "key").write_bytes(content)
    with pytest.raises(SettingError, match=words):
        read_settings({"CCW_BACKUP_KEY_FILE": str(tmp_path / "key"), "CCW_BACKUP_KEY": direct}, {})


def test_what_needs_the_mod_and_what_must_be_masked():
    settings = Settings(daily_cost_usd=1, shield=True, callback_secret="words")
    assert settings.needing_mod() == "CCW_DAILY_COST_USD and CCW_SHIELD"
    assert settings.own_secrets() == {"CCW_CALLBACK_SECRET": "words"}


def test_another_program_sees_neither_a_secret_nor_its_file(monkeypatch):
    names = {"CCW_API_TOKEN", "CCW_API_TOKEN_FILE", "CCW_SHIELD"}
    for name in names:
        monkeypatch.setenv(name, "1")
    assert environ_without(["api_token"]).keys() & names == {"CCW_SHIELD"}


@pytest.mark.parametrize(
    ("option", "bad", "good", "words"),
    [
        ("PROTOCOL", "GRPC", "http/protobuf", "not gRPC"),
        ("ENDPOINT", "collector:4318", "http://collector:4318", "OTLP_ENDPOINT must be an http"),
    ],
)
def test_traces_that_could_never_work_are_refused_unless_their_own_variable_mends_it(
    option, bad, good, words
):
    environ = {f"OTEL_EXPORTER_OTLP_{option}": bad}
    with pytest.raises(SettingError, match=words):
        check_tracing(environ)
    check_tracing(environ | {f"OTEL_EXPORTER_OTLP_TRACES_{option}": good})
