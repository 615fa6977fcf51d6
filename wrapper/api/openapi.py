"""The OpenAPI document, derived from the table of calls and the shapes that the routes use."""

import functools
import re
from http import HTTPStatus
from typing import Any, get_args

import msgspec

from wrapper import __version__
from wrapper.api.operations import JSON, NDJSON, OPERATIONS, SSE, Operation, needs_auth
from wrapper.protocol import bodies
from wrapper.protocol.turns import Turn
from wrapper.sinks import signing

Json = dict[str, Any]


class _Schemas:
    def __init__(self) -> None:
        self.named: Json = {}

    def content(self, shape: Any, media_type: str = JSON, *, ours: bool = True) -> Json:
        shapes = get_args(shape) if media_type in (SSE, NDJSON) else [shape]
        schemas, named = msgspec.json.schema_components(shapes, ref_template="#/components/schemas/{name}")
        if ours:  # a default makes a field optional to a reader, but ccw always writes it
            for struct in named.values():
                always = [name for name, field in struct["properties"].items() if "default" in field]
                struct["required"] = [*struct["required"], *always]
        self.named |= named
        if len(schemas) == 1:
            return {media_type: {"schema": schemas[0]}}
        return {media_type: {"schema": {"description": "Each line, or each `data`.", "anyOf": schemas}}}


@functools.cache
def document() -> bytes:
    schemas = _Schemas()
    paths = {
        path: {method.lower(): _describe(path, operation, schemas) for method, operation in methods.items()}
        for path, methods in OPERATIONS.items()
    }
    callback = {
        "summary": "A turn has ended. Signed as Standard Webhooks prescribes, when there is a key.",
        "parameters": [_parameter(name, "header") for name in signing.HEADERS],
        "requestBody": {"required": True, "content": schemas.content(Turn)},
        "responses": {"2XX": {"description": "Delivered"}, "410": {"description": "Do not try again"}},
    }
    return msgspec.json.encode(
        {
            "openapi": "3.1.0",
            "info": {"title": "ccw", "version": __version__},
            "paths": paths,
            "webhooks": {"turnEnded": {"post": callback}},
            "components": {
                "schemas": schemas.named,
                "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
            },
        }
    )


def _describe(path: str, operation: Operation, schemas: _Schemas) -> Json:
    parameters = [_parameter(name, "path") for name in re.findall(r"{(\w+)}", path)]
    described: Json = {"operationId": operation.name, "summary": operation.summary, "parameters": parameters}
    errors = set(operation.errors)
    if needs_auth(path):
        described["security"] = [{"bearer": []}]
        errors |= {401, 503}
    parameters += [_parameter(name, "header") for name in operation.headers]
    if operation.query:
        fields = msgspec.json.schema(operation.query)["$defs"][operation.query.__name__]["properties"]
        parameters += [_parameter(name, "query") | {"schema": schema} for name, schema in fields.items()]
        errors |= {400}
    if operation.body:
        described["requestBody"] = {"required": True, "content": schemas.content(operation.body, ours=False)}
        errors |= {400, 408, 413}
    answers = {operation.status: schemas.content(operation.answer, operation.media_type)}
    answers |= dict.fromkeys(sorted(errors), schemas.content(bodies.Error))
    described["responses"] = {
        str(status): {"description": HTTPStatus(status).phrase, "content": content}
        for status, content in answers.items()
    }
    return described


def _parameter(name: str, place: str) -> Json:
    return {"name": name, "in": place, "required": place == "path", "schema": {"type": "string"}}
