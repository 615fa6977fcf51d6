"""What the parsers of one session remember together, within fixed limits."""

REMEMBERED_RECORDS = 65_536
REMEMBERED_TOOL_CALLS = 4_096


class ParserMemory:
    """Shared between files, because claude copies records from one to another."""

    def __init__(self) -> None:
        # Two generations: dropping the older one whole is cheaper than keeping an order.
        self._newer: set[int] = set()
        self._older: set[int] = set()
        self.has_forgotten = False
        self.tools: dict[str, str] = {}  # Each call's tool, since a result names only the call's id.

    def is_repeat(self, key: int) -> bool:
        """Notes a record's hash, and tells whether it was known."""
        if key in self._newer:
            return True
        known = key in self._older
        self._newer.add(key)
        if len(self._newer) >= REMEMBERED_RECORDS:
            self.has_forgotten = bool(self._older)
            self._older = self._newer
            self._newer = set()
        return known

    def note_tool(self, tool_use_id: str, name: str) -> None:
        if len(self.tools) >= 2 * REMEMBERED_TOOL_CALLS:
            self.tools = dict(list(self.tools.items())[REMEMBERED_TOOL_CALLS:])
        self.tools[tool_use_id] = name
