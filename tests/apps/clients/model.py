"""A scripted model server, and the program that runs one client beside it.

`python model.py JOB` must start in a network namespace of its own. JOB is a JSON file with the
client's `command`, `environment` and `folder`, and the tool `calls` that the model makes, one in
each turn. The requests that the client sent are written to the file `requests`.
"""

import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8123
LAST_WORDS = "All done."


def messages_api(call, number):
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["arguments"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def responses_api(call, number):
    if not call:
        content = [{"type": "output_text", "text": LAST_WORDS}]
        item = {"type": "message", "role": "assistant", "content": content}
    elif "input" in call:
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", **call}
    else:
        arguments = json.dumps(call["arguments"])
        item = {
            "type": "function_call",
            "call_id": f"call_{number}",
            **call,
            "arguments": arguments,
        }
    response = {"id": f"resp_{number}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def gemini_api(call, _number):
    part = {"text": LAST_WORDS}
    if call:
        part = {"functionCall": {"name": call["name"], "args": call["arguments"]}}
    content = {"role": "model", "parts": [part]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


APIS = {
    "/messages": messages_api,
    "/responses": responses_api,
    ":streamGenerateContent": gemini_api,
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        api = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        if api is None:
            self.send_error(404)
            return
        request, call = json.loads(body), None
        # A request with no tools is a chore of the client, such as finding a title.
        if request.get("tools") or api is responses_api:
            self.server.requests.append(request)
            call = next(self.server.calls, None)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(call, f"{self.server.run}_{len(self.server.requests)}"):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def main(path):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("a real client runs only in a network namespace that has nothing but loopback")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    job = json.loads(path.read_text())
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Model)
    server.requests, server.calls, server.run = [], iter(job["calls"]), path.stem
    threading.Thread(target=server.serve_forever, daemon=True).start()
    client = subprocess.Popen(job["command"], env=job["environment"], cwd=job["folder"])
    status = client.wait()
    Path(job["requests"]).write_text(json.dumps(server.requests))
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
