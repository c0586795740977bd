"""Both of Mem0's documented route sets on loopback, over the real mem0ai library. It runs in the peers' Python."""

import json
import random
import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from mem0 import Memory, MemoryClient
from mem0.utils.factory import EmbedderFactory

KEY = "m0-test-key"


class BadRequestError(Exception):
    pass


class Embedder:
    def __init__(self, config):
        self.config = config

    def embed(self, text, memory_action=None):
        if len(text) > 33_000:
            raise BadRequestError
        chance = random.Random(text)
        return [chance.random() for _ in range(8)]


class Handler(BaseHTTPRequestHandler):
    """The hosted routes are under /hosted, and the self-hosted ones under /own."""

    def do_GET(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        _, api, path = url.path.split("/", 2)
        if api == "control":
            state.update(body)
            return self.reply(200, state)
        state["requests"].append([self.command, f"/{path}", dict(parse_qsl(url.query)), body])
        fault = state["faults"].pop(str(len(state["requests"])), None)
        if isinstance(fault, int):
            return self.reply(fault, {"detail": "scripted"}, {"Retry-After": "1"})
        if isinstance(fault, dict):
            return self.reply(502, fault)
        self.is_dropping = fault == "drop"
        name, value = ("Authorization", f"Token {KEY}") if api == "hosted" else ("X-API-Key", KEY)
        route = ROUTES.get((api, self.command, re.sub(r"[0-9a-f-]{36}", "ID", path)))
        if not route:
            return self.reply(404, {"detail": "Not Found"})
        if self.headers.get(name) != value:
            return self.reply(401, {"detail": "Unauthorized"})
        try:
            return self.reply(200, route(body, dict(parse_qsl(url.query)), path.strip("/").split("/")[-1]))
        except BadRequestError:
            return self.reply(502, {"detail": "scripted", "code": "provider_bad_request"})

    do_POST = do_PUT = do_DELETE = do_GET
    is_dropping = False

    def reply(self, status, value, headers=None):
        if not self.is_dropping:
            self.send_response(status)
            for name, each in {"Content-Type": "application/json", **(headers or {})}.items():
                self.send_header(name, each)
            self.end_headers()
            self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_):
        pass


def add(body, *_):
    assert body["infer"] is False
    return memory.add(body["messages"], agent_id=body["agent_id"], metadata=body.get("metadata"), infer=False)


def add_hosted(body, *_):
    return {"results": [{"id": each["id"], "data": {"memory": each["memory"]}} for each in add(body)["results"]]}


def page(body, query, _):
    found = memory.get_all(filters=body["filters"], top_k=100_000)["results"]
    size, number = min(int(query.get("page_size", 100)), state["page_size"]), int(query.get("page", 1))
    more = f"?page={number + 1}" if number * size < len(found) else None
    return {"count": len(found), "next": more, "previous": None, "results": found[(number - 1) * size : number * size]}


def listing(_, query, __):
    return memory.get_all(filters={"agent_id": query["agent_id"]}, top_k=min(int(query.get("top_k", 20)), 1000))


def search(body, *_):
    """A store that answers from its vector index finds only a few."""
    most = min(body["top_k"], state["most_found"] or body["top_k"])
    return memory.search(body["query"], filters=body["filters"], top_k=most, threshold=body["threshold"])


def update(body, _, name):
    return memory.update(name, text=body["text"], metadata=body.get("metadata"))


ROUTES = {
    ("hosted", "GET", "v1/ping/"): lambda *_: {"org_id": "o", "project_id": "p", "user_email": "test@example.test"},
    ("hosted", "POST", "v3/memories/add/"): add_hosted,
    ("hosted", "POST", "v3/memories/"): page,
    ("hosted", "PUT", "v1/memories/ID/"): update,
    ("own", "POST", "memories"): add,
    ("own", "GET", "memories"): listing,
    ("own", "POST", "search"): search,
    ("own", "PUT", "memories/ID"): update,
}


def use_the_official_client(host, namespace):
    client = MemoryClient(api_key=KEY, host=host)
    client.add("From the official client", agent_id=namespace, metadata={"key": "k"}, infer=False)
    found = client.get_all(filters={"agent_id": namespace}, page=1, page_size=200)["results"]
    client.update(found[0]["id"], text=found[0]["memory"], metadata=found[0]["metadata"])


if __name__ == "__main__" and sys.argv[1] == "client":
    use_the_official_client(*sys.argv[2:])
elif __name__ == "__main__":
    state = {"requests": [], "faults": {}, "page_size": 200, "most_found": None}
    EmbedderFactory.provider_to_class["openai"] = f"{__name__}.Embedder"
    store = {"provider": "qdrant", "config": {"path": f"{sys.argv[1]}/qdrant", "embedding_model_dims": 8}}
    model = {"provider": "openai", "config": {"api_key": "unused"}}
    memory = Memory.from_config({"vector_store": store, "llm": model, "history_db_path": ":memory:"})
    server = HTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
