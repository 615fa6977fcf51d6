"""The questions in the input of a call that asks the person something."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Choice(NamedTuple):
    label: str
    description: str


class Question(NamedTuple):
    text: str
    choices: list[Choice]
    takes_several: bool
    # Only the fields of an MCP server's form have these.
    title: str = ""
    description: str = ""
    is_optional: bool = False


def questions_in(tool_input: Mapping[str, Any]) -> list[Question]:
    return [_question(asked) for asked in _objects(tool_input.get("questions"))]


def _question(asked: dict[str, Any]) -> Question:
    is_field = "required" in asked
    return Question(
        text=_text(asked, "question"),
        choices=_choices(asked),
        takes_several=bool(asked.get("multiSelect")),
        title=_text(asked, "header") if is_field else "",
        description=_text(asked, "description"),
        is_optional=asked.get("required") is False,
    )


def _choices(asked: dict[str, Any]) -> list[Choice]:
    return [Choice(_text(x, "label"), _text(x, "description")) for x in _objects(asked.get("options"))]


def _text(fields: dict[str, Any], name: str) -> str:
    value = fields.get(name)
    return value if isinstance(value, str) else ""


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
