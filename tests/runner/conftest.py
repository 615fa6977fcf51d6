import os

import pytest
from click.testing import CliRunner

from tests.support.commands import make_repository
from wrapper.cli.commands import start
from wrapper.cli.group import ccw
from wrapper.runner import starting


class Desk:
    """Runs commands in this process. A session gets as far as its launch, which is only recorded."""

    def __init__(self, root, monkeypatch, capfd):
        self.root, self.state = root, root / "state"
        self.repo = make_repository(root / "api", **{".gitignore": ".env\nbuilt\n"})
        self.launches = []  # the settings, folder and arguments of each
        self._capfd = capfd
        for name in [name for name in os.environ if name.startswith("CCW_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("CCW_STATE_DIR", str(self.state))
        monkeypatch.setenv("CCW_CLAUDE", "/bin/sh")
        monkeypatch.chdir(self.repo)
        monkeypatch.setattr(starting, "run_in_background", self._launch)
        monkeypatch.setattr(start, "_await_boot", lambda *_: None)

    def _launch(self, settings, where, lock, folder, arguments, plan, _setup):
        self.launches.append((settings, folder, list(arguments)))
        return 0

    @property
    def settings(self):
        return self.launches[-1][0]

    @property
    def folder(self):
        return self.launches[-1][1]

    def ccw(self, *arguments, **variables):
        """Returns stdout and stderr, or raises the command's error."""
        result = CliRunner().invoke(ccw, arguments, env=variables, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return self._capfd.readouterr().out + result.output


@pytest.fixture
def desk(tmp_path, monkeypatch, capfd):
    return Desk(tmp_path, monkeypatch, capfd)
