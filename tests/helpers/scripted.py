"""A scripted model on loopback that speaks the Anthropic, OpenAI and Gemini wire formats."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    """A step that calls the offered tool whose name ends with `name`. Two of the formats can put a `text` first."""

    name: str
    arguments: dict
    text: str | None = None


@dataclass
class Raw:
    """A step that is an HTTP response of its own."""

    status: int
    body: str = "{}"
    headers: dict = field(default_factory=dict)


class Model:
    """`plan` holds the next replies: text, a `Call`, a `Raw`, or a function of the request that returns one."""

    def __init__(self, *, only_with_tools=True):
        self.plan, self.requests, self.headers = [], [], []
        self.paths = []
        self.default = "Done."
        # Agents also ask for titles and the like. Those requests offer no tools, and get this.
        self.aside = "ok"
        self._only_with_tools = only_with_tools
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                reply = model._answer(self.path, body, dict(self.headers))
                kind = "text/event-stream" if reply.body.startswith(("event:", "data:")) else "application/json"
                self.send_response(reply.status)
                for name, value in {"Content-Type": kind, **reply.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def seen(self, number=-1):
        return json.dumps(self.requests[number], ensure_ascii=False)

    def _answer(self, path, body, headers):
        if "count" in path.lower():
            return Raw(200, '{"input_tokens": 1, "totalTokens": 1}')
        step = self.aside
        if body.get("tools") or not self._only_with_tools:
            self.requests.append(body)
            self.headers.append(headers)
            self.paths.append(path)
            step = self.plan.pop(0) if self.plan else self.default
        step = step(body) if callable(step) else step
        if isinstance(step, Raw):
            return step
        formats = {"/messages": _anthropic, "/responses": _responses, "/chat/completions": _chat, "Content": _gemini}
        write = next(write for mark, write in formats.items() if mark in path)
        return Raw(200, write(step, body, path, f"call_{len(self.requests)}"))


def _events(events):
    names = (f"event: {each['type']}\n" if "type" in each else "" for each in events)
    return "".join(f"{name}data: {json.dumps(each)}\n\n" for name, each in zip(names, events, strict=True))


def _tool(names, call):
    return next((name for name in names if name.endswith(call.name)), call.name)


def _anthropic(step, body, _, call_id):
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": call_id, "type": "message", "role": "assistant", "model": body["model"], "usage": usage}
    if isinstance(step, Call):
        name = _tool((tool["name"] for tool in body["tools"]), step)
        block = {"type": "tool_use", "id": f"toolu_{call_id}", "name": name, "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}, "tool_use"
    elif not body.get("stream"):
        return json.dumps({**message, "content": [{"type": "text", "text": step}], "stop_reason": "end_turn"})
    else:
        block, delta, stop = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    blocks = [(block, delta)]
    if isinstance(step, Call) and step.text:
        blocks.insert(0, ({"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}))
    content = [
        event
        for index, (block, delta) in enumerate(blocks)
        for event in (
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        )
    ]
    return _events(
        [
            {"type": "message_start", "message": {**message, "content": []}},
            *content,
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]
    )


def _responses(step, body, _, call_id):
    if isinstance(step, Call):
        item = {"type": "function_call", "call_id": call_id, "name": step.name, "arguments": json.dumps(step.arguments)}
        for tool in body["tools"]:
            if any(inner["name"] == step.name for inner in tool.get("tools", ())):
                item["namespace"] = tool["name"]
    else:
        item = {
            "type": "message",
            "role": "assistant",
            "id": call_id,
            "content": [{"type": "output_text", "text": step}],
        }
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return _events(
        [
            {"type": "response.created", "response": {"id": call_id}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": call_id, "usage": usage}},
        ]
    )


def _chat(step, body, _, call_id):
    message, finish = {"role": "assistant", "content": step}, "stop"
    if isinstance(step, Call):
        name = _tool((tool.get("function", {}).get("name", "") for tool in body["tools"]), step)
        function = {"name": name, "arguments": json.dumps(step.arguments)}
        calls = [{"index": 0, "id": call_id, "type": "function", "function": function}]
        message, finish = {"role": "assistant", "content": step.text, "tool_calls": calls}, "tool_calls"
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    reply = {"id": call_id, "created": 1, "model": body.get("model"), "usage": usage}
    if not body.get("stream"):
        return json.dumps({**reply, "choices": [{"index": 0, "message": message, "finish_reason": finish}]})
    chunk = {
        **reply,
        "object": "chat.completion.chunk",
        "choices": [{"index": 0, "delta": message, "finish_reason": finish}],
    }
    return _events([chunk]) + "data: [DONE]\n\n"


def _gemini(step, body, path, _):
    part = {"text": step}
    if isinstance(step, Call):
        names = (each["name"] for tool in body["tools"] for each in tool.get("functionDeclarations", ()))
        part = {"functionCall": {"name": _tool(names, step), "args": step.arguments}}
    reply = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    return _events([reply]) if "stream" in path else json.dumps(reply)
