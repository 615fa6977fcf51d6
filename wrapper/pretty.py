"""Events as lines for people."""

import json
from typing import Any

from wrapper.plaintext import neutralise


class Pretty:
    def __init__(self, *, colour: bool) -> None:
        self._colour = colour

    def render(self, event: dict[str, Any]) -> str:
        return neutralise(json.dumps(event, ensure_ascii=False)) + "\n"
