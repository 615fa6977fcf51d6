"""Random things happen to a file, and the tailer is compared with a simple model."""

import itertools
import random

import anyio
import pytest

from tests.transcript.made import ROUNDS, Store, append, assistant, call, line, result, user
from wrapper.transcript.follow import reader

pytestmark = pytest.mark.anyio


class Model:
    """Every record that was ever whole in the file is delivered once, in that order."""

    def __init__(self, path, rng):
        self.path, self.rng = path, rng
        self.numbers = itertools.count()
        self.expected, self.lines, self.partial = [], [], None

    def record(self):
        text = f"{next(self.numbers)} " + "x" * self.rng.choice([0, 10, 5000])
        return text, user(text.split()[0], text)

    def fresh(self, count):
        records = [self.record() for _ in range(count)]
        self.expected += [text for text, _ in records]
        return [data for _, data in records]

    def append(self):
        if self.partial:
            text, data, cut = self.partial
            append(self.path, data[cut:])
            self.expected.append(text)
            self.lines.append(data)
            self.partial = None
        self.lines += (added := self.fresh(self.rng.randrange(3)))
        append(self.path, b"".join(added))

    def write_part(self):
        self.append()
        text, data = self.record()
        self.partial = text, data, self.rng.randrange(1, len(data) - 1)
        append(self.path, data[: self.partial[2]])

    def truncate(self):
        self.lines, self.partial = self.lines[: self.rng.randrange(len(self.lines) + 1)], None
        with self.path.open("ab") as file:
            file.truncate(sum(map(len, self.lines)))

    def rewrite(self):
        self.path.touch()
        self.lines, self.partial = self.lines[1 : self.rng.randrange(9)], None
        while sum(map(len, self.lines)) <= self.path.stat().st_size:
            self.lines += self.fresh(1)
        with self.path.open("r+b") as file:
            file.write(b"".join(self.lines))

    def replace(self):
        if self.path.exists() and self.path.stat().st_size:
            self.append()  # The old file's unread end must not be lost.
        self.lines, self.partial = self.lines[: self.rng.randrange(9)] + self.fresh(2), None
        (other := self.path.with_suffix(".new")).write_bytes(b"".join(self.lines))
        other.replace(self.path)

    def delete(self):
        self.path.unlink(missing_ok=True)
        self.lines, self.partial = [], None


async def test_the_tailer_agrees_with_the_model(tmp_path, wake_up):
    for seed in range(ROUNDS // 2):
        rng, store = random.Random(seed), Store()
        model = Model(tmp_path / f"{seed}.jsonl", rng)
        steps = [model.append, model.write_part, model.truncate, model.rewrite, model.replace, model.delete]
        async with store.tailing(model.path) as tailer:
            for step in rng.choices(steps, k=25):
                step()
                await tailer.drain()
                assert store.texts == model.expected, (seed, step.__name__)
        model.delete()


def conversation(turns):
    for n in range(turns):
        yield user(f"ask {n}", promptId=f"p{n}")
        yield assistant(f"a{n}", call(f"t{n}"), id=f"m{n}", stop="tool_use")
        yield line("mode")
        yield user(f"r{n}", [result(f"t{n}")], promptId=f"p{n}")
        yield assistant(f"b{n}", id=f"m{n}", stop="tool_use", tokens=2)
        yield user(f"ask {n}", promptId=f"p{n}")
        yield b"junk\n"
        yield assistant(f"c{n}", id=f"n{n}", stop="end_turn")


async def test_a_tailer_killed_at_any_batch_loses_and_repeats_nothing(tmp_path, monkeypatch):
    path, whole = tmp_path / "one.jsonl", Store()
    path.write_bytes(b"".join(conversation(4)))
    async with whole.tailing(path) as tailer:
        await tailer.drain()

    for seed in range(ROUNDS // 2):
        rng, store = random.Random(seed), Store()
        monkeypatch.setattr(reader, "READ_BYTES", rng.randrange(50, 900))
        while sum(position.offset for position in store.positions.values()) < path.stat().st_size:
            await run_until_killed(store, path, commits=rng.randrange(1, 5))
        async with store.tailing(path) as tailer:
            await tailer.drain()
        assert sorted(map(str, store.events)) == sorted(map(str, whole.events)), seed
        assert store.spent == whole.spent


async def run_until_killed(store, path, commits):
    killed, left = anyio.Event(), iter(range(commits, 0, -1))

    def deliver(batch):
        if not killed.is_set():
            store.deliver(batch)
        if next(left, 1) == 1 or any(p.offset == path.stat().st_size for p in batch.positions.values()):
            killed.set()

    async with store.tailing(path, deliver=deliver):
        await killed.wait()
