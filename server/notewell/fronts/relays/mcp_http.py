"""`notewell mcp --http`: the same tools over streamable HTTP, on loopback, at a secret URL."""

from __future__ import annotations

import hmac
import os
import re
import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import notewell
from notewell.agents.events import Json
from notewell.errors import NotewellError
from notewell.fronts.relays.mcp import Service
from notewell.notes.store.files import make_folder, write_json
from notewell.notes.store.home import read_object

_DEFAULT_PORT = 8765


def address(home: str, *, port: int | None = None, tunnel: str | None = None, rotate: bool = False) -> Json:
    """The secret, the port and the tunnel's host. They are kept, so that a client's URL stays valid."""
    path = Path(home, "mcp-http.json")
    stored = _read(path, forgiving=rotate)
    chosen = {"secret": secrets.token_urlsafe(24), "port": _DEFAULT_PORT, **stored}
    if rotate:
        chosen = {"secret": secrets.token_urlsafe(24), "port": chosen["port"]}
    if port is not None:
        chosen["port"] = port
    if tunnel is not None:
        chosen["tunnel"] = re.sub(r"^https?://|/$", "", tunnel.strip().lower())
        if not re.fullmatch(r"[a-z0-9.-]+(:\d+)?", chosen["tunnel"]):
            raise NotewellError("The tunnel must be a host name, such as memory.example.com.", "invalid")
    if chosen != stored:
        make_folder(path.parent)
        write_json(path, chosen)
    return chosen


def url_of(where: Json, *, public: bool = False) -> str:
    origin = f"https://{where['tunnel']}" if public else f"http://127.0.0.1:{where['port']}"
    return f"{origin}/mcp/{where['secret']}"


def serve(service: Service, port: int | None, rotate: bool, announce: Callable[[str], None]) -> None:
    import uvicorn

    if version("mcp").startswith("1."):
        raise NotewellError(
            "`mcp --http` needs mcp 2.4 or newer, and this environment has 1.x. Install Notewell in one of its own."
        )
    wanted = address(service.home, rotate=rotate)["port"] if port is None else port
    try:
        listening = socket.create_server(("127.0.0.1", wanted))
    except OSError as error:
        raise NotewellError(
            f"Port {wanted} cannot be used ({os.strerror(error.errno or 0)}). Choose one with --port."
        ) from None
    where = address(service.home, port=listening.getsockname()[1], rotate=rotate and port is not None)
    app = _guarded(_application(service), service.home, where["port"])
    announce(url_of(where))
    # No log: the secret is in every request's path.
    with suppress(KeyboardInterrupt):
        uvicorn.Server(uvicorn.Config(app, log_level="critical", access_log=False, lifespan="on")).run([listening])


def _read(path: Path, forgiving: bool = False) -> Json:
    try:
        return read_object(str(path), "`notewell mcp --http --rotate` makes a new one.")
    except NotewellError:
        if forgiving:
            return {}
        raise


def _application(service: Service) -> Any:
    import anyio.to_thread
    from mcp import MCPError, types
    from mcp.server.lowlevel import Server
    from mcp.server.transport_security import TransportSecuritySettings

    def relay(method: str, result: Any) -> Callable[[Any, Any], Awaitable[Any]]:
        async def handle(_: object, params: Any) -> Any:
            plain = params.model_dump(by_alias=True, mode="json") if params else {}
            try:
                return result.model_validate(await anyio.to_thread.run_sync(service.handle, method, plain))
            except NotewellError as error:
                raise MCPError(types.INVALID_PARAMS, str(error)) from None

        return handle

    server: Server[Any] = Server(
        "notewell",
        version=notewell.__version__,
        on_list_tools=relay("tools/list", types.ListToolsResult),
        on_call_tool=relay("tools/call", types.CallToolResult),
        on_list_resources=relay("resources/list", types.ListResourcesResult),
        on_list_resource_templates=relay("resources/templates/list", types.ListResourceTemplatesResult),
        on_read_resource=relay("resources/read", types.ReadResourceResult),
        on_list_prompts=relay("prompts/list", types.ListPromptsResult),
        on_get_prompt=relay("prompts/get", types.GetPromptResult),
    )
    # `_guarded` checks Host and Origin instead, so that a tunnel can be named while the server runs.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    inner = server.streamable_http_app(stateless_http=True, json_response=True, transport_security=unchecked)

    async def application(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "http":
            server.instructions = await anyio.to_thread.run_sync(service.instructions)
        await inner(scope, receive, send)

    return application


def _guarded(application: Any, home: str, port: int) -> Any:
    from starlette.responses import PlainTextResponse

    async def guard(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] == "http":
            where = _read(Path(home, "mcp-http.json"), forgiving=True)
            headers = {name: value.decode("latin-1").lower() for name, value in scope["headers"]}
            local = [f"127.0.0.1:{port}", f"localhost:{port}"]
            tunnel = [where["tunnel"]] if "tunnel" in where else []
            origins = [None, *(f"http://{host}" for host in local), *(f"https://{host}" for host in tunnel)]
            path = scope["path"].rstrip("/").encode()
            refusal = None
            if "secret" not in where or not hmac.compare_digest(path, f"/mcp/{where['secret']}".encode()):
                refusal = PlainTextResponse("Not found. `notewell url` prints the address.", 404)
            elif headers.get(b"host") not in local + tunnel:
                refusal = PlainTextResponse("Unknown host. Name it with `notewell url --tunnel HOST`.", 421)
            elif headers.get(b"origin") not in origins:
                refusal = PlainTextResponse("Requests from other web pages are refused.", 403)
            if refusal:
                return await refusal(scope, receive, send)
            scope = {**scope, "path": "/mcp", "raw_path": b"/mcp"}
        await application(scope, receive, send)
        return None

    return guard
