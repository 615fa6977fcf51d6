"""A large event is searched in a thread, and is then masked as a small one would be."""

import json
import threading

import anyio

from tests.redact.support import noise, redactor
from wrapper.feed.masking import search_ahead
from wrapper.redact.find.recogniser import Recogniser

LARGE = f"{noise(24)}\n" + "an ordinary line\n" * 5000 + "password: HollowPine7734\nHollowPine7734 meadowlark"
ENDING = "password: [REDACTED:password]\n[REDACTED:password] meadowlark"


def masked(fence, text):
    return json.loads(fence.mask_lines(json.dumps({"content": text}).encode() + b"\n"))["content"]


def test_a_large_text_is_searched_once_and_off_the_loop(searches):
    fence = redactor()
    anyio.run(search_ahead, fence, [{"content": LARGE}])
    assert masked(fence, LARGE).endswith(ENDING)
    assert fence.counts == {"password": 2, "random": 1}
    assert fence.mask(LARGE).endswith(ENDING)
    assert len(searches) == 1 and threading.main_thread() not in searches


def test_a_secret_that_becomes_known_after_the_search_is_masked_too(tmp_path):
    fence = redactor(folder=tmp_path)
    anyio.run(search_ahead, fence, LARGE)
    (tmp_path / ".env").write_text("DB_PASSWORD=meadowlark\n")
    fence.refresh()
    assert masked(fence, LARGE).endswith(" [REDACTED:DB_PASSWORD]")


def test_what_a_copy_learns_does_not_reach_the_session():
    fence = redactor()
    fence.mask("password: HollowPine7734")
    twin = fence.copy()
    assert (
        twin.mask("HollowPine7734 password: Kestrel42") == "[REDACTED:password] password: [REDACTED:password]"
    )
    assert twin.mask("Kestrel42") == "[REDACTED:password]"
    assert fence.mask("Kestrel42") == "Kestrel42"
    assert fence.counts == {"password": 1}


def crowded(fence):
    rows = [{"note": f"meadowlark {n}", "password": "HollowPine7734"} for n in range(400)]
    anyio.run(search_ahead, fence, {"rows": rows})
    return json.dumps({"input": {"rows": rows}}).encode() + b"\n"


def test_very_many_short_strings_are_masked_off_the_loop(monkeypatch):
    fence = redactor()
    line = crowded(fence)
    expected = redactor().mask_lines(line)
    monkeypatch.delattr(Recogniser, "spans")
    assert fence.mask_lines(line) == expected
    assert fence.counts == {"password": 400}


def test_a_secret_that_is_remembered_later_is_masked_among_them_too():
    fence = redactor()
    line = crowded(fence)
    fence.memory.add(b"meadowlark", "password")
    assert b"meadowlark" not in fence.mask_lines(line)


def test_a_secret_that_becomes_known_later_is_masked_among_them_too(tmp_path):
    fence = redactor(folder=tmp_path)
    line = crowded(fence)
    (tmp_path / ".env").write_text("DB_PASSWORD=meadowlark\n")
    fence.refresh()
    assert b"meadowlark" not in fence.mask_lines(line)
