"""Each revision of MCP on standard streams, and clients that drop a server's instructions."""

import asyncio
import os

import pytest
from mcp import Client, StdioServerParameters
from mcp_types import _v2026_07_28 as current
from test_mcp import converse

META = "io.modelcontextprotocol/"


def request(method, client="tester", version="2026-07-28", **params):
    meta = {f"{META}protocolVersion": version, f"{META}clientInfo": {"name": client, "version": "1"}}
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"_meta": meta, **params}}


def recall(mode):
    return {"id": 1, "method": "tools/call", "params": {"name": "memory_recall", "arguments": {"mode": mode}}}


@pytest.mark.parametrize(("mode", "version"), [("2026-07-28",) * 2, ("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_works_in_each_mode(memory, mode, version):
    async def use():
        async with Client(
            StdioServerParameters(command="notewell", args=["mcp"], env=dict(os.environ)), mode=mode
        ) as client:
            assert client.protocol_version == version
            assert len((await client.list_tools()).tools) == 2
            return (await client.call_tool("memory_recall", {"mode": "catalog"})).content[0].text

    memory.remember("Widgets are blue")
    assert "Widgets are blue" in asyncio.run(use())


def test_every_result_fits_the_current_schema(memory):
    requests = {
        current.DiscoverResult: request("server/discover"),
        current.ListToolsResult: request("tools/list"),
        current.ListPromptsResult: request("prompts/list"),
        current.ListResourcesResult: request("resources/list"),
        current.ListResourceTemplatesResult: request("resources/templates/list"),
        current.ReadResourceResult: request("resources/read", uri="memory://profile"),
        current.GetPromptResult: request("prompts/get", name="load_context"),
        current.CallToolResult: request("tools/call", name="memory_recall", arguments={"mode": "catalog"}),
    }
    for schema, reply in zip(requests, converse(*requests.values()), strict=True):
        assert schema.model_validate(reply["result"]).result_type == "complete"


def test_discovery_brings_the_index_only_to_a_client_without_hooks(memory):
    memory.remember("Widgets are blue")
    plain, hooked = converse(request("server/discover"), request("server/discover", "claude-code"))
    assert "Widgets are blue" in plain["result"]["instructions"]
    assert "Widgets" not in hooked["result"]["instructions"]


def test_an_unknown_revision_is_refused_with_those_that_are_known(repo):
    (reply,) = converse(request("tools/list", version="2099-01-01"))
    assert "2026-07-28" in current.UnsupportedProtocolVersionError.model_validate(reply).error.data.supported


def test_a_batch_gets_a_batch_and_one_of_notifications_gets_nothing(repo):
    notification = {"method": "notifications/initialized"}
    (replies,) = converse([notification], [{"id": 1, "method": "ping"}, notification, 5])
    assert replies[0]["result"] == {}
    assert replies[1]["error"]["code"] == -32600


@pytest.mark.parametrize(("client", "counts"), [("claude-ai", [2, 1]), ("tester", [1, 1])])
def test_claude_desktop_gets_the_index_with_its_first_result(memory, client, counts):
    memory.remember("Widgets are blue")
    hello = {"id": 0, "method": "initialize", "params": {"clientInfo": {"name": client}}}
    results = [reply["result"]["content"] for reply in converse(hello, recall("digest"), recall("digest"))[1:]]
    assert [*map(len, results)] == counts
    assert ("Widgets are blue" in str(results[0])) == (client == "claude-ai")


def test_a_later_conversation_can_ask_for_the_index(memory):
    memory.remember("Widgets are blue")
    plain, hooked, index = converse(request("tools/list"), request("tools/list", "claude-code"), recall("index"))
    assert "mode index" in plain["result"]["tools"][1]["description"]
    assert "mode index" not in str(hooked)
    assert "Widgets are blue" in index["result"]["content"][0]["text"]
