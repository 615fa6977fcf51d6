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

# Four seconds of CPU time and 2 GiB are far more than any honest schema needs.
LIMITS = {resource.RLIMIT_CPU: 4, resource.RLIMIT_AS: 2 << 30, resource.RLIMIT_CORE: 0}
# A deeper value could overflow the stack of whoever encodes or reads the turn.
MAX_DEPTH = 100
# The problems go back to the model and into the turn's error, so they are kept short.
MAX_PROBLEMS = 10
MAX_PROBLEM_CHARACTERS = 1000

_FENCES = ("```", "~~~")
# No line of JSON can end like this, so the last match is where the last block opens.
_OPENING_FENCE = re.compile(r"(?:```|~~~)[ \t]*(?P<language>[\w+#-]*+)[ \t]*\r?\n")
_JSON_LANGUAGES = ("", "json", "jsonc", "json5")


class NoResult(Exception):
    """Says why. It never quotes the answer, which may hold a secret."""


def examine(schema: dict[str, Any], answer: str | None) -> dict[str, Any]:
    try:
        # The mask keeps the answer's values out of the messages.
        validator = jsonschema_rs.validator_for(schema, retriever=_refuse, mask="the value")
    except ValueError as error:
        return {"problem": _fault_in_schema(error)}
    if answer is None:
        return {}
    try:
        output = result_in(answer)
    except NoResult as error:
        return {"problem": str(error)}
    if _is_echo(output, schema):
        return {"problem": "it repeats the schema, and gives no value that fits it"}
    errors = itertools.islice(validator.iter_errors(output), MAX_PROBLEMS)
    problems = [_shortened(_placed(error)) for error in errors]
    if problems:
        return {"problem": "; ".join(problems)}
    return {"output": output}


def result_in(answer: str) -> Any:
    """The whole answer, or the code block that ends it. JSON anywhere else may be part of a refusal."""
    answer = answer.strip()
    if answer.endswith(_FENCES):
        return _parsed(_last_block(answer), "its last code block")
    try:
        return _parsed(answer, "it")
    except NoResult:
        if _OPENING_FENCE.search(answer):
            raise NoResult("it does not end with a closed code block") from None
        if not answer.startswith(("{", "[", '"')):
            raise NoResult("it is not JSON, and does not end with a code block") from None
        raise


def _last_block(answer: str) -> str:
    unclosed = answer.rstrip(answer[-1])
    openings = list(_OPENING_FENCE.finditer(unclosed))
    if not openings:
        raise NoResult("its code block does not begin on a line of its own")
    if openings[-1]["language"].lower() not in _JSON_LANGUAGES:
        raise NoResult("its last code block is marked as another language than JSON")
    return unclosed[openings[-1].end() :]


def _parsed(text: str, subject: str) -> Any:
    try:
        value = json.loads(text)
        is_too_deep = _depth(value) > MAX_DEPTH
        # Python's parser takes NaN and lone surrogates, which no other program could read.
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise NoResult(f"{subject} is not valid JSON: {error.msg} ({place})") from None
    except ValueError:
        raise NoResult(f"{subject} holds a number or a character that JSON cannot carry") from None
    except RecursionError:
        is_too_deep = True
    if is_too_deep:
        raise NoResult(f"{subject} is nested more than {MAX_DEPTH} levels deep")
    return value


def _is_echo(output: object, schema: dict[str, Any]) -> bool:
    """A schema that requires nothing is valid against itself, and models do sometimes send it back."""
    if not isinstance(output, dict) or not output:
        return False
    if output == schema:
        return True
    fields = schema.get("properties", {})
    if output.keys() & fields.keys():
        return False  # It has a field that was asked for.
    if fields and isinstance(output.get("properties"), dict):
        # The echo may have lost its descriptions, or have the values filled in where the types were.
        return bool(output["properties"].keys() & fields.keys())
    return "type" in output and output.items() <= schema.items()


def _fault_in_schema(error: ValueError) -> str:
    if isinstance(error, jsonschema_rs.ValidationError) and error.instance_path:
        return _placed(error)
    return getattr(error, "message", str(error))


def _placed(error: Any) -> str:
    path = "/".join(map(str, error.instance_path))
    return f"at /{path}: {error.message}"


def _shortened(problem: str) -> str:
    """A long one is dropped whole, since half of a secret would not be masked."""
    return problem if len(problem) <= MAX_PROBLEM_CHARACTERS else "a value is not allowed"


def _depth(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return 0
    return 1 + max(map(_depth, value), default=0)


def _refuse(uri: str) -> NoReturn:
    raise ValueError("a reference must point inside the schema")


if __name__ == "__main__":
    for kind, most in LIMITS.items():
        with contextlib.suppress(ValueError, OSError):  # a lower limit is set, or macOS has no such limit
            resource.setrlimit(kind, (most, most))
    job = json.load(sys.stdin.buffer)
    json.dump(examine(json.loads(job["schema"]), job["answer"]), sys.stdout)
