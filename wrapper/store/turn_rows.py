"""How a turn is kept in the tables `turns` and `prompts`."""

import sqlite3

import msgspec

from wrapper.protocol.turns import Turn

# This counter has the number of the queued turn that may start as soon as a backup holds it.
STARTING_TURN = "starting_turn"
MAX_TURNS = 10_000
MAX_TURN_BYTES = 64 * 1024 * 1024

_COLUMNS = "number, turn_id, idempotency_key, ended, callback_url, spending, body"
# Each row that this selects is the arguments of a TurnRow.
SELECT_TURNS = f"SELECT {_COLUMNS}, prompt FROM turns LEFT JOIN prompts USING (turn_id)"


class TurnRow(msgspec.Struct):
    number: int
    turn_id: str
    idempotency_key: str = ""  # A digest of the caller's key.
    ended: bool = False
    callback_url: str | None = None  # None once nothing is owed, and empty for the default URL.
    spending: bytes = b""
    body: bytes = b""
    # A running turn is saved at each message, and its text can be megabytes long. So until it ends, `body`
    # goes without the text, and this earlier `body`, which has it, is written only once.
    prompt: bytes | None = None

    @property
    def is_finished(self) -> bool:
        """Whether it has ended, and its result is owed to nobody."""
        return self.ended and self.callback_url is None

    def turn(self) -> Turn:
        turn = msgspec.json.decode(self.body, type=Turn)
        if self.prompt and not self.ended:
            turn.text = msgspec.json.decode(self.prompt, type=Turn).text
        return turn


def write_turn(db: sqlite3.Connection, row: TurnRow) -> None:
    *columns, prompt = msgspec.structs.astuple(row)
    db.execute(f"REPLACE INTO turns ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)", columns)
    if not prompt:
        db.execute("DELETE FROM prompts WHERE turn_id = ?", (row.turn_id,))
    elif not db.execute("SELECT 1 FROM prompts WHERE turn_id = ?", (row.turn_id,)).fetchone():
        db.execute("INSERT INTO prompts VALUES (?, ?)", (row.turn_id, prompt))


def trim_turns(db: sqlite3.Connection) -> None:
    """Deletes the finished turns that lie beyond either limit, counting from the newest."""
    db.execute(
        """DELETE FROM turns WHERE ended AND callback_url IS NULL AND number IN (
            SELECT number FROM (
                SELECT number, count(*) OVER newer AS place, sum(length(body)) OVER newer AS size
                FROM turns WINDOW newer AS (ORDER BY number DESC)
            ) WHERE place > ? OR size > ?
        )""",
        (MAX_TURNS, MAX_TURN_BYTES),
    )
