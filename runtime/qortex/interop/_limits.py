"""The limits on input (PROTOCOL.md, section LIM): a document's, and those of a log's line."""

from qortex._codec.errors import Problem
from qortex._codec.limits import MAX_DOCUMENT_BYTES as MAX_DOCUMENT_BYTES
from qortex._codec.limits import TOO_LARGE as TOO_LARGE

MAX_LINE_BYTES = 2**20
LINE_TOO_LARGE = Problem("too-large", f"longer than the limit of {MAX_LINE_BYTES >> 20} MiB a line")
