import socket

import anyio

from wrapper.api.server import serving


def test_a_handler_that_outlasts_the_shutdown_is_cancelled_quietly(caplog):
    async def scenario():
        began, ended = anyio.Event(), anyio.Event()

        async def endless(scope, receive, send):
            began.set()
            try:
                await anyio.sleep_forever()
            finally:
                ended.set()

        with socket.create_server(("127.0.0.1", 0)) as listener:
            async with serving(endless, listener, grace=0):
                caller = await anyio.connect_tcp(*listener.getsockname())
                await caller.send(b"GET / HTTP/1.1\r\nHost: ccw\r\n\r\n")
                await began.wait()
            await ended.wait()
            await caller.aclose()

    anyio.run(scenario)
    assert not caplog.records
