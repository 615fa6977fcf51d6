from tests.support import disguises
from wrapper.text.display import one_line, request_text
from wrapper.text.escaping import neutralise


def test_no_hidden_character_survives_in_a_command():
    for hidden in disguises.hidden_characters():
        command = f"mv a{hidden}b"
        for shown in (one_line(command), request_text("tool", {"command": command})):
            assert shown.isascii() and shown.isprintable() and "mv a\\" in shown, ascii(hidden)


def test_ordinary_text_is_left_alone():
    for text in disguises.ORDINARY:
        assert neutralise(text) == neutralise(text, exact=True) == text
    for text in disguises.ONLY_IN_PROSE:
        assert neutralise(text) == text != neutralise(text, exact=True)


def test_prose_cannot_carry_a_disguise():
    assert {text: neutralise(text).count("\\") for text in disguises.DISGUISED} == disguises.DISGUISED
    assert neutralise("mv \u200f1 2") == r"mv \u200f1 2"
    assert neutralise("a\r\nb \\\r\nc") == "a\nb \\\\r\nc"
