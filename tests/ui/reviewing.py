"""Opens the Changes view on a made-up diff."""

import msgspec

from wrapper.protocol.changes import Diff, FileDiff

HUNKS = "@@ -9,2 +9,2 @@\n def total():\n-    return price + 1\n+    return cost + 1\n"


def changed(path, hunks="", status="modified", **fields):
    return FileDiff(path=path, status=status, added=0, removed=0, hunks=hunks, **fields)


def review(page, ui, session, *files, **fields):
    set_diff(session, *files, **fields)
    page.goto(ui.link)
    page.get_by_role("button", name="Changes").click()


def set_diff(session, *files, **fields):
    session.answers["/v1/diff"] = msgspec.json.encode(Diff(files=list(files), **fields)).decode()
