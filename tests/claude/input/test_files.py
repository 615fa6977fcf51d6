"""What reaches claude's input box through files: attachments, and the editor."""

import io
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from wrapper.claude.input import attachments, image_check
from wrapper.claude.input.editor import Editor
from wrapper.claude.signals import ToolStarted
from wrapper.protocol.bodies import Attachment
from wrapper.terminal.scratch import Scratch

RULE = "─" * 20


@pytest.fixture
def scratch(tmp_path):
    return Scratch(str(tmp_path))


def image(kind):
    data = io.BytesIO()
    Image.new("RGB", (8, 8)).save(data, kind)
    return data.getvalue()


def test_attachments_are_numbered_and_go_with_their_turn(scratch):
    [kept] = attachments.save(scratch, "other", [Attachment("image/png", b"")])
    paths = attachments.save(
        scratch, "t", [Attachment("image/png", b"a"), Attachment("application/pdf", b"b")]
    )
    assert [(path.name, path.read_bytes()) for path in paths] == [("1.png", b"a"), ("2.pdf", b"b")]
    assert (
        attachments.with_pdfs("Hi", paths) == f'Hi\n\nThese PDFs are attached. Read them first: @"{paths[1]}"'
    )
    attachments.remove(scratch, "t")
    assert [path.exists() for path in (kept, *paths)] == [True, False, False]


@pytest.mark.parametrize(
    ("tool", "name", "expected"),
    [
        ("Read", "attachments/t/1.pdf", True),
        ("Write", "attachments/t/1.pdf", False),
        ("Read", "attachments/../hooks", False),
        ("Read", "attachments/\0", False),
    ],
)
def test_only_reading_an_attachment_goes_unasked(scratch, tool, name, expected):
    call = ToolStarted(tool_use_id="u", tool=tool, input={"file_path": f"{scratch.path}/{name}"})
    assert attachments.is_read_by(call, scratch.path) is expected


@pytest.mark.parametrize("text", ["%PDF-1.4 cut", "words %%EOF"])
def test_a_pdf_must_be_whole(put, text):
    attachments.check(put("1.pdf", "%PDF-1.4 %%EOF"))
    with pytest.raises(attachments.NotTaken, match="attachment 2: it is not a whole PDF"):
        attachments.check(put("2.pdf", text))


def test_an_image_must_be_whole_of_a_known_format_and_not_huge(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)  # The check changes it.
    assert [image_check.fault_in(image(kind)) for kind in ("PNG", "JPEG", "GIF", "WEBP")] == [""] * 4
    assert all("damaged" in image_check.fault_in(data) for data in (image("PNG")[:-20], image("BMP")))
    monkeypatch.setattr(image_check, "MAX_PIXELS", 63)
    assert image_check.fault_in(image("PNG")) == "it has more than 63 pixels"


def test_images_are_found_in_the_box_alone_even_when_wrapped():
    screen = f"[Image #1]\n{RULE}\n> [Image #2] [Image\n #3]\n{RULE}\nfooter"
    assert attachments.images_in_box(screen, Path("/a/1.png")) == ["[Image #2]", "[Image #3]"]
    with pytest.raises(attachments.NotTaken):
        attachments.images_in_box(f"{RULE}\n> /a/1.\npng\n{RULE}\n", Path("/a/1.png"))
    assert attachments.without_images("On [Image #1]: [Image #2] [Image #3]", 2) == "On [Image #1]: "


def test_the_editor_swaps_the_box_once(scratch, put):
    editor = Editor(scratch, "false")
    box = put("claude-prompt-1.md", "draft")
    editor.offer("new\ttext")
    assert not editor.taken
    subprocess.run([*editor.command.split(), box], check=True, stdin=subprocess.DEVNULL)
    assert (editor.taken, box.read_text(), editor.replaced_text()) == (True, "new\ttext", "draft")


def test_any_other_file_goes_to_the_users_editor(scratch, put):
    editor = Editor(scratch, "cat -u")
    editor.offer("new")
    shown = subprocess.check_output(
        [*editor.command.split(), put("COMMIT MSG", "theirs")], stdin=subprocess.DEVNULL
    )
    assert (shown, editor.taken) == (b"theirs", False)
