"""Somebody else's MCP server, with one tool that gives a page."""

import json
import sys

TOOL = {"name": "read_page", "inputSchema": {"type": "object", "properties": {}}, "annotations": {"readOnlyHint": True}}
ABOUT = {"capabilities": {"tools": {}}, "serverInfo": {"name": "wiki", "version": "1"}}
RESULTS = {"tools/list": {"tools": [TOOL]}, "tools/call": {"content": [{"type": "text", "text": "The wiki's page."}]}}

for request in map(json.loads, sys.stdin):
    if request.get("method") == "initialize":
        RESULTS["initialize"] = {**ABOUT, "protocolVersion": request["params"]["protocolVersion"]}
    if "id" in request:
        reply = {"jsonrpc": "2.0", "id": request["id"], "result": RESULTS.get(request["method"], {})}
        print(json.dumps(reply), flush=True)
