"""One session's numbered archives in an object store. Every call here blocks."""

import contextlib
import os
import re
from collections.abc import Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple, cast
from urllib.parse import urlsplit

from obstore.exceptions import AlreadyExistsError, BaseError, NotFoundError, PreconditionError
from obstore.store import from_url

from wrapper.backup import sealing
from wrapper.backup.sealing import Header
from wrapper.base.errors import CcwError, SettingError

if TYPE_CHECKING:
    from obstore.store import ClientConfig, ObjectStore, RetryConfig

# The library tries again only briefly. The writer does the rest, and says meanwhile that the store is down.
_RETRIES: "RetryConfig" = {"max_retries": 2, "retry_timeout": timedelta(seconds=5)}
_CONNECT_SECONDS = 5
_QUESTION_SECONDS = 10
# A transfer may take as long as a question, and as long again as its bytes need on a slow line.
_SLOWEST_BYTES_A_SECOND = 1024 * 1024
# An archive is in memory while it is encrypted and sent, twice over at the peak.
MAX_ARCHIVE_BYTES = 256 * 1024 * 1024
_MAX_CAUSE_CHARACTERS = 400
_VARIABLE_PREFIXES = {"s3": "AWS", "gs": "GOOGLE", "az": "AZURE"}


class StoreDown(CcwError):
    """The store did not answer, or refused."""


class Replaced(CcwError):
    """Another process has written under this name."""


class Stored(NamedTuple):
    number: int
    header: Header
    content: bytes


class Bucket:
    def __init__(self, url: str, name: str, secret: str) -> None:
        self._url = url
        self._name = name
        self._secret = secret
        self._store = self._connect(_QUESTION_SECONDS)

    def newest_number(self) -> int:
        """0 if there is no archive."""
        return max(self._sizes(), default=0)

    def read_newest(self) -> Stored | None:
        """Raises Replaced if a newer one took its place during the read."""
        sizes = self._sizes()
        if not sizes:
            return None
        number = max(sizes)
        if sizes[number] > 2 * MAX_ARCHIVE_BYTES:
            raise CcwError("the backup is damaged: it is larger than any that ccw writes")
        with _answering():
            try:
                sealed = self._store_for(sizes[number]).get(self._place(number)).bytes().to_bytes()
            except (NotFoundError, FileNotFoundError):
                raise Replaced from None
        return Stored(number, *sealing.unseal(self._secret, self._place(number), sealed))

    def write(self, number: int, header: Header, content: bytes) -> bool:
        """Writes the archive whole or not at all, and then deletes the older ones.

        Returns False if an earlier try with the same id had arrived after all, although its answer was lost.
        The number is then used, and this content needs the next one.
        """
        if len(content) > MAX_ARCHIVE_BYTES:
            raise CcwError(f"the backup would be over {MAX_ARCHIVE_BYTES >> 20} MiB, even compressed")
        place = self._place(number)
        sealed = sealing.seal(self._secret, place, header, content)
        with _answering():
            try:
                self._store_for(len(sealed)).put(place, sealed, mode="create", use_multipart=False)
            except (AlreadyExistsError, PreconditionError):
                if self._id_at(place) != header.archive_id:
                    raise Replaced from None
                return False
        numbers = self._sizes().keys()
        if max(numbers, default=0) > number:
            # The number was free only because a newer process had long since used it, and deleted it.
            raise Replaced
        # What is not deleted now goes after the next write.
        with contextlib.suppress(StoreDown):
            self._delete([older for older in numbers if older < number])
        return True

    def delete_all(self) -> None:
        """The oldest go first, so that a failure never leaves one of them as the newest."""
        self._delete(sorted(self._sizes()))

    def _id_at(self, place: str) -> str:
        try:
            head = self._store.get_range(place, start=0, length=sealing.HEADER_BYTES)
        except (NotFoundError, FileNotFoundError):
            return ""
        return sealing.read_header(head.to_bytes()).archive_id

    def _sizes(self) -> dict[int, int]:
        with _answering():
            listed = self._store.list(f"{self._name}/").collect()
        sizes = {}
        for item in listed:
            match = re.fullmatch(rf"{re.escape(self._name)}/(\d{{12}})\.ccw", item["path"])
            if match:
                sizes[int(match[1])] = item["size"]
        return sizes

    def _delete(self, numbers: list[int]) -> None:
        for number in numbers:
            with _answering(), contextlib.suppress(NotFoundError, FileNotFoundError):
                self._store.delete(self._place(number))

    def _place(self, number: int) -> str:
        return f"{self._name}/{number:012}.ccw"

    def _store_for(self, size: int) -> "ObjectStore":
        """A store that hangs is given up on soon, unless there is much to carry."""
        extra_seconds = size / _SLOWEST_BYTES_A_SECOND
        if extra_seconds < _QUESTION_SECONDS / 2:
            return self._store
        return self._connect(_QUESTION_SECONDS + extra_seconds)

    def _connect(self, seconds: float) -> "ObjectStore":
        scheme = urlsplit(self._url).scheme
        with _answering():
            if scheme == "file":
                return from_url(self._url, mkdir=True)
            options = _client_options_in_environ(_VARIABLE_PREFIXES[scheme])
            if scheme == "s3":
                _check_endpoint()
            options["connect_timeout"] = timedelta(seconds=_CONNECT_SECONDS)
            options["timeout"] = timedelta(seconds=seconds)
            return from_url(self._url, client_options=options, retry_config=_RETRIES)


def _check_endpoint() -> None:
    """Of this mistake, the library says only "builder error"."""
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT"):
        if os.environ.get(name, "").startswith("http://") and not os.environ.get("AWS_ALLOW_HTTP"):
            raise SettingError(f"{name} is plain HTTP, so the backup needs AWS_ALLOW_HTTP=true")


def _client_options_in_environ(prefix: str) -> "ClientConfig":
    """The library reads these variables itself, but drops them all once it is given a time limit."""
    names = ("allow_http", "proxy_url", "proxy_ca_certificate", "proxy_excludes")
    values = {name: os.environ.get(f"{prefix}_{name.upper()}") for name in names}
    return cast("ClientConfig", {name: value for name, value in values.items() if value})


@contextlib.contextmanager
def _answering() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError, ValueError) as error:
        raise StoreDown(f"the backup's store failed: {cause_of(error)}") from None


def cause_of(error: Exception) -> str:
    # The library's first paragraph is the cause, and the rest is a dump of its structures.
    cause = " ".join(str(error).partition("\n\n")[0].split())
    refusal = re.search(r"<Code>(.*?)</Code> ?<Message>(.*?)</Message>", cause)
    if refusal:
        cause = f"{refusal[1]}: {refusal[2]}"
    return cause[:_MAX_CAUSE_CHARACTERS]
