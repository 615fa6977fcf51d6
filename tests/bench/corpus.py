"""The benchmark's inputs: transcripts of any size, and secrets."""

import functools
import itertools
import json
import random
import re
import string
import sysconfig
import uuid
from pathlib import Path

from wrapper.rationale import parse_jsonl, redact_transcript

MB = 1_000_000
_WORDS = "the a test fails because this function returns early so I will read change check file now"
_IDS = re.compile(rb'("(?:uuid|parentUuid)":\s?")[0-9a-f]{4}|("(?:msg|toolu)_)\w{4}')


def secrets(count):
    pick = random.Random(count)
    alphabet = string.ascii_letters + string.digits
    return {
        f"SERVICE_{n}_TOKEN": "".join(pick.choices(alphabet, k=pick.randrange(20, 64))) for n in range(count)
    }


class Corpus:
    def __init__(self, root, folder):
        self._root, self._folder = root, folder

    @functools.cached_property
    def _lines(self):
        if not self._folder:
            return list(itertools.islice(_generated(), 6000))
        files = sorted(self._folder.rglob("*.jsonl"))
        return [line + b"\n" for file in files for line in file.read_bytes().splitlines() if line.strip()]

    def file(self, size, *, planted=0):
        """About `size` bytes. With `planted`, each tool result holds the next of `secrets(planted)`."""
        path = self._root / f"{size}-{planted}.jsonl"
        if not path.exists():
            values = itertools.cycle(secrets(planted).values())
            with path.open("wb") as out:
                for line in _sample(self._lines, size):
                    out.write(_plant(line, values) if planted and b'"tool_result"' in line else line)
        return path

    def prose(self, size):
        """Only the records that `ccw export` keeps, which are its worst case."""
        spoken = [line for line in self._lines if redact_transcript(parse_jsonl(line)).turns]
        path = self._root / "prose.jsonl"
        path.write_bytes(b"".join(_sample(spoken, size)))
        return path

    def one_line(self, size):
        """A single tool result of about `size` bytes."""
        output = f"{_WORDS}\n" * (size // (len(_WORDS) + 2))
        message = {"role": "user", "content": [{"type": "tool_result", "content": output}]}
        path = self._root / "line.jsonl"
        path.write_bytes(_encode({"type": "user", "uuid": "only", "message": message}))
        return path


def _sample(lines, size):
    # A small file is spread over the whole corpus, so that sizes differ in nothing else.
    step = max(1, sum(map(len, lines)) // size)
    seen = {}
    for line in itertools.cycle(lines[::step]):
        if size <= 0:
            return
        size -= len(line)
        yield _with_fresh_ids(line, seen)


def _with_fresh_ids(line, seen):
    """A record whose uuid has been seen would be skipped as a repeat."""
    found = re.search(rb'"uuid":\s?"([^"]+)', line)
    key = found[1] if found else line
    copy = seen[key] = seen.get(key, -1) + 1
    return _IDS.sub(lambda match: (match[1] or match[2]) + b"%04x" % copy, line) if copy else line


def _plant(line, values):
    record = json.loads(line)
    content = record.get("message", {}).get("content")
    for block in content if isinstance(content, list) else ():
        if block.get("type") == "tool_result":
            note = f"\ntoken={next(values)}\n"
            old = block.get("content", "")
            block["content"] = old + note if isinstance(old, str) else [*old, {"type": "text", "text": note}]
    return _encode(record)


def _encode(record):
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode(errors="replace") + b"\n"


def _generated():
    """A session that reads Python's own library, with Claude Code's fields and a like spread of sizes."""
    pick = random.Random(0)
    sources = [p.read_text(errors="replace") for p in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))]

    def fresh():
        return str(uuid.UUID(int=pick.getrandbits(128)))

    def prose(length):
        return " ".join(pick.choices(_WORDS.split(), k=length)).capitalize() + "."

    def record(kind, content, message=None, **more):
        head = {
            "parentUuid": fresh(),
            "isSidechain": False,
            "cwd": "/repo",
            "sessionId": session,
            "type": kind,
        }
        body = {"role": kind, "content": content} | (message or {})
        return _encode(
            head | {"message": body, "uuid": fresh(), "timestamp": "2027-01-01T00:00:00.000Z"} | more
        )

    session = fresh()
    while True:
        yield record("user", prose(30), promptId=fresh())
        for _ in range(pick.randrange(1, 12)):
            usage = {"input_tokens": 9, "output_tokens": 310, "cache_read_input_tokens": 41000}
            message = {"id": f"msg_{fresh()}", "model": "scripted", "stop_reason": "tool_use", "usage": usage}
            call = {
                "type": "tool_use",
                "id": f"toolu_{fresh()}",
                "name": "Read",
                "input": {"file_path": "/repo/a.py"},
            }
            for block in (
                {"type": "thinking", "thinking": prose(60)},
                {"type": "text", "text": prose(25)},
                call,
            ):
                yield record("assistant", [block], message)
            output = pick.choice(sources)[: int(pick.lognormvariate(7, 1.5))]
            result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
            yield record("user", [result], toolUseResult={"file": {"content": output}})
