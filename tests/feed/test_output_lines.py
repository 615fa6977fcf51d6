"""Which of a command's bytes are shown, and when."""

import pytest

from tests.redact.support import redactor
from wrapper.feed.output_lines import (
    BURST_BYTES,
    BYTES_PER_SECOND,
    MaskedLines,
    OutputLines,
    PrintedToFile,
    last_lines,
    last_piece,
)
from wrapper.workspace.user_command import PrintedToPipe


class Command:
    def __init__(self):
        self.printed = PrintedToPipe()
        self.output = OutputLines(self.printed, redactor(), "make")
        self.now = 100.0

    def prints(self, data=b"", after=0.05, is_last=False):
        self.now += after
        self.printed.add(data)
        piece = self.output.take(self.now, is_last=is_last)
        return piece and self.output.mask(piece)


@pytest.fixture
def command():
    return Command()


def test_only_whole_lines_leave_at_once(command):
    assert command.prints(b"one\ntw") == MaskedLines("one\n")
    assert command.prints(b"o \xc3") is None
    assert command.prints(b"\xa9\r\n") == MaskedLines("two é\n")
    assert command.prints(after=5) is None


def test_a_prompt_shows_once_it_is_still_and_again_when_it_ends(command):
    assert command.prints(b"Go on? ") is None
    assert command.prints(after=0.5) == MaskedLines("Go on? \n", is_unfinished=True)
    assert command.prints(after=5) is None
    assert command.prints(b"yes\n") == MaskedLines("Go on? yes\n")


def test_a_bar_that_is_never_still_shows_its_latest_drawing(command):
    shown = [command.prints(b"\r%d%%" % percent, after=0.25) for percent in range(5)]
    assert shown == [None, None, None, None, MaskedLines("4%\n", is_unfinished=True)]


def test_the_last_look_waits_for_nothing(command):
    assert command.prints(b"done", is_last=True).text == "done\n"


def test_a_flood_is_skipped_and_every_byte_is_accounted_for(command):
    shown = list(filter(None, (command.prints(b"y\n" * 100_000) for _ in range(100))))
    shown.append(command.prints(b"end\n", is_last=True))
    sent = sum(len(lines.text) for lines in shown)
    assert sent + sum(lines.skipped_bytes for lines in shown) == command.printed.size()
    assert sent <= BURST_BYTES + 5.2 * BYTES_PER_SECOND
    assert set("".join(lines.text for lines in shown).split()) == {"y", "end"}


def test_binary_output_with_no_line_break_shows_only_its_end(command):
    lines = command.prints(b"\x00\xff" * 200_000)
    assert lines == MaskedLines("\x00\ufffd" * 1024 + "\n", skipped_bytes=400_000 - 2048, is_unfinished=True)


def test_what_was_skipped_still_gives_a_secret_away(command):
    named = b'password = "amber falcon maple river"\n'
    lines = command.prints(b"y\n" * 100_000 + named + b"y\n" * 2000 + b"amber falcon maple river\n")
    assert lines.text.endswith("y\n[REDACTED:password]\n")


def test_the_last_lines_hide_a_password_that_was_named_long_before(tmp_path):
    path = tmp_path / "output"
    path.write_text('password = "amber falcon river"\n' + "ok\n" * 100_000 + "using amber falcon river\n")
    with path.open() as file:
        piece = last_piece(PrintedToFile(file.fileno()))
    assert last_lines(piece, redactor(), "make").endswith("ok\nusing [REDACTED:password]")


def test_the_last_lines_are_ten_with_the_unfinished_one(command):
    command.printed.add(b"".join(b"%d\n" % number for number in range(5000)) + b"Go on? ")
    expected = "\n".join([*map(str, range(4991, 5000)), "Go on? "])
    assert last_lines(last_piece(command.printed), redactor(), "make") == expected
