"""The one reader of event lines, from stdout, the API or the journal."""

from typing import Any, get_args

import msgspec

from wrapper.protocol import events as ev


class _Tags(msgspec.Struct):
    action: str
    stream_type: str = ""
    part: int = 0


def _tags_of(shape: type[ev.Event], name: str) -> tuple[str, ...]:
    """The values that a shape's `Literal` field allows. A field that takes any string has none."""
    for field in msgspec.structs.fields(shape):
        if field.name == name:
            return get_args(field.type)
    return ()


# msgspec's own tagged unions have one tag. Events have two, and any record type can be the second.
_SHAPES: dict[tuple[str, str], type[ev.AnyEvent]] = {
    (action, stream_type): shape
    for shape in get_args(ev.AnyEvent)
    for action in _tags_of(shape, "action")
    for stream_type in _tags_of(shape, "stream_type") or [""]
}
_read_tags = msgspec.json.Decoder(_Tags).decode


def decode(line: bytes | str) -> ev.AnyEvent:
    """Raises msgspec.DecodeError unless the line is a JSON object with an `action`.

    What only a later release knows, such as a new `action`, comes back as a `Log` with all its fields.
    """
    tags = _read_tags(line)
    shape = _SHAPES.get((tags.action, tags.stream_type)) or _SHAPES.get((tags.action, ""))
    if shape:
        try:
            event: ev.AnyEvent = msgspec.json.decode(line, type=ev.Part if tags.part else shape)
        except msgspec.ValidationError:
            pass
        else:
            return event
    fields: dict[str, Any] = msgspec.json.decode(line)
    envelope = {name: fields.pop(name) for name in ev.ENVELOPE if name in fields}
    return ev.Log(**envelope, fields=fields)
