"""A change as a patch for `git apply`. It is exact or refused, and never altered."""

from typing import NamedTuple

from wrapper.base.errors import CcwError
from wrapper.protocol.events import Intervention
from wrapper.redact import Redactor
from wrapper.text.display import one_line
from wrapper.workspace import gitlinks, lfs
from wrapper.workspace.diffs import Compared, Comparison, text_of
from wrapper.workspace.secret_lines import SecretLine, SecretLines
from wrapper.workspace.snapshots.store import Store
from wrapper.workspace.snapshots.trees import LINK_MODE
from wrapper.workspace.spans import TurnSpan
from wrapper.workspace.trial_apply import NotExact, try_out

MAX_BYTES = 256 * 1024 * 1024
MAX_NAMED = 10
# Lock files and test data are full of such values, and nothing says that they are secret.
_ONLY_LOOKS_GENERATED = "random"


class Patch(NamedTuple):
    content: bytes
    secrets: list[str]  # where each is, and its kind
    turn_id: str  # if it is one turn's


def patch_of(store: Store, span: TurnSpan, redactor: Redactor, *, allow_secrets: bool) -> Patch:
    try:
        return _exact_patch(store, span, redactor, allow_secrets)
    except NotExact as cause:
        raise CcwError(f"no patch can be exact, since {one_line(redactor.mask(str(cause)))}") from None


def _exact_patch(store: Store, span: TurnSpan, redactor: Redactor, allow_secrets: bool) -> Patch:
    start, end = gitlinks.with_commits(store, span.start, span.end, span.submodules)
    end = lfs.with_content(store, start, end)
    comparison = Comparison(store, start, end)
    if _renames_a_link_for_a_folder(comparison.files()):
        comparison = Comparison(store, start, end, finds_renames=False)
    files = comparison.files()
    omitted = [compared.file.path for compared in files if compared.file.omitted]
    if omitted:
        raise NotExact(f"these are too large to keep or cannot be read: {_some(omitted)}")
    # A file that only has a new name or mode gives none of its content to the patch.
    with_content = [compared for compared in files if _has_content(compared)]
    blobs = {blob for compared in with_content for blob in compared.blobs()}
    if sum(store.sizes(blobs).values()) > MAX_BYTES:
        raise CcwError(
            f"the changed files come to more than {MAX_BYTES >> 20} MiB, which is too much for a patch"
        )
    sections = comparison.sections("--binary", "--full-index")
    found = SecretLines(store, with_content, redactor)
    secrets = _in_names(files, redactor)
    for compared in files:
        secrets += _places(compared, _shown(compared, sections[compared.difference.path], found), redactor)
    if secrets and not allow_secrets:
        what = "a secret" if len(secrets) == 1 else "secrets"
        raise CcwError(f"the patch holds {what}: {_some(secrets)}; --allow-secrets gives it all the same")
    content = b"".join(_readable_by_git(*item) for item in sections.items())
    try_out(store, content, start, end)
    return Patch(content, secrets, span.turn_id)


def note_of_release(patch: Patch, caller: str) -> Intervention:
    """For the log, when a patch with secrets is given out."""
    return Intervention(level="warning", turn_id=patch.turn_id, kind="allow_secrets", caller=caller)


def _renames_a_link_for_a_folder(files: list[Compared]) -> bool:
    """`git apply` puts a folder in a link's place only if the patch deletes the link."""
    renamed = [found for found, file in files if file.status == "renamed"]
    links = tuple(found.old_path + b"/" for found in renamed if found.old and found.old.mode == LINK_MODE)
    return any(found.path.startswith(links) for found, _ in files)


def _readable_by_git(path: bytes, section: bytes) -> bytes:
    """`git apply` cannot read the header for a folder whose name ends in a space, unless it is quoted."""
    if b" /" not in path:
        return section
    header = b"diff --git a/%b b/%b\n" % (path, path)
    quoted = b'diff --git "a/%b" "b/%b"\n' % (path, path)
    return (b"\n" + section).replace(b"\n" + header, b"\n" + quoted)[1:]


def _has_content(compared: Compared) -> bool:
    old = compared.difference.old
    new = compared.difference.new
    return old is None or new is None or old.id != new.id or old.mode[:2] != new.mode[:2]


def _shown(compared: Compared, section: bytes, found: SecretLines) -> list[SecretLine]:
    if not _has_content(compared) or not found.in_file(compared.difference):
        return []
    if b"\nGIT binary patch\n" in section:  # which holds both sides whole
        return found.in_file(compared.difference)
    return [secret for _, secret in found.in_section(compared.difference, text_of(section)) if secret]


def _places(compared: Compared, lines: list[SecretLine], redactor: Redactor) -> list[str]:
    """A secret of several lines is named once."""
    seen = {(line.number, label) for line in lines for label in line.labels if label != _ONLY_LOOKS_GENERATED}
    firsts = sorted((number, label) for number, label in seen if (number - 1, label) not in seen)
    path = redactor.mask(compared.file.path) if firsts else ""
    return [f"{path}:{number} ({label})" for number, label in firsts]


def _in_names(files: list[Compared], redactor: Redactor) -> list[str]:
    names = "\n".join(f"{compared.file.path}\n{compared.file.old_path}" for compared in files)
    labels = {secret.label for secret in redactor.secrets_in(names)} - {_ONLY_LOOKS_GENERATED}
    return [f"a file's name ({label})" for label in sorted(labels)]


def _some(items: list[str]) -> str:
    named = one_line(", ".join(items[:MAX_NAMED]))
    return named if len(items) <= MAX_NAMED else f"{named} and {len(items) - MAX_NAMED} more"
