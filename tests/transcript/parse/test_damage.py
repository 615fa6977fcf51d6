import json
import random
from itertools import pairwise

import pytest

from tests.transcript.made import ROUNDS, assistant, call, kinds, line, parse, result, user
from tests.trials.fuzz_records import SEEDS, check
from wrapper.transcript.records.salvage import Damage, salvage

AWKWARD = ['}{"type":"user"}', "\\", '"', "é😀", "\u2028", "a, ", "\\ud800", "{"]


def any_record(rng, uuid):
    text = "".join(rng.choices(AWKWARD, k=3))
    nested = {"type": "user", "uuid": "nested", "message": {"role": "user", "content": "nested"}}
    return rng.choice(
        [
            user(uuid, text),
            user(uuid, [result("t", [{"type": "text", "text": text}])]),
            assistant(uuid, call("u", edits=[{"type": "text", "text": text}]), id=uuid, stop="tool_use"),
            line("progress", uuid, data={"message": nested}),
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_every_intact_record_survives_damage(seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        clean, damaged, broken = [], b"", False
        for number in range(20):
            record, cut = any_record(rng, f"r{number}"), any_record(rng, "cut")
            cut = cut[: rng.randrange(1, len(cut) - 1)]
            junk = rng.choice(
                [b"", b"", b"", cut, cut + b"\n", b"\0" * 9, cut + b"\0", b"\xff\xfe", b"[1]\n"]
            )
            broken |= bool(junk)
            clean.append(record)
            damaged += (junk or rng.choice([b"", b"\xef\xbb\xbf", b"\n", rng.choice(clean)])) + record[:-1]
            damaged += rng.choice([b"\n", b"\n", b"\r\n", b""])
        cuts = [0, *sorted(rng.sample(range(len(damaged)), 5)), None]
        events = parse(*(damaged[start:end] for start, end in pairwise(cuts)))
        intact = [event for event in events if event["stream_type"] != "raw"]
        expected = parse(b"".join(clean))
        # Where a read ends decides how soon a message's end can be known.
        assert sorted(intact, key=is_end) == sorted(expected, key=is_end), damaged
        assert ("raw" in kinds(events)) == broken


def is_end(event):
    return event["stream_type"] == "message_end"


def test_no_cut_turns_a_nested_object_into_a_record():
    whole = user("whole")
    for record in SEEDS:
        for end in range(1, len(record) - 1):
            for after, expected in ((b"", []), (whole, [json.loads(whole)])):
                damage, *rest = salvage(record[:end] + after)
                assert isinstance(damage, Damage)
                assert rest == expected


@pytest.mark.parametrize(
    ("written", "text"),
    [
        (rb"\ud83d!", "\ufffd!"),
        (rb"\ude00\ud83d\ude00", "\ufffd😀"),
        (b"\xff" + rb"\\ud800", "\ufffd\\ud800"),
    ],
)
def test_bad_characters_are_replaced(written, text):
    [event] = parse(user("1", "HERE").replace(b"HERE", written))
    assert event["text"] == text


def test_damage_can_be_masked_and_its_error_quotes_nothing():
    assert [damage.text for damage in salvage("hunter2".encode("utf-16-le"))] == ["hunter2"]
    for data in (b'{"a":hunter2}', b'{"hunter2', b'"hunter2"', b'{"a":"\\hunter2"}'):
        [damage] = salvage(data)
        assert (damage.text, "hunter" in damage.error) == (data.decode(), False)


@pytest.mark.parametrize("piece", [b'{"a":', b"{", b'"', b'{"a":"', b"\\", b"{ ", b'{"a":[{"b":1},'])
def test_long_runs_of_openings_end(piece):
    assert list(salvage(piece * 50_000 + user("1")))[-1]["uuid"] == "1"


def test_mutated_records_give_valid_events():
    rng = random.Random(0)
    values = [b"null", b"[]", b"{}", b"-1", b'"x"', b"true", b"1.5", b"[[]]", b"9" * 25, b'"\\ud800"']
    for _ in range(ROUNDS * 50):
        data = rng.choice(SEEDS)
        at = rng.choice([at + 2 for at in range(len(data)) if data.startswith(b'":', at)])
        # Gives a field another value, and keeps the old one under a new name.
        data = data[:at] + rng.choice(values) + b',"old":' + data[at:]
        check(data)
        assert parse(data)
        check(data[: rng.randrange(len(data))] + rng.randbytes(2) + data[rng.randrange(len(data)) :])


def test_an_object_inside_a_record_is_no_record_even_with_a_records_fields():
    whole = b'{"type":"user","sessionId":"s","input":{"type":"user","sessionId":"quoted"}}'
    assert [record["sessionId"] for record in salvage(whole + whole)] == ["s", "s"]
