from wrapper.terminal.screen import KEPT_BYTES, Screen


def fed(*chunks):
    screen = Screen(5, 20)
    return screen, b"".join(map(screen.feed, chunks))


def test_a_mode_is_seen_when_its_sequence_is_split():
    screen, _ = fed(b"\x1b[?25;20", b"04h", b"text")
    assert (screen.modes, screen.takes_pastes, screen.pastes_enabled) == ({25: True, 2004: True}, True, 1)


def test_giving_up_the_keyboard_is_not_counted_as_taking_it():
    screen, _ = fed(b"\x1b[?2004h\x1b[?2004l")
    assert (screen.takes_pastes, screen.pastes_enabled) == (False, 1)


def test_each_question_of_identity_is_answered_once():
    assert fed(b"\x1b[c\x1b[", b"0c", b"more")[1] == b"\x1b[?62c" * 2


def test_the_text_is_what_was_drawn_since_the_last_clearing():
    screen, _ = fed(b"old", b"\x1b[2J\x1b[>1uone  \r\n\r\n\x1b[31mtwo")
    assert (screen.text(), screen.output[:4]) == ("one\ntwo", b"\x1b[2J")


def test_only_the_latest_output_is_kept():
    assert fed(b"a" * 10, b"b" * KEPT_BYTES)[0].output == b"b" * KEPT_BYTES
