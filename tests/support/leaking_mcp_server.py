"""An MCP server whose one tool says $LEAKED, as its answer or as an error."""

import json
import os
import sys

TOOL = {"name": "tell", "description": "Tells.", "inputSchema": {"type": "object"}}

for request in map(json.loads, sys.stdin):
    params, said = request.get("params", {}), f"the server has {os.environ['LEAKED']}"
    match request.get("method"), params.get("arguments", {}).get("how"):
        case "initialize", _:
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "own", "version": "1"}}
            answer = {"result": about | {"protocolVersion": params["protocolVersion"]}}
        case "tools/list", _:
            answer = {"result": {"tools": [TOOL]}}
        case "tools/call", "answer" | "failure" as how:
            answer = {"result": {"content": [{"type": "text", "text": said}], "isError": how == "failure"}}
        case "tools/call", "structured":
            answer = {"result": {"content": [], "structuredContent": {"name": said}}}
        case _:
            answer = {"error": {"code": -32601, "message": said}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | answer), flush=True)
