"""The stored events of several sessions as one stream, in the order of time."""

import heapq
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from wrapper.base.clock import END_OF_TIME
from wrapper.store.history import History, SeqRange
from wrapper.store.search import TextSearch, lines_in, range_between, time_of

MAX_THREADS = 4


def stored_lines(
    histories: Sequence[tuple[str, History]],
    since: str = "",
    until: str = END_OF_TIME,
    text: str = "",
    fetched: Mapping[str, Iterator[bytes]] = {},
) -> Iterator[tuple[str, bytes]]:
    """Each event's session and JSON. With `text`, most events that do not hold it are left out."""
    search = TextSearch(text) if text else None

    def ranges_of(history: History) -> list[SeqRange]:
        seq_range = range_between(history, since, until)
        return search.ranges_in(history, seq_range) if search else [seq_range]

    def timed(name: str, history: History, ranges: list[SeqRange]) -> Iterator[tuple[str, str, bytes]]:
        for seq_range in ranges:
            for line in lines_in(history, seq_range):
                if (not search or search.may_be_in(line)) and since <= (time := time_of(line)) < until:
                    yield time, name, line

    def timed_as_fetched(name: str) -> Iterator[tuple[str, str, bytes]]:
        return ((time_of(line), name, line) for line in fetched[name] if not search or search.may_be_in(line))

    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool:
        ranges = pool.map(ranges_of, [history for _, history in histories])
        streams = [timed(*named, found) for named, found in zip(histories, ranges, strict=True)]
    streams += map(timed_as_fetched, fetched)
    return ((name, line) for _, name, line in heapq.merge(*streams, key=lambda item: item[0]))
