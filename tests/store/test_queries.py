"""Searching the events and adding up the costs, against plain models."""

import contextlib
import json
import random
import sys

import msgspec

from tests.store.support import FULL, writing
from wrapper.base.clock import timestamp
from wrapper.client.local.stored_events import stored_lines
from wrapper.protocol.events import Usage
from wrapper.store import index, search
from wrapper.store import journal as journals
from wrapper.store.costs import Cost, added, costs_between
from wrapper.store.history import Chunk, History

WORDS = [
    "Straße",
    "ΟΔΌΣ",
    "Привет",
    'say "hi"',
    "a\\b",
    "two\nlines",
    "日本語",
    "\u212aelvin",
    "xxx " * 10_000,
    "plain",
]


def total(path, since=""):
    with contextlib.closing(History(path, FULL)) as history:
        return added(costs_between(history, since, "~"))


def test_a_search_misses_nothing_in_any_period(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "BLOCK_EVENTS", 9)
    monkeypatch.setattr(search, "NEAR_EVENTS", 2)
    monkeypatch.setattr(index, "STRETCH_BYTES", 20_000)
    pick, events = random.Random(1), []
    with contextlib.ExitStack() as stack:
        histories = {}
        for name in "ab":
            with writing(tmp_path / name) as journal:
                for row in range(120):
                    first, time = journal.last_seq + 1, timestamp(row // 2 * 10 + (name == "b"))
                    batch = [
                        {"time": time, "seq": seq, "text": " ".join(pick.choices(WORDS, [1] * 9 + [60], k=2))}
                        for seq in range(first, first + pick.randint(1, 4))
                    ]
                    journal.add_events(
                        Chunk(first, batch[-1]["seq"], msgspec.json.Encoder().encode_lines(batch))
                    )
                    journal.commit()
                    while row < 100 and journal.tidy():
                        pass
                    events += [(name, event) for event in batch]
            histories[name] = stack.enter_context(contextlib.closing(History(tmp_path / name, FULL)))
        assert index.possible_ranges(histories["a"], (0, 100), "absent") == []
        events.sort(key=lambda item: item[1]["time"])
        for text in [
            "",
            "STRASSE",
            "οδόσ",
            "пРИВЕТ",
            '"HI"',
            "a\\b",
            "o\nl",
            "本",
            "kelvin",
            "xx  plain",
            "lain pl",
            "!",
        ] * 3:
            since, until = (
                pick.choice(["", timestamp(pick.randrange(30) * 10)]),
                pick.choice(["~", timestamp(451)]),
            )
            passed = [
                (name, json.loads(line))
                for name, line in stored_lines([*histories.items()], since, until, text)
            ]

            def holding(items, text=text):
                return [item for item in items if text.casefold() in item[1]["text"].casefold()]

            assert holding(passed) == [item for item in holding(events) if since <= item[1]["time"] < until]


def test_every_character_that_folds_has_a_spelling():
    cased = [c for c in map(chr, range(sys.maxunicode + 1)) if c.casefold() != c]
    plain = [c for c in cased if len(c.casefold()) == 1 and c in (c.casefold().upper(), c.casefold().lower())]
    for character in {*cased} - {*plain} | {*plain[::40]}:
        assert any(s.lower() in character.encode().lower() for s in search.spellings(character.casefold()))


def test_costs_outlive_the_events(tmp_path, monkeypatch):
    monkeypatch.setattr(journals, "MAX_EVENT_BYTES", 10_000)
    with writing(tmp_path / "j") as journal:
        for seq in range(1, 101):
            journal.add_cost("large" if seq % 2 else "small", Usage(1, 2, 3, 4), 0.25, turns=1)
            assert journal.cost_since("2000-01-01") == journal.cost_usd == seq / 4
            journal.add_events(Chunk(seq, seq, b"x" * 999 + b"\n"))
            journal.commit()
        assert journal.read(0).first_seq > 80
    assert total(tmp_path / "j")[2:4] == (25, (100, 100, 200, 300, 400))


def test_costs_are_added_up_by_model_and_quarter_of_an_hour(tmp_path, monkeypatch):
    spending = [
        ("09:59", "a"),
        ("10:00", "a"),
        ("10:14", "a"),
        ("10:14", "b"),
        ("10:15", "a"),
        ("10:30", "a"),
    ]
    with writing(tmp_path / "j") as journal:
        for time, model in spending:
            monkeypatch.setattr(journals, "timestamp", lambda time=time: f"2027-01-01T{time}")
            journal.add_cost(model, Usage(1, 2, 3, 4), 0.5)
        journal.commit()
        assert journal.cost_since("2027-01-01T10:15") == 1
        assert costs_between(journal, "2027-01-01T10:00", "2027-01-01T10:30") == [
            Cost("2027-01-01T10:00", "a", 1, (0, 2, 4, 6, 8)),
            Cost("2027-01-01T10:14", "b", 0.5, (0, 1, 2, 3, 4)),
            Cost("2027-01-01T10:15", "a", 0.5, (0, 1, 2, 3, 4)),
        ]


def test_a_cost_without_a_price_leaves_the_dollars_unknown(tmp_path):
    with writing(tmp_path / "j") as journal:
        journal.add_cost("", Usage(-1, 2**70), None, turns=1)
        assert journal.cost_usd is None
    assert total(tmp_path / "j")[2:4] == (None, (1, 0, 2**53, 0, 0))
