"""Regular expressions that are compiled at their first use. Compiling them all would slow every start."""

import re
from typing import TYPE_CHECKING, Any, AnyStr

if TYPE_CHECKING:

    def Lazy(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]: ...

else:

    class Lazy:
        def __init__(self, source: AnyStr, flags: int = 0) -> None:
            self._arguments = source, flags

        def __getattr__(self, name: str) -> Any:
            found = getattr(re.compile(*self._arguments), name)
            setattr(self, name, found)
            return found


def pattern(source: str, flags: int = 0) -> re.Pattern[bytes]:
    """For text in UTF-8, which is what the scanner reads."""
    return Lazy(source.encode(), flags)
