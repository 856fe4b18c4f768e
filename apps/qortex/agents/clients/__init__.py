"""The coding agents that we know. A new client is a module in this folder and a line in this list.

Every hook imports this package, so it loads little.
"""

from qortex.agents.clients.base import Client, HookedClient
from qortex.agents.clients.claude import Claude
from qortex.agents.clients.codex import Codex
from qortex.agents.clients.cursor import Cursor
from qortex.agents.clients.gemini import Gemini
from qortex.agents.clients.transcripts import Transcript

ALL_CLIENTS: dict[str, Client] = {
    client.name: client for client in (Claude(), Codex(), Gemini(), Cursor())
}
CLIENTS = {name: each for name, each in ALL_CLIENTS.items() if isinstance(each, HookedClient)}
"""Those that have hooks. The others are served through MCP alone."""


def read_transcript(path: str) -> Transcript:
    """A file that any client may have written, as the first that finds something in it reads it."""
    for client in CLIENTS.values():
        transcript = client.read_transcript(path)
        if transcript.calls or transcript.lessons:
            break
    return transcript
