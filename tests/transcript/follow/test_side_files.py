"""`full_content` comes from the transcript's own `tool-results` folder, and from nowhere else."""

import json
import os

import anyio
import pytest

from tests.transcript.made import Store, append, result, run_tail, user
from wrapper.transcript.follow import reader, side_files, stream


def preview(uuid, named):
    said = f"<persisted-output>\nOutput too large (9KB). Full output saved to: {named}\n\nPreview:\nthe start"
    return user(uuid, [result(uuid, said)])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "session.jsonl"


@pytest.fixture
def folder(path):
    (folder := path.with_suffix("") / "tool-results").mkdir(parents=True)
    return folder


@pytest.fixture
def tailed(path, capfd):
    def run(*flags, path=path):
        run_tail(path, *flags)
        return [json.loads(line).get("full_content") for line in capfd.readouterr().out.splitlines()]

    return run


@pytest.mark.anyio
@pytest.mark.parametrize("read_bytes", [37, 300, 65536])
async def test_every_result_is_whole_wherever_the_reads_end(path, folder, tailed, monkeypatch, read_bytes):
    monkeypatch.setattr(reader, "READ_BYTES", read_bytes)
    wholes = [f"whole {number} é" for number in range(10)]
    for number, whole in enumerate(wholes):
        (folder / f"{number}.txt").write_text(whole)
        append(path, preview(str(number), folder / f"{number}.txt"))
    store = Store()
    async with store.tailing(path) as tailer:
        await tailer.drain()
    assert [event["full_content"] for event in store.events] == wholes
    monkeypatch.setattr(stream, "READ_BYTES", read_bytes)
    assert await anyio.to_thread.run_sync(tailed) == wholes


def test_it_is_masked_and_withheld_like_the_rest(path, folder, tailed, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "kite-string-and-a-long-tail")
    (folder / "a.txt").write_bytes(b"\xff kite-string-and-a-long-tail")
    append(
        subagents := folder.parent / "subagents/agent-a.jsonl", preview("1", "/moved/s/tool-results/a.txt")
    )
    assert tailed(path=subagents) == ["\ufffd [REDACTED:SHOP_TOKEN]"]
    append(path, preview("1", folder / "a.txt"))
    assert tailed("--stream-policy", "rationale") == []


def test_nothing_else_is_read(path, folder, tailed, tmp_path, monkeypatch):
    monkeypatch.setattr(side_files, "MAX_BYTES", 10)
    append(private := tmp_path / "other/tool-results/private.txt", b"private")
    (folder / "link.txt").symlink_to(private)
    os.mkfifo(folder / "pipe.txt")
    (folder / "large.txt").write_text("x" * 11)
    named = [private, f"{folder}/{os.path.relpath(private, folder)}"]
    named += [folder / f"{name}.txt" for name in ("link", "pipe", "large", "missing")]
    append(path, b"".join(preview(str(number), name) for number, name in enumerate(named)))
    assert tailed() == [None] * 6

    folder.rename(tmp_path / "aside")
    folder.symlink_to(private.parent)
    assert tailed() == [None] * 6
