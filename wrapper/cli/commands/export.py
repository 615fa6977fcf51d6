"""`ccw export`: the rationale of a transcript, streamed."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from wrapper.base.errors import CcwError, SettingError
from wrapper.claude.secrets import ClaudeSecrets
from wrapper.cli.options import setting_options
from wrapper.cli.terminal import need_folder
from wrapper.client.local.sessions import known_sessions, refuse_removed
from wrapper.config.settings import Settings
from wrapper.protocol.events import AnyEvent
from wrapper.store.folder import SessionDir
from wrapper.text.escaping import neutralise


@click.command()
@click.argument("path", metavar="PATH|NAME", type=click.Path(allow_dash=True))
@click.option(
    "--format", "output_format", type=click.Choice(["text", "json"]), default="text", show_default=True
)
@click.option(
    "--repo-root",
    type=click.Path(file_okay=False),
    help="The folder that paths are relative to. Default: the working folder that the transcript names.",
)
@setting_options("secret_names", "secret_files", "state_dir")
def export(path: str, output_format: str, repo_root: str | None, settings: Settings) -> None:
    """Print a session's prose, without code, tool I/O or secrets.

    PATH is a Claude Code, Codex or Cursor transcript, - for stdin, or the name of a running or ended session.
    """
    # `ccw --help` imports every command, and needs none of these.
    from wrapper.cli.exporting import Export
    from wrapper.feed.masking import redactor_for
    from wrapper.transcript.follow.stream import read_runs

    folder = need_folder()
    where = _session_named(path, settings)
    root = Path(os.path.abspath(repo_root)) if repo_root else None
    if where and where.working_folder() and not root:
        root = Path(where.working_folder())
    redactor = redactor_for(settings, folder, ClaudeSecrets(os.environ))
    redactor.refresh()
    job = Export(redactor, root, sys.stdout.buffer, as_json=output_format == "json")
    try:
        if where:
            job.take_events(_stored_events(where, settings))
        else:
            with click.open_file(path, "rb") as source:
                for runs, _ in read_runs(source.fileno()):
                    job.take_lines(runs)
        job.finish()
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects.
    except OSError as error:
        with contextlib.suppress(OSError):
            sys.stdout.close()  # or Python tries a failed write again at exit, and complains
        raise CcwError(f"cannot export {neutralise(path)}: {error.strerror}") from None


def _session_named(path: str, settings: Settings) -> SessionDir | None:
    """A file wins over a session, and a session over a folder, as it is often named after one."""
    if path == "-" or (os.path.exists(path) and not os.path.isdir(path)):
        return None
    if where := next((where for where in known_sessions(settings) if where.name == path), None):
        return where
    refuse_removed(settings, path)
    problem = "is a directory" if os.path.isdir(path) else "does not exist"
    raise SettingError(f"the file {path!r} {problem}, and no session has that name")


def _stored_events(where: SessionDir, settings: Settings) -> Iterator[AnyEvent]:
    """From the journal, where the session has masked the secrets that only it knew."""
    # The export of a file starts sooner without these.
    from wrapper.protocol.decoding import decode
    from wrapper.store.history import History
    from wrapper.store.search import lines_in

    with contextlib.closing(History(where.journal, settings)) as history:
        yield from map(decode, lines_in(history, (0, history.last_seq)))
