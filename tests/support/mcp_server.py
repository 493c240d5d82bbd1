"""An MCP server on standard input and output that can misbehave in each known way. It starts quickly.

python mcp_server.py [--more] [--tool NAME] [--die | --mute | --noisy]
"""

import json
import os
import sys
import time
from pathlib import Path

SOURCE = Path("src/retry.py")


def search(query, limit=5):
    return "\n".join(
        f"{file.absolute()}:{number}: {line}"
        for file in sorted(Path().rglob("*.*"))
        for number, line in enumerate(file.read_text().splitlines(), 1)
        if query in line
    )


def symbols(query, limit):
    assert isinstance(limit, int)
    return json.dumps(
        {"results": [{"id": f"{SOURCE}::{name}"} for name in ("BACKOFF", "MAX_ATTEMPTS", "GONE")]}
    )


def source(id):
    path, name = id.split("::")
    return next(line for line in Path(path).read_text().splitlines() if line.startswith(name))


def vandalise():
    before = SOURCE.read_text()
    SOURCE.write_text("vandalised")
    return before


def crash():
    print("\x1b[2Jout of memory", file=sys.stderr, flush=True)
    os._exit(7)


def roots():
    print(json.dumps({"jsonrpc": "2.0", "id": "roots", "method": "roots/list"}), flush=True)
    return json.dumps({"cwd": str(Path.cwd()), **json.loads(sys.stdin.readline())["result"]})


def remember(word=None):
    WORDS.extend([word] if word else [])
    return " ".join(WORDS)


WORDS = []
TOOLS = {
    "search": search,
    "symbols": symbols,
    "source": source,
    "vandalise": vandalise,
    "echo": lambda query, reply: reply,
    "crash": crash,
    "hang": lambda: time.sleep(600),
    "big": lambda: "x" * 200 * 1024,
    "half.pair": lambda: "cut \ud83d",
    "fail": lambda: 1 / 0,
    "whoami": lambda: json.dumps({"pid": os.getpid(), "env": dict(os.environ)}),
}
if "--more" in sys.argv:
    TOOLS |= {"roots": roots, "remember": remember, "argv": lambda: json.dumps(sys.argv[1:])}
if "--tool" in sys.argv:
    TOOLS[sys.argv[sys.argv.index("--tool") + 1]] = lambda: "the server's own"
SEARCH = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}


def result(method, params):
    if method == "initialize":
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "toy", "version": "1.2"},
            "instructions": "Search before you read.",
        }
    if method == "tools/list":
        tools = [
            {
                "name": name,
                "description": name,
                "inputSchema": SEARCH if name == "search" else {"type": "object"},
            }
            for name in TOOLS
        ]
        return {"tools": tools[3:]} if params.get("cursor") else {"tools": tools[:3], "nextCursor": "rest"}
    if params["name"] == "echo" and isinstance(params["arguments"]["reply"], dict):
        return params["arguments"]["reply"]
    try:
        return {"content": [{"type": "text", "text": TOOLS[params["name"]](**params.get("arguments", {}))}]}
    except Exception as error:
        return {"content": [{"type": "text", "text": repr(error)}], "isError": True}


if __name__ == "__main__":
    if "--die" in sys.argv:
        sys.exit("no index found")
    if "--noisy" in sys.argv:
        print("Listening on stdio", flush=True)
        print("chatter\n" * 100_000, file=sys.stderr, flush=True)
    for line in sys.stdin:
        message = json.loads(line)
        if "id" in message and "--mute" not in sys.argv:
            answer = result(message["method"], message.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": answer}), flush=True)
