"""An MCP server's question (an elicitation), in the shape of claude's own questions, and its answer."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from wrapper.transcript.records.tools import MCP_PREFIX

_TYPES: dict[str, type] = {"integer": int, "number": float, "boolean": bool}


def tool_of(server: str) -> str:
    """The start of the names of the server's tools."""
    return f"{MCP_PREFIX}{re.sub(r'[^A-Za-z0-9_-]', '_', server)}"


def is_of_server(tool: str, server_tool: str) -> bool:
    """`server_tool` is what `tool_of` has returned."""
    return tool.startswith(f"{server_tool}__")


def as_input(server: str, message: str, schema: object, url: str) -> dict[str, Any]:
    shown: dict[str, Any] = {"server": server, "message": message} | ({"url": url} if url else {})
    if not (isinstance(schema, dict) and (fields := _fields(schema))):
        return shown
    questions = [
        {
            "question": f"{message} ({name})",
            "header": str(field.get("title") or name),
            "options": [{"label": label, "description": said} for label, said in _choices(field).items()],
            "multiSelect": field.get("type") == "array",
        }
        for name, field in fields.items()
    ]
    return shown | {"questions": questions, "requestedSchema": schema}


def filled(form: Mapping[str, Any], answers: Mapping[str, Any]) -> dict[str, Any]:
    """`answers` is keyed by each question's text, or its field's name. Raises ValueError, for the caller."""
    schema = form.get("requestedSchema", {})
    fields, required = _fields(schema), schema.get("required")
    names = {asked["question"]: name for asked, name in zip(form.get("questions", ()), fields, strict=True)}
    names |= dict.fromkeys([form["message"]], *fields) if len(fields) == 1 else {}
    given = {names.get(key, key): value for key, value in answers.items() if value not in ("", None)}
    if unknown := given.keys() - fields.keys():
        raise ValueError(f"the server did not ask for {min(unknown)!r}")
    for name, field in fields.items():
        if name not in given and "default" in field:
            given[name] = field["default"]
        elif name in given:
            given[name] = _typed(name, field, given[name])
        elif isinstance(required, list) and name in required:
            raise ValueError(f"answers needs an entry for {name!r}")
    return given


def _fields(schema: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    fields = schema.get("properties")
    return {k: v for k, v in fields.items() if isinstance(v, dict)} if isinstance(fields, dict) else {}


def _choices(field: Mapping[str, Any]) -> dict[str, str]:
    """Each value, with its title."""
    match field:
        case {"type": "boolean"}:
            return {"true": "yes", "false": "no"}
        case {"items": dict(items)}:
            return _choices(items)
        case {"enum": [*values]}:
            return dict.fromkeys(map(str, values), "")
        case {"oneOf": [*titled]} | {"anyOf": [*titled]}:
            return {str(c.get("const")): str(c.get("title", "")) for c in titled if isinstance(c, dict)}
    return {}


def _typed(name: str, field: Mapping[str, Any], value: Any) -> Any:
    """claude passes any content on unchecked, and a person's answers are all text."""
    kind, choices = str(field.get("type")), _choices(field)
    if kind == "array" and isinstance(value, str):
        value = [value] if value in choices else [part.strip() for part in value.split(",")]
    shape: Any = list[str] if kind == "array" else _TYPES.get(kind, str)
    try:
        value = msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"the answer for {name!r}: {error}") from None
    picked = value if kind == "array" else [value] if shape is str else []
    if choices and not choices.keys() >= set(picked):
        raise ValueError(f"the answer for {name!r} must be among {', '.join(choices)}")
    return value
