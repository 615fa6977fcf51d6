"""Checks a JSON Schema, and an answer against it. It is run by path, as a process of its own.

A pattern or a reference can take any time or memory, and only a process can be stopped from outside.
It reads `{schema, answer}` on stdin, where the answer is optional, and prints `{problem, output}`.
"""

import contextlib
import itertools
import json
import re
import resource
import sys
from typing import Any, NoReturn

import jsonschema_rs

LIMITS = {resource.RLIMIT_CPU: 4, resource.RLIMIT_AS: 2 << 30, resource.RLIMIT_CORE: 0}
MAX_DEPTH, MAX_PROBLEMS, MAX_PROBLEM = 100, 10, 1000
_FENCED = re.compile(r"^ *```+\w* *\r?\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def examine(schema: dict[str, Any], answer: str | None) -> dict[str, Any]:
    try:
        # The mask keeps the answer's values out of the messages.
        validator = jsonschema_rs.validator_for(schema, retriever=_refuse, mask="the value")
    except ValueError as error:
        is_placed = isinstance(error, jsonschema_rs.ValidationError) and error.instance_path
        return {"problem": _placed(error) if is_placed else getattr(error, "message", str(error))}
    if answer is None:
        return {}
    try:
        output = json_in(answer)
    except ValueError as error:
        return {"problem": str(error)}
    found = itertools.islice(validator.iter_errors(output), MAX_PROBLEMS)
    problems = list(map(_placed, found))
    # Dropped whole, as half of a secret would not be masked.
    problems = [said if len(said) <= MAX_PROBLEM else "a value is not allowed" for said in problems]
    return {"problem": "; ".join(problems)} if problems else {"output": output}


def _placed(error: Any) -> str:
    return f"at /{'/'.join(map(str, error.instance_path))}: {error.message}"


def json_in(answer: str) -> Any:
    """The whole answer, or its last block of JSON, or what its outermost brackets hold."""
    start = min((at for at in map(answer.find, "{[") if at >= 0), default=0)
    bracketed = answer[start : max(map(answer.rfind, "}]")) + 1]
    braced = answer[answer.find("{") : answer.rfind("}") + 1]
    for text in (answer, *reversed(_FENCED.findall(answer)), bracketed, braced):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(text)
            json.dumps(value, allow_nan=False, ensure_ascii=False).encode()  # no NaN, and no lone surrogate
            if _depth(value) <= MAX_DEPTH:
                return value
    raise ValueError("it holds no valid JSON")


def _depth(value: object) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return 0 if items is None else 1 + max(map(_depth, items), default=0)


def _refuse(uri: str) -> NoReturn:
    raise ValueError("a reference must point inside the schema")


if __name__ == "__main__":
    for kind, most in LIMITS.items():
        with contextlib.suppress(ValueError, OSError):  # a lower limit is set, or macOS has no such limit
            resource.setrlimit(kind, (most, most))
    job = json.load(sys.stdin.buffer)
    json.dump(examine(json.loads(job["schema"]), job["answer"]), sys.stdout)
