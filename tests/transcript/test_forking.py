import json

import anyio
import pytest

from wrapper.base.errors import CcwError
from wrapper.transcript.follow.tailer import Tailer
from wrapper.transcript.forking import Bookmark, ConversationCopy, read_end

BEFORE, THEN, AFTER = (f"2027-01-01T00:00:0{second}.000Z" for second in (1, 2, 3))


def record(uuid, kind="user", text="words", time=BEFORE, **fields):
    return {"type": kind, "uuid": uuid, "timestamp": time, "message": {"content": text}, **fields}


def write(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        b"".join(one if isinstance(one, bytes) else json.dumps(one).encode() + b"\n" for one in records)
    )


def records_in(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def uuids_in(path):
    return [one.get("uuid") or one["type"] for one in records_in(path)]


@pytest.fixture
def source(tmp_path):
    return tmp_path / "projects/-old/old-id.jsonl"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "projects/-new/new-id.jsonl"


@pytest.fixture
def copy(source, target, tmp_path):
    return ConversationCopy(Bookmark(str(source), "last", THEN), source, target, tmp_path / "new")


def test_it_ends_with_the_bookmarks_record_and_its_attachments(source, target, copy):
    write(
        source,
        record("first"),
        {"type": "last-prompt", "leafUuid": "last"},
        record("last"),
        {"type": "mode"},
        record("listing", "attachment"),
        record("next", time=AFTER),
        record("last"),
    )
    copy.write()
    assert uuids_in(target) == ["first", "last-prompt", "last", "listing"]


def test_an_attachment_of_a_later_start_is_left_out(source, target, copy):
    write(source, record("last"), record("resumed", "attachment", time=AFTER))
    copy.write()
    assert uuids_in(target) == ["last"]


@pytest.mark.parametrize(
    "kind", ["file-history-snapshot", "file-history-delta", "worktree-state", "cost-state", "queue-operation"]
)
def test_the_sources_own_state_is_left_out(source, target, copy, kind):
    write(source, {"type": kind}, record("last"))
    copy.write()
    assert uuids_in(target) == ["last"]


def test_only_a_records_own_fields_change(source, target, copy, tmp_path):
    inner = {"sessionId": "old-id", "cwd": "/old", "slug": "kept"}
    text = "half an emoji \ud83d in /old"
    write(source, record("last", text=text, toolUseResult=inner, **inner))
    copy.write()
    moved = record("last", text=text, toolUseResult=inner, sessionId="new-id", cwd=str(tmp_path / "new"))
    assert records_in(target) == [moved]


def test_a_damaged_line_is_copied_as_it_is(source, target, copy):
    write(source, b'{"cut off\n', record("last"), b'{"type": "attachment", "uuid": "unfinished"}')
    copy.write()
    assert target.read_bytes().startswith(b'{"cut off\n') and b"unfinished" not in target.read_bytes()


def test_a_transcript_without_the_record_is_refused(source, copy):
    write(source, record("child", parentUuid="last"))
    with pytest.raises(CcwError, match="no longer has the end of that turn"):
        copy.write()


def test_the_side_files_that_it_names_move_with_it(source, target, copy):
    old, new = (path.with_suffix("") / "tool-results" for path in (source, target))
    write(old / "long.txt", b"all of it")
    write(old / "later.txt", b"of a later turn")
    write(source, record("said", "assistant", f"{old}/long.txt"), record("last", text=f"In {old}/long.txt."))
    copy.write()
    assert [one["message"]["content"] for one in records_in(target)] == [
        f"{old}/long.txt",
        f"In {new}/long.txt.",
    ]
    assert {file.name: file.read_bytes() for file in new.iterdir()} == {"long.txt": b"all of it"}


def test_no_name_leads_out_of_the_side_folder(source, target, copy):
    side = source.with_suffix("")
    write(source.parent / "private.txt", b"private")
    side.mkdir()
    (side / "link.txt").symlink_to(source.parent / "private.txt")
    write(source, record("last", text=f"{side}/link.txt {side}/../private.txt"))
    copy.write()
    assert list(target.parent.iterdir()) == [target]


def test_subagents_are_as_they_were(source, target, copy):
    old, new = (path.with_suffix("") / "subagents" for path in (source, target))
    write(source, record("last"))
    write(old / "agent-early.jsonl", record("asked"), record("asked again", time=AFTER))
    write(old / "agent-late.jsonl", record("asked", time=AFTER))
    for name in ("early", "late"):
        write(old / f"agent-{name}.meta.json", b"{}")
    copy.write()
    assert sorted(file.name for file in new.iterdir()) == ["agent-early.jsonl", "agent-early.meta.json"]
    assert uuids_in(new / "agent-early.jsonl") == ["asked"]


def test_a_reader_at_the_ends_gets_only_what_is_added(source, target, copy):
    write(source, record("last"))
    write(source.with_suffix("") / "subagents/agent-a.jsonl", record("asked"))
    events = []
    tailer = Tailer(deliver=lambda batch: events.extend(batch.events), positions=copy.write())
    with target.open("a") as file:
        print(json.dumps(record("new")), file=file)
    tailer.follow(target)
    anyio.run(tailer.drain)
    assert [event.transcript_uuid for event in events] == ["new"]


def test_deleting_leaves_nothing(source, target, copy):
    write(source, record("last"))
    write(source.with_suffix("") / "subagents/agent-a.jsonl", record("asked"))
    copy.write()
    copy.delete()
    assert not target.parent.exists()


def test_the_end_is_the_last_new_record_and_the_last_mode(source):
    mode = {"type": "permission-mode", "permissionMode": "plan"}
    write(source, record("first", permissionMode="default"), record("last"), mode, record("first"))
    assert read_end(source) == ("last", "plan")
