"""Where known secrets come from: variables, and files that may change."""

import json
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from wrapper.base.errors import SettingError
from wrapper.redact.known import credential_files, dotenv
from wrapper.redact.known.file_changes import Changes
from wrapper.redact.known.file_search import Finder
from wrapper.redact.known.variables import Named, secrets_among
from wrapper.redact.patterns import Lazy

MAX_FILE_BYTES = 1 << 20
MAX_SETTINGS_BYTES = 64 << 20
MAX_FOLDER_DEPTH = 4
MAX_SECRETS = 2000
MAX_RETIRED = 256

_VARIABLE_LINE = Lazy(r"(?m)^(?:export )?[A-Z][A-Z0-9_]*=[^=\s]")

# For a working folder: the agent's own files, each with a function from its text to the variables in it.
AgentFiles = Callable[[Path], Iterable[tuple[Path, Callable[[str], Iterable[Named]]]]]


class SecretSources:
    """`values` maps each secret to its name. They are only ever held in memory."""

    def __init__(
        self,
        environ: Mapping[str, str],
        *,
        names: Sequence[str] = (),
        files: Sequence[Path] = (),
        folder: Path | None = None,
        extra: Mapping[str, str] = {},
        more_variables: Sequence[tuple[str, str]] = (),
        agent_files: AgentFiles = lambda _: (),
    ) -> None:
        """Every value of `extra` is a secret. `more_variables` are judged as the environment's are."""
        variables = [*environ.items(), *more_variables]
        self._environ = dict(variables)
        self._names = frozenset(names)
        self._files = [path.absolute() for path in files]
        self._folders = [folder.absolute()] if folder else []
        self._agent_files = agent_files
        self._fixed = [*secrets_among(extra.items(), extra), *secrets_among(variables, self._names)]
        self._changes = Changes()
        self._finder = Finder(self._changes, _is_wanted, self._environ.get("HOME", ""))
        self.values: dict[str, str] = {}
        self.given: list[str] = []  # by variables and settings, which a later process may not have
        problems = self._load()
        if problems:
            raise SettingError(problems[0])

    def add_folder(self, folder: Path) -> None:
        if folder not in self._folders:
            self._folders = [*self._folders[:1], folder]
            self._changes.unsettle()

    def visit(self, folder: Path) -> bool:
        """Reads another folder once, and tells whether there is a new secret.

        Its secrets then stay, as those of an earlier working folder do.
        """
        own = self._folders
        before = self.values
        self.add_folder(folder)
        self.refresh(wait=False)  # starts the walk of a large repository
        self.refresh()
        self._folders = own
        self._changes.unsettle()
        return self._has_more_than(before)

    def refresh(self, *, wait: bool = True) -> bool:
        """Read the files that have changed. True when there is a new secret."""
        before = self.values
        if self._changes.any():
            self._load()  # A file may be absent in mid-rotation. Its stamp tells when it is back.
        if self._finder.has_news(wait=wait):
            self._load()
        return self._has_more_than(before)

    def _has_more_than(self, before: dict[str, str]) -> bool:
        return self.values is not before and not self.values.keys() <= before.keys()

    def _load(self) -> list[str]:
        self._changes.begin()
        problems: list[str] = []
        found = list(self._fixed)
        for path in self._files:
            found += self._read_named(path, problems)
        self.given = [value for _, value in found]
        problems = [f"CCW_SECRET_FILES: {problem}" for problem in problems]
        in_repository = self._finder.search(self._folders)
        found += self._read_found(path for path in in_repository if path.parent in self._folders)
        # What ccw came across further away is no reason to refuse a start.
        count = len({value for _, value in found})
        if count > MAX_SECRETS:
            problems.append(f"found {count} secrets to mask, and the limit is {MAX_SECRETS}")
        found += self._read_agent_files()
        found += self._read_found(credential_files.of_home(self._environ, self._changes.watch))
        found += self._read_found(path for path in in_repository if path.parent not in self._folders)
        self._replace_values(found)
        return problems

    def _replace_values(self, found: list[Named]) -> None:
        current: dict[str, str] = {}
        for name, value in found:
            current.setdefault(value, name)
        if len(current) > MAX_SECRETS:
            # A flood of new values must not push out the ones that are masked already.
            kept = sorted(current, key=lambda value: value not in self.values)[:MAX_SECRETS]
            current = {value: current[value] for value in kept}
        # Newest first, so the secrets that were retired longest ago are the ones to go.
        retired = [item for item in self.values.items() if item[0] not in current]
        self.values = current | dict(retired[:MAX_RETIRED])

    def _read_named(self, path: Path, problems: list[str], depth: int = 0) -> Iterator[Named]:
        self._changes.watch(path)
        try:
            mode = path.stat().st_mode
            if stat.S_ISREG(mode):
                with path.open("rb") as file:
                    content = file.read(MAX_FILE_BYTES + 1)
                if len(content) > MAX_FILE_BYTES:
                    problems.append(f"{path} is larger than 1 MiB")
                yield from self._secrets_of_file(path.name, content)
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

    def _secrets_of_file(self, name: str, content: bytes) -> list[Named]:
        """Every value of a file of variables. Any other file is one secret, named after the file."""
        text = _decode(content)
        if dotenv.is_dotenv(name):
            return list(secrets_among(dotenv.readings(text, self._environ), self._names, any_name=True))
        variables = list(dotenv.parse(text)) if _VARIABLE_LINE.search(text) else []
        found = list(secrets_among(variables, self._names, any_name=True))
        lines = [line for line in text.split("\n") if line.strip() and not line.startswith("#")]
        # Only a file that is nothing but variables is left readable around its values.
        if found and len(variables) >= len(lines):
            return found
        # This keeps the bytes of a binary key, for hex and base64.
        exact = content.decode("utf-8-sig", "surrogateescape")
        return [*found, *secrets_among([(name, text), (name, exact)], any_name=True)]

    def _read_found(self, paths: Iterable[Path]) -> Iterator[Named]:
        for path in paths:
            if dotenv.is_dotenv(path.name):
                yield from self._changes.cached(self._read_dotenv, path, path.with_name(".env"))
            else:
                yield from self._changes.cached(_read_store, path)

    def _read_dotenv(self, path: Path, base: Path) -> Iterator[Named]:
        """`.env.local` and its like may refer to the variables of the `.env` beside them."""
        text = _read(path)
        beside = dict(dotenv.parse(_read(base))) if path != base and "$" in text else {}
        variables = dotenv.readings(text, beside | self._environ, is_script=path.name.startswith(".envrc"))
        return secrets_among(variables, self._names)

    def _read_agent_files(self) -> Iterator[Named]:
        files = {path: read for folder in self._folders for path, read in self._agent_files(folder)}

        def secrets(path: Path) -> Iterator[Named]:
            return secrets_among(files[path](_read(path, MAX_SETTINGS_BYTES)), self._names)

        for path in files:
            yield from self._changes.cached(secrets, path)


def _is_wanted(folder: str, name: str) -> bool:
    if dotenv.is_dotenv(name) and not dotenv.is_template(name):
        return True
    return credential_files.is_store(folder, name)


def _read_store(path: Path) -> Iterator[Named]:
    return credential_files.secrets_in(path.name, _read(path))


def _read(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    try:
        if not path.is_file():  # A virtual environment, or a pipe that would block.
            return ""
        with path.open("rb") as file:
            return _decode(file.read(limit))
    except (OSError, ValueError):
        return ""  # The agent runs as the same user, so it cannot print this file either.


def _decode(content: bytes) -> str:
    return content.decode(json.detect_encoding(content), "replace")
