import pytest

from wrapper.base.errors import SettingError
from wrapper.config.remembered import PROTECTING, Guards
from wrapper.config.settings import TABLE, Settings, with_flags
from wrapper.config.variables import SECRETS

CAP = "daily_cost_usd"


def cap_after(*starts):
    """Each start gives a flag and a variable, or None for either."""
    guards = Guards()
    for flag, variable in starts:
        guards = guards.updated({CAP: flag}, {} if variable is None else {"CCW_DAILY_COST_USD": variable})
    return with_flags(Settings(), guards.values).daily_cost_usd


@pytest.mark.parametrize(
    ("starts", "cap"),
    [
        ([("5", None), (None, None)], 5),
        ([(None, "5"), (None, None)], 5),
        ([(None, "5"), (None, " ")], 5),
        ([("5", None), (None, "1")], 1),
        ([(None, "5"), ("1", None), (None, None)], 1),
        ([("5", "100"), (None, None), (None, "100")], 5),
        ([("5", "100"), (None, "2"), (None, "100")], 100),
        ([("5", None), (None, "off"), (None, None)], None),
        ([(None, "5"), ("", None)], None),
    ],
)
def test_a_cap_stays_until_someone_changes_it(starts, cap):
    assert cap_after(*starts) == cap


def test_credentials_and_urls_are_never_kept():
    names = [*SECRETS, "callback_url", "approval_url", "notify", "setup"]
    assert Guards().updated({}, {f"CCW_{name.upper()}": "x" for name in names}) == Guards()
    assert set(PROTECTING) <= set(TABLE)


def test_paths_are_kept_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kept = Guards().updated({"tls_key_file": "key"}, {"CCW_SECRET_FILES": "a, /b"}).values
    assert kept == {"tls_key_file": f"{tmp_path}/key", "secret_files": f"{tmp_path}/a,/b"}


def test_half_of_a_remembered_pair_is_refused():
    with pytest.raises(SettingError, match="must be set together"):
        with_flags(Settings(), {"tls_key_file": "/key"})
