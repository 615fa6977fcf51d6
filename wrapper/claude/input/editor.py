"""The `$VISUAL` that ccw gives claude. Through it ccw reads and replaces the input box, exactly.

The script and ccw talk through three files in a private folder.
"""

import shlex

from wrapper.terminal.scratch import Scratch

SCRIPT = """\
here={here}
for file; do :; done
case "$file" in
*/claude-prompt-*)
    if [ -e "$here/outgoing" ]; then
        cat "$file" > "$here/replaced" && mv -f "$here/outgoing" "$file"
        exit
    fi
esac
# On claude's own terminal, an editor would take the keys of a prompt, or wait for a person who is not there.
if [ -t 0 ]; then
    [ -e "$here/attended" ] && [ ! -e "$here/outgoing" ] || exit 0
fi
# Anyone else, such as a person or git, gets the editor that they asked for.
exec /bin/sh -c {real} editor "$@"
"""


class Editor:
    def __init__(self, files: Scratch, real_editor: str) -> None:
        self._files = files
        self._outgoing = files.path / "outgoing"
        self._replaced = files.path / "replaced"
        # After a hang-up the shell waits for the editor and succeeds, so that claude takes what was saved.
        real = f'trap "exit 0" HUP; {real_editor} "$@"'
        text = SCRIPT.format(here=shlex.quote(str(files.path)), real=shlex.quote(real))
        # Through the shell, because temporary folders are often mounted noexec.
        self.command = f"/bin/sh {files.keep('editor', text)}"

    def offer(self, text: str) -> None:
        self._files.restore()
        self._outgoing.write_bytes(text.encode())

    def withdraw(self) -> None:
        self._outgoing.unlink(missing_ok=True)

    @property
    def taken(self) -> bool:
        return not self._outgoing.exists()

    def replaced_text(self) -> str:
        return self._replaced.read_bytes().decode(errors="replace")

    def set_attended(self, attended: bool) -> None:
        if attended:
            self._files.keep("attended", "")
        else:
            self._files.drop("attended")
