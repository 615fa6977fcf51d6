"""Finds where blocks begin and end in the pieces that the mod relays."""

from collections.abc import Callable

from msgspec import UNSET

from wrapper.claude.mod.reports import Piece, Response, Words
from wrapper.feed.deltas import Deltas
from wrapper.protocol.events import Delta

# A retry starts the same block again, after the chunks that open a response and a block.
MOST_CHUNKS_INSIDE_A_BLOCK = 1


class Blocks:
    """For one launch of claude."""

    def __init__(self, deltas: Deltas, turn_of: Callable[[str], str]) -> None:
        self._deltas = deltas
        self._turn_of = turn_of
        self._last: dict[str, tuple[str, Piece]] = {}  # for each agent that is writing: its step and piece
        deltas.abandon_all()

    def take(self, words: Words) -> None:
        agent_id = words.agent_id
        for piece in words.pieces:
            step, last = self._last.get(agent_id, ("", None))
            if not last or step != words.step:
                self._begin(agent_id, piece)
            elif piece.index > last.index:
                self._deltas.finish(agent_id)
                self._begin(agent_id, piece)
            elif piece.index < last.index or piece.position - last.position - 1 > MOST_CHUNKS_INSIDE_A_BLOCK:
                self._deltas.start_over(agent_id)
                self._begin(agent_id, piece)
            self._last[agent_id] = words.step, piece
            self._deltas.write(agent_id, piece.text)

    def end(self, response: Response) -> None:
        if self._last.get(response.agent_id, [""])[0] == response.step:
            del self._last[response.agent_id]
            if response.whole:
                self._deltas.finish(response.agent_id)

    def _begin(self, agent_id: str, piece: Piece) -> None:
        turn_id = self._turn_of(agent_id)
        self._deltas.begin(
            Delta(turn_id=turn_id, agent_id=agent_id or UNSET, stream_type=piece.kind, text="")
        )
