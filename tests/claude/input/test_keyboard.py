"""The keys that ccw presses, against a stand-in for claude's input box."""

from types import SimpleNamespace

import pytest

from wrapper.base.wakeup import Wakeup
from wrapper.claude.input import keyboard as keys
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
        self.keyboard = Keyboard(self, self, Wakeup(), lambda: self.mode)

    async def write(self, data):
        self.pressed.append(data)
        if data == keys.OPEN_EDITOR:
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
        return ""

    async def submit(self, text, at_rest=True):
        self.pressed = []
        before = len(self.prompts)
        await self.keyboard.submit(
            text,
            at_rest=at_rest,
            may_dismiss=lambda: True,
            is_attended=lambda: False,
            entered=lambda: None,
            received=lambda: len(self.prompts) > before,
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
