"""`ccw model`: the scripted model, for testing what is built on ccw with no key and no network."""

import os
import shlex
import signal
from pathlib import Path

import click

from wrapper.base.errors import SettingError
from wrapper.cli.output import say

STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


@click.command(short_help="Serve a scripted model, to test without tokens.")
@click.argument("scripts", required=False, type=click.Path(path_type=Path))
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="The default is any free port.")
def model(scripts: Path | None, port: int) -> None:
    """Serve a scripted model on loopback, and print the variables that point claude at it.

    SCRIPTS is a JSON file that maps a phrase in a prompt to the replies for that prompt.
    """
    from wrapper.claude.launch.blockers import OTHER_PROVIDER
    from wrapper.claude.probes import model_variables
    from wrapper.scripted.model import ScriptedModel
    from wrapper.scripted.scratch import MADE_UP_KEY
    from wrapper.scripted.script import read_scripts

    replies = read_scripts(scripts) if scripts else {}
    try:
        server = ScriptedModel(replies, port)
    except OSError as error:
        raise SettingError(f"--port: cannot listen on 127.0.0.1:{port}: {error.strerror}") from None
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # before the server's threads inherit the mask
    with server:
        # Unless onboarding is answered, claude contacts the public API, whatever the base URL.
        variables = model_variables(server.url, MADE_UP_KEY) | {"CCW_UNATTENDED": "true"}
        # With a cloud provider switched on, claude ignores the base URL and spends real tokens.
        variables |= {name: "" for name in os.environ if OTHER_PROVIDER.fullmatch(name)}
        variables["CCW_MODEL_PID"] = str(os.getpid())
        say("\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items()))
        # Ending the output lets `eval "$(ccw model &)"` and other readers go on while this serves.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        signal.sigwait(STOP_SIGNALS)
