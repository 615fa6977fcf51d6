"""Each source of secrets that the settings or the agent name reaches the session's redactor."""

import os
from types import SimpleNamespace

import pytest

from wrapper.config.settings import Settings
from wrapper.feed.masking import redactor_for

SECRET = "meadowlark-by-the-hollow-pine"  # Nothing in its look gives it away.


@pytest.fixture
def mask(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path / "home"), "PATH": os.environ["PATH"]})
    (tmp_path / "work").mkdir()
    return lambda agent=None, **settings: redactor_for(Settings(**settings), tmp_path / "work", agent).mask(
        SECRET
    )


@pytest.fixture
def file(tmp_path):
    (tmp_path / "bird").write_text(SECRET)
    return tmp_path / "bird"


def test_a_variable_counts_once_it_is_named(mask):
    os.environ["BIRD"] = SECRET
    assert mask() == SECRET
    assert mask(secret_names=("BIRD",)) == "[REDACTED:BIRD]"


def test_a_file_counts_once_it_is_named(mask, file):
    assert mask() == SECRET
    assert mask(secret_files=(file,)) == "[REDACTED:bird]"


def test_the_tls_key(mask, file):
    assert mask(tls_key_file=file) == "[REDACTED:bird]"


def test_one_of_ccws_own_secrets(mask):
    assert mask(backup_key=SECRET) == "[REDACTED:CCW_BACKUP_KEY]"


def test_the_working_folders_dotenv(mask, tmp_path):
    (tmp_path / "work/.env").write_text(f"DB_PASSWORD={SECRET}\n")
    assert mask() == "[REDACTED:DB_PASSWORD]"


def test_the_agents_variables(mask):
    agent = SimpleNamespace(variables=lambda: [("AGENT_TOKEN", SECRET)], files=lambda _: [])
    assert mask(agent) == "[REDACTED:AGENT_TOKEN]"


def test_the_agents_files(mask, file):
    agent = SimpleNamespace(variables=list, files=lambda _: [(file, lambda text: [("AGENT_TOKEN", text)])])
    assert mask(agent) == "[REDACTED:AGENT_TOKEN]"
