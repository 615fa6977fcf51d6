import json
import os
import sys

import httpx

bearer = {"Authorization": f"Bearer {os.environ['CCW_API_TOKEN']}"}
api = httpx.Client(base_url=os.environ["CCW_URL"], headers=bearer, timeout=60)


def events(after):
    rest = b""
    with api.stream("GET", "/v1/events", params={"after": after}) as stream:
        for piece in stream.raise_for_status().iter_bytes():
            *lines, rest = (rest + piece).split(b"\n")
            yield from (json.loads(line[6:]) for line in lines if line.startswith(b"data: "))
    sys.exit("the session has ended")


for prompt in sys.argv[1:]:
    after = api.get("/v1/session").raise_for_status().json()["lastSeq"]
    turn = api.post("/v1/messages", json={"text": prompt, "queue": True}).raise_for_status().json()
    for event in (event for event in events(after) if event.get("turn_id") == turn["turnId"]):
        if event.get("stream_type") == "tool_use":
            print("tool:", event["tool"])
        elif event["action"] == "approval_request":
            decision = "allow" if event["tool"] in ("Edit", "Write") else "deny"
            api.post(f"/v1/approvals/{event['approval_id']}", json={"decision": decision})
        elif event["action"] == "turn_end":
            break
    if event["state"] != "complete":
        sys.exit(f"failed ({event['stop_reason']}): {event['error']}")
    print("result:", event["final_text"])
