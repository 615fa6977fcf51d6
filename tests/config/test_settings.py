import pytest

from wrapper.base.errors import SettingError
from wrapper.claude import arguments
from wrapper.config.settings import Settings, read_settings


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
