"""A change for people to read, with its secrets masked: as data for the page, and as text."""

import json
import re

import msgspec

from wrapper.base.errors import CcwError
from wrapper.protocol.changes import Commit, Diff, DiffQuery, FileDiff
from wrapper.redact import Redactor
from wrapper.text.escaping import neutralise
from wrapper.workspace.diffs import Compared, Comparison, text_of
from wrapper.workspace.secret_lines import SecretLines
from wrapper.workspace.snapshots import trees
from wrapper.workspace.snapshots.store import Store
from wrapper.workspace.spans import TurnSpan

MAX_FILE_BYTES = 2 * 1024 * 1024  # a larger file's lines are not shown
MAX_BYTES = 32 * 1024 * 1024
SHORT_ID = 7
_SPELT_BYTE = re.compile(r"\\x[89a-f][0-9a-f]")

# git and patch both refuse a hunk with such a line in it. So a mask can never be written into a file.
NOT_FOR_APPLYING = "! This is not the exact text. For a patch that applies, use `ccw patch`."
NOT_KEPT = "! This file is too large to keep, or cannot be read."


def rendered_diff(store: Store, span: TurnSpan, redactor: Redactor, query: DiffQuery) -> bytes:
    if query.format == "json":
        return msgspec.json.encode(diff_of(store, span, redactor, with_lines=not query.stat))
    return diff_text(store, span, redactor, stat=query.stat).encode(errors="backslashreplace")


def diff_of(store: Store, span: TurnSpan, redactor: Redactor, *, with_lines: bool = True) -> Diff:
    return _diff_of(Comparison(store, span.start, span.end), span, redactor, with_lines)


def diff_text(store: Store, span: TurnSpan, redactor: Redactor, *, stat: bool) -> str:
    comparison = Comparison(store, span.start, span.end)
    diff = _diff_of(comparison, span, redactor, with_lines=not stat)
    if diff.truncated:
        raise CcwError(f"the changed files come to more than {MAX_BYTES >> 20} MiB; --stat lists them")
    notes = [f"commit {commit.id[:SHORT_ID]} {commit.subject}\n" for commit in diff.commits]
    if diff.base:
        notes += [f"uncommitted {_quoted(file.path)}\n" for file in diff.files if file.uncommitted]
    if stat:
        notes += [f"too large or unreadable {_quoted(file.path)}\n" for file in diff.files if file.omitted]
        body = redactor.mask(text_of(comparison.stat()))
    else:
        body = "".join(map(_section_text, diff.files))
    return "\n".join(part for part in ("".join(notes), body) if part)


def _diff_of(comparison: Comparison, span: TurnSpan, redactor: Redactor, with_lines: bool) -> Diff:
    store = comparison.store
    found = comparison.files()
    files = [_listed(compared) for compared in found]
    diff = Diff(base=span.base, files=files)
    diff.commits = [Commit(commit.id, redactor.mask(commit.subject)) for commit in span.commits]
    diff.added = sum(file.added for file in files)
    diff.removed = sum(file.removed for file in files)
    if span.committed:
        uncommitted = {each.path for each in trees.differences(store, span.committed, span.end)}
        for (difference, _), file in zip(found, files, strict=True):
            file.uncommitted = difference.path in uncommitted or difference.old_path in uncommitted
    if with_lines and found:
        diff.truncated = not _add_lines(comparison, files, redactor)
    _mask_names(files, redactor)
    return diff


def _listed(compared: Compared) -> FileDiff:
    file = FileDiff(**msgspec.structs.asdict(compared.file))
    old = compared.difference.old
    new = compared.difference.new
    if not file.omitted:
        file.old_mode = old.mode if old else ""
        file.new_mode = new.mode if new else ""
    return file


def _add_lines(comparison: Comparison, files: list[FileDiff], redactor: Redactor) -> bool:
    """Returns whether they are within the limit."""
    found = comparison.files()
    sizes = comparison.store.sizes(blob for compared in found for blob in compared.blobs())
    shown = []
    total = 0
    for compared, file in zip(found, files, strict=True):
        size = max((sizes.get(blob, 0) for blob in compared.blobs()), default=0)
        file.large = size > MAX_FILE_BYTES and not file.binary
        if not file.large and (file.added or file.removed):
            shown.append(compared)
            total += size
    if total > MAX_BYTES:
        return False
    secrets = SecretLines(comparison.store, shown, redactor)
    sections = comparison.sections(max_file_bytes=MAX_FILE_BYTES)
    for (difference, _), file in zip(found, files, strict=True):
        lines = []
        for line, secret in secrets.in_section(difference, text_of(sections.get(difference.path, b""))):
            lines.append(line[0] + secret.masked if secret else line)
            file.masked |= secret is not None
        header, mark, hunks = "\n".join(lines).partition("\n@@")
        file.header = header.removesuffix("\n")
        file.hunks = mark.lstrip() + hunks
    return True


def _mask_names(files: list[FileDiff], redactor: Redactor) -> None:
    names = "\n".join(f"{file.path}\n{file.old_path}" for file in files)
    if not redactor.secrets_in(names):  # nearly always, and one search is far quicker than one for each
        return
    for file in files:
        path = redactor.mask(file.path)
        old_path = redactor.mask(file.old_path)
        if (path, old_path) != (file.path, file.old_path):
            for name, masked in ((file.path, path), (file.old_path, old_path)):
                file.header = file.header.replace(name, masked)
                file.hunks = file.hunks.replace(name, masked)  # a change of type has a second header
            file.header = redactor.mask(file.header)  # where git has quoted the name
            file.path = path
            file.old_path = old_path
            file.masked = True


def _section_text(file: FileDiff) -> str:
    if file.omitted:
        old = _quoted(f"a/{file.path}")
        new = _quoted(f"b/{file.path}")
        return f"diff --git {old} {new}\n--- {old}\n+++ {new}\n@@ -1 +1 @@\n{NOT_KEPT}\n"
    text = f"{file.header}\n{file.hunks}"
    # A terminal gets control characters spelt out, and everyone gets that for a byte that is not UTF-8.
    is_altered = file.masked or neutralise(text) != text or _SPELT_BYTE.search(text)
    if not is_altered:
        return text
    first_line, _, rest = (file.hunks or "@@ -1 +1 @@\n").partition("\n")
    return f"{file.header}\n{first_line}\n{NOT_FOR_APPLYING}\n{rest}"


def _quoted(path: str) -> str:
    return path if path.isprintable() else json.dumps(path, ensure_ascii=False)
