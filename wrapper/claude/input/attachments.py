"""Images and PDFs that go with a prompt. claude takes them as files, each kind in its own way.

An image's path is pasted into the input box, as `@path` passes over one of more than 256 KB in silence.
A PDF cannot be put into a prompt at all: claude tells the model of it, and the model reads it.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wrapper.base.isolated import run_isolated
from wrapper.terminal.scratch import Scratch

if TYPE_CHECKING:  # claude is launched before anything heavy is imported
    from wrapper.claude.signals import ToolStarted
    from wrapper.protocol.bodies import Attachment

FOLDER = "attachments"
CHECK_SECONDS = 20.0
# The box lies between the screen's last two rules.
_BOX = re.compile("\u2500{10}[^\n]*\n([^\u2500]*)\u2500{10}[^\n]*[^\u2500]*\\Z")
_IMAGE = re.compile(r"\[Image#(\d+)\]")


class NotTaken(Exception):
    def __init__(self, path: Path, why: str) -> None:
        super().__init__(f"claude does not take attachment {path.stem}: {why}")


def is_read_by(call: "ToolStarted", scratch: Path) -> bool:
    """The model may read these files, and nothing else of ccw's, without asking."""
    match call.tool, call.input:
        case "Read", {"file_path": str(path)} if "\0" not in path:
            return Path(os.path.realpath(path)).is_relative_to(scratch.resolve() / FOLDER)
    return False


def save(scratch: Scratch, turn_id: str, attachments: Sequence["Attachment"]) -> list[Path]:
    """Raises OSError."""
    scratch.restore()
    folder = scratch.path.resolve() / FOLDER / turn_id
    folder.mkdir(parents=True)
    paths = [folder / f"{n}.{file.media_type.partition('/')[2]}" for n, file in enumerate(attachments, 1)]
    for path, file in zip(paths, attachments, strict=True):
        path.write_bytes(file.data)
    return paths


def remove(scratch: Scratch, turn_id: str) -> None:
    shutil.rmtree(scratch.path / FOLDER / turn_id, ignore_errors=True)


def is_pdf(path: Path) -> bool:
    return path.suffix == ".pdf"


def with_pdfs(text: str, paths: Sequence[Path]) -> str:
    named = " ".join(f'@"{path}"' for path in paths if is_pdf(path))
    return f"{text}\n\nThese PDFs are attached. Read them first: {named}" if named else text


def check(path: Path) -> None:
    """Raises NotTaken. It blocks. claude finds some damage only once the prompt runs, and some never."""
    try:
        data = path.read_bytes()
        if is_pdf(path):
            fault = "" if data.startswith(b"%PDF-") and b"%%EOF" in data else "it is not a whole PDF"
        else:
            fault = run_isolated(Path(__file__).with_name("image_check.py"), data, CHECK_SECONDS).decode()
    except OSError as error:
        fault = f"it cannot be checked: {error.strerror}"
    except subprocess.SubprocessError:
        fault = "decoding it takes too much time or memory"
    if fault:
        raise NotTaken(path, fault)


def images_in_box(screen: str, pasted: Path) -> list[str]:
    """What stands for each image in the input box. claude leaves the path of one that it cannot read."""
    box = "".join(found[1].split()) if (found := _BOX.search(screen)) else ""
    if f"/{pasted.name}" in box:
        raise NotTaken(pasted, "it cannot read it as an image")
    return [f"[Image #{number}]" for number in _IMAGE.findall(box)]


def is_loading(screen: str) -> bool:
    return "Pasting\u2026" in screen.rpartition("\u2500")[2]


def without_images(box: str, count: int) -> str:
    """The box's text without the words that stand for its images, which come last."""
    return box.rsplit("[Image #", count)[0]
