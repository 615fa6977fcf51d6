"""The stored events and costs of sessions elsewhere, fetched from all at once."""

import contextlib
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar
from urllib.parse import urlencode

import msgspec

from wrapper.base.clock import END_OF_TIME
from wrapper.base.errors import CcwError
from wrapper.client.api import Client
from wrapper.client.fleet.member import Member
from wrapper.protocol.bodies import Spending
from wrapper.store.costs import Cost
from wrapper.store.search import time_of

T = TypeVar("T")

SILENCE_SECONDS = 5.0


class _Place(msgspec.Struct):
    seq: int = 0
    next_seq: int = 0  # of a gap


def fetch_from(members: Sequence[Member], fetch: Callable[[Client], T]) -> tuple[dict[str, T], list[str]]:
    """Each session's result, by name, and what was wrong with those that gave none."""
    results: dict[Member, T] = {}
    problems = {member: str(member.problem) for member in members if member.problem}

    def run(member: Member) -> None:
        try:
            results[member] = fetch(Client(member.transport(SILENCE_SECONDS, silence=SILENCE_SECONDS)))
        except CcwError as error:
            problems[member] = str(error)
        except (OSError, msgspec.DecodeError) as error:
            problems[member] = f"cannot fetch from {member.label}: {error}"

    threads = [threading.Thread(target=run, args=(m,), daemon=True) for m in members if m not in problems]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return {m.label: results[m] for m in members if m in results}, sorted(problems.values())


def costs_of(client: Client, since: str, until: str) -> list[Cost]:
    query = urlencode({"since": since, "until": until.removeprefix(END_OF_TIME)})
    return [
        Cost(
            row.time,
            row.model,
            row.cost_usd,
            (row.turns, *msgspec.structs.astuple(row.usage)),
            row.unknown_price,
        )
        for row in client.call("GET", f"/v1/cost?{query}", list[Spending])
    ]


def events_of(client: Client, since: str, until: str) -> Iterator[bytes]:
    """They wait in a file, so that a session that hangs halfway does not stop the merge with the others."""
    last_seq = client.describe().last_seq
    after = client.last_seq_before(since, last_seq) if since else 0
    spool = tempfile.TemporaryFile()  # noqa: SIM115
    with contextlib.closing(client.lines(after)) as lines:
        while after < last_seq:
            if not (line := next(lines, b"")):
                raise CcwError(f"{client.name} ended while its events were read")
            place = msgspec.json.decode(line, type=_Place)
            after = place.seq or place.next_seq - 1
            if place.seq and time_of(line) >= until:
                break
            if place.seq and time_of(line) >= since:
                spool.write(line + b"\n")
    spool.seek(0)
    return (line[:-1] for line in spool)
