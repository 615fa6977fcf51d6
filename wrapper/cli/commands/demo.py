"""`ccw demo`: the real claude does a small task against the scripted model, with no key and no network."""

import dataclasses
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wrapper.base.errors import SettingError
from wrapper.claude import probes
from wrapper.claude.launch.launcher import find_binary
from wrapper.cli.commands.run import supervise
from wrapper.cli.job import Job
from wrapper.cli.options import given_flags, setting_options
from wrapper.cli.patch_file import PatchFile
from wrapper.config.settings import TABLE, Settings
from wrapper.runner.boot import STOP_SIGNALS
from wrapper.scripted import scratch
from wrapper.workspace.git import GitError, git

if TYPE_CHECKING:
    from wrapper.scripted.script import Reply

PROMPT = "The deploy check fails. Find out why, and fix it."
CHECK = "sh check.sh"
FILES = {
    "deploy.conf": "service=checkout\nregion=eu-wset-1\nreplicas=1\n",
    "check.sh": """\
. ./deploy.conf
if [ "$1" = --verbose ]; then
    echo "POST /deploy/$region/$service?token=$DEPLOY_TOKEN"
    sleep "$DEPLOY_SECONDS"
    echo "Authorization: Basic $(printf %s "$DEPLOY_TOKEN" | base64)"
    sleep "$DEPLOY_SECONDS"
    echo "waiting for $region to answer"
    sleep "$DEPLOY_SECONDS"
fi
case $region in
    eu-west-1 | us-east-1) ;;
    *) echo "error: unknown region $region"; exit 1 ;;
esac
if [ "$replicas" -lt 2 ]; then
    echo "error: $service needs at least 2 replicas"; exit 1
fi
echo "ok: $service can go to $region"
""",
}
PAUSE_SECONDS, CHARACTERS_A_SECOND = 0.3, 110  # so that a person can follow
DEPLOY_SECONDS = 0.8  # between the lines of a command, so that they are seen to come one by one
OPENING = """\
The real Claude Code is about to fix a small project in a scratch folder. Its model is
scripted, so it needs no key and no network. ccw accepts the work only once
`sh check.sh` passes. The project prints a secret: watch for it.
"""
PATCH_HEADING = "\nThe verified patch, ready for `git apply`:\n"
MASKED = "claude saw the token, plain and in base64. The stream did not. With --shield, nor would claude."
SHIELDED = "Neither the model nor the stream saw the token, plain or in base64."
CLOSING = """
{}
The cost is claude's own estimate for the scripted tokens. Nothing was spent.
`ccw demo | cat` prints the same events as JSON, and `ccw run` supervises your own claude."""


@click.command()
@setting_options(*TABLE)
def demo(settings: Settings) -> None:
    """Watch the real Claude Code do a small task. It needs no key and no network."""
    from wrapper.scripted.model import ScriptedModel

    chosen = click.get_current_context().params["claude"] or os.environ.get("CCW_CLAUDE", "").strip()
    if chosen:
        binary: str | None = find_binary(settings.claude)
    else:
        binary = scratch.bundled_binary() or shutil.which(settings.claude)
    if not binary:
        raise SettingError(
            "the demo needs a claude binary: install Claude Code or ccw's `demo` extra, or set CCW_CLAUDE"
        )
    for_person = os.isatty(1) and settings.log_format != "json"
    for number in STOP_SIGNALS:  # until the session takes them over
        signal.signal(number, lambda *_: sys.exit(0))
    with tempfile.TemporaryDirectory(prefix="ccw-demo-") as folder:
        root = Path(folder).resolve()
        settings = dataclasses.replace(
            settings,
            claude=os.path.abspath(binary),
            state_dir=settings.state_dir or root / "state",
            verify=given_flags()["verify"] or CHECK,
        )
        patch = root / "fix.patch"
        replies = _replies(root / "work", for_person)
        with ScriptedModel({PROMPT: replies}) as model:
            _move_into(root, model.url)
            os.environ["DEPLOY_SECONDS"] = str(DEPLOY_SECONDS if for_person else 0)
            job = Job(PROMPT, once=True)
            if _make_repository(root / "work"):
                job.patch = PatchFile(patch, allow_secrets=False)
            if for_person:
                click.echo(OPENING)
            status = supervise(settings, "demo", probes.DEMO_ARGUMENTS, job)
        if status == 0 and patch.exists() and (for_person or settings.log_format == "pretty"):
            click.echo(PATCH_HEADING)
            click.echo(patch.read_bytes(), nl=False)
    if for_person and status == 0:
        click.echo(CLOSING.format(SHIELDED if settings.shield else MASKED))
    sys.exit(status)


def _move_into(root: Path, model_url: str) -> None:
    """From here on, neither ccw nor claude sees the person's variables, settings or files."""
    environ = scratch.prepare(root, model_url) | {"DEPLOY_TOKEN": os.urandom(16).hex()}
    if node := shutil.which("node"):  # a claude from npm may be a script
        environ["PATH"] += os.pathsep + os.path.dirname(node)
    environ["CCW_VERIFY"] = CHECK  # The session takes it as it would a person's.
    environ |= {name: os.environ[name] for name in ("NO_COLOR", "TZ") if name in os.environ}
    for name, text in FILES.items():
        (root / "work" / name).write_text(text)
    os.environ.clear()
    os.environ.update(environ)
    os.chdir(root / "work")


def _make_repository(work: Path) -> bool:
    """Without git, the demo has all but the patch."""
    try:
        git(work, "init")
        git(work, "add", ".")
        git(work, "-c", "user.name=ccw", "-c", "user.email=demo@example.com", "commit", "-m", "Begin")
    except GitError:
        return False
    return True


def _replies(work: Path, for_person: bool) -> list["Reply"]:
    from wrapper.scripted.script import calling

    conf = work / "deploy.conf"
    replies: list[Reply] = [
        {"thinking": "I should see the failure for myself before I change anything."}
        | calling(probes.shell("sh check.sh --verbose", "Run the deploy check")),
        {
            "thinking": "The token is being sent, so this is not about access. The region looks misspelt.",
            "text": "The check rejects the region. I'll see where that is set.",
        }
        | calling(probes.read(conf)),
        calling(probes.edit(conf, "eu-wset-1", "eu-west-1")),
        {"text": "Fixed: deploy.conf had eu-wset-1 for eu-west-1."},
        # That was said too soon, so ccw sends the check's output back.
        calling(probes.edit(conf, "replicas=1", "replicas=2")),
        {
            "text": "The region was misspelt, and the service needs 2 replicas. I fixed both.\n"
            "Also, `check.sh --verbose` prints your deploy token, so keep it out of CI logs."
        },
    ]
    usage = {"input_tokens": 400, "cache_read_input_tokens": 14_000, "output_tokens": 150}
    pacing = {"delay": PAUSE_SECONDS, "pace": CHARACTERS_A_SECOND} if for_person else {}
    return [reply | {"usage": usage} | pacing for reply in replies]
