"""Runs the validator, within limits."""

import subprocess
from pathlib import Path
from typing import Any

import msgspec

from wrapper.base.isolated import run_isolated

SECONDS = 20.0  # for a machine under load: the validator limits its own CPU time to far less


class Validation(msgspec.Struct):
    problem: str = ""
    output: Any = None
    is_hopeless: bool = False  # another answer would not help


def examine(schema: str, answer: str | None = None) -> Validation:
    """With no answer, only the schema. It blocks."""
    job = msgspec.json.encode({"schema": schema, "answer": answer})
    try:
        found = run_isolated(Path(__file__).with_name("schema_validator.py"), job, SECONDS)
        return msgspec.json.decode(found, type=Validation)
    except OSError as error:
        return Validation(f"the validator cannot be run: {error.strerror}", is_hopeless=True)
    except (subprocess.SubprocessError, msgspec.DecodeError):
        return Validation("checking it takes too much time or memory", is_hopeless=True)
