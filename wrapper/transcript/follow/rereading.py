"""Reads a file again from its start, to find a place in it after a restart or a rewrite."""

import os
from collections.abc import AsyncIterator

from wrapper.transcript.follow.position import read_at
from wrapper.transcript.parse.lines import READ_BYTES, Lines, lines_of
from wrapper.transcript.parse.memory import ParserMemory
from wrapper.transcript.parse.parser import Parser


async def remember_records(fd: int, end: int, memory: ParserMemory) -> None:
    """Notes the records before this offset as delivered, so that a later copy of one is known."""
    silent = Parser(memory)
    async for lines in _lines_before(fd, end):
        silent.parse(lines)


async def end_of_record(fd: int, uuid: str) -> int:
    """The offset after the record with this uuid, or 0."""
    if not uuid:
        return 0
    quoted = f'"{uuid}"'.encode()
    offset = 0
    async for lines in _lines_before(fd, os.fstat(fd).st_size):
        for line in lines:
            if isinstance(line, int):  # This is the length of a line that is past the limit.
                offset += line
                continue
            offset += len(line)
            # The search is quick, but it also finds a record that only names this one as its parent.
            if quoted in line and _uuid_of(line) == uuid:
                return offset
    return 0


async def _lines_before(fd: int, end: int) -> AsyncIterator[list[bytes | int]]:
    lines = Lines()
    for offset in range(0, end, READ_BYTES):
        chunk, _ = await read_at(fd, offset, min(READ_BYTES, end - offset))
        yield lines_of(lines.runs(chunk))
    yield lines.finish()


def _uuid_of(line: bytes) -> str:
    parser = Parser(ParserMemory())
    parser.parse([line])
    return parser.context().last_uuid
