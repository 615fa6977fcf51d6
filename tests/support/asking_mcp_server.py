"""An MCP server with one tool, `ask`. It puts its arguments to the user, and returns the reply."""

import json
import sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


call = None
for message in map(json.loads, sys.stdin):
    match message.get("method"), message.get("id"):
        case "initialize", number:
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "asker", "version": "1"}}
            send(id=number, result=about | {"protocolVersion": message["params"]["protocolVersion"]})
        case "tools/list", number:
            send(id=number, result={"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]})
        case "tools/call", call:
            send(id="question", method="elicitation/create", params=message["params"]["arguments"])
        case None, "question":
            send(id=call, result={"content": [{"type": "text", "text": json.dumps(message["result"])}]})
        case _, number if number is not None:
            send(id=number, error={"code": -32601, "message": "unknown"})
