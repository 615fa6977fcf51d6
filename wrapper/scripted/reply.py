"""What one reply of a script can say. docs/scripted-model.md describes each field."""

from typing import Annotated, Any

from msgspec import Meta, Struct

Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=0)]
HeaderName = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9-]+\Z")]
HeaderValue = Annotated[str, Meta(pattern=r"\A[ -~]*\Z")]


class ScriptedUsage(Struct, frozen=True, forbid_unknown_fields=True):
    input_tokens: Count = 100
    output_tokens: Count = 20
    cache_creation_input_tokens: Count = 3
    cache_read_input_tokens: Count = 7


class ToolCall(Struct):
    name: str
    input: dict[str, Any]


class Block(Struct, forbid_unknown_fields=True):
    thinking: str | None = None
    text: str | None = None
    tool: ToolCall | None = None

    def __post_init__(self) -> None:
        if sum(part is not None for part in (self.thinking, self.text, self.tool)) != 1:
            raise ValueError("A block has exactly one of `thinking`, `text` and `tool`")


class CheckedReply(Struct, forbid_unknown_fields=True):
    thinking: str | None = None
    text: str | None = None
    tools: list[ToolCall] = []
    blocks: list[Block] = []
    stop_reason: str | None = None
    usage: ScriptedUsage = ScriptedUsage()
    delay: Seconds = 0
    pace: Annotated[float, Meta(ge=0.01)] | None = None  # characters a second
    cut: Count | None = None  # characters that are sent before the stream breaks
    error: Annotated[int, Meta(ge=400, le=599)] | None = None
    usage_limit: Seconds | None = None  # until a subscription's limit resets
    headers: dict[HeaderName, HeaderValue] = {}
    retry: "CheckedReply | None" = None  # the answer when claude makes the same request again

    def all_blocks(self) -> list[Block]:
        thought = [] if self.thinking is None else [Block(thinking=self.thinking)]
        text = [] if self.text is None else [Block(text=self.text)]
        return [*thought, *text, *self.blocks, *(Block(tool=tool) for tool in self.tools)]
