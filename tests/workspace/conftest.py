import pytest

from tests.support.commands import make_repository
from tests.support.turns_in_git import Played


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A repository with `README`, and ten numbered lines in `lines`."""
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".gitconfig").write_text(
        "[user]\nname = Example\nemail = someone@example.com\n"
        '[protocol "file"]\nallow = always\n[init]\ndefaultBranch = main\n[core]\neditor = true\n'
    )
    return make_repository(tmp_path / "my: project", lines="".join(f"{n}\n" for n in range(1, 11)))


@pytest.fixture
def play(project, tmp_path):
    """Starts a session, by default in the project."""
    return lambda folder=project, **options: Played(folder, tmp_path / "state", **options)
