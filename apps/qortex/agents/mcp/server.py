"""The server's side of MCP on stdio: one JSON-RPC message a line, answered in order.

The official SDK takes a second to import, and by then Codex and Claude Code have sent their first
request without us. The tests hold this module to the SDK's clients instead.
"""

import inspect
import os
import sys
from typing import Any

import msgspec

from qortex.agents.mcp.calling import call_tool, input_schema, output_schema
from qortex.agents.mcp.registration import SERVER_NAME
from qortex.agents.mcp.sessions import Conversation
from qortex.agents.mcp.tools import INSTRUCTIONS, READ_ONLY, TOOLS
from qortex.interop import VERSION

# In these revisions a connection opens with `initialize`. Later, each request states its revision.
_HANDSHAKE_REVISIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_REVISION = "2026-07-28"
_META = "io.modelcontextprotocol/"

_PARSE_ERROR, _INVALID_REQUEST, _NO_SUCH_METHOD, _INVALID_PARAMS = -32700, -32600, -32601, -32602
_UNSUPPORTED_REVISION = -32022

_SERVER = {"name": SERVER_NAME, "version": VERSION}
_OFFER = {"capabilities": {"tools": {}}, "instructions": INSTRUCTIONS}

Json = dict[str, Any]


class _Client(msgspec.Struct):
    name: str = ""


class _Meta(msgspec.Struct):
    revision: str | None = msgspec.field(default=None, name=f"{_META}protocolVersion")
    client: _Client | None = msgspec.field(default=None, name=f"{_META}clientInfo")
    # Codex names its conversation here.
    conversation: str | None = msgspec.field(default=None, name="sessionId")


class _Params(msgspec.Struct, rename="camel"):
    """The parameters that we read, of any method."""

    meta: _Meta = msgspec.field(default_factory=_Meta, name="_meta")
    protocol_version: str = ""
    client_info: _Client | None = None
    name: str = ""
    arguments: Json | None = None
    request_id: int | str | None = None


class _RpcError(Exception):
    def __init__(self, code: int, message: str, **more: object) -> None:
        self.error = {"code": code, "message": message, **more}


def serve_stdio() -> None:
    conversation = Conversation()
    # Whatever else writes to stdout, such as a child process, must not get between the messages.
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)
        for line in sys.stdin.buffer:
            if line.strip() and (answer := answer_line(conversation, line)):
                answers.write(msgspec.json.encode(answer) + b"\n")
                answers.flush()


def answer_line(conversation: Conversation, line: bytes) -> Json | list[Json] | None:
    try:
        message = msgspec.json.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        return {"jsonrpc": "2.0", "id": None, "error": _RpcError(_PARSE_ERROR, str(error)).error}
    if message and isinstance(message, list):  # A batch, which the revision 2025-03-26 allows.
        return [answer for each in message if (answer := _answer(conversation, each))]
    return _answer(conversation, message)


def _answer(conversation: Conversation, message: Any) -> Json | None:
    request = message if isinstance(message, dict) else {}
    answer = {"jsonrpc": "2.0", "id": request.get("id")}
    try:
        answer["result"] = _result(conversation, request)
    except _RpcError as error:
        answer["error"] = error.error
    is_notification = "method" in request and "id" not in request
    return None if is_notification else answer


def _result(conversation: Conversation, request: Json) -> Json:
    if not isinstance(method := request.get("method"), str):
        raise _RpcError(_INVALID_REQUEST, "expected an object with a `method`")
    try:
        params = msgspec.convert(request.get("params") or {}, _Params)
    except msgspec.ValidationError as error:
        raise _RpcError(_INVALID_PARAMS, str(error)) from None
    if client := params.client_info or params.meta.client:
        conversation.introduce(client.name, params.meta.conversation)
    if params.meta.revision not in (None, _REVISION, *_HANDSHAKE_REVISIONS):
        versions = {"supported": [_REVISION], "requested": params.meta.revision}
        raise _RpcError(_UNSUPPORTED_REVISION, "unsupported protocol version", data=versions)

    result: Json = {}
    if method == "initialize":
        asked = params.protocol_version
        agreed = asked if asked in _HANDSHAKE_REVISIONS else _HANDSHAKE_REVISIONS[-1]
        return _OFFER | {"protocolVersion": agreed, "serverInfo": _SERVER}
    if method == "server/discover":
        result = _OFFER | {"supportedVersions": [_REVISION]}
    elif method == "tools/list":
        result = {"tools": [*map(_listing, TOOLS)]}
    elif method == "tools/call":
        conversation.request = request.get("id")
        text, data = call_tool(conversation, params.name, params.arguments or {})
        result = {"content": [{"type": "text", "text": text}]}
        result |= {"isError": True} if data is None else {"structuredContent": data}
    elif method == "notifications/cancelled":
        conversation.cancel(params.request_id)
    elif method != "ping":
        raise _RpcError(_NO_SUCH_METHOD, f"there is no method {method}")

    if params.meta.revision == _REVISION:
        result |= {"resultType": "complete", "_meta": {f"{_META}serverInfo": _SERVER}}
        if method in ("server/discover", "tools/list"):
            result |= {"ttlMs": 0, "cacheScope": "private"}
    return result


def _listing(name: str) -> Json:
    tool = TOOLS[name]
    return {
        "name": name,
        "description": inspect.getdoc(tool),
        "inputSchema": input_schema(tool),
        "outputSchema": output_schema(tool),
        "annotations": {
            "readOnlyHint": tool in READ_ONLY,
            "destructiveHint": False,
            "openWorldHint": False,
        },
    }
