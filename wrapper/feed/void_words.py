"""Keeps a retried response from doubling the live words of a reader that can only append."""

Key = tuple[str, str]  # an agent's id, and a stream type


class VoidWords:
    """The words of a dropped response that one reader still shows, if it pays no heed to `restart`.

    Only a stored event or a turn's end takes them away. Until then that reader can be given the words that
    go on from them, and no others.
    """

    def __init__(self) -> None:
        # The words that the retry has yet to repeat, or None once it has said something else.
        self._ahead: dict[Key, str | None] = {}

    def __bool__(self) -> bool:
        return bool(self._ahead)

    def add(self, key: Key, words: str) -> None:
        ahead = self._ahead.get(key, "")
        self._ahead[key] = None if ahead is None else words + ahead

    def new_part(self, key: Key, words: str) -> str:
        """What such a reader may append, of the next words."""
        ahead = self._ahead.get(key, "")
        if ahead is None:
            return ""
        if words.startswith(ahead):
            self._ahead.pop(key, None)
            return words[len(ahead) :]
        self._ahead[key] = ahead[len(words) :] if ahead.startswith(words) else None
        return ""

    def note_stored(self, key: Key) -> None:
        """An event that does not fit the reader's words makes it clear them."""
        if self._ahead.get(key) is None:
            self._ahead.pop(key, None)

    def clear(self) -> None:
        self._ahead.clear()
