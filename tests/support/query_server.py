"""An MCP server whose `search` works, or has one fault: python query_server.py MODE|REPLY [TOOL ...]."""

import json
import sys
import time
from pathlib import Path

MODE = sys.argv[1]
NAMES = ["search", *(f"other_{n}" for n in range(16)), "set_root"] if MODE == "many" else ["search"]
NAMES = sys.argv[2:] or NAMES
SCHEMA = {"type": "object", "properties": {"query": {"type": "string"}}}
calls = 0


def called(name, query):
    global calls
    calls += 1
    if MODE == "cold" and calls == 1:
        time.sleep(0.4)
    if name == "set_root":
        return "ok"
    if MODE in ("works", "many", "cold"):
        return f"src/retry.py:1: {query}"
    return MODE.format(query=query, folder=Path.cwd(), advice="\nPass the path of a folder." * 30)


def result(method, params):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "query", "version": "1"}}
        return {"protocolVersion": params["protocolVersion"], **about}
    if method == "tools/list":
        return {"tools": [{"name": name, "description": name, "inputSchema": SCHEMA} for name in NAMES]}
    text = called(params["name"], params["arguments"].get("query"))
    return {"content": [{"type": "text", "text": text}], "isError": MODE == "fails" or "quota" in text}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        known = request["method"] in ("initialize", "tools/list", "tools/call")
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        reply = {"result": result(request["method"], request.get("params"))} if known else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
