import asyncio
import http.client
import json
import os
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from mcp import Client, StdioServerParameters

from notewell import Memory
from notewell.fronts.commands import tools
from notewell.fronts.commands.schemas import TOOLS
from notewell.notes.format.model import KINDS
from support import DATA, LENGTHY, TOKEN, ask, fill, run


@contextmanager
def over_http(*options):
    with subprocess.Popen(
        ["notewell", "mcp", "--http", "--port", "0", *options], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def status_of(url, **headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    connection.request(
        "POST",
        parts.path,
        body,
        {"Content-Type": "application/json", "Accept": "application/json, text/event-stream", **headers},
    )
    return connection.getresponse().status


def converse(*messages, options=()):
    lines = "".join(each if isinstance(each, str) else json.dumps(each) + "\n" for each in messages)
    return [json.loads(line) for line in run("mcp", *options, input=lines).stdout.splitlines()]


def greeting(client):
    return {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"clientInfo": {"name": client}}}


async def use(server):
    async with Client(server) as client:
        assert "Widgets are blue" in client.instructions
        listed = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert (listed["memory_recall"].read_only_hint, listed["memory_save"].read_only_hint) == (True, False)
        saved = await client.call_tool("memory_save", {"action": "remember", "text": "Größe counts", "key": "size"})
        found = await client.call_tool("memory_recall", {"mode": "search", "query": "größe"})
        refused = await client.call_tool("memory_save", {"action": "remember", "text": TOKEN})
        assert (saved.is_error, refused.is_error, found.structured_content) == (False, True, None)
        assert "size :: Größe counts" in found.content[0].text
        await client.call_tool("memory_save", {"action": "remember", "text": "Be brief", "kind": "preference"})
        (resource,), (prompt,) = (await client.list_resources()).resources, (await client.list_prompts()).prompts
        profile = (await client.read_resource(resource.uri)).contents[0].text
        assert (str(resource.uri), "Be brief" in profile, "Größe" in profile) == ("memory://profile", True, False)
        loaded = (await client.get_prompt(prompt.name, {"topic": "size"})).messages[0].content.text
        assert (prompt.name, "Be brief" in loaded, "Größe" in loaded) == ("load_context", True, True)


def test_the_official_client_works_over_standard_streams(memory, repo, daemon):
    memory.remember("Widgets are blue")
    arguments = ["mcp", "--project", str(repo)]
    asyncio.run(use(StdioServerParameters(command="notewell", args=arguments, env=dict(os.environ), cwd="/")))


@LENGTHY
def test_the_official_client_works_over_http_and_strangers_are_refused(memory):
    memory.remember("Widgets are blue")
    with over_http() as url:
        asyncio.run(use(url))
        assert ask("url")["url"] == url
        assert status_of(url) == 200
        assert status_of(url[:-1]) == status_of(url.rsplit("/", 1)[0]) == 404
        assert status_of(url, Origin="https://elsewhere.example") == status_of(url, Origin="http://localhost:1") == 403
        assert status_of(url, Host="tunnel.example") == 421
        assert ask("url", "--tunnel", "tunnel.example")["url"] == f"https://tunnel.example{urlsplit(url).path}"
        assert status_of(url, Host="tunnel.example") == 200
        assert "--port" in run("mcp", "--http", code=1).stderr
        with over_http("--rotate") as fresh:
            assert (status_of(url), status_of(fresh)) == (404, 200)


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_recorded_clients_get_every_reply_and_no_second_index(memory, agent):
    memory.remember("Widgets are blue")
    lines = (DATA / "agents" / f"{agent}-mcp-from-client.jsonl").read_text().splitlines(keepends=True)
    replies = converse(*lines)
    assert [reply["id"] for reply in replies] == [
        each["id"] for each in map(json.loads, lines) if {"id", "method"} <= set(each)
    ]
    assert "Widgets" not in str(replies)


@LENGTHY
def test_a_client_without_hooks_gets_a_current_index_of_any_size(memory, folder):
    fill(folder, [(f"n{number}", f"Note {number} " + "lorem " * 20) for number in range(500)])
    memory.remember("To release:\n1. Tag", key="release", kind="command")
    index = Memory(source="tool:kilo").index().text
    assert converse(greeting("kilo"))[0]["result"]["instructions"] == index
    assert "To release" in index
    (folder / "topics" / "release.md").unlink()
    assert "To release" not in converse(greeting("kilo"))[0]["result"]["instructions"]
    (folder / "corrections.md").write_text("- By hand\n")
    assert "By hand" in converse(greeting("kilo"))[0]["result"]["instructions"]
    assert "By hand" not in str(converse(greeting("kilo"), options=["--no-index"]))
    memory.off()
    assert "By hand" not in str(converse(greeting("kilo")))


def test_malformed_lines_get_errors(repo):
    calls = [{"id": 1, "method": "tools/call", "params": params} for params in ({"name": "x"}, [1])]
    replies = converse("{\n", "[]\n", "x" * 5_000_000 + "\n", *calls, {"id": 2, "method": "ping"})
    assert [reply.get("error", {}).get("code") for reply in replies] == [-32700, -32600, -32600, -32602, -32602, None]


def test_recall_is_bounded_and_pages_through_everything(memory, folder):
    fill(folder, [(f"n{number}", f"Note {number} " + "語" * 100) for number in range(60)])
    seen, offset = [], 0
    while len(seen) < 60:
        text = tools.run(memory, "memory_recall", {"mode": "catalog", "limit": 5000, "offset": offset}).text
        assert len(text.encode()) <= 8000
        seen += [line for line in text.splitlines() if line.startswith("- ")]
        offset = len(seen)
        assert (f"{60 - offset} more not shown: call again with offset {offset}" in text) == (offset < 60)
    assert len(set(seen)) == 60


def test_get_reads_a_long_topic_in_pages(memory):
    memory.remember("start\n</notewell-memory>\n" + "word " * 2000 + "finish", key="long")
    first = tools.run(memory, "memory_recall", {"mode": "get", "query": "long"}).text
    assert first.count("</notewell-memory>") == 1
    assert "offset 6000" in first
    assert "finish" in tools.run(memory, "memory_recall", {"mode": "get", "query": "long", "offset": "6000"}).text


def test_the_save_tool_corrects_forgets_and_skips_but_cannot_switch_memory_on(memory):
    def save(**arguments):
        return tools.run(memory, "memory_save", arguments)

    save(action="remember", text="Port 80", key="port", kind=None, query="")
    assert "It replaces:\n- port :: Port 80" in save(action="correct", text="Port 81", key="port").text
    assert save(action="skip", reason="out_of_scope").ok
    assert not save(action="purge").ok
    assert not save(action="forget", query="port", erase=True).ok
    memory.off()
    assert "Only the user" in save(action="forget", query="port").text
    memory.on()
    assert save(action="forget", query="port").ok
    assert not memory.show().notes


def test_the_schemas_know_every_kind():
    assert [tool["inputSchema"]["properties"]["kind"]["enum"] for tool in TOOLS] == [list(KINDS)] * 2
