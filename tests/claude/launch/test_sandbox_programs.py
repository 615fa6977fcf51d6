"""Whether the programs that claude's sandbox needs can be found."""

import sys

import pytest

from wrapper.base.errors import SettingError
from wrapper.claude.launch import sandbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs these programs")


@pytest.mark.parametrize("missing", ["/missing/bwrap", "~no-such-user/bwrap"])
def test_a_path_that_leads_nowhere_is_refused_unless_that_is_allowed(settings_of, missing):
    asked = {"enabled": True, "bwrapPath": missing, "socatPath": "/bin/sh"}
    with pytest.raises(SettingError, match="but bubblewrap cannot be found"):
        sandbox.check(settings_of(user={"sandbox": asked}))
    allowed = settings_of(user={"sandbox": asked | {"failIfUnavailable": False}})
    assert sandbox.check(allowed).endswith("so commands run unconfined")
