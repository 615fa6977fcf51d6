"""Joins the person's terminal to a session's screen and keyboard."""

import contextlib
import os
import re
import signal

import anyio

from wrapper.base.errors import CcwError
from wrapper.base.first import first_of
from wrapper.base.threads import off_loop
from wrapper.base.wakeup import Wakeup
from wrapper.client.api import Client
from wrapper.client.attach.console import Console, read_input
from wrapper.client.errors import Gone
from wrapper.client.transport.interface import Answer, read_all, request
from wrapper.client.transport.unix import UnixSocket
from wrapper.store.folder import SessionDir

PATIENCE_SECONDS = 60  # keys wait while the session enters a prompt of its own
MAX_WAITING_BYTES = 1024 * 1024
LAST_KEYS_SECONDS, PASTE_SECONDS = 0.5, 1.0
HINT_AFTER_SECONDS, HINT_SECONDS = 0.3, 3.0
PASTE_START, PASTE_END = b"\x1b[200~", b"\x1b[201~"


def key_pattern(key: str) -> re.Pattern[bytes]:
    """Ctrl and this key: as a control character, in kitty's protocol with any lock keys, and in xterm's."""
    code = ord(key.lower())
    kitty = rb"\x1b\[%d(?::\d*)*;(?:5|69|133|197)(?::1)?u" % code
    return re.compile(rb"\x%02x|%b|\x1b\[27;5;%d~" % (code & 0x1F, kitty, code))


class AttachedTerminal:
    def __init__(self, where: SessionDir, detach_key: str) -> None:
        self._socket = UnixSocket(where, PATIENCE_SECONDS)
        self._detach = key_pattern(detach_key)
        self._hint = f" Ctrl-{detach_key.upper()} detaches "
        self._name = os.urandom(8).hex()
        self._has_joined = False
        self._console = Console()
        self._keys = bytearray()
        self._sending = False
        self._keys_changed = Wakeup()
        self.session_ended = False

    async def run(self) -> None:
        """Returns when the person leaves or the session ends. Raises CcwError if the session is lost."""
        with self._console:
            await first_of(
                self._show_screen, self._read_keys, self._send_keys, self._follow_size, self._show_hint
            )

    async def _show_screen(self) -> None:
        # The stream also ends when claude is relaunched, and for a terminal that lags or is displaced.
        while await off_loop(self._is_up):
            with contextlib.closing(await off_loop(self._join)) as answer:
                await self._console.reset()
                while chunk := await off_loop(answer.read):
                    await self._console.write(chunk)
        self.session_ended = True

    def _join(self) -> Answer:
        query = f"{self._size_query()}&terminal={self._name}&rejoin={int(self._has_joined)}"
        self._has_joined = True
        return request(self._socket, "GET", f"/v1/attach?{query}")

    def _is_up(self) -> bool:
        try:
            return Client(self._socket).describe().state not in ("stopping", "dead")
        except Gone:
            return False

    async def _read_keys(self) -> None:
        leaving = False
        while not leaving:
            await self._keys_changed.until(lambda: len(self._keys) < MAX_WAITING_BYTES)
            keys = await read_input()
            found = self._detach.search(keys)
            leaving = bool(found) or not keys
            self._keys += keys[: found.start()] if found else keys
            self._keys_changed.notify()
        with anyio.move_on_after(LAST_KEYS_SECONDS):
            await self._keys_changed.until(lambda: not (self._keys or self._sending))

    async def _send_keys(self) -> None:
        keys = self._keys
        while True:
            await self._keys_changed.until(lambda: bool(keys))
            # A paste goes as one, so that no prompt is entered in the middle of it.
            with anyio.move_on_after(PASTE_SECONDS):
                await self._keys_changed.until(lambda: keys.rfind(PASTE_START) <= keys.rfind(PASTE_END))
            batch, self._sending = bytes(keys), True
            keys.clear()
            await self._post(f"/v1/attach/keys?terminal={self._name}", batch)
            self._sending = False
            self._keys_changed.notify()

    async def _follow_size(self) -> None:
        with anyio.open_signal_receiver(signal.SIGWINCH) as resizes:
            async for _ in resizes:
                await self._redraw()

    async def _show_hint(self) -> None:
        """Drawn over a corner of claude's screen, until the next redraw."""
        while True:
            was_taken = self._console.is_taken
            await anyio.sleep(HINT_AFTER_SECONDS)
            if was_taken and self._console.is_taken:
                break
        column = max(self._console.size[1] - len(self._hint), 1)
        await self._console.write(f"\x1b7\x1b[1;{column}H\x1b[0;7m{self._hint}\x1b[0m\x1b8".encode())
        await anyio.sleep(HINT_SECONDS)
        await self._redraw()
        await anyio.sleep_forever()

    async def _redraw(self) -> None:
        await self._post(f"/v1/attach/size?{self._size_query()}", b"")

    async def _post(self, path: str, body: bytes) -> None:
        # Whether the session has ended or was lost is for the screen's stream to say.
        with contextlib.suppress(CcwError):
            await off_loop(lambda: read_all(request(self._socket, "POST", path, body)))

    def _size_query(self) -> str:
        return "rows={}&columns={}".format(*self._console.size)
