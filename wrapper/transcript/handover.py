"""A parser that takes turns on one file with its copies in other processes."""

import msgspec
from msgspec import Struct

from wrapper.transcript.memory import Memory
from wrapper.transcript.parser import Context, Parser


class _Changes(Struct):
    context: Context
    last_thought: str
    keys: list[int]  # Forked processes hash alike.
    tools: list[tuple[str, str]]


class _NotingMemory(Memory):
    def __init__(self) -> None:
        super().__init__()
        self.new_keys: list[int] = []
        self.new_tools: list[tuple[str, str]] = []

    def is_repeat(self, key: int) -> bool:
        self.new_keys.append(key)
        return Memory.is_repeat(self, key)

    def note_tool(self, tool_use_id: str, name: str) -> None:
        self.new_tools.append((tool_use_id, name))
        Memory.note_tool(self, tool_use_id, name)


class SharedParser(Parser):
    _memory: _NotingMemory

    def __init__(self, *, agent_id: str, debug: bool) -> None:
        super().__init__(_NotingMemory(), agent_id=agent_id, debug=debug)

    def changes(self) -> bytes:
        memory = self._memory
        changes = _Changes(self.context(recent=0), self._last_thought, memory.new_keys, memory.new_tools)
        memory.new_keys, memory.new_tools = [], []
        return msgspec.msgpack.encode(changes)

    def follow(self, changes: bytes) -> None:
        theirs = msgspec.msgpack.decode(changes, type=_Changes)
        self._messages.clear()
        self.resume(theirs.context)
        self._last_thought = theirs.last_thought
        for key in theirs.keys:
            Memory.is_repeat(self._memory, key)
        for call in theirs.tools:
            Memory.note_tool(self._memory, *call)
