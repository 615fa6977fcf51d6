"""Where known secrets come from."""

from collections.abc import Mapping, Sequence
from pathlib import Path


class SecretSources:
    def __init__(
        self,
        environ: Mapping[str, str],
        *,
        names: Sequence[str] = (),
        files: Sequence[Path] = (),
        folder: Path | None = None,
        extra: Mapping[str, str] = {},
    ) -> None:
        endings = ("_TOKEN", "_SECRET", "_KEY", "PASSWORD")
        named = {k: v for k, v in environ.items() if k in names or k.upper().endswith(endings)}
        self.values = {v: k for k, v in {**named, **extra}.items() if len(v) >= 8}
