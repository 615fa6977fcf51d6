"""Made-up transcript lines, and a tailer to run over them."""

import contextlib
import json
import os
from pathlib import Path

import anyio
import anyio.lowlevel
import msgspec

from wrapper.cli.commands.tail import tail
from wrapper.transcript.follow.position import Position
from wrapper.transcript.follow.tailer import Tailer
from wrapper.transcript.parse.lines import Lines
from wrapper.transcript.parse.memory import ParserMemory
from wrapper.transcript.parse.parser import Parser, agent_of
from wrapper.transcript.parse.turn_parser import TurnParser

ROUNDS = int(os.environ.get("CCW_TRIAL_ROUNDS") or 40)


def run_tail(*arguments):
    """`ccw tail`, in this process."""
    tail.main(list(map(str, arguments)), standalone_mode=False)


def line(kind, uuid="", **fields):
    record = {"parentUuid": None, "type": kind, **fields, "sessionId": "s"}
    if uuid:
        record["uuid"] = uuid
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def user(uuid, content=None, **fields):
    return line(
        "user", uuid, message={"role": "user", "content": uuid if content is None else content}, **fields
    )


def assistant(uuid, *blocks, id="m", stop=None, tokens=1, **fields):
    content = list(blocks) or [{"type": "text", "text": uuid}]
    usage = {"input_tokens": 7, "output_tokens": tokens}
    message = {"id": id, "role": "assistant", "content": content, "stop_reason": stop, "usage": usage}
    return line("assistant", uuid, message=message, **fields)


def call(id, name="Bash", **arguments):
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


def result(id, content="ok", **fields):
    return {"type": "tool_result", "tool_use_id": id, "content": content, **fields}


def as_json(events):
    """Through strict UTF-8 and strict JSON, as a reader would get them."""

    def refuse(constant):
        raise ValueError(constant)

    return json.loads(msgspec.json.encode(events).decode(), parse_constant=refuse)


def parse(*chunks, turn_of=None, **options):
    lines = Lines()
    parser = TurnParser(ParserMemory(), turn_of, **options) if turn_of else Parser(ParserMemory(), **options)
    events = [event for chunk in chunks[:-1] for event in parser.parse(lines.runs(chunk))]
    return as_json(events + parser.parse(lines.runs(chunks[-1]) + lines.finish(), release=True))


def kinds(events):
    return [event["stream_type"] for event in events]


def append(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(data)


def in_capitals(prompt_id, *_):
    return prompt_id.upper()


class Store:
    """Keeps what a journal would, so that another tailer can go on from it."""

    def __init__(self):
        self.events, self.spent, self.positions = [], [], {}

    def deliver(self, batch):
        self.events += as_json(batch.events)
        self.spent += batch.spent
        self.positions |= msgspec.json.decode(msgspec.json.encode(batch.positions), type=dict[str, Position])

    @property
    def texts(self):
        return [event["text"] for event in self.events if "text" in event]

    async def until(self, condition):
        with anyio.fail_after(20):
            while not condition():
                await anyio.sleep(0.002)

    @contextlib.asynccontextmanager
    async def tailing(self, path=None, **options):
        defaults = {"deliver": self.deliver, "room": anyio.lowlevel.checkpoint, "turn_of": in_capitals}
        tailer = Tailer(positions=self.positions, **defaults | options)
        for known in self.positions:
            if not agent_of(known):
                tailer.catch_up(Path(known))
        if path:
            tailer.follow(path)
        async with anyio.create_task_group() as group:
            group.start_soon(tailer.run)
            await anyio.lowlevel.checkpoint()
            yield tailer
            group.cancel_scope.cancel()
