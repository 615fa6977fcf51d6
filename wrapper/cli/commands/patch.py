"""`ccw patch`: an agent's work, exactly."""

import os
import re

import click

from wrapper.base.errors import SettingError
from wrapper.cli.commands.diff import turn_option
from wrapper.cli.naming import complete_known_name
from wrapper.cli.options import setting_options
from wrapper.cli.output import tell, write
from wrapper.cli.remote import MaybeFleet, remote_instead
from wrapper.client.local.changes import PATIENCE_SECONDS, patch_from, patch_of
from wrapper.client.local.sessions import choose
from wrapper.config.settings import Settings
from wrapper.protocol.changes import PatchQuery
from wrapper.text.escaping import neutralise


@click.command(short_help="Print a session's exact change, for git apply.")
@click.argument("name", required=False, shell_complete=complete_known_name)
@turn_option
@click.option(
    "--allow-secrets", is_flag=True, help="Print it even if it holds a secret. The log records this."
)
@setting_options("state_dir", "secret_names", "secret_files")
@remote_instead
def patch(name: str | None, turn: str, allow_secrets: bool, fleet: MaybeFleet, settings: Settings) -> None:
    """Print the change as a patch for `git apply`. It is never masked, so one with a secret is refused."""
    query = PatchQuery(turn, allow_secrets)
    if fleet:
        content = patch_from(fleet.only(name).transport(PATIENCE_SECONDS), query)
    else:
        content = patch_of(choose(settings, name, may_have_ended=True), settings, query)
    if os.isatty(1):
        text = content.decode(errors="surrogateescape").replace("\r\n", "\n")
        if neutralise(text) != text:
            raise SettingError("the patch has characters that a terminal would act on; send it to a file")
    write(content)
    if has_a_submodules_commit(content):
        tell("the patch has a submodule's commit, which `git apply` ignores unless you give it --index")


def has_a_submodules_commit(content: bytes) -> bool:
    header = rb"(?m)^(?:index \w+\.\.\w+|new file mode|deleted file mode) 160000$"
    return re.search(header, content) is not None
