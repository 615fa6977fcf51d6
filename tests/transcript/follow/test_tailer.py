import os
import shutil

import anyio
import anyio.lowlevel
import psutil
import pytest
import structlog.testing

from tests.transcript.made import append, assistant, call, kinds, line, result, user
from wrapper.transcript.follow.tailer import MAX_OPEN_FILES
from wrapper.transcript.parse import memory

pytestmark = pytest.mark.anyio


@pytest.fixture
def path(tmp_path):
    return tmp_path / "projects" / "here" / "one.jsonl"


def agent_file(path, name, *folders):
    return path.with_suffix("").joinpath("subagents", *folders, f"agent-{name}.jsonl")


async def test_follows_files_that_do_not_exist_yet(store, path, wake_up):
    async with store.tailing(path) as tailer:
        await tailer.drain()
        append(path, user("1", promptId="p") + user("2")[:20])
        await store.until(lambda: store.texts == ["1"])
        append(path, user("2")[20:])
        await store.until(lambda: store.texts == ["1", "2"])
        for name, file in (("a", agent_file(path, "a")), ("b", agent_file(path, "b", "deep", "er"))):
            for text in (name, name * 2):
                append(file, user(text, promptId="q"))
                await store.until(lambda text=text: text in store.texts)
    assert [(event["turn_id"], event.get("agent_id")) for event in store.events] == [
        *[("P", None)] * 2,
        *[("Q", "a")] * 2,
        *[("Q", "b")] * 2,
    ]


async def test_drain_gives_everything_in_order_of_time(store, path, wake_up):
    async with store.tailing(path) as tailer:
        await tailer.drain()
        append(
            path, user("ask", timestamp="1") + assistant("answer", stop="end_turn", timestamp="3") + b'{"cut'
        )
        append(agent_file(path, "a"), assistant("work", id="sub", tokens=5, timestamp="2"))
        await tailer.drain()
        assert store.texts == ["ask", "work", "answer"]
        assert kinds(store.events)[-1] == "message_end"
        assert {spent.message_id: spent.usage.output_tokens for spent in store.spent} == {"m": 1, "sub": 5}
        await tailer.drain(final=True)
        assert store.events[-1]["raw_line"] == '{"cut'


async def test_a_message_that_a_drain_leaves_open_gets_one_end(store, path):
    async with store.tailing(path) as tailer:
        append(path, assistant("1", call("t")))
        await tailer.drain(ends_unfinished=False)
        append(path, assistant("2", call("u"), stop="tool_use", tokens=9))
        await tailer.drain()
    assert kinds(store.events) == ["tool_use", "tool_use", "message_end"]
    assert store.events[-1]["usage"]["output_tokens"] == 9


async def test_a_quiet_file_ends_its_message(store, path):
    append(path, assistant("1", call("t"), stop="tool_use"))
    async with store.tailing(path):
        await store.until(lambda: kinds(store.events) == ["tool_use", "message_end"])


async def test_the_turn_is_asked_for_again_in_each_batch(store, path):
    turns = {"": "", "p": "first"}
    async with store.tailing(path, turn_of=lambda prompt_id, *_: turns.get(prompt_id)) as tailer:
        append(path, user("1", promptId="p"))
        await tailer.drain()
        turns["p"] = "second"
        append(path, assistant("2"))
        await tailer.drain()
    assert [event["turn_id"] for event in store.events if "text" in event] == ["first", "second"]


async def test_nothing_is_read_without_room(store, path):
    room = anyio.Event()
    append(path, user("1"))
    async with store.tailing(path, room=room.wait) as tailer:
        await anyio.wait_all_tasks_blocked()
        assert (store.events, tailer.lag_bytes) == ([], len(user("1")))
        room.set()
        await store.until(lambda: store.events)
        assert tailer.lag_bytes == 0


async def test_drain_ends_under_a_writer_that_never_pauses(store, path):
    append(path, user("first"))

    async def room():
        append(path, line("mode") * 6000)
        await anyio.lowlevel.checkpoint()

    async with store.tailing(path, room=room) as tailer:
        await tailer.drain()
    assert store.texts == ["first"]


async def test_an_old_path_is_finished_and_may_come_back(store, path, wake_up):
    async with store.tailing(path) as tailer:
        append(path, line("mode") + user("old", timestamp="9"))
        append(new := path.with_name("two.jsonl"), user("new", timestamp="1"))
        tailer.follow(new)
        await tailer.drain()
        append(path, user("late"))
        await store.until(lambda: "late" in store.texts)
        for number in range(10):
            tailer.follow(path.with_name(f"{number}.jsonl"))
            await tailer.drain()
        append(path, user("back"))
        tailer.follow(path)
        await tailer.drain()
    assert store.texts == ["old", "new", "late", "back"]
    assert kinds(store.events).count("mode") == 1


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("copy", [False, True])
async def test_a_moved_session_goes_on(store, path, copy, restart):
    def move(source, target):
        if copy:
            shutil.copytree(source.parent, target.parent)
            shutil.rmtree(source.parent)
        else:
            source.parent.rename(target.parent)

    moved = path.parent.with_name("there") / path.name
    append(path, line("mode") + user("1", promptId="p"))
    append(agent_file(path, "a"), line("mode") + user("sub"))
    async with store.tailing(path) as tailer:
        await tailer.drain()
        append(path, line("mode"))
        move(path, moved)
        append(moved, line("mode") + assistant("2") + line("mode"))
        tailer.follow(moved)
        await tailer.drain()
        move(moved, path)
        append(path, assistant("3", id="n"))
        if not restart:
            tailer.follow(path)
            await tailer.drain()
    async with store.tailing(path) as tailer:
        await tailer.drain()
    assert store.texts == ["1", "sub", "2", "3"]
    assert kinds(store.events).count("mode") == 5
    assert store.events[-1]["turn_id"] == "P"


async def test_a_restart_goes_on_in_the_middle_of_a_message(store, path):
    append(path, user("1", promptId="p") + assistant("2", call("t", "Read"), stop="tool_use"))
    async with store.tailing(path):
        await store.until(lambda: store.events)
    append(path, user("1") + user("3", [result("t")]))
    append(agent_file(path, "a"), user("sub"))
    for _ in range(2):
        async with store.tailing(path.with_name("two.jsonl")) as tailer:
            await tailer.drain()
    main = [event for event in store.events if "agent_id" not in event]
    assert sorted(kinds(main)) == ["message_end", "text", "tool_result", "tool_use"]
    assert {event["turn_id"] for event in main} == {"P"}
    assert {event["tool"] for event in main if "tool" in event} == {"Read"}
    assert store.texts == ["1", "sub"]


@pytest.mark.parametrize("restart", [False, True])
async def test_a_rewrite_beyond_memory_repeats_nothing(store, path, restart, monkeypatch):
    monkeypatch.setattr(memory, "REMEMBERED_RECORDS", 4)
    records = [user(str(number)) for number in range(31)]
    append(path, b"".join(records[:30]))
    async with store.tailing(path) as tailer:
        await tailer.drain()
        path.write_bytes(b"".join(records[1:]))
        if not restart:
            await tailer.drain()
    async with store.tailing(path) as tailer:
        await tailer.drain()
    assert store.texts == [str(number) for number in range(31)]


async def test_a_fifo_is_reported_once_and_tried_again(store, tmp_path):
    os.mkfifo(path := tmp_path / "one.jsonl")
    with structlog.testing.capture_logs() as logs:
        async with store.tailing(path) as tailer:
            await tailer.drain()
            await tailer.drain()
            path.unlink()
            append(path, user("1"))
            await store.until(lambda: store.texts == ["1"])
    assert [entry["error"] for entry in logs] == ["Not a regular file"]


async def test_descriptors_stay_flat_and_a_closed_file_can_grow(store, path):
    count = psutil.Process().num_fds
    before = count()
    async with store.tailing() as tailer:
        for number in range(150):
            tailer.follow(session := path.with_name(f"{number // 50}.jsonl"))
            append(session, user(f"main {number}"))
            append(agent_file(session, number), user(f"sub {number}", promptId="p") + line("mode"))
            await tailer.drain()
            assert count() <= before + MAX_OPEN_FILES + 3
        append(agent_file(path.with_name("0.jsonl"), 0), assistant("again"))
        await tailer.drain()
    assert count() <= before
    assert (len(store.events), store.events[-1]["turn_id"]) == (452, "P")


async def test_memory_stays_flat(store, path):
    """CCW_TRIAL_MEGABYTES=1000 makes this a soak."""
    megabytes = int(os.environ.get("CCW_TRIAL_MEGABYTES") or 10)
    turn = assistant("a-N", call("t-N"), id="m-N", stop="tool_use") + user("u-N", [result("t-N", "x" * 3600)])
    turns_per_megabyte = 10**6 // len(turn) + 1
    delivered, sizes = 0, []

    def count(batch):
        nonlocal delivered
        delivered += len(batch.events)

    async with store.tailing(path, deliver=count) as tailer:
        for step in range(megabytes):
            append(
                path, b"".join(turn.replace(b"-N", b"%d.%d" % (step, n)) for n in range(turns_per_megabyte))
            )
            await tailer.drain()
            sizes.append(psutil.Process().memory_info().rss / 1e6)
    path.unlink()
    print("resident MB:", [round(size) for size in sizes[:: megabytes // 10]])
    assert delivered == 3 * turns_per_megabyte * megabytes
    assert sizes[-1] - sizes[megabytes // 2] < 5
