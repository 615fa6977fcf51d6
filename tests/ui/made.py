"""Made-up events, with the fields that the page reads."""

from wrapper.transcript.records.tools import summary


def streamed(stream_type, **fields):
    return {"action": "agent_stream", "turn_id": "t", "ts": "", "stream_type": stream_type, **fields}


def said(text, **fields):
    return streamed("text", role="assistant", text=text, **fields)


def asked(text, **fields):
    return streamed("text", role="user", text=text, **fields)


def use(key, tool, arguments, **fields):
    call = {"tool": tool, "tool_use_id": key, "input": arguments, "summary": summary(arguments)}
    return streamed("tool_use", **call | fields)


def result(key, content, is_error=False, **fields):
    return streamed(
        "tool_result", tool_use_id=key, is_error=is_error, content=content, attachments=[], **fields
    )


def tool_call(key, tool, arguments, content, **outcome):
    return [use(key, tool, arguments), result(key, content, **outcome)]


def start(turn_id="t"):
    return {"action": "turn_start", "turn_id": turn_id, "origin": "api"}


def end(turn_id="t", failure="", **fields):
    ending = {"state": "failed" if failure else "complete", "stop_reason": failure or "end_turn"}
    rest = {"final_text": "", "error": failure, "duration_ms": 1000, "background_tasks": []}
    return {"action": "turn_end", "turn_id": turn_id} | ending | rest | fields


def turn(turn_id, *events, **ending):
    return [start(turn_id), *(event | {"turn_id": turn_id} for event in events), end(turn_id, **ending)]
