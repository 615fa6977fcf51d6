"""The only writer of keys to claude: prompts, interrupts, and an attached person's typing."""

import contextlib
import math
import re
import signal
from collections.abc import Callable, Sequence
from pathlib import Path

import anyio
import psutil

from wrapper.base.wakeup import Wakeup
from wrapper.claude.input import attachments, prompt
from wrapper.claude.input.editor import Editor
from wrapper.terminal.pty import Terminal
from wrapper.terminal.tree import family

ENTER = b"\r"
BACKSPACE = b"\x7f"
SHELL_MODE = b"!"
OPEN_EDITOR = b"\x07"
ESCAPE = b"\x1b[27u"  # the unambiguous form: a bare ESC merges with the key after it
STOP_SUBAGENTS = b"\x18\x0b"  # asks to be pressed twice
KEY_GAP_SECONDS = 0.15
DIALOG_SECONDS = 1.0  # over claude's double-press window, in which a second Escape opens a menu
RECEIPT_SECONDS = (1.5, 3.0, 6.0)  # the wait after each Enter
PERSON_SECONDS = 0.3  # for claude to act on a person's last key, which may open a dialog or an editor
EDITOR_SECONDS = 5.0
LOST_PASTE_LOOKS = 20  # about 3 s in which the screen shows neither the image nor that it is being read
# What a terminal sends by itself: focus, the mouse, and answers to queries.
_NOT_TYPING = re.compile(rb"\x1b\[(?:[IO]|<[\d;]+[mM]|[?>][\d;]*(?:[cnu]|\$y))|\x1b[P\]].*?(?:\x07|\x1b\\)")
_ENTER = re.compile(rb"\r|\x1b\[13(?:;1)?u")
# After Ctrl-Z claude waits for a shell's `fg`, and it has no shell.
_SUSPEND = re.compile(rb"\x1a|\x1b\[122(?::\d*)*;(?:5|69|133|197)(?::\d)?u|\x1b\[27;5;122~")
_BOX_FILE = re.compile(r"/.*/claude-prompt-[\w-]+\.md")
_BOX_SIGN = re.compile("^\u2500{10}.*\n([!\u276f])", re.MULTILINE)


class Keyboard:
    def __init__(self, terminal: Terminal, editor: Editor, changed: Wakeup, mode: Callable[[], str]) -> None:
        """`changed` fires on output and on a new status. `mode` is the status as of now."""
        self._terminal = terminal
        self._editor = editor
        self._changed = changed
        self._mode = mode
        self._busy = anyio.Lock(fast_acquire=True)
        # Only an empty box may be pasted into. At boot a dialog may be about to take its place.
        self._box_is_empty = False
        self._person_typed = False
        self._last_key = -math.inf
        # What a person had in the box, from when it makes way for a prompt until it is back.
        self._draft = ""
        self._draft_is_shell = False

    @property
    def has_been_typed_on(self) -> bool:
        return self._last_key > -math.inf

    def doubt_box(self) -> None:
        """After an interrupt or a block, claude puts the prompt back in the box."""
        self._box_is_empty = False

    async def submit(
        self,
        text: str,
        *,
        images: Sequence[Path] = (),
        at_rest: bool,
        may_dismiss: Callable[[], bool],
        is_attended: Callable[[], bool],
        entered: Callable[[], None],
        received: Callable[[], bool],
    ) -> None:
        """Enters the text as a prompt of its own. It waits for as long as a dialog is in the way."""
        typed = prompt.as_typed(text)
        while True:
            await self._clear_dialog(may_dismiss)
            await self._clear_editor(is_attended)
            async with self._busy:
                if not await self._fill_box("" if images else typed, may_paste=at_rest and not images):
                    continue
                if images and not await self._write_box(text, images):
                    continue
                entered()
                self._box_is_empty, self._person_typed = True, False
                await self._enter(images, received)
                if self._draft or self._draft_is_shell:
                    await self._changed.until(received)
                    await self._return_draft()
                return

    async def interrupt(self, subagents: bool) -> None:
        async with self._busy:
            self.doubt_box()
            await self._terminal.write(ESCAPE)
            for _ in range(2 if subagents else 0):
                await anyio.sleep(KEY_GAP_SECONDS)
                await self._terminal.write(STOP_SUBAGENTS)

    async def relay(self, keys: bytes, typed: Callable[[bool], None]) -> None:
        """A person's keys wait while a prompt is being entered. `typed` is told whether they held Enter."""
        keys = _SUSPEND.sub(b"", keys)
        if typing := _NOT_TYPING.sub(b"", keys):
            async with self._busy:
                if self._draft and self._mode() != "dialog":  # a dialog kept it from coming back sooner
                    with anyio.move_on_after(EDITOR_SECONDS):
                        await self._return_draft()
                    self._draft, self._draft_is_shell = "", False
                self._box_is_empty, self._person_typed = False, True
                self._last_key = anyio.current_time()
                typed(bool(_ENTER.search(typing)))
                await self._terminal.write(keys)
        else:
            await self._terminal.write(keys)

    async def _enter(self, images: Sequence[Path], received: Callable[[], bool]) -> None:
        """Enter can go unheeded, as when claude first strips invisible characters.

        It is pressed again only for text that is still in the box, so nothing is ever sent twice.
        """
        for seconds in RECEIPT_SECONDS:
            await self._terminal.write(ENTER)
            with anyio.move_on_after(seconds):
                await self._changed.until(received)
            if received() or self._mode() == "dialog":
                return
            left = await self._replace_box("") or ""
            if received() or not left.strip():
                return
            self._box_is_empty = False
            # claude forgets an image once the box is without it.
            if not await self._write_box(attachments.without_images(left, len(images)), images):
                return

    async def _clear_dialog(self, may_dismiss: Callable[[], bool]) -> None:
        while self._mode() == "dialog":
            if may_dismiss():
                await self._terminal.write(ESCAPE)  # always the choice that changes nothing
            with anyio.move_on_after(DIALOG_SECONDS):
                await self._changed.until(lambda: self._mode() != "dialog")

    async def _clear_editor(self, is_attended: Callable[[], bool]) -> None:
        """An editor that nobody is at is hung up on, as by a closed terminal. Most then save their text."""
        while self._persons_editor() and is_attended():
            await anyio.sleep(PERSON_SECONDS)
        for process in self._persons_editor():
            with contextlib.suppress(psutil.Error):
                process.send_signal(signal.SIGHUP)
        while self._persons_editor():
            await anyio.sleep(PERSON_SECONDS)

    async def _fill_box(self, text: str, *, may_paste: bool) -> bool:
        """False when a dialog or the person's editor has the keyboard."""
        was_empty, self._box_is_empty = self._box_is_empty, False
        if was_empty and may_paste and prompt.can_paste(text) and self._mode() == "rest":
            await self._paste(text)
            return True
        if self._person_typed and not await self._take_draft():
            return False
        return await self._replace_box(text) is not None and self._mode() != "dialog"

    async def _paste(self, text: str) -> None:
        await self._terminal.write(b"\x1b[200~" + text.encode() + b"\x1b[201~")

    async def _write_box(self, text: str, images: Sequence[Path]) -> bool:
        """Fills an empty box. False when a dialog has the keyboard. Raises NotTaken."""
        while (names := await self._paste_images(images)) is None:
            if await self._replace_box("") is None:
                return False
        typed = prompt.as_typed(f"{text.rstrip()}\n\n{' '.join(names)}")
        return await self._replace_box(typed) is not None and self._mode() != "dialog"

    async def _paste_images(self, images: Sequence[Path]) -> list[str] | None:
        """Returns the words that stand for them, or None if a paste was lost.

        After its editor, claude rebuilds the box. On a busy machine it can drop a paste meanwhile.
        """
        names: list[str] = []
        for count, image in enumerate(images, 1):
            await self._paste(str(image))
            idle_looks = 0  # counted, not timed: a machine under load needs longer
            while len(names) < count:
                if idle_looks == LOST_PASTE_LOOKS:
                    return None
                await anyio.sleep(KEY_GAP_SECONDS)
                screen = await anyio.to_thread.run_sync(self._terminal.screen.text)
                names = attachments.images_in_box(screen, image)
                idle_looks = 0 if attachments.is_loading(screen) else idle_looks + 1
        return names

    async def _take_draft(self) -> bool:
        await anyio.sleep_until(self._last_key + PERSON_SECONDS)
        if self._mode() == "dialog" or self._persons_editor():
            return False
        is_shell = _BOX_SIGN.findall(self._terminal.screen.text())[-1:] == ["!"]
        if (draft := await self._replace_box("")) is None:
            return False
        if draft or is_shell:
            self._draft, self._draft_is_shell = draft, is_shell
        # Shell mode would run the prompt. This leaves it, and else does nothing, so it is always sent.
        await self._terminal.write(BACKSPACE)
        await anyio.sleep(KEY_GAP_SECONDS)
        self._person_typed = False
        return True

    async def _return_draft(self) -> None:
        self._box_is_empty, self._person_typed = False, True
        # The editor proves that the box has the keyboard, and only an empty box changes its mode.
        if self._draft_is_shell and await self._replace_box("") is not None:
            await self._terminal.write(SHELL_MODE)
            await anyio.sleep(KEY_GAP_SECONDS)
        if self._mode() != "dialog" and await self._replace_box(self._draft) is not None:
            self._draft, self._draft_is_shell = "", False

    def _persons_editor(self) -> list[psutil.Process]:
        """Its processes. claude's status does not tell of it, and it would take the box's keys."""
        for process in family(self._terminal.child.pid)[1:] if self._person_typed else []:
            with contextlib.suppress(psutil.Error):
                if _BOX_FILE.fullmatch("".join(process.cmdline()[-1:])):
                    return family(process.pid)
        return []

    async def _replace_box(self, text: str) -> str | None:
        """The editor only opens when the box has the keyboard, so this also proves that no dialog does."""
        screen = self._terminal.screen
        before = screen.pastes_enabled
        self._editor.offer(text)
        try:
            await self._terminal.write(OPEN_EDITOR)
            await self._changed.until(
                lambda: screen.pastes_enabled > before if self._editor.taken else self._mode() == "dialog"
            )
            return self._editor.replaced_text() if self._editor.taken else None
        finally:
            with contextlib.suppress(OSError):
                self._editor.withdraw()
