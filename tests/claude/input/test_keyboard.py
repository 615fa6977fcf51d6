"""The keys that ccw presses, against a stand-in for claude's input box."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace

import anyio
import pytest

from wrapper.base.wakeup import Wakeup
from wrapper.claude.input import keyboard as keys
from wrapper.claude.input.attachments import NotTaken
from wrapper.claude.input.keyboard import Keyboard

pytestmark = pytest.mark.anyio


class Box:
    """It is the terminal, its screen and the editor."""

    def __init__(self):
        self.screen = self
        self.child = SimpleNamespace(pid=0)
        self.pastes_enabled = 0
        self.mode = "rest"
        self.content = ""
        self.pressed = []
        self.prompts = []
        self.unheeded_enters = 0
        self.lost_pastes = 0
        self.dialogs_at_editor = 0
        self.images = 0
        self.gives_receipts = True
        self.mode_after_enter = "rest"
        self.sign = "\u276f"
        self.changed = Wakeup()
        self.keyboard = Keyboard(self, self, self.changed, lambda: self.mode)

    async def write(self, data):
        self.pressed.append(data)
        if data == keys.OPEN_EDITOR and self.dialogs_at_editor:
            self.dialogs_at_editor -= 1
            self.mode = "dialog"
        elif data == keys.OPEN_EDITOR:
            self.replaced, self.content = self.content, self.offered
            self.taken = True
            self.pastes_enabled += 1
        elif data == keys.ESCAPE:
            self.mode = "rest"
        elif data == keys.ENTER and self.unheeded_enters:
            self.unheeded_enters -= 1
        elif data == keys.ENTER:
            self.prompts.append(self.content)
            self.content = ""
            self.mode = self.mode_after_enter
        elif b".png" in data and self.lost_pastes:
            self.lost_pastes -= 1
        elif b".png" in data:
            self.images += 1
            self.content += f"[Image #{self.images}]"
        elif data != keys.BACKSPACE:
            self.content += data.removeprefix(b"\x1b[200~").removesuffix(b"\x1b[201~").decode()

    def offer(self, text):
        self.offered = text
        self.taken = False

    def withdraw(self):
        self.offered = None

    def replaced_text(self):
        return self.replaced

    def text(self):
        rule = "\u2500" * 10
        return f"{rule}\n{self.sign} {self.content}\n{rule}"

    async def submit(self, text, at_rest=True, may_dismiss=True, images=()):
        self.pressed = []
        before = len(self.prompts)
        await self.keyboard.submit(
            text,
            images=images,
            at_rest=at_rest,
            may_dismiss=lambda: may_dismiss,
            is_attended=lambda: False,
            entered=lambda: None,
            received=lambda: self.gives_receipts and len(self.prompts) > before,
        )
        return self.pressed


@pytest.fixture
def box(monkeypatch):
    monkeypatch.setattr(keys, "RECEIPT_SECONDS", (0, 0, 0))
    monkeypatch.setattr(keys, "KEY_GAP_SECONDS", 0)
    monkeypatch.setattr(keys, "PERSON_SECONDS", 0)
    monkeypatch.setattr(keys, "family", lambda _: [])
    return Box()


async def test_a_short_line_is_pasted_only_into_a_box_known_to_be_empty(box):
    by_editor = [b"\x07", b"\r"]
    assert await box.submit("first") == by_editor
    assert await box.submit("second") == [b"\x1b[200~second \x1b[201~", b"\r"]
    assert await box.submit("two\nlines") == by_editor
    assert await box.submit("a steer", at_rest=False) == by_editor
    assert box.prompts == ["first ", "second ", "two\nlines ", "a steer "]


async def test_a_prompt_that_an_interrupt_put_back_is_not_sent_again(box):
    await box.submit("first")
    await box.keyboard.interrupt(subagents=False)
    box.content = "first"
    await box.submit("second")
    assert box.prompts == ["first ", "second "]


@pytest.mark.parametrize(("subagents", "more"), [(False, []), (True, [b"\x18\x0b"] * 2)])
async def test_an_interrupt_can_stop_the_subagents_too(box, subagents, more):
    await box.keyboard.interrupt(subagents)
    assert box.pressed == [b"\x1b[27u", *more]


async def test_a_dialog_is_declined_first(box):
    box.mode = "dialog"
    assert await box.submit("first") == [keys.ESCAPE, keys.OPEN_EDITOR, keys.ENTER]


async def test_an_unheeded_enter_is_pressed_again_for_the_same_text(box):
    box.unheeded_enters = 1
    await box.submit("first")
    assert box.prompts == ["first "]


async def test_a_persons_draft_makes_way_and_comes_back(box):
    await box.keyboard.relay(b"draft", lambda _: None)
    assert keys.BACKSPACE in await box.submit("first")
    assert (box.prompts, box.content) == (["first "], "draft")


@pytest.mark.parametrize(
    ("sent", "written", "told"),
    [
        (b"a", b"a", [False]),
        (b"\r", b"\r", [True]),
        (b"\x1b[13u", b"\x1b[13u", [True]),
        (b"a\x1a", b"a", [False]),
        (b"\x1b[I", b"\x1b[I", []),
    ],
)
async def test_a_terminals_own_reports_are_no_typing_and_suspend_is_dropped(box, sent, written, told):
    typed = []
    await box.keyboard.relay(sent, typed.append)
    assert (box.pressed, typed, box.keyboard.has_been_typed_on) == ([written], told, bool(told))


async def test_a_dialog_that_may_not_be_declined_is_waited_out(box):
    box.mode = "dialog"
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(partial(box.submit, "first", may_dismiss=False))
        await anyio.wait_all_tasks_blocked()
        assert box.pressed == []
        box.mode = "rest"
        box.changed.notify()
    assert box.pressed == [keys.OPEN_EDITOR, keys.ENTER]


async def test_a_dialog_that_opens_under_the_editor_key_gets_no_enter(box):
    box.dialogs_at_editor = 1
    assert await box.submit("first") == [keys.OPEN_EDITOR, keys.ESCAPE, keys.OPEN_EDITOR, keys.ENTER]
    assert box.prompts == ["first "]


async def test_enter_is_pressed_three_times_at_most(box):
    box.unheeded_enters = 9
    assert (await box.submit("first")).count(keys.ENTER) == 3


async def test_a_prompt_that_has_left_the_box_is_not_sent_again_for_want_of_a_receipt(box):
    box.gives_receipts = False
    await box.submit("first")
    assert box.prompts == ["first "]


async def test_a_draft_in_shell_mode_comes_back_in_shell_mode(box):
    box.sign = "!"
    await box.keyboard.relay(b"ls", lambda _: None)
    pressed = await box.submit("first")
    assert pressed.index(keys.BACKSPACE) < pressed.index(keys.ENTER) < pressed.index(keys.SHELL_MODE)
    assert (box.prompts, box.content) == (["first "], "ls")


async def test_a_draft_that_a_dialog_kept_away_comes_back_before_the_next_key(box):
    await box.keyboard.relay(b"dra", lambda _: None)
    box.mode_after_enter = "dialog"
    await box.submit("first")
    assert box.content == ""
    box.mode = "rest"
    await box.keyboard.relay(b"ft", lambda _: None)
    assert box.content == "draft"


@pytest.mark.parametrize(
    ("lost_pastes", "unheeded_enters", "images"),
    [
        pytest.param(0, 0, "[Image #1] [Image #2]", id="at once"),
        pytest.param(1, 0, "[Image #1] [Image #2]", id="after a paste was lost"),
        pytest.param(0, 1, "[Image #3] [Image #4]", id="pasted anew after an unheeded Enter"),
    ],
)
async def test_each_image_is_sent_once_behind_the_text(box, lost_pastes, unheeded_enters, images):
    box.lost_pastes = lost_pastes
    box.unheeded_enters = unheeded_enters
    await box.submit("look", images=[Path("/a.png"), Path("/b.png")])
    assert box.prompts == [f"look\n\n{images} "]


async def test_an_image_that_stays_a_path_is_not_sent(box):
    with pytest.raises(NotTaken):
        await box.submit("look", images=[Path("/a.txt")])
    assert box.prompts == []
