"""An MCP server's question (an elicitation), in the shape of claude's own questions, and its answer."""

import math
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from wrapper.transcript.records.tools import MCP_PREFIX

Field = Mapping[str, Any]

_TYPES: dict[str, Any] = {"integer": int, "number": float, "boolean": bool, "array": list[str]}
# What a form may ask of a value besides its type and its choices. MCP allows no nesting and no references.
_LIMITS = (
    *("minLength", "maxLength", "pattern", "format"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minItems", "maxItems", "uniqueItems"),
)


def tool_of(server: str) -> str:
    """The start of the names of the server's tools."""
    return f"{MCP_PREFIX}{re.sub(r'[^A-Za-z0-9_-]', '_', server)}"


def is_of_server(tool: str, server_tool: str) -> bool:
    """`server_tool` is what `tool_of` has returned."""
    return tool.startswith(f"{server_tool}__")


def as_input(server: str, message: str, schema: object, url: str) -> dict[str, Any]:
    shown: dict[str, Any] = {"server": server, "message": message}
    if url:
        shown["url"] = url
    if isinstance(schema, dict) and _fields(schema):
        shown["questions"] = [_question(message, name, schema) for name in _fields(schema)]
        shown["requestedSchema"] = schema
    return shown


def filled(form: Mapping[str, Any], answers: Mapping[str, Any]) -> dict[str, Any]:
    """`answers` is keyed by each question's text, or its field's name. Raises ValueError, for the caller.

    claude passes any content on to the server unchecked, so it is checked here.
    """
    schema = form.get("requestedSchema", {})
    given = _by_field(form, answers)
    content = {}
    for name, field in _fields(schema).items():
        if name in given:
            try:
                content[name] = _checked(field, given[name])
            except ValueError as error:
                raise ValueError(f"the answer for {name!r}: {error}") from None
        elif "default" in field:
            content[name] = field["default"]
        elif _is_required(name, schema):
            raise ValueError(f"answers needs an entry for {name!r}")
    return content


def _question(message: str, name: str, schema: Mapping[str, Any]) -> dict[str, Any]:
    field = _fields(schema)[name]
    question = {
        "question": f"{message} ({name})",
        "header": str(field.get("title") or name),
        "options": [{"label": value, "description": title} for value, title in _choices(field).items()],
        "multiSelect": field.get("type") == "array",
        "required": _is_required(name, schema),
    }
    if field.get("description"):
        question["description"] = str(field["description"])
    return question


def _by_field(form: Mapping[str, Any], answers: Mapping[str, Any]) -> dict[str, Any]:
    """An empty answer counts as none."""
    fields = list(_fields(form.get("requestedSchema", {})))
    names = {asked["question"]: name for asked, name in zip(form.get("questions", ()), fields, strict=True)}
    if len(fields) == 1:
        names[form["message"]] = fields[0]
    given = {names.get(key, key): value for key, value in answers.items() if value not in ("", None)}
    for name in given:
        if name not in fields:
            raise ValueError(f"the server did not ask for {name!r}")
    return given


def _fields(schema: Mapping[str, Any]) -> dict[str, Field]:
    properties = schema.get("properties")
    if not isinstance(properties, dict):
        return {}
    return {name: field for name, field in properties.items() if isinstance(field, dict)}


def _is_required(name: str, schema: Mapping[str, Any]) -> bool:
    """Whether it needs an answer. A default is one."""
    required = schema.get("required")
    return isinstance(required, list) and name in required and "default" not in _fields(schema)[name]


def _choices(field: Field) -> dict[str, str]:
    """Each value, with the name that a person knows it by."""
    match field:
        case {"type": "boolean"}:
            return {"true": "yes", "false": "no"}
        case {"items": dict(items)}:
            return _choices(items)
        case {"enum": [*values], "enumNames": [*titles]} if len(values) == len(titles):
            return dict(zip(map(str, values), map(str, titles), strict=True))
        case {"enum": [*values]}:
            return dict.fromkeys(map(str, values), "")
        case {"oneOf": [*options]} | {"anyOf": [*options]}:
            titled = [option for option in options if isinstance(option, dict)]
            return {str(option.get("const")): str(option.get("title", "")) for option in titled}
    return {}


def _checked(field: Field, answer: Any) -> Any:
    """A person's answers are all text, so this first gives it the field's type."""
    kind = str(field.get("type"))
    choices = _choices(field)
    if kind == "array" and isinstance(answer, str):
        is_one_choice = answer in choices or answer in choices.values()
        answer = [answer] if is_one_choice else [part.strip() for part in answer.split(",")]
    if choices and isinstance(answer, list):
        answer = [_chosen(pick, choices) for pick in answer]
    elif choices and not isinstance(answer, bool):
        answer = _chosen(answer, choices)
    value = msgspec.convert(answer, _TYPES.get(kind, str), strict=False)
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("it is not a finite number")
    _check_limits(field, value)
    return value


def _chosen(pick: object, choices: Mapping[str, str]) -> str:
    """A choice is given by its value or by its name."""
    if str(pick) in choices:
        return str(pick)
    for value, title in choices.items():
        if title and title == pick:
            return value
    raise ValueError(f"it must be among {', '.join(choices)}")


def _check_limits(field: Field, value: Any) -> None:
    import jsonschema_rs  # Most sessions never see a form.

    for limit in _LIMITS:
        if limit not in field:
            continue
        try:
            # The mask keeps the answer, which may be a secret, out of the message.
            validator = jsonschema_rs.validator_for({limit: field[limit]}, validate_formats=True, mask="it")
        except ValueError:
            continue  # The server's own mistake must not make its form impossible to fill in.
        for error in validator.iter_errors(value):
            raise ValueError(error.message)
