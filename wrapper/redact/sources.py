"""Where known secrets come from: variables, and files that may change."""

import json
import os
import re
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from wrapper.base.errors import SettingError
from wrapper.redact.values import Named, parse_dotenv, secrets_among

MAX_FILE_BYTES = 1 << 20
MAX_FOLDER_DEPTH = 4
MAX_SECRETS = 2000
MAX_RETIRED = 256

_DOTENV_NAME = re.compile(r"\.env(?:rc|[._-].*)?|.*\.env", re.IGNORECASE)
_TEMPLATE_NAME = re.compile(r"(?<![a-z])(?:examples?|sample|template|tmpl|tpl|dist)(?![a-z])", re.IGNORECASE)
_DOTENV_LINE = re.compile(r"^(?:export )?[A-Z][A-Z0-9_]*=[^=\s]", re.MULTILINE)

_Stamp = tuple[int, int, int, int]


class SecretSources:
    """`values` maps each secret to its name."""

    def __init__(
        self,
        environ: Mapping[str, str],
        *,
        names: Sequence[str] = (),
        files: Sequence[Path] = (),
        folder: Path | None = None,
        extra: Mapping[str, str] = {},
        more_variables: Sequence[tuple[str, str]] = (),
    ) -> None:
        """Every value of `extra` is a secret. `more_variables` are judged as the environment's are."""
        variables = [*environ.items(), *more_variables]
        self._names = frozenset(names)
        self._files = [path.absolute() for path in files]
        self._folders = [folder.absolute()] if folder else []
        self._fixed = [*secrets_among(extra.items(), extra), *secrets_among(variables, self._names)]
        self._stamps: dict[Path, _Stamp | None] = {}
        self._settled = False
        self.values: dict[str, str] = {}
        if problems := self._load():
            raise SettingError(problems[0])

    def add_folder(self, folder: Path) -> None:
        if folder not in self._folders:
            self._folders, self._settled = [*self._folders[:1], folder], False

    def refresh(self) -> bool:
        """Read the files again if any changed. True when there is a new secret."""
        if self._settled and all(_stamp(path) == stamp for path, stamp in self._stamps.items()):
            return False
        before = self.values
        self._load()  # A file may be absent in mid-rotation. Its stamp tells when it is back.
        return not self.values.keys() <= before.keys()

    def _load(self) -> list[str]:
        self._stamps, self._settled = {}, True
        problems: list[str] = []
        found = list(self._fixed)
        for path in self._files:
            found += self._read_named(path, problems)
        problems = [f"CCW_SECRET_FILES: {problem}" for problem in problems]
        for folder in self._folders:
            found += self._read_working_folder(folder)
        current: dict[str, str] = {}
        for name, value in found:
            current.setdefault(value, name)
        if len(current) > MAX_SECRETS:
            problems.append(f"found {len(current)} secrets to mask, and the limit is {MAX_SECRETS}")
            # A flood of new values must not push out the ones that are masked already.
            kept = sorted(current, key=lambda value: value not in self.values)[:MAX_SECRETS]
            current = {value: current[value] for value in kept}
        # Newest first, so the secrets that were retired longest ago are the ones to go.
        retired = [item for item in self.values.items() if item[0] not in current]
        self.values = current | dict(retired[:MAX_RETIRED])
        return problems

    def _read_named(self, path: Path, problems: list[str], depth: int = 0) -> Iterator[Named]:
        self._watch(path)
        try:
            mode = path.stat().st_mode
            if stat.S_ISREG(mode):
                with path.open("rb") as file:
                    content = file.read(MAX_FILE_BYTES + 1)
                if len(content) > MAX_FILE_BYTES:
                    problems.append(f"{path} is larger than 1 MiB")
                yield from _secrets_of_file(path.name, content, self._names)
            elif stat.S_ISDIR(mode) and depth < MAX_FOLDER_DEPTH:
                for child in sorted(path.iterdir()):
                    # Kubernetes keeps its versions under `..data`, and links each key to the current one.
                    if not child.name.startswith(".."):
                        yield from self._read_named(child, problems, depth + 1)
            elif stat.S_ISDIR(mode):
                problems.append(f"{path} is nested more than {MAX_FOLDER_DEPTH} folders deep")
            elif depth == 0:
                problems.append(f"{path} is neither a file nor a folder")
        except OSError as error:
            problems.append(f"cannot read {path}: {error.strerror}")

    def _read_working_folder(self, folder: Path) -> Iterator[Named]:
        self._watch(folder)
        try:
            entries = sorted(filter(_DOTENV_NAME.fullmatch, os.listdir(folder)))
        except OSError:
            return
        for path in (folder / entry for entry in entries if not _TEMPLATE_NAME.search(entry)):
            self._watch(path)
            try:
                if not path.is_file():  # A virtual environment, or a pipe that would block.
                    continue
                with path.open("rb") as file:
                    content = file.read(MAX_FILE_BYTES)
            except OSError:
                continue  # The agent runs as the same user, so it cannot print this file either.
            yield from secrets_among(parse_dotenv(_decode(content)), self._names)

    def _watch(self, path: Path) -> None:
        """Call this before reading, so that a write during the read shows as a change."""
        stamp = self._stamps[path] = _stamp(path)
        if stamp:
            # A second write within one tick of the file system's clock would leave the stamp as it is.
            changed = stamp[-1]
            tick = 20_000_000 if changed % 1_000_000_000 else 2_000_000_000
            if abs(time.time_ns() - changed) < tick:
                self._settled = False


def _stamp(path: Path) -> _Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _decode(content: bytes) -> str:
    return content.decode(json.detect_encoding(content), "replace")


def _secrets_of_file(name: str, content: bytes, names: frozenset[str]) -> list[Named]:
    """Every value of a file of variables. Any other file is one secret, named after the file."""
    text = _decode(content)
    if _DOTENV_NAME.fullmatch(name):
        return list(secrets_among(parse_dotenv(text), names, any_name=True))
    variables = list(parse_dotenv(text)) if _DOTENV_LINE.search(text) else []
    found = list(secrets_among(variables, names, any_name=True))
    # Only a file that is nothing but variables is left readable around its values.
    if found and len(variables) >= sum(not line.startswith("#") for line in text.split("\n") if line.strip()):
        return found
    exact = content.decode("utf-8-sig", "surrogateescape")  # The bytes of a binary key, for hex and base64.
    return [*found, *secrets_among([(name, text), (name, exact)], any_name=True)]
