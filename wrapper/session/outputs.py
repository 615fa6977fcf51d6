"""Runs the validator, within limits."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import msgspec

SECONDS = 20.0  # for a machine under load: the validator limits its own CPU time to far less


class Verdict(msgspec.Struct):
    problem: str = ""
    output: Any = None
    is_hopeless: bool = False  # another answer would not help


def examine(schema: str, answer: str | None = None) -> Verdict:
    """With no answer, only the schema. It blocks."""
    command = [sys.executable, "-S", "-P", str(Path(__file__).with_name("validator.py"))]
    # Not all of our variables: the agent could read them from that process.
    environ = {name: value for name, value in os.environ.items() if name.startswith(("LD_", "PYTHONHOME"))}
    try:
        done = subprocess.run(
            command,
            input=msgspec.json.encode({"schema": schema, "answer": answer}),
            capture_output=True,
            env=environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            timeout=SECONDS,
            check=True,
            process_group=0,
        )
        return msgspec.json.decode(done.stdout, type=Verdict)
    except OSError as error:
        return Verdict(f"the validator cannot be run: {error.strerror}", is_hopeless=True)
    except (subprocess.SubprocessError, msgspec.DecodeError):
        return Verdict("checking it takes too much time or memory", is_hopeless=True)
