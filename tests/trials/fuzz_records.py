"""Fuzzes the record parser. With atheris installed: python -m tests.trials.fuzz_records -max_total_time=60"""

import sys
import tempfile
from pathlib import Path

from tests.transcript.made import assistant, call, line, parse, result, user
from wrapper.transcript.records.salvage import salvage

_IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}
SEEDS = [
    user("1", "hello", promptId="p", isMeta=False, isSidechain=True, agentId="a", timestamp="t"),
    user("2", [_IMAGE, result("t", [{"type": "text", "text": "}{"}, _IMAGE], is_error=False)]),
    assistant("3", {"type": "thinking", "thinking": "hm"}, call("t", a=[{"b": 1}]), stop="tool_use"),
    line("system", "4", subtype="api_error", error={"status": 1, "error": {"message": "m"}}, retryAttempt=1),
    line("system", "5", subtype="stop_hook_summary", content="c", hookErrors=["e"]),
    line("attachment", "6", attachment={"type": "queued_command", "prompt": "p", "commandMode": "prompt"}),
    line("progress", "7", data={"message": {"type": "user", "uuid": "8", "message": {"content": "x"}}}),
    line("summary", summary="s"),
]
_NOT_STRINGS = {
    "seq": int,
    "bytes": int,
    "input": dict,
    "usage": dict,
    "attachments": list,
    "is_error": bool,
    "injected": bool,
}


def check(data):
    """Any bytes give valid events whose fields keep their types, and the next line is not harmed."""
    list(salvage(data))
    events = parse(data, b"\n" + line("summary", summary="the end"), turn_of=lambda prompt_id, *_: prompt_id)
    assert "the end" in [event.get("text") for event in events]
    for event in events:
        for name, value in event.items():
            assert type(value) is _NOT_STRINGS.get(name, str), name


if __name__ == "__main__":
    import atheris

    atheris.instrument_all()
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, corpus], check)
        atheris.Fuzz()
